"""Where a run goes, and how its folder comes to appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from certeza.config import Config
from certeza.errors import InputError

LATEST = "latest"
STAGING = ".certeza-staging-"


@dataclass(frozen=True)
class Stage:
    # Written here, the run moves to `destination` when it is whole.
    path: Path
    destination: Path
    # For temporary files, which are never published.
    scratch: Path


def survey_folder(config: Config) -> Path:
    """Where a survey's runs go by default. Its name is text, never a path."""
    name = "".join(sign if sign.isalnum() or sign in "-_. " else "-" for sign in config.survey.name)
    return Path("reports", name.strip(". ") or "survey").absolute()


def destination(config: Config, out: Path | None, created: datetime) -> Path:
    if out is None:
        # Names sort by time, and microseconds keep runs that start together apart.
        return survey_folder(config) / f"{created:%Y-%m-%dT%H%M%S.%fZ}"
    return out.expanduser().resolve()


@contextmanager
def staged(destination: Path) -> Iterator[Stage]:
    """A place to write a folder, which one rename publishes if the block succeeds."""
    _require_unused(destination)
    with workspace(destination.parent) as work:
        stage = Stage(work / "run", destination, work / "scratch")
        stage.path.mkdir()
        stage.scratch.mkdir()
        yield stage
        try:
            stage.path.rename(destination)
        except OSError:
            _require_unused(destination)
            raise


@contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A hidden folder that goes when the block ends or, after a kill, at the next run beside it.

    Its owner holds a lock, which the system frees when the owner dies.
    """
    work = parent / f"{STAGING}{uuid4().hex}"
    lock = FileLock(work.with_suffix(".lock"))
    try:
        parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise InputError(
            f"Cannot write in {parent}: {error.strerror}. Choose a folder that you can write in."
        ) from None
    try:
        for other in parent.glob(f"{STAGING}*.lock"):
            with suppress(Timeout, OSError), FileLock(other, blocking=False):
                _remove(other.with_suffix(""))
        work.mkdir()
        yield work
    finally:
        _remove(work)
        lock.release()


def mark_latest(run: Path) -> None:
    """Point `latest` at a run, unless a run that started later is already there."""
    latest = run.with_name(LATEST)
    with FileLock(run.with_name(".latest.lock")), workspace(run.parent) as work:
        if latest.exists() and latest.resolve().name > run.name:
            return
        (work / LATEST).symlink_to(run.name)
        (work / LATEST).replace(latest)


def _require_unused(destination: Path) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} is not empty. Give --out a new or empty folder.")
    if destination == Path.cwd() or os.path.ismount(destination):
        raise InputError(
            f"{destination} is the working directory or a mounted volume, which a finished run "
            "cannot replace in one step. Give --out a folder inside it."
        )


def _remove(work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    work.with_suffix(".lock").unlink(missing_ok=True)
