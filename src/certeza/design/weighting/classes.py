"""Rows grouped by the codes of some columns: margins' cells, and classes of nonresponse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Self

import numpy as np
import polars as pl

from certeza.arrays import Flags, Integers, a_row_of_each
from certeza.codes import as_keys, number_codes
from certeza.design.domains import number_pairs
from certeza.errors import InputError

# The most cells, or terms of a model, in one step. Their equations are solved as a dense matrix.
MOST_TERMS = 2_000
# Codes that fewer rows share may be a respondent's own values, which no message may quote.
QUOTABLE = 10


@dataclass(frozen=True, eq=False)
class Classes:
    # A row for each class, in natural order, with its codes as text.
    codes: pl.DataFrame = field(repr=False)
    # (rows,) each row's class. Rows that take no part are put in the first.
    index: Integers = field(repr=False)
    # (classes,) how many rows take part.
    sizes: Integers = field(repr=False)

    @classmethod
    def of(cls, frame: pl.DataFrame, columns: Sequence[str], used: Flags, role: str) -> Self:
        """`role` says what the columns are for, as in "a margin"."""
        rows = slice(None) if used.all() else used
        numbered = {name: _numbered(frame[name], rows, role) for name in columns}
        index = np.zeros(used.size, dtype=np.intp)
        index[rows] = crossed([numbers for _, numbers in numbered.values()])
        example = a_row_of_each(index[rows])
        codes = {name: text.gather(at[example]) for name, (text, at) in numbered.items()}
        return cls(pl.DataFrame(codes), index, np.bincount(index[rows]))

    @property
    def name(self) -> str:
        return " × ".join(self.codes.columns)

    def quote(self, chosen: Flags) -> str:
        """How many classes are chosen, and the first that can be named."""
        return quote(self.codes.filter(chosen & (self.sizes >= QUOTABLE)), int(chosen.sum()))


def quote(codes: pl.DataFrame, count: int) -> str:
    named = [" and ".join(f"{k} = {v}" for k, v in row.items()) for row in codes[:1].to_dicts()]
    if count == 1:
        return f"the cell {named[0]}" if named else "1 cell"
    return f"{count:,} cells" + (f" (such as {named[0]})" if named else "")


def crossed(numberings: Sequence[Integers]) -> Integers:
    """Number the distinct combinations, in order."""

    def cross(first: Integers, second: Integers) -> Integers:
        return number_pairs(first, second, int(first.max()) + 1, int(second.max()) + 1)[0]

    return reduce(cross, numberings, np.zeros(numberings[0].size, dtype=np.intp))


def require_filled(name: str, empty: Flags, role: str) -> None:
    if count := np.count_nonzero(empty):
        raise InputError(
            f'Column "{name}" is {role}, and is empty or missing in {count:,} of the rows that '
            "have a weight. Impute those values, or give them a code of their own."
        )


def _numbered(cells: pl.Series, rows: Flags | slice, role: str) -> tuple[pl.Series, Integers]:
    codes, numbers = number_codes(cells)
    require_filled(cells.name, numbers[rows] < 0, role)
    if as_keys(codes).n_unique() < len(codes):
        raise InputError(
            f'Column "{cells.name}" is {role}, and has codes that differ only in letter case or '
            "leading zeros. Spell each in one way."
        )
    return codes, numbers[rows]
