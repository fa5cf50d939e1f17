"""Names for NumPy array types, whose shapes docstrings give; and runs and groups of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# Rows summed at a time: few enough to stay in the cache, and for BLAS to start no threads.
CACHED_ROWS = 8192


def run_starts(*columns: np.ndarray, known: Integers | None = None) -> Integers:
    """The first row, each row in which a column differs from the row before, and known starts."""
    starts = np.ones(columns[0].size, dtype=bool)
    np.not_equal(columns[0][1:], columns[0][:-1], out=starts[1:])
    for column in columns[1:]:
        starts[1:] |= column[1:] != column[:-1]
    if known is not None:
        starts[known] = True
    return np.flatnonzero(starts)


def run_lengths(starts: Integers, rows: int) -> Integers:
    return np.concatenate([starts[1:], [rows]]) - starts


def along_runs(values: np.ndarray, starts: Integers, rows: int) -> np.ndarray:
    """(rows,) each run's value, on all of its rows."""
    return np.repeat(values, run_lengths(starts, rows))


def group_sizes(index: Integers, groups: int) -> Integers:
    """(groups,) the rows in each, from each row's group or -1."""
    starts = run_starts(index)
    if 4 * starts.size > index.size:
        return np.bincount(np.add(index, 1, dtype=np.intp), minlength=groups + 1)[1:]
    sizes = np.bincount(index[starts] + 1, run_lengths(starts, index.size), groups + 1)
    return sizes[1:].astype(int)


def a_row_of_each(group: Integers) -> Integers:
    """(groups,) the position of one row in each, from each row's group."""
    rows = np.zeros(group.max() + 1, dtype=np.intp)
    rows[group] = np.arange(group.size)
    return rows
