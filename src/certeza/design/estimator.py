"""One indicator over one breakdown: its estimate, error and interval."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from certeza.arrays import Flags, Floats, Integers
from certeza.design import inequality, quantiles, statistics
from certeza.design.domains import Breakdown, Role
from certeza.design.indicators import Indicator
from certeza.design.intervals import korn_graubard, t_interval, t_quantile
from certeza.design.quality import FIXED
from certeza.design.statistics import Statistic
from certeza.design.subsample import Subsample, Variable
from certeza.design.variance import SamplingError, sampling_error, simple_random_variance
from certeza.design.weighting.fixed import fixed_by_margins
from certeza.expressions import evaluate

if TYPE_CHECKING:
    from certeza.design.survey import Survey

# Weights whose mean is below this were scaled to the sample, and do not count a population.
LEAST_EXPANSION = 1.5


@dataclass(frozen=True)
class Estimate:
    """Arrays of shape (domains,), NaN where there is no figure."""

    value: Floats
    se: Floats
    lower: Floats
    upper: Floats
    n: Integers
    df: Integers
    deff: Floats
    cases: Integers
    # The size of a simple random sample, with replacement, that would be as precise.
    effective_size: Floats
    # Why the value or its error is missing or must not be stored, or "".
    rule: np.ndarray
    error: SamplingError
    # What the error comes from, with its variance: for a quantile, the share above it.
    statistic: Statistic
    statistic_variance: Floats
    # Whether the influence values are more than rounding error.
    varies: Flags


class Estimator:
    """Shares the work that one step's estimates have in common. It ends with that step.

    Its memory is bounded: it keeps the work of the nation and of the last breakdown.
    """

    def __init__(self, survey: "Survey") -> None:
        self.frame, self.design = survey.frame, survey.design
        self.nation = Breakdown.nation(self.frame.height)
        self._subsamples: dict[tuple[Breakdown, str | None, bytes], Subsample] = {}
        self._variables: dict[Breakdown, tuple[Indicator, Variable]] = {}

    def variable(self, indicator: Indicator, breakdown: Breakdown) -> Variable:
        """The indicator's values, over the rows that have one and a positive weight."""
        breakdown = self.nation if breakdown.role is Role.NATION else breakdown
        # Neighbouring indicators often share a column, and sorting it is the costly part.
        if last := self._variables.get(breakdown):
            previous, variable = last
            if previous.value is indicator.value and previous.weight == indicator.weight:
                return variable
        weights = self._weights(indicator)
        values = self._evaluate(indicator.value)
        present = ~np.isnan(values) & (weights > 0)
        key = (breakdown, indicator.weight, np.packbits(present).tobytes())
        if key not in self._subsamples:
            self._forget_other_breakdowns(breakdown)
            self._subsamples[key] = Subsample(self.design, breakdown, weights, present)
        subsample = self._subsamples[key]
        variable = Variable(subsample, values[subsample.rows])
        self._variables[breakdown] = indicator, variable
        return variable

    @np.errstate(divide="ignore", invalid="ignore")
    def estimate(self, indicator: Indicator, breakdown: Breakdown) -> Estimate:
        y = self.variable(indicator, breakdown)
        if indicator.kind == "quantile":
            return _quantile_estimate(y, indicator.probability)
        rows = y.subsample
        statistic = self.statistic(indicator, y)
        error = sampling_error(statistic)
        simple_variance = simple_random_variance(statistic)
        expands = self._expands(indicator)
        no_total = indicator.kind == "total" and not expands
        value = np.where(np.isfinite(statistic.value) & (not no_total), statistic.value, np.nan)
        variance = np.where((rows.df > 0) & ~np.isnan(value), error.variance(), np.nan)
        fixed = fixed_by_margins(statistic) & ~np.isnan(value)
        variance = np.where(fixed, 0, variance)
        se = np.sqrt(variance)

        deff = np.where((variance > 0) & (simple_variance > 0), variance / simple_variance, np.nan)
        without_replacement = expands & (rows.population > rows.n)
        correction = np.where(without_replacement, 1 - rows.n / rows.population, 1)

        reasons = {
            "weights_not_expanding": np.full(value.shape, no_total),
            "one_value": _is_amount(indicator, rows) & (simple_variance == 0) & (value != 0),
            FIXED: fixed,
        }
        if indicator.traits.is_share:
            lower, upper = korn_graubard(value, se, rows.n, rows.df)
        else:
            lower, upper = t_interval(value, se, rows.df)
        if indicator.unit == "rate" or indicator.is_count or indicator.traits.lowest >= 0:
            lower = np.maximum(lower, 0)
        return Estimate(
            value,
            se,
            np.where(np.isnan(se) | fixed, np.nan, lower),
            np.where(np.isnan(se) | fixed, np.nan, upper),
            rows.n,
            rows.df,
            deff / correction,
            self._cases(indicator, y),
            rows.n / deff,
            _rule(rows, value, se, reasons),
            error,
            statistic,
            variance,
            (simple_variance > 0) | ((indicator.kind == "total") & (value != 0)),
        )

    def statistic(self, indicator: Indicator, y: Variable) -> Statistic:
        if indicator.denominator is not None:
            x = self._evaluate(indicator.denominator)[y.subsample.rows]
            return statistics.ratio(y, Variable(y.subsample, x))
        if indicator.kind == "relative_poverty":
            return inequality.relative_poverty(y, self.variable(indicator, self.nation))
        assert indicator.traits.function
        return indicator.traits.function(y, *indicator.parameters)

    def _cases(self, indicator: Indicator, y: Variable) -> Integers:
        if indicator.kind == "relative_poverty":
            median = quantiles.quantile(self.variable(indicator, self.nation), 0.5)
            return y.subsample.count(y.values < inequality.RELATIVE_LINE * median)
        if indicator.traits.is_share or indicator.is_count:
            return y.subsample.count(y.values > 0)
        if indicator.traits.is_of_group:
            return y.subsample.count(inequality.in_group(y, *indicator.parameters))
        return y.subsample.n

    def _weights(self, indicator: Indicator) -> Floats:
        return self.frame[indicator.weight].to_numpy() if indicator.weight else self.design.weights

    def _expands(self, indicator: Indicator) -> bool:
        weights, merged = self._weights(indicator), self.design.merged
        rows = merged.rows.sum() if merged else np.count_nonzero(weights > 0)
        return bool(weights.sum() >= LEAST_EXPANSION * rows)

    def _evaluate(self, value: pl.Expr) -> Floats:
        return evaluate(self.frame, value.cast(pl.Float64), "The value").to_numpy()

    def _forget_other_breakdowns(self, breakdown: Breakdown) -> None:
        if breakdown is not self.nation:
            kept = (self.nation, breakdown)
            self._subsamples = {k: v for k, v in self._subsamples.items() if k[0] in kept}
            self._variables = {k: v for k, v in self._variables.items() if k in kept}


def _quantile_estimate(y: Variable, probability: float) -> Estimate:
    """The standard error is the width of Woodruff's interval over 2t."""
    rows = y.subsample
    value = quantiles.quantile(y, probability)
    share = quantiles.share_up_to(y, value)
    share_error = sampling_error(share)
    share_se, t = np.sqrt(share_error.variance()), t_quantile(rows.df)
    simple_variance = simple_random_variance(share)
    lower, upper = quantiles.woodruff_interval(y, share.value, t * share_se)
    withheld = quantiles.reveals_extreme(y, value)
    # With the error known, either limit gives the other away.
    hidden = quantiles.reveals_extreme(y, lower) | quantiles.reveals_extreme(y, upper)
    guessable = hidden & ((lower * upper == 0) | (lower == value) | (upper == value))
    se = np.where(withheld | guessable, np.nan, (upper - lower) / (2 * t))
    hidden |= np.isnan(se)
    return Estimate(
        np.where(withheld, np.nan, value),
        se,
        np.where(hidden, np.nan, lower),
        np.where(hidden, np.nan, upper),
        rows.n,
        rows.df,
        np.full(value.shape, np.nan),
        rows.n,
        rows.n * simple_variance / share_se**2,
        _rule(rows, value, se, {"extreme_value": withheld | guessable}),
        share_error.times(np.where(share_se > 0, -se / share_se, 0)),
        replace(share, influence=-share.influence),
        share_se**2,
        simple_variance > 0,
    )


def _is_amount(indicator: Indicator, rows: Subsample) -> Flags:
    """Where a figure of equal values may be one household's own, rather than a usual answer."""
    is_sum = indicator.traits.shows_value and not indicator.is_count
    may_be_usual = indicator.is_own and not indicator.traits.is_of_group
    return is_sum & ((rows.psus == 1) | (rows.psus == rows.n) | (not may_be_usual))


def _rule(rows: Subsample, value: Floats, se: Floats, reasons: dict[str, Flags]) -> np.ndarray:
    return np.select(
        [rows.n == 0, *reasons.values(), np.isnan(value), rows.df == 0, np.isnan(se)],
        ["no_rows", *reasons, "undefined", "no_df", "no_variance"],
        "",
    )
