"""Statistics by domain, and their differences, as rows of the estimates table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy import special

from certeza.codes import keys_of
from certeza.design import quality
from certeza.design.analysis import arguments
from certeza.design.direct import UNSTORED, estimate_directly, is_unstored
from certeza.design.domains import ALL, Breakdown, Role
from certeza.design.estimator import Estimator
from certeza.design.indicators import Indicator
from certeza.design.intervals import t_interval
from certeza.design.kinds import KINDS, Kind
from certeza.errors import InputError
from certeza.expressions import Expression
from certeza.results.rules import sentence
from certeza.results.tables import FIGURES, SAFEGUARDED, declared

if TYPE_CHECKING:
    from certeza.design.survey import Survey

# The estimates table's columns, as it is stored.
SHAPE = declared("estimates").schema


def statistic(
    survey: "Survey",
    kind: Kind,
    value: Expression,
    by: arguments.Groups,
    where: Expression | None,
    versus: object,
    denominator: Expression | None = None,
    **settings: Any,
) -> pl.DataFrame:
    inside = arguments.subpopulation(survey, where)
    values = arguments.numbers(survey, value, inside)
    is_flag = kind in ("proportion", "total") and ((values == 0) | (values == 1)).all()
    if kind == "proportion" and not is_flag:
        raise InputError(
            f"{values.name!r} is neither a condition nor a column of 0 and 1. Write one as "
            '"status = 2", or use table() for the shares of several codes.'
        )
    if kind in ("theil", "atkinson"):
        values = arguments.within(values, (values > 0).fill_null(False))
    name, columns = values.name, {"value": values}
    if denominator is not None:
        below = arguments.numbers(survey, denominator, inside)
        name = f"{name} / {below.name}"
        columns = {"value": arguments.within(values, below.is_not_null()), "denominator": below}
        settings["denominator"] = pl.col("denominator")
    is_rate = KINDS[kind].is_share or kind == "group_share"
    unit: Any = "rate" if is_rate else "people" if is_flag else "number"
    indicator = Indicator(name, "user", kind, unit, pl.col("value"), **settings)
    groups = arguments.breakdown(survey, by, inside)
    estimator = Estimator(survey.with_frame(pl.DataFrame(columns)))
    rows = judged(survey, direct_rows(survey, estimator, [indicator], groups))
    if versus is None:
        return shaped(survey, rows)
    base = _position(groups, versus)
    error = estimator.estimate(indicator, groups).error
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = error.plus(-np.ones(rows.height), error, base).variance()  # type: ignore[arg-type]
    return shaped(survey, _differences(rows, base, np.sqrt(variance)), "p_value")


def direct_rows(
    survey: "Survey", estimator: Estimator, indicators: Sequence[Indicator], groups: Breakdown
) -> pl.DataFrame:
    least = survey.minimum_rows
    return estimate_directly(estimator, indicators, [groups], least, survey.safeguarded)


def judged(survey: "Survey", direct: pl.DataFrame) -> pl.DataFrame:
    """With the standard's rule, and with no figure that would tell about a few respondents."""
    if not set(direct["rule"].to_list()).isdisjoint(UNSTORED):
        revealing = cs.by_name(*FIGURES, *SAFEGUARDED, "deff", "cv", "cases", require_all=False)
        direct = direct.with_columns(pl.when(~is_unstored).then(revealing))
    return quality.judge_direct(direct, survey.quality)


def with_t_tests(rows: pl.DataFrame) -> pl.DataFrame:
    """The interval, and the two-sided test against zero, from `estimate`, `se` and `df`."""
    estimate, se, df = (rows[name].to_numpy() for name in ("estimate", "se", "df"))
    lower, upper = t_interval(estimate, se, df)
    p_value = 2 * special.stdtr(df, -np.abs(estimate / np.where(se > 0, se, np.nan)))
    return rows.with_columns_seq(lower=lower, upper=upper, p_value=p_value).fill_nan(None)


def shaped(survey: "Survey", rows: pl.DataFrame, *extra: str) -> pl.DataFrame:
    """The estimates table's columns, and then the extra ones."""
    limits = quality.thresholds(survey.quality) | {"few_rows": survey.minimum_rows}
    reasons = {rule: _reason(rule, limits.get(rule, 0)) for rule in set(rows["rule"].to_list())}
    filled = rows.with_columns_seq(quality=quality.label).to_dict()
    texts = {"method": ["direct"] * rows.height, "period": [ALL] * rows.height}
    texts["reason"] = [reasons[rule] for rule in rows["rule"].to_list()]
    filled |= {name: pl.Series(name, each, pl.String) for name, each in texts.items()}
    # Column by column, since a query of so many expressions takes longer than the estimate.
    empty = pl.Series([None] * rows.height)
    columns = [filled.get(name, empty).cast(kind).alias(name) for name, kind in SHAPE.items()]
    return pl.DataFrame([*columns, *(filled[name] for name in extra)])


def _reason(rule: str, limit: float) -> str:
    return sentence(rule, "en").format(limit=f"{limit:g}", percent=f"{100 * limit:g}")


def _position(groups: Breakdown, versus: object) -> int:
    if groups.role is Role.NATION:
        raise InputError("versus names the group to compare with, so it needs by. Give both.")
    parts: Sequence[Any] = versus if isinstance(versus, list | tuple) else [versus]
    if len(parts) == len(groups.columns):
        found = np.ones(len(groups.domains), dtype=bool)
        for at, key in enumerate(keys_of(parts)):
            codes = keys_of(domain.codes[at] for domain in groups.domains)
            labels = keys_of(domain.labels[at] for domain in groups.domains)
            found &= np.array(codes if key in codes else labels) == key
        if found.sum() == 1:
            return int(found.argmax())
    example = groups.domains[0].codes
    raise InputError(
        f"versus={versus!r} is not one group of {groups.name!r}. Give its code or label, such as "
        f"{example if len(example) > 1 else example[0]!r}."
    )


def _differences(rows: pl.DataFrame, base: int, se: np.ndarray) -> pl.DataFrame:
    """Each other group minus the base. A difference is as good as the worse of its figures."""
    rank = quality.label.replace_strict({"reliable": 0, "weak": 1, "unreliable": 2})
    known = pl.col("se").is_not_null() & pl.col("se").get(base).is_not_null()
    differences = rows.select(
        "domain",
        "code",
        "label",
        "indicator",
        estimate=pl.col("estimate") - pl.col("estimate").get(base),
        se=pl.when(known).then(pl.Series(se)),
        n=pl.col("n") + pl.col("n").get(base),
        df=pl.min_horizontal("df", pl.col("df").get(base)),
        rule=pl.when(rank >= rank.get(base)).then("rule").otherwise(pl.col("rule").get(base)),
    )
    return with_t_tests(differences.filter(pl.int_range(pl.len()) != base))
