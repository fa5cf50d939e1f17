"""A scheduled run: alone, on whole files, and only when something has changed."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

from certeza.config import Config, load_config
from certeza.errors import CertezaError
from certeza.job import Job
from certeza.pipeline import StepRunner, conclude, directly, run_job
from certeza.results import store
from certeza.results.manifest import hash_inputs, input_files, settings, versions
from certeza.results.run import Run

log = logging.getLogger("certeza")

LONGEST_COPY_SECONDS = 3600
POLL_SECONDS = 0.5


def refresh(job: Job, force: bool = False, runner: StepRunner = directly) -> tuple[Run, bool]:
    """The survey's current run, and whether it is new. A rerun of regions is always made."""
    runs = job.reports / load_config(job.config).survey.name
    runs.mkdir(parents=True, exist_ok=True)
    with FileLock(runs / ".running.lock"):
        config = load_config(job.config)
        files = [job.config, *input_files(config).values()]
        runner(
            "Wait for whole files",
            lambda: wait_until_whole(files, config.operations.settle_seconds),
        )
        if not (force or job.regions) and (current := _current_run(runs, load_config(job.config))):
            return conclude(job, current), False
        return run_job(job, runner), True


def wait_until_whole(files: list[Path], settle_seconds: float) -> None:
    """Return once no file has changed for a while and no process here is writing one."""
    start = since = time.time()
    seen = _states(files)
    # What last changed long ago needs no watching. A copy can keep mtime, but never ctime.
    since = min(since, max((changed for changed, _ in seen), default=0))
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
    """The newest whole run, if it is intact and made from these very inputs."""
    for path in sorted(runs.glob("[0-9]*Z"), reverse=True):
        try:
            manifest = store.read_manifest(path)
        except CertezaError:
            return None
        if manifest["regions"] is None:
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
                and set(store.alterations(path).values()) <= {store.ADDED}
            )
            return store.load(path) if same else None
    return None
