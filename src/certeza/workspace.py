"""Temporary folders that do not pile up, even when their owner is killed."""

import atexit
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from uuid import uuid4

from filelock import FileLock, Timeout

from certeza.errors import InputError

STAGING = ".certeza-staging-"
# Waits on a pipe that closes when its owner is done or dead, then removes the folder.
# It tries again if a thread or a chain that is about to stop has written there meanwhile.
JANITOR = 'read _; for try in 1 2 3 4 5; do rm -rf "$1" "$1.lock" && exit; sleep 1; done'


@contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A hidden folder that goes when the block ends or its process dies.

    After a power cut, the next workspace beside it finds its lock free and removes it.
    """
    work = parent.absolute() / f"{STAGING}{uuid4().hex}"
    lock = FileLock(work.with_suffix(".lock"))
    try:
        parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise InputError(
            f"Cannot write in {parent}: {error.strerror}. Choose a folder that you can write in."
        ) from None
    try:
        others = {path.with_suffix("") for path in work.parent.glob(f"{STAGING}*")} - {work}
        for other in others:
            with suppress(Timeout, OSError), FileLock(other.with_suffix(".lock"), blocking=False):
                shutil.rmtree(other, ignore_errors=True)
                other.with_suffix(".lock").unlink(missing_ok=True)
        janitor = ["sh", "-c", JANITOR, "sh", str(work)]
        with subprocess.Popen(
            janitor, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        ):
            work.mkdir(mode=0o700)
            yield work
    except KeyboardInterrupt:
        # A thread that was just starting escapes its pool's wait, and can make the folder again.
        atexit.register(shutil.rmtree, work, ignore_errors=True)
        raise
    finally:
        lock.release()
