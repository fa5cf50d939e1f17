"""Complementary suppression: hiding more cells, until no hidden one follows by subtraction."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import lsqr

from certeza.arrays import Flags, Floats, Integers
from certeza.config.release import Confidentiality

ZERO = 1e-7
# Small enough that, of thousands of random changes, few are this close by chance.
SAME = 1e-9


@dataclass(frozen=True)
class Cells:
    """(domains,) arrays for indicators that are hidden together."""

    # The rows behind the narrowest and the widest of them. A cell with none is a known zero.
    rows: Floats
    most_rows: Floats
    households: Floats
    # (domains, indicators)
    total: Floats
    top_two: Floats
    # What readers lose if the cell is hidden.
    cost: Floats

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """From a row for each domain and indicator, with the domains in the order of the sums."""
        indicators = rows.partition_by("indicator")
        n, households, total, top_two, usable = (
            np.column_stack([each[column].fill_null(0).cast(pl.Float64) for each in indicators])
            for column in ("n", "households", "total", "top_two", "usable")
        )
        # Hiding a cell that is unreliable anyway costs next to nothing.
        cost = n.max(axis=1) * (usable.sum(axis=1) + 0.001)
        return cls(n.min(axis=1), n.max(axis=1), households.min(axis=1), total, top_two, cost)

    def safe_together(self, cells: Integers, limits: Confidentiality) -> bool:
        """Whether the sum of these cells could be published. A household may be in several."""
        largest = np.sort(self.top_two[cells], axis=0)[-2:].sum(axis=0)
        return bool(
            self.rows[cells].sum() >= limits.minimum_rows
            and self.households[cells].max() >= limits.minimum_households
            and (largest <= limits.dominance * self.total[cells].sum(axis=0)).all()
        )


def with_complements(
    hidden: Flags, sums: sparse.csr_array, cells: Cells, limits: Confidentiality
) -> Flags:
    """Cheap choices sum by sum do nearly all the work. An audit of the whole finds the rest."""
    hidden = hidden & (cells.most_rows > 0)
    while True:
        _close_sums(hidden, sums, cells, limits)
        before = hidden.sum()
        for group in _exposed(hidden, sums):
            if group.size == 1 or not cells.safe_together(group, limits):
                hidden |= _cheapest_cover(group, hidden, sums, cells)
        if hidden.sum() == before:
            return hidden


def _close_sums(
    hidden: Flags, sums: sparse.csr_array, cells: Cells, limits: Confidentiality
) -> None:
    """Hide cells until no sum gives away one hidden cell, or a few that are unsafe together."""
    sizes, of_cell = np.diff(sums.indptr), sparse.csr_array(abs(sums).T)
    untouched = (abs(sums) @ hidden == 0).astype(float)
    # Short sums leave the least choice, and closing them often closes the long ones.
    queue = sorted((sizes[at], at) for at in np.flatnonzero(untouched == 0))
    while queue:
        _, at = heapq.heappop(queue)
        span = slice(sums.indptr[at], sums.indptr[at + 1])
        members, signs = sums.indices[span], sums.data[span]
        unknown, sides = members[hidden[members]], signs[hidden[members]]
        if sides.min() != sides.max() or (
            unknown.size > 1 and cells.safe_together(unknown, limits)
        ):
            continue
        usable = ~hidden[members] & (cells.most_rows[members] > 0)
        if not usable.any():
            continue
        # A part before its total; then a cell that draws in few other sums; then the cheapest.
        candidates, is_total = members[usable], signs[usable] != sides[0]
        drawn_in = (of_cell @ untouched)[candidates]
        chosen = candidates[np.lexsort((cells.cost[candidates], drawn_in, is_total))[0]]
        hidden[chosen] = True
        for other in of_cell.indices[of_cell.indptr[chosen] : of_cell.indptr[chosen + 1]]:
            untouched[other] = 0
            heapq.heappush(queue, (sizes[other], other))


def _exposed(hidden: Flags, sums: sparse.csr_array) -> Iterator[Integers]:
    """The hidden cells that the sums determine, and the pairs whose total they determine.

    Take a random change to the hidden cells, less the part of it that would break a sum. What is
    left is a change that no reader could notice, and it moves every total that is not determined.
    """
    cells = np.flatnonzero(hidden)
    equations = sums[:, cells].T
    change = np.random.default_rng(0).standard_normal(cells.size)
    fit = lsqr(equations, change, atol=1e-14, btol=1e-14, conlim=0, iter_lim=100 + 20 * cells.size)
    change -= equations @ fit[0]
    size = np.abs(change)
    yield from cells[size < ZERO, None]
    moved = np.argsort(size)[np.sum(size < ZERO) :]
    for alike in np.split(moved, np.flatnonzero(np.diff(size[moved]) > SAME) + 1):
        up, down = alike[change[alike] > 0], alike[change[alike] < 0]
        yield from map(np.array, product(cells[up], cells[down]))


def _cheapest_cover(group: Integers, hidden: Flags, sums: sparse.csr_array, cells: Cells) -> Flags:
    """The cells in the cheapest change that moves a group's total by 1 and keeps every sum."""
    from scipy.optimize import linprog

    cost = np.where(hidden, 0, cells.cost)
    # The variables are each cell's rise, then each cell's fall.
    bounds = np.zeros((2, hidden.size, 2))
    bounds[:, cells.most_rows > 0, 1] = np.inf
    total = sparse.csr_array(np.isin(np.arange(hidden.size), group)[None].astype(float))
    # Sums that ignore rows without a code can contradict each other; the exact ones cannot.
    for kept in (sums, sums[sums @ cells.most_rows == 0]):
        equations = sparse.vstack([total, kept])
        result = linprog(
            np.tile(cost, 2),
            A_eq=sparse.hstack([equations, -equations]),
            b_eq=np.append(1, np.zeros(kept.shape[0])),
            bounds=bounds.reshape(-1, 2),
        )
        if result.success:
            break
    rise, fall = result.x.reshape(2, -1)
    return np.abs(rise - fall) > ZERO
