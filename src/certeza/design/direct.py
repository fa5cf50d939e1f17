"""The table of direct estimates, for every indicator and domain."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from certeza.arrays import Integers
from certeza.design.coverage import comparisons
from certeza.design.coverage.figures import Figures
from certeza.design.coverage.ranges import Range, range_of
from certeza.design.coverage.safeguard import SafeError, safe_error, safe_interval
from certeza.design.domains import Breakdown, Role
from certeza.design.estimator import Estimate, Estimator
from certeza.design.indicators import Indicator
from certeza.design.precision import stored_cv
from certeza.design.variance import SamplingError

# Figures that would tell about a few respondents, and so are empty in every output.
UNSTORED = ["few_rows", "one_value"]
is_unstored = pl.col("rule").is_in(UNSTORED, nulls_equal=True)

Columns = dict[str, Any]


class Nation(NamedTuple):
    """What one indicator's domains borrow from, and are compared with."""

    range: Range
    safe: SafeError
    error: SamplingError


@np.errstate(divide="ignore", invalid="ignore")
def estimate_directly(
    estimator: Estimator,
    indicators: Collection[Indicator],
    breakdowns: Sequence[Breakdown],
    minimum_rows: int,
    safeguarded: bool = True,
) -> pl.DataFrame:
    """A row for every domain and indicator, models' parameters included.

    Its columns are domain, code, label, indicator, kind, rests_on, estimate, se, lower, upper, n,
    df, deff, cv, cases and rule; then `population`, the sum of the denominator's weights;
    `effective_size`; `calibrated`;
    and `psus`, `concentration` and `row_concentration`, as in `Subsample`.
    `rule` says why a figure is missing: no_rows, few_rows, weights_not_expanding, extreme_value
    or undefined for the estimate; no_df or no_variance for its error alone; fixed_by_margins for
    its interval. Under the rules in UNSTORED the figures are still there, for pooled models and
    disclosure control.

    `safeguarded` adds safe_se, safe_lower, safe_upper and the other fields of `Figures`; the
    `difference` from the nation, with `difference_se` and `difference_p`; and `pairs`, a list of
    the tests against later groups, each with versus, difference, se and p_value.
    """
    nations: dict[str, Nation] = {}
    frames = []
    for breakdown in breakdowns:
        pairs, parts, tests = comparisons.group_pairs(breakdown), [], []
        for indicator in indicators:
            estimate = estimator.estimate(indicator, breakdown)
            parts.append(_classical(estimate, indicator, minimum_rows))
            if safeguarded:
                if indicator.name not in nations:
                    known = estimate if breakdown.role is Role.NATION else None
                    nations[indicator.name] = _nation(estimator, indicator, known)
                nation = nations[indicator.name]
                safe = safe_error(Figures.of(estimate), nation.safe.figures, nation.range)
                # A total mostly reflects a domain's size, so comparing totals says little.
                tested = breakdown.role is not Role.NATION and indicator.kind != "total"
                parts[-1] |= _safeguarded(estimate, safe, nation.range)
                parts[-1] |= _against_nation(estimate, safe, nation if tested else None)
                first_row = (len(parts) - 1) * len(breakdown.domains)
                tests.append(_in_pairs(estimate, safe, pairs if tested else pairs[:0], first_row))
        rows = _cells(indicators, breakdown).hstack(_stacked(parts))
        frames.append(_with_pairs(rows, _stacked(tests)) if safeguarded else rows)
    return pl.concat(frames)


def _cells(indicators: Collection[Indicator], breakdown: Breakdown) -> pl.DataFrame:
    about: dict[str, list[str]] = {
        "indicator": [each.name for each in indicators],
        "kind": [each.kind for each in indicators],
        "rests_on": [each.rests_on or each.name for each in indicators],
    }
    columns = {
        "domain": [breakdown.name] * (len(breakdown.codes) * len(indicators)),
        "code": breakdown.codes * len(indicators),
        "label": breakdown.labels * len(indicators),
        **{
            name: [text for text in texts for _ in breakdown.codes] for name, texts in about.items()
        },
    }
    return pl.DataFrame([pl.Series(name, texts, pl.String) for name, texts in columns.items()])


def _classical(estimate: Estimate, indicator: Indicator, minimum_rows: int) -> Columns:
    rows, value = estimate.statistic.subsample, estimate.value
    own = ["se", "lower", "upper", "n", "df", "deff", "cases", "effective_size"]
    of_rows = ["population", "psus", "concentration", "row_concentration"]
    behind = estimate.cases if indicator.traits.is_of_group else estimate.n
    rule = np.where((behind > 0) & (behind < minimum_rows), "few_rows", estimate.rule)
    calibrated = any(step.margins is not None for step in rows.design.adjustments)
    return {
        "estimate": value,
        **{name: getattr(estimate, name) for name in own},
        **{name: getattr(rows, name) for name in of_rows},
        "rule": np.array([each or None for each in rule.tolist()], dtype=object),
        "cv": stored_cv(value, estimate.se),
        "calibrated": np.full(value.shape, calibrated),
    }


def _nation(estimator: Estimator, indicator: Indicator, known: Estimate | None) -> Nation:
    estimate = known or estimator.estimate(indicator, estimator.nation)
    range_ = range_of(indicator, estimator.variable(indicator, estimator.nation).values)
    figures = Figures.of(estimate)
    return Nation(range_, safe_error(figures, figures, range_), estimate.error)


def _safeguarded(estimate: Estimate, safe: SafeError, range_: Range) -> Columns:
    lower, upper = safe_interval(estimate, safe, range_)
    return {
        "safe_se": np.maximum(safe.se, estimate.se),
        "safe_lower": lower,
        "safe_upper": upper,
        **{name: getattr(safe.figures, name) for name in ("variance_df", "skewness", "exact")},
    }


def _against_nation(estimate: Estimate, safe: SafeError, nation: Nation | None) -> Columns:
    difference = se = p = np.full(estimate.value.shape, np.nan)
    if nation:
        difference = estimate.value - nation.safe.figures.estimate
        se = comparisons.se_against(estimate, nation.error)
        with_nation = np.outer(np.arange(se.size), [1, 0])
        p = comparisons.p_values(safe, nation.safe, with_nation, se)
    return {"difference": difference, "difference_se": se, "difference_p": p}


def _in_pairs(estimate: Estimate, safe: SafeError, pairs: Integers, first_row: int) -> Columns:
    se = comparisons.se_of_pairs(estimate, pairs)
    return {
        "row": first_row + pairs[:, 0],
        "versus": pairs[:, 1],
        "difference": estimate.value[pairs[:, 0]] - estimate.value[pairs[:, 1]],
        "se": se,
        "p_value": comparisons.p_values(safe, safe, pairs, se),
    }


def _with_pairs(rows: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    tests = tests.with_columns(versus=rows["code"].gather(tests["versus"]))
    lists = tests.group_by("row").agg(pairs=pl.struct(pl.exclude("row")))
    numbered = rows.with_columns(row=pl.int_range(pl.len()))
    return numbered.join(lists, "row", "left", maintain_order="left").drop("row")


def _stacked(parts: list[Columns]) -> pl.DataFrame:
    columns = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
    return pl.DataFrame([_series(name, values) for name, values in columns.items()])


def _series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values, nan_to_null=True)
