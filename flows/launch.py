"""Starting the flows for the command line and `certeza.run`, with a server if there is none.

A server takes seconds to start, so each function checks its input and imports its flow meanwhile.
"""

import logging
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from certeza.flows.connection import connected

from certeza.errors import InputError
from certeza.job import Job

if TYPE_CHECKING:
    from certeza.operations.outcomes import Outcome
    from certeza.results.run import Run

log = logging.getLogger("certeza")

# The pipeline, and the slow libraries that its steps import on first use.
PIPELINE = ["certeza.flows.survey", "arviz_stats.base", "cmdstanpy", "h5netcdf", "xarray"]


def run_as_flow(job: Job) -> "Run":
    def prepare() -> None:
        from certeza.config import load_config
        from certeza.operations.webhook import notifying
        from certeza.results.folder import require_empty

        with notifying(job.config):
            load_config(job.config, job.data)
            if job.out:
                require_empty(job.out)
        for module in PIPELINE:
            import_module(module)

    with connected(prepare):
        from certeza.flows.survey import run_survey

        from certeza.results.store import load

        return load(run_survey(job.config, list(job.regions), job.data, job.out, job.reports))


def run_batch(
    configs: list[Path], address: str | None, workers: int | None, out: Path | None
) -> tuple[list["Outcome"], Path]:
    with connected(lambda: import_module("certeza.flows.batch")):
        from certeza.flows.batch import run_surveys, task_runner

        runner = task_runner(address, workers or min(len(configs), os.cpu_count() or 1))
        log.info("Surveys to run: %d", len(configs))
        return run_surveys.with_options(task_runner=runner)(
            [config.absolute() for config in configs],
            out and out.absolute(),
            Path.cwd() / "reports",
        )


def serve_surveys(configs: list[Path], cron: str, timezone: str, port: int | None) -> None:
    from certeza.config import load_config

    jobs = {load_config(config).survey.name: Job.of(config) for config in configs}
    if len(jobs) < len(configs):
        raise InputError("Two configurations have the same survey.name. Give each its own.")

    def prepare() -> None:
        import_module("certeza.flows.schedule").schedule(cron, timezone)

    with connected(prepare, standing=True, port=port) as url:
        from certeza.flows.schedule import serve_jobs
        from prefect.settings import get_current_settings

        print(
            f"Prefect's UI: {get_current_settings().ui_url or url.removesuffix('/api')}", flush=True
        )
        log.info("Serving %s at “%s” (%s). Ctrl-C stops.", ", ".join(jobs), cron, timezone)
        serve_jobs(jobs, cron, timezone)


def examine_prefect() -> str:
    with connected():
        return "Prefect: the server answers"
