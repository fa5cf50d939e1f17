"""Sharing work among this machine's cores, in threads or processes.

About half of a fit is Python's work, which threads cannot share between cores. Processes can, but
each takes a second to import its libraries.
"""

import gc
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from itertools import accumulate, pairwise
from multiprocessing import current_process
from operator import call
from pathlib import Path
from tempfile import gettempdir
from threading import Thread
from typing import TypeVar

from certeza.errors import CertezaError
from certeza.imports import as_if_absent
from certeza.mcmc.machine import cores, free_memory
from certeza.workspace import workspace

T = TypeVar("T")

# From this many tasks on, it pays to start a process for every core.
MANY_TASKS = 40
# The usual job has six models.
MOST_STARTED_EARLY = 6
# A process's libraries, a block's draws and its chains.
PROCESS_BYTES = 400 * 2**20
# Tasks sent ahead for each worker, which bounds the memory that waiting results take.
AHEAD = 8
FOR_FITS = [
    "arviz_stats.base",
    "cmdstanpy",
    "certeza.models.runner",
    "certeza.models.domain.likelihoods.normal",
]
ENVIRONMENT = {
    # The cores are already shared out, and sums then come out the same on every worker.
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    # A file in the user's folder must not be taken for a library.
    "PYTHONSAFEPATH": "1",
}

_early: ContextVar[tuple[Executor, int] | None] = ContextVar("early", default=None)


@contextmanager
def started_early(wanted: bool = True) -> Iterator[None]:
    """Start a few processes now, to import their libraries while this one reads the survey."""
    if not (wanted and _may_start_processes()) or _early.get():
        yield
        return
    count = min(cores() // 2, MOST_STARTED_EARLY)
    with _processes(count) as pool:
        # A pool starts its processes with its first task.
        pool.submit(int)
        token = _early.set((pool, count))
        try:
            yield
        finally:
            _early.reset(token)


@contextmanager
def on_this_machine(*queues: Sequence[Callable[[], T]]) -> Iterator[list[Iterator[T]]]:
    """Each queue's results, in order. A task and its result must be fit to pickle.

    The first queue starts first, so long tasks that are put there leave no core idle at the end.
    """
    early, tasks = _early.get(), [task for queue in queues for task in queue]
    if len(tasks) >= MANY_TASKS and _may_start_processes():
        if early:
            early[0].shutdown(wait=False, kill_workers=True)  # type: ignore[call-arg]
            _early.set(None)
        count = max(1, room_for(len(tasks), PROCESS_BYTES))
        with _processes(count) as pool, _explained():
            yield [in_order(pool.submit, queue, count) for queue in queues]
    elif early:
        pool, count = early
        with _explained():
            shares = [pool.submit(_in_threads, tasks[at::count]) for at in range(count)]
            yield [
                (shares[at % count].result()[at // count] for at in range(start, stop))
                for start, stop in pairwise(accumulate(map(len, queues), initial=0))
            ]
    else:
        with _threads() as pool:
            yield [in_order(pool.submit, queue, cores()) for queue in queues]


@contextmanager
def meanwhile(tasks: Sequence[Callable[[], None]]) -> Iterator[None]:
    """Run each task in a process of its own. The block ends when they all have."""
    with _processes(len(tasks), modules=()) as pool, _explained():
        started = list(map(pool.submit, tasks))
        yield
        for each in started:
            each.result()


def room_for(wanted: int, size: int) -> int:
    """How many of the processes wanted, each of `size` bytes, this machine can take."""
    return min(wanted, cores(), free_memory() // 2 // size) if _may_start_processes() else 0


def in_order(
    submit: Callable[[Callable[[], T]], Future[T]], tasks: Sequence[Callable[[], T]], workers: int
) -> Iterator[T]:
    """The first tasks start at once, and each later one when an earlier result is taken."""
    ahead = AHEAD * workers
    waiting = deque(map(submit, tasks[:ahead]))

    def results() -> Iterator[T]:
        for task in tasks[ahead:]:
            waiting.append(submit(task))
            yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    return results()


def _may_start_processes() -> bool:
    """A Dask worker may not, and its cluster already fills the cores."""
    return cores() > 1 and not current_process().daemon


@contextmanager
def _threads() -> Iterator[Executor]:
    # More threads than cores, so that Stan has work while Python diagnoses.
    pool = ThreadPoolExecutor(cores() + 1)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _in_threads(tasks: Sequence[Callable[[], T]]) -> list[T]:
    with _threads() as pool:
        return list(pool.map(call, tasks))


@contextmanager
def _processes(count: int, modules: Sequence[str] = FOR_FITS) -> Iterator[Executor]:
    # The standard library's pool would run the user's script again in each process.
    from loky import ProcessPoolExecutor

    # Workers are killed at the end, and would leave CmdStanPy's temporary folder behind.
    with workspace(Path(gettempdir())) as temporary:
        environment = ENVIRONMENT | {"TMPDIR": str(temporary)}
        pool = ProcessPoolExecutor(
            count, initializer=_prepare, initargs=(os.getpid(), modules), env=environment
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise CertezaError(
            "One of the job's processes stopped. Check that there is memory to spare, "
            "and run again."
        ) from None


def _prepare(parent: int, modules: Sequence[str]) -> None:
    """In a group of its own, a worker misses Ctrl-C and can take its chains with it."""
    os.setpgid(0, 0)
    Thread(target=_end_with, args=[parent], daemon=True).start()
    # A library's warning can quote the data.
    warnings.simplefilter("ignore")
    gc.set_threshold(100_000)
    # ArviZ and CmdStanPy are used on plain arrays.
    with as_if_absent("xarray"):
        for module in modules:
            import_module(module)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)
