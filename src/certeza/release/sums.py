"""The sums that tie domains together, found from the rows that they share."""

from itertools import combinations

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from certeza.survey.survey import Partition


def find_sums(partitions: list[Partition]) -> sparse.csr_array:
    """A (sums, domains) matrix of 1 and −1, which takes any table of totals to zero.

    The domains of two partitions that overlap, directly or through others, cover the same rows.
    That finds a total and its parts, a crossing and each margin, and municipalities within their
    provinces, whether or not the configuration says so. Rows that lack a code are ignored, as if
    their total were known.
    """
    sizes = [len(partition.codes) for partition in partitions]
    starts = np.cumsum([0, *sizes])
    distinct = pl.DataFrame([partition.index for partition in partitions]).unique().to_numpy()
    blocks = []
    for first, second in combinations(range(len(partitions)), 2):
        pairs = distinct[:, [first, second]]
        ends = pairs[(pairs >= 0).all(axis=1)] + starts[[first, second]]
        overlaps = sparse.coo_array((np.ones(len(ends)), ends.T), shape=(starts[-1], starts[-1]))
        component = connected_components(overlaps, directed=False)[1]
        domains = np.flatnonzero(np.bincount(ends.ravel()))
        names, number = np.unique(component[domains], return_inverse=True)
        # That two partitions have the same grand total follows from their sums with the nation.
        if first == 0 or names.size > 1:
            signs = np.where(domains < starts[second], 1.0, -1.0)
            blocks.append(sparse.coo_array((signs, (number, domains)), (names.size, starts[-1])))
    return sparse.vstack(blocks or [sparse.coo_array((0, starts[-1]))], format="csr")
