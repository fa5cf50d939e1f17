"""The flow of one job."""

from pathlib import Path

from certeza.flows.steps import UNSTORED, as_task, notify_webhook, show_summary
from prefect import flow

from certeza.job import Job
from certeza.operations.failures import safely
from certeza.pipeline import run_job


@flow(name="certeza-run", on_failure=[notify_webhook], on_crashed=[notify_webhook], **UNSTORED)
def run_survey(
    config: Path,
    regions: list[str | int] | None = None,
    data: Path | None = None,
    out: Path | None = None,
    reports: Path = Path("reports"),
) -> str:
    """Run the whole job, and return the run's folder.

    Args:
        config: The configuration file.
        regions: Codes or labels of the only regions to write.
        data: A survey file that replaces `survey.path`.
        out: A new or empty folder for the run.
        reports: The folder that holds each survey's runs, where there is no `out`.
    """
    run = safely(run_job, Job.of(config, regions or (), data, out, reports), as_task)
    safely(show_summary, run)
    return str(run.path)
