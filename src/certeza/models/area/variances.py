"""Direct estimates with smoothed variances, by a generalised variance function.

A relative variance r is the variance over p(1 − p) for a rate, and over the squared mean for a
mean. The function is r = per_row · Σw² + per_psu · Σh², where w and h are a row's and a PSU's
shares of the area's weight: the form that a variance has when rows of a PSU are correlated.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from certeza.arrays import Flags, Floats, Integers
from certeza.design.coverage.smoothing import blend, share_of_variance_seen, variance_function
from certeza.design.direct import estimate_directly, is_unstored
from certeza.design.domains import Breakdown
from certeza.design.estimator import Estimator
from certeza.design.indicators import Indicator
from certeza.models.area.likelihood import Likelihood
from certeza.models.family import BINOMIAL, LOGNORMAL, Family

# The function counts as this many degrees of freedom of an area's own variance.
FUNCTION_DF = 20
# Anything less is the rounding error of a constant, or a census, and measures no variance.
LEAST_RELATIVE_VARIANCE = 1e-9


@dataclass(frozen=True)
class DirectAreas:
    """One indicator's direct estimates. Arrays are (areas,), NaN where there is no figure."""

    family: Family
    value: Floats
    n: Integers
    psus: Integers
    # The denominator's weighted total.
    population: Floats
    # r, and its degrees of freedom; both are 0 where the area cannot measure it.
    relative_variance: Floats
    df: Floats
    # (areas, 2) Σw² and Σh².
    concentrations: Floats
    # Where the figure would tell about a few respondents.
    unstored: Flags
    # Whether it counts cases, unlike a rate such as the poverty gap.
    is_share: bool = True

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def estimate(
        cls, estimator: Estimator, indicator: Indicator, breakdown: Breakdown, minimum_rows: int
    ) -> Self:
        table = estimate_directly(estimator, [indicator], [breakdown], minimum_rows, False)
        value, se, df, cases = table.select("estimate", "se", "df", "cases").to_numpy().T
        rows = estimator.variable(indicator, breakdown).subsample
        variance = se**2 / share_of_variance_seen(rows)
        is_share = indicator.traits.is_share and indicator.denominator is None
        if is_share:
            # Rounding can leave a rate of 100% a hair off.
            everyone = (cases == rows.n) & (rows.n > 0)
            value, df = (
                np.where(everyone, 1, value),
                np.minimum(df, np.minimum(cases, rows.n - cases)),
            )
        if is_share or indicator.unit == "rate":
            family, value = BINOMIAL, value.clip(0, 1)
            # p̂(1 − p̂) falls short of p(1 − p) by the variance.
            relative = variance / (value * (1 - value) + variance)
        else:
            family, relative = LOGNORMAL, np.where(value > 0, variance / value**2, np.nan)
        df = np.where(relative > LEAST_RELATIVE_VARIANCE, df, 0)
        relative = np.where(df > 0, relative, 0)
        sums = np.column_stack([rows.row_concentration, rows.concentration])
        unstored = table.select(is_unstored).to_series().to_numpy()
        base = rows.population
        if indicator.denominator is not None:
            under = replace(
                indicator, value=pl.when(indicator.value.is_not_null()).then(indicator.denominator)
            )
            base = rows.total(estimator.variable(under, breakdown).values)
        return cls(family, value, rows.n, rows.psus, base, relative, df, sums, unstored, is_share)

    @property
    def known(self) -> Flags:
        """Where there is a figure that the model can use: a mean needs a log."""
        return self.value >= 0 if self.family is BINOMIAL else self.value > 0

    @property
    def shown(self) -> Flags:
        return self.known & ~self.unstored

    def function(self) -> Floats | None:
        """(per_row, per_psu), if any area that may be shown can measure its variance."""
        used = self.shown & (self.df > 0)
        if not used.any():
            return None
        # Weighting a rate by p̂(1 − p̂) makes up for the areas lost at p̂ = 0, which measure nothing.
        weights = self.family.variance(self.value) * self.df / (self.df + FUNCTION_DF)
        sums, relative = self.concentrations[used], self.relative_variance[used]
        return variance_function(sums, relative, weights[used])

    @np.errstate(divide="ignore", invalid="ignore")
    def likelihood(self, function: Floats) -> Likelihood:
        r = blend(self.relative_variance, self.df, self.concentrations @ function, FUNCTION_DF)
        if self.family is BINOMIAL:
            # No less than one observation for each PSU and, of cases, no more than the real sample.
            value, most = self.value, self.n if self.is_share else np.inf
            size = np.minimum(1 / np.minimum(r, self.concentrations[:, 1]), most)
        else:
            # One rich household raises a mean and its variance together. Smoothing that variance
            # down would pass the household off as the area.
            psi = np.log1p(np.maximum(r, self.relative_variance))
            # The log of an unbiased estimate is too low by half its own variance.
            value, size = np.log(self.value) + psi / 2, 1 / psi
        return Likelihood(self.family, *np.where(self.known, [value, size], 0))
