"""Child processes that cannot outlive this one, even when it is killed."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# A watcher waits on a pipe that only this process holds open. However the pipe comes to close,
# the watcher kills its process group: the command, everything that it started, and itself.
WATCHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null'


@contextmanager
def tethered(command: Sequence[object], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Run a command until the block ends. `options` are those of `subprocess.Popen`."""
    with subprocess.Popen(
        ["sh", "-c", WATCHER, "sh", *map(str, command)],
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    ) as process:
        assert process.stdin
        try:
            yield process
        finally:
            process.stdin.close()
            process.wait()
