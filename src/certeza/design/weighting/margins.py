"""The margins' cells in the sample, and the population's totals for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats, Integers, a_row_of_each
from certeza.codes import as_codes, as_keys, as_numbers
from certeza.design.weighting.classes import MOST_TERMS, Classes, crossed, quote
from certeza.design.weighting.sums import cross_sums
from certeza.errors import InputError

TOTAL = "total"


@dataclass(frozen=True, eq=False, repr=False)
class Margins:
    """The terms of calibration are the cells of each margin, one margin after another."""

    margins: Sequence[Classes]

    @classmethod
    def of(cls, frame: pl.DataFrame, crossings: Sequence[Sequence[str]], used: Flags) -> Self:
        margins = [Classes.of(frame, columns, used, "a margin") for columns in crossings]
        for margin in margins:
            if margin.sizes.size > max(20, used.sum() / 3):
                raise InputError(
                    f'Margin "{margin.name}" has {margin.sizes.size:,} cells, most with very few '
                    "rows, like an amount or an id. Group its values."
                )
        cells = sum(margin.sizes.size for margin in margins)
        limits.enforce(cells, MOST_TERMS, "cells in the margins", "Use fewer or coarser margins.")
        return cls(margins)

    @cached_property
    def margin_of_term(self) -> Integers:
        return np.repeat(np.arange(len(self.margins)), [each.sizes.size for each in self.margins])

    def name_of(self, term: int | np.integer) -> str:
        return self.margins[self.margin_of_term[term]].name

    def indicators(self) -> tuple[Integers, Any]:
        """Each row's profile, and a sparse (profiles, terms) x that marks the profile's cells."""
        profile = crossed([margin.index for margin in self.margins])
        example = a_row_of_each(profile)
        starts = np.searchsorted(self.margin_of_term, np.arange(len(self.margins)))
        terms = (np.column_stack([each.index[example] for each in self.margins]) + starts).ravel()
        profiles = np.repeat(np.arange(example.size), len(self.margins))
        shape = (example.size, self.margin_of_term.size)
        return profile, cross_sums(np.ones(terms.size), profiles, terms, shape)

    def sums(self, weights: Floats) -> Floats:
        return np.concatenate([np.bincount(margin.index, weights) for margin in self.margins])

    def totals(self, table: pl.DataFrame) -> Floats:
        """(terms,) from a table that leaves empty the columns which a row's margin lacks."""
        columns = list(dict.fromkeys(name for each in self.margins for name in each.codes.columns))
        if absent := [name for name in [*columns, TOTAL] if name not in table.columns]:
            raise InputError(
                f'The totals have no column "{absent[0]}". Give them the margins\' columns and '
                f'"{TOTAL}".'
            )
        table = pl.DataFrame(
            [as_codes(table[name]).alias(name) for name in columns]
            + [as_numbers(table[TOTAL], ".").alias(TOTAL)]
        )
        totals = [_totals_of(margin, _rows_for(margin, table)) for margin in self.margins]
        for (first, a), (second, b) in combinations(zip(self.margins, totals, strict=True), 2):
            if abs(a.sum() - b.sum()) > _rounding(np.append(a, b), a.sum()):
                raise InputError(
                    f'The totals of margin "{first.name}" add up to {a.sum():,.10g}, and those of '
                    f'"{second.name}" to {b.sum():,.10g}. Make them count the same population.'
                )
        return np.concatenate(totals)

    def reconcile(self, totals: Floats, information: Floats, inverse: Floats) -> Floats:
        """The nearest totals that some weights can meet. Only rounding may set them apart."""
        possible = information @ (inverse @ totals)
        gaps = np.bincount(self.margin_of_term, np.abs(possible - totals))
        if gaps.sum() > _rounding(totals, totals.sum() / gaps.size):
            first, second = (self.margins[at].name for at in np.sort(np.argsort(-gaps)[:2]))
            raise InputError(
                f'The totals of margins "{first}" and "{second}" disagree about a group of rows '
                "that both count, as when one divides the other's cells. Make them agree, or "
                "leave one margin out."
            )
        return possible

    def table(self, before: Floats, after: Floats, totals: Floats) -> pl.DataFrame:
        """A row for each cell: its margin's `columns`, its `codes`, `n` and the three sums."""
        cells = pl.concat(
            margin.codes.select(
                columns=pl.lit(margin.codes.columns),
                codes=pl.concat_list(pl.all()),
                n=pl.Series(margin.sizes, dtype=pl.Int64),
            )
            for margin in self.margins
        )
        return cells.with_columns(before=self.sums(before), after=self.sums(after), total=totals)


def _rows_for(margin: Classes, table: pl.DataFrame) -> pl.DataFrame:
    """The rows that fill just the margin's columns, or else the coarsest that fill them too."""
    own, keys = margin.codes.columns, table.drop(TOTAL).columns
    filled = table.drop(TOTAL).select(pl.all().is_not_null())
    layouts = [each for each in filled.unique().to_dicts() if all(each[name] for name in own)]
    if not layouts:
        raise InputError(
            f'The totals have no row for margin "{margin.name}". Add one for each of its cells.'
        )
    layout = min(layouts, key=lambda each: (sum(each.values()), *each.values()))
    rows = table.filter(*(filled[name] == layout[name] for name in keys))
    repeated = pl.DataFrame([as_keys(rows[name]) for name in keys]).is_duplicated()
    if repeated.any():
        cells = rows.filter(repeated).select(own).unique(maintain_order=True)
        raise InputError(
            f'The totals of margin "{margin.name}" have several rows for '
            f"{quote(cells, cells.height)}. Keep one row for each cell."
        )
    if unusable := np.count_nonzero(
        ~(rows[TOTAL].is_finite() & (rows[TOTAL] >= 0)).fill_null(False)
    ):
        raise InputError(
            f'The totals of margin "{margin.name}" are empty, negative or not numbers in '
            f"{unusable:,} of their rows. Correct them."
        )
    return rows.select(*own, TOTAL).filter(pl.col(TOTAL) > 0)


def _totals_of(margin: Classes, rows: pl.DataFrame) -> Floats:
    own = margin.codes.columns

    def keys(codes: pl.DataFrame) -> list[tuple[str, ...]]:
        return list(zip(*(as_keys(codes[name]) for name in own), strict=True))

    position = {key: at for at, key in enumerate(keys(margin.codes))}
    cell = np.array([position.get(key, -1) for key in keys(rows)], dtype=np.intp)
    totals = np.bincount(cell + 1, rows[TOTAL].to_numpy(), len(position) + 1)[1:].astype(float)
    problems = []
    if (empty := rows.filter(cell < 0).select(own).unique(maintain_order=True)).height:
        problems.append(
            f'Margin "{margin.name}" has a total, but no row with a weight, in '
            f"{quote(empty, empty.height)}. Check that the totals use the survey's codes, or merge "
            "each empty cell with a neighbour."
        )
    if not totals.all():
        problems.append(
            f'Margin "{margin.name}" has rows, but no total above zero, in '
            f"{margin.quote(totals == 0)}. Add the totals, under the survey's codes."
        )
    if problems:
        raise InputError(*problems)
    return totals


def _rounding(totals: Floats, population: float) -> float:
    """How far apart sums may lie because each total was rounded to a whole number or finer."""
    return min(totals.size / 2, 1e-4 * population) + 1e-8 * population
