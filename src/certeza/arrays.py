"""Names for NumPy array types, whose shapes docstrings give; and runs of equal rows."""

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
