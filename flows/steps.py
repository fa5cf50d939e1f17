"""What the flows share: steps as tasks, retries, and what Prefect is allowed to keep.

Prefect stores parameters, logs and the text of errors. So flows take paths, a step's arguments
and result never pass through Prefect, and every failure is made safe before Prefect sees it.
"""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prefect import Flow, State, Task, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, TaskRun

from certeza.errors import CertezaError
from certeza.operations.failures import safely
from certeza.operations.headline import COLUMNS, headline
from certeza.operations.webhook import notify, operations
from certeza.results.run import Run

log = logging.getLogger("certeza")

UNSTORED: dict[str, Any] = {"persist_result": False, "log_prints": False}


def as_task(name: str, work: Callable[[], Any]) -> Any:
    results = []

    @task(name=name, cache_policy=NO_CACHE, retries=0, **UNSTORED)
    def step() -> None:
        results.append(safely(work))

    step()
    return results.pop()


def with_retries(attempt: Task[..., Any], config: Path) -> Task[..., Any]:
    settings = operations(config)
    return attempt.with_options(
        retries=settings.retries,
        retry_delay_seconds=settings.retry_seconds,
        retry_condition_fn=_is_passing,
    )


def failure(state: State[Any]) -> CertezaError:
    """Why a run failed. Anything but certeza's own error means that its process was lost."""
    error = getattr(state.data, "result", state.data)
    return error if isinstance(error, CertezaError) else CertezaError("The run was stopped.")


def notify_webhook(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    if state.is_crashed() and flow_run.deployment_id:
        log.warning("The process of flow run %s died. %s", flow_run.name, state.message)
    notify(Path(flow_run.parameters["config"]).expanduser(), failure(state))


def show_summary(run: Run) -> None:
    """The published headline figures, as an artifact in Prefect's UI."""
    rows = [list(map(_plain, row)) for row in (COLUMNS, *headline(run))]
    rows.insert(1, ["---"] * len(COLUMNS))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = _plain(run.config.survey.name)
    text = f"## {title}\n\n{table}\n\nReport: {_plain(str(run.report))}"
    create_markdown_artifact(text, description="Headline figures")


def _plain(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|!&~]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def _is_passing(_task: Task[..., Any], _run: TaskRun, state: State[Any]) -> bool:
    """Bad input and failed diagnostics would only fail again."""
    return failure(state).exit_status == CertezaError.exit_status


def _without_traceback(record: logging.LogRecord) -> bool:
    """certeza's errors give their cause and remedy in their message."""
    if record.exc_info and isinstance(record.exc_info[1], CertezaError):
        record.exc_info = None
    return True


for _name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_without_traceback)
