"""A scheduled run: alone, on whole files, only when something has changed, and not for ever."""

import csv
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from threading import Event, Thread

import psutil
from filelock import FileLock

from certeza.config import Config, load_config
from certeza.errors import CertezaError
from certeza.job import Job
from certeza.operations.failures import TimedOut
from certeza.pipeline import StepRunner, conclude, directly, produce
from certeza.results import integrity, store
from certeza.results.folder import LATEST, runs_in
from certeza.results.manifest import hash_inputs, input_files, settings, versions
from certeza.results.run import Run
from certeza.workspace import STAGING

log = logging.getLogger("certeza")

LONGEST_COPY_SECONDS = 3600
POLL_SECONDS = 0.5
# How long a job that has passed its time limit is given to end by itself.
GRACE_SECONDS = 10


def typed_regions(given: str | int | Sequence[str | int] | None) -> list[str]:
    """Regions from a list, or as one types them: Azua, Peravia, or ["Azua", "Peravia"]."""
    if isinstance(given, str):
        text = " ".join(given.split()).removeprefix("[").removesuffix("]")
        names = next(csv.reader([text], skipinitialspace=True), [])
        return [name.strip() for name in names if name.strip()]
    return [str(given)] if isinstance(given, int) else list(map(str, given or ()))


def refresh(
    job: Job,
    force: bool = False,
    runner: StepRunner = directly,
    publish: Callable[[Job, Run], Run] = conclude,
) -> tuple[Run, bool]:
    """The survey's current run, and whether it is new. A rerun of regions is always made."""
    assert isinstance(job.config, Path)
    runs = job.reports / load_config(job.config).survey.name
    runs.mkdir(parents=True, exist_ok=True)
    with FileLock(runs / ".running.lock"):
        config = load_config(job.config)
        files = [job.config, *input_files(config).values()]
        runner(
            "Wait for whole files",
            lambda: wait_until_whole(files, config.operations.settle_seconds),
        )
        config = load_config(job.config)
        if not (force or job.regions) and (current := _current_run(runs, config)):
            return conclude(job, current), False
        return publish(job, produce(job, config, runner)), True


@contextmanager
def time_limit(seconds: float, give_up: Callable[[TimedOut], None] | None = None) -> Iterator[None]:
    """Past the limit Stan's chains are killed, which fails the job. If it goes on, `give_up`."""
    ended, expired = Event(), Event()
    error = TimedOut(
        f"The run was stopped at its time limit of {seconds:,g} seconds. Run it again and, if it "
        "needs longer, raise operations.timeout_seconds."
    )

    def watch() -> None:
        if ended.wait(seconds):
            return
        expired.set()
        last_chance = time.monotonic() + GRACE_SECONDS
        while not ended.wait(POLL_SECONDS / 5):
            kill_chains()
            if give_up and time.monotonic() > last_chance:
                return give_up(error)

    Thread(target=copy_context().run, args=[watch], daemon=True).start()
    try:
        yield
    except CertezaError as failure:
        if expired.is_set() and type(failure) is CertezaError:
            raise error from None
        raise
    finally:
        ended.set()


def kill_chains() -> None:
    """Kill the Stan processes that this process has started."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            command = child.cmdline()
            if "method=sample" in command and any(STAGING in word for word in command):
                _kill_with_children(child)


def _kill_with_children(process: psutil.Process) -> None:
    """It is suspended first, since a child that it started unseen would hold its output open."""
    with suppress(psutil.Error):
        process.suspend()
        for child in process.children():
            _kill_with_children(child)
        process.kill()


def wait_until_whole(files: list[Path], settle_seconds: float) -> None:
    """Return once no file has changed for a while and no process here is writing one."""
    start, seen = time.time(), _states(files)
    # What last changed long ago needs no watching. A copy can keep mtime, but never ctime.
    since = min(start, max((changed for changed, _ in seen), default=0))
    announced = False
    while time.time() - since < settle_seconds or _being_written(files):
        if not announced:
            log.info("Waiting until the input files stop changing")
            announced = True
        if time.time() - start > LONGEST_COPY_SECONDS + settle_seconds:
            raise CertezaError("An input file is still being written after an hour.")
        time.sleep(POLL_SECONDS)
        if (now := _states(files)) != seen:
            seen, since = now, time.time()


def _states(files: list[Path]) -> list[tuple[float, int]]:
    states = []
    for file in files:
        # The run itself reports a missing file.
        with suppress(OSError):
            status = file.stat()
            states.append((status.st_ctime, status.st_size))
    return states


def _being_written(files: list[Path]) -> bool:
    """Only Linux tells how a file was opened, and only for processes that this user may see."""
    paths = set(map(os.path.realpath, files))
    return any(
        opened.path in paths and getattr(opened, "mode", "r") != "r"
        for process in psutil.process_iter(["open_files"])
        for opened in process.info["open_files"] or ()
    )


def _current_run(runs: Path, config: Config) -> Run | None:
    """The newest whole run, if it is intact and made from these very inputs.

    A run that passed but is not `latest` was stopped before it could be published.
    """
    latest = (runs / LATEST).resolve()
    for path in runs_in(runs):
        try:
            manifest = integrity.read_manifest(path)
        except CertezaError:
            return None
        if manifest["regions"] is None and (path.resolve() == latest or not manifest["passed"]):
            inputs, configured = hash_inputs(config), settings(config)
            # A survey whose prior is its own `latest` has moved that link by running.
            if (
                config.previous
                and config.previous.run == path.resolve()
                and manifest["config"]["previous"]
            ):
                inputs["previous.run"] = manifest["inputs"]["previous.run"]
                configured["previous"]["run"] = manifest["config"]["previous"]["run"]
            same = (
                manifest["inputs"] == inputs
                and manifest["config"] == configured
                and versions().items() <= manifest["versions"].items()
                and set(integrity.alterations(path).values()) <= {integrity.ADDED}
            )
            return store.load(path) if same else None
    return None
