import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.config.release import Confidentiality
from certeza.design.domains import Breakdown
from certeza.release.complements import Cells, with_complements
from certeza.release.sums import find_sums


def protect(sizes, hidden):
    """The nation, the rows, the columns and the inner cells of a two-way table, in that order."""
    row, column = np.indices(sizes.shape).reshape(2, -1)
    indexes = [0 * row, row, column, np.arange(sizes.size)]
    breakdowns = [Breakdown.of("", [""] * (each.max() + 1), each) for each in indexes]
    members = np.vstack([np.eye(each.max() + 1)[each].T for each in indexes])
    n = members @ sizes.ravel()
    nothing = np.zeros((n.size, 1))
    cells = Cells(n, n, n, nothing, nothing, cost=n)
    start = np.concatenate([np.zeros(n.size - sizes.size, dtype=bool), hidden.ravel()])
    sums = find_sums(breakdowns).with_remainders(np.array([], dtype=int))
    return members, with_complements(start, sums, cells, Confidentiality())


def determined(members, hidden):
    rank = np.linalg.matrix_rank
    known = members[~hidden]
    return [at for at in np.flatnonzero(hidden) if rank([*known, members[at]]) == rank(known)]


def test_a_cell_that_links_two_rectangles_gets_one_more():
    """Every row and column has two hidden cells, and yet the link follows from their sums."""
    hidden = np.kron(np.eye(2), np.ones((2, 2))).astype(bool)
    hidden[1, 2] = True
    members, result = protect(np.full((4, 4), 20.0), hidden)
    assert determined(members, np.concatenate([np.zeros(9, bool), hidden.ravel()])) == [9 + 6]
    assert determined(members, result) == []
    assert result.sum() == hidden.sum() + 1


@settings(max_examples=60)
@given(st.integers(0, 10_000), st.integers(2, 7), st.integers(2, 7), st.floats(0.05, 0.5))
def test_nothing_is_determined_and_the_margins_stay(seed, rows, columns, share):
    random = np.random.default_rng(seed)
    hidden = random.random((rows, columns)) < share
    hidden[0, 0] = True
    members, result = protect(random.integers(10, 300, hidden.shape).astype(float), hidden)
    assert determined(members, result) == []
    assert result[-hidden.size :][hidden.ravel()].all()
    assert not result[: -hidden.size].any()
