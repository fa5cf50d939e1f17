"""The flow that a schedule fires, and the process that serves it."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any
from zoneinfo import available_timezones

import psutil
from certeza.flows.steps import UNSTORED, as_task, notify_webhook, show_summary, with_retries
from prefect import State, flow, get_run_logger, serve, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.schedules import CronSchedule
from prefect.schedules import Cron, Schedule
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType

from certeza.errors import InputError
from certeza.job import Job
from certeza.operations.failures import safely
from certeza.operations.unattended import refresh

# How often the serving process asks for runs that are due.
POLL_SECONDS = 3
# Gives a served run the id of the process that serves it.
SERVED_BY = "CERTEZA_SERVED_BY"


@flow(name="certeza-refresh", on_failure=[notify_webhook], on_crashed=[notify_webhook], **UNSTORED)
def refresh_survey(
    config: Path,
    regions: list[str | int] | None = None,
    force: bool = False,
    reports: Path = Path("reports"),
) -> State[Any]:
    """Run a survey if its data, its configuration or the software has changed.

    Args:
        config: The configuration file.
        regions: Codes or labels of regions to rerun. Such a run never replaces `latest`.
        force: Run the whole survey even if nothing has changed.
        reports: The folder that holds each survey's runs.
    """
    if SERVED_BY in os.environ:
        Thread(target=_end_with, args=[int(os.environ[SERVED_BY])], daemon=True).start()
        # Prefect records a termination quietly, but answers Ctrl-C with a traceback.
        signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
    job = Job.of(config, regions or (), reports=reports)
    folder, new = with_retries(_attempt, job.config)(job, force)
    message = (
        f"Report: {folder / 'index.html'}"
        if new
        else f"Skipped: data, configuration and version are unchanged since {folder}"
    )
    get_run_logger().info(message)
    return Completed(name="Completed" if new else "Skipped", message=message, data=str(folder))


@task(name="Refresh the survey", cache_policy=NO_CACHE, **UNSTORED)
def _attempt(job: Job, force: bool) -> tuple[Path, bool]:
    run, new = safely(refresh, job, force, as_task)
    safely(show_summary, run)
    return run.path, new


def _end_with(serving: int) -> None:
    """If the serving process is killed, its run must not go on unseen."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(serving)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def schedule(cron: str, timezone: str) -> Schedule:
    zones = {name.lower(): name for name in available_timezones()}
    if timezone.lower() not in zones:
        raise InputError(f"{timezone} is not a time zone. Give one such as America/Santiago.")
    try:
        CronSchedule(cron=cron)
    except ValueError:
        raise InputError(
            f'"{cron}" is not a cron expression. Give the minute, hour, day, month and weekday in '
            'quotes: "0 6 * * 1" is every Monday at six.'
        ) from None
    return Cron(cron, timezone=zones[timezone.lower()])


def serve_jobs(jobs: dict[str, Job], cron: str, timezone: str) -> None:
    """Keep a deployment for each name, and carry out its runs, each in a new process."""
    deployments: list[Any] = [
        refresh_survey.to_deployment(
            name=name,
            schedule=schedule(cron, timezone),
            parameters={"config": str(job.config), "reports": str(job.reports)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for name, job in jobs.items()
    ]
    os.environ[SERVED_BY] = str(os.getpid())
    serve(*deployments, limit=1, print_starting_message=False, query_seconds=POLL_SECONDS)
