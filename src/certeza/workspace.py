"""Temporary folders that do not pile up, even when their owner is killed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from certeza.errors import InputError

STAGING = ".certeza-staging-"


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


def _remove(work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    work.with_suffix(".lock").unlink(missing_ok=True)
