"""The flow of many jobs, each on a Dask worker. Workers receive paths, and return paths."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from certeza.flows.steps import UNSTORED, as_task, show_summary, with_retries
from distributed import Client, KilledWorker
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect_dask import DaskTaskRunner

from certeza.config import load_config
from certeza.errors import CertezaError, InputError
from certeza.job import Job
from certeza.operations.failures import safely
from certeza.operations.outcomes import Outcome, write_index
from certeza.operations.webhook import notify
from certeza.pipeline import conclude, run_job
from certeza.results import folder, store

log = logging.getLogger("certeza")

CONNECT_SECONDS = 15


def task_runner(address: str | None, workers: int) -> DaskTaskRunner:
    if address:
        _require_cluster(address)
        return DaskTaskRunner(address=address)
    return DaskTaskRunner(
        cluster_kwargs={
            "n_workers": workers,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
            # Dask would pause or kill a worker that holds its share of the machine's memory.
            "memory_limit": 0,
            "silence_logs": logging.CRITICAL,
            "env": {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"},
        }
    )


def _require_cluster(address: str) -> None:
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            if not client.nthreads():
                log.info("The cluster has no workers yet, so the batch waits for one")
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Give one that is running, as in "
            "tcp://host:8786, or leave out --dask."
        ) from None


@flow(name="certeza-batch", task_runner=task_runner(None, 2), **UNSTORED)
def run_surveys(
    configs: list[Path], out: Path | None = None, reports: Path = Path("reports")
) -> tuple[list[Outcome], Path]:
    """Run each survey, whatever becomes of the others. Return the outcomes and their index page.

    Args:
        configs: The configuration files.
        out: A new or empty folder for the index and every run.
        reports: The folder that holds each survey's runs, where there is no `out`.
    """
    home = (out or reports / "batches" / folder.timestamp(datetime.now(UTC))).resolve()
    folder.require_empty(home)
    plan = safely(_plan, configs, out and home, reports)
    futures: list[PrefectFuture[Path]] = []
    for job, priors in plan:
        for earlier in priors:
            futures[earlier].wait()
        futures.append(with_retries(_attempt, job.config).submit(job))
    outcomes = [_outcome(job, future) for (job, _), future in zip(plan, futures, strict=True)]
    return outcomes, safely(write_index, outcomes, home)


def _plan(configs: list[Path], out: Path | None, reports: Path) -> list[tuple[Job, list[int]]]:
    """Each job, with the places of the earlier ones that make its prior."""
    plan: list[tuple[Job, list[int]]] = []
    names: list[str] = []
    for number, config in enumerate(configs, start=1):
        name, previous = "survey", None
        # The survey's own task reports a bad configuration.
        with suppress(CertezaError):
            settings = safely(load_config, config)
            name, previous = settings.survey.name, settings.previous
        priors = []
        for at, ((earlier, _), survey) in enumerate(zip(plan, names, strict=True)):
            usual = (earlier.reports / survey).resolve()
            if previous and previous.run.is_relative_to(earlier.out or usual):
                priors.append(at)
            elif previous and previous.run.is_relative_to(usual):
                raise InputError(
                    f'{config.name} would take its prior from an old run of "{survey}", since the '
                    f"new one goes to {earlier.out}. Name that in previous.run, or leave out --out."
                )
        plan.append((Job.of(config, out=out and out / f"{number}-{name}", reports=reports), priors))
        names.append(name)
    return plan


@task(name="Run a survey", cache_policy=NO_CACHE, **UNSTORED)
def _attempt(job: Job) -> Path:
    # Dask repeats a lost worker's task, even if it was lost just after storing the run.
    if job.out and job.out.exists():
        return safely(conclude, job, safely(store.load, job.out)).path
    run = safely(run_job, job, as_task)
    safely(show_summary, run)
    return run.path


def _outcome(job: Job, future: PrefectFuture[Path]) -> Outcome:
    try:
        outcome = Outcome(job.config, 0, safely(_result, future))
    except CertezaError as error:
        outcome = Outcome(job.config, error.exit_status, getattr(error, "folder", None), str(error))
        notify(job.config, error)
    log.info("%s: %s", job.config, outcome.message or outcome.verdict)
    return outcome


def _result(future: PrefectFuture[Path]) -> Path:
    try:
        return future.result()
    except KilledWorker:
        raise CertezaError(
            "Each worker that ran this survey died, most likely for want of memory. "
            "Run it alone, or with fewer workers."
        ) from None
