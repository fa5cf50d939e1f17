"""Smooth statistics and their influence values.

A row's influence u is the statistic's derivative by its weight, so the statistic varies as the
total Σ w·u does (Deville 1999, Survey Methodology 25).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from certeza.arrays import Floats
from certeza.design.subsample import Subsample, Variable


@dataclass(frozen=True)
class Statistic:
    subsample: Subsample
    # (domains,)
    value: Floats
    # (rows,)
    influence: Floats
    # (rows,) a ratio's x, which lets replicate weights recompute it exactly.
    denominator: Floats | None = None
    # A national statistic that this one depends on, after the (domains,) derivative by it.
    depends_on: "tuple[Floats, Statistic] | None" = None

    @cached_property
    def weighted(self) -> Floats:
        """(rows,) w·u."""
        return self.subsample.weights * self.influence

    @cached_property
    def piece_totals(self) -> Floats:
        """(pieces,) Σ w·u."""
        return self.subsample.piece_totals(self.weighted)

    def by_period(self) -> "list[Statistic]":
        """An average's error is the sum of these statistics' errors, one in each period."""
        periods = self.subsample.periods
        ends = np.cumsum([each.domain.size for each in periods])[:-1]
        parts = np.split(self.influence / len(periods), ends)
        return [
            Statistic(rows, self.value, part) for rows, part in zip(periods, parts, strict=True)
        ]


def total(y: Variable) -> Statistic:
    return Statistic(y.subsample, y.subsample.total(y.values), y.values)


def mean(y: Variable) -> Statistic:
    rows = y.subsample
    value = rows.total(y.values) / rows.population
    # In place, since new memory costs more than the arithmetic does.
    influence = rows.on_rows(-value)
    influence += y.values
    influence /= rows.on_rows(rows.population)
    return Statistic(rows, value, influence, np.broadcast_to(1.0, influence.shape))


def ratio(y: Variable, x: Variable) -> Statistic:
    rows = y.subsample
    x_total = rows.total(x.values)
    value = rows.total(y.values) / x_total
    influence = rows.on_rows(-value)
    influence *= x.values
    influence += y.values
    influence /= rows.on_rows(x_total)
    return Statistic(rows, value, influence, x.values)


def variance(y: Variable) -> Statistic:
    """s², with the factor n / (n − 1) of R's svyvar."""
    rows = y.subsample
    squares = _centred(y) ** 2 * rows.on_rows(rows.n / (rows.n - 1))
    return mean(Variable(rows, squares))


def sd(y: Variable) -> Statistic:
    square = variance(y)
    value = np.sqrt(square.value)
    return Statistic(y.subsample, value, square.influence / y.subsample.on_rows(2 * value))


def skewness(y: Variable) -> Statistic:
    rows = y.subsample
    centred = _centred(y)
    z = centred / rows.on_rows(np.sqrt(rows.total(centred**2) / rows.population))
    z2 = z * z
    value = rows.total(z2 * z) / rows.population
    influence = z * (z2 - 3) - rows.on_rows(value) * (3 * z2 - 1) / 2
    return Statistic(rows, value, influence / rows.on_rows(rows.population))


def _centred(y: Variable) -> Floats:
    rows = y.subsample
    return y.values - rows.on_rows(rows.total(y.values) / rows.population)
