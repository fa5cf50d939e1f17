"""The quality standards for direct estimates. The first rule that matches decides, and is recorded.

A threshold's rule is named for its label and its measure, such as `weak_cases`.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from certeza.arrays import Flags
from certeza.config.release import Limits, Quality
from certeza.design.domains import domain_name
from certeza.design.precision import Measures

STANDARDS = {
    "eclac_2023": {
        "unreliable": Limits(deff=1, effective_size=60, df=9, cases=30, cv=0.30, log_cv=0.175),
        "weak": Limits(cv=0.20, log_cv=0.175, cases=50),
    },
    "eclac_2020": {
        "unreliable": Limits(rows=100, effective_size=140, cases=50, log_cv=0.175),
        "weak": Limits(df=9, cv=0.20),
    },
    "chile": {
        "unreliable": Limits(rows=60, df=9, cv=0.30),
        "weak": Limits(se_divisor=9, cv=0.15),
    },
}
# The calibration of the weights fixes such a figure, so no standard has anything to judge.
FIXED = "fixed_by_margins"

rule = pl.col("rule")


def label_of(rule: pl.Expr) -> pl.Expr:
    return (
        pl.when(rule.str.starts_with("meets_") | (rule == FIXED))
        .then(pl.lit("reliable"))
        .when(rule.str.starts_with("weak_"))
        .then(pl.lit("weak"))
        .otherwise(pl.lit("unreliable"))
    )


label = label_of(rule)


def thresholds(settings: Quality) -> dict[str, float]:
    """The limit of each rule on direct estimates, in the order the rules are tried."""
    return {
        f"{verdict}_{measure}": limit
        for verdict, standard in STANDARDS[settings.standard].items()
        for measure, default in standard
        if (limit := _first(getattr(getattr(settings, verdict), measure), default)) is not None
    }


def judge_direct(direct: pl.DataFrame, settings: Quality) -> pl.DataFrame:
    """Fill `rule` in the table of direct estimates."""
    direct = direct.with_columns_seq(_first_broken(Measures(direct), settings))
    if direct["rests_on"].equals(direct["indicator"]):
        return direct
    rate = pl.col("rests_on")
    is_unreliable_rate = (pl.col("indicator") == rate) & (label == "unreliable")
    follows = is_unreliable_rate.any().over("domain", "code", rate) & (label != "unreliable")
    return direct.with_columns(
        rule=pl.when(follows, rule != FIXED).then(pl.lit("unreliable_rate")).otherwise(rule)
    )


def scope(name: str, settings: Quality) -> str:
    """The figures to which a threshold applies."""
    verdict, measure = name.split("_", 1)
    spares_majorities = settings.standard == "eclac_2023" and verdict == "unreliable"
    return {
        # A total's design effect mostly reflects that the domain's size was not fixed in advance.
        "deff": "non_totals",
        "cv": "all" if settings.standard == "eclac_2020" else "non_shares",
        "log_cv": "shares_under_half" if spares_majorities else "shares",
        "se_divisor": "shares",
    }.get(measure, "all")


@np.errstate(divide="ignore", invalid="ignore")
def _first_broken(of: Measures, settings: Quality) -> pl.Series:
    n, deff = of["n"], of["deff"]
    excused = _planned(of.rows, settings.planned) & (n >= settings.planned_rows)
    # Rows drawn one by one with equal weights have a deff of 1 or less, and nothing is amiss. Nor
    # is anything where calibration has lowered it.
    is_simple = (of["psus"] == n) & (np.abs(of["row_concentration"] * n - 1) < 1e-9)
    deff_excused = excused | is_simple | of.flagged("calibrated")
    effective_size = np.where(np.isnan(deff), of["effective_size"], n / deff)
    effective_size = np.where(of.is_total | np.isnan(effective_size), n, effective_size)
    cv_breaks = np.greater_equal if settings.standard == "eclac_2020" else np.greater
    broken: dict[str, Callable[[float], Flags]] = {
        "rows": lambda limit: n < limit,
        "deff": lambda limit: (deff < limit) & ~deff_excused,
        "effective_size": lambda limit: effective_size < limit,
        "df": lambda limit: (of["df"] < limit) & ~(excused & settings.excuse_df),
        "cv": lambda limit: cv_breaks(of.cv, limit),
        "log_cv": lambda limit: of.log_cv > limit,
        "se_divisor": lambda limit: of.se > of.q ** (2 / 3) / limit,
        "cases": lambda limit: of["cases"] < limit,
    }
    scopes: dict[str, Flags | bool] = {
        "all": True,
        "shares": of.is_share,
        "shares_under_half": of.is_share & (of.estimate < 0.5),
        "non_shares": ~of.is_share,
        "non_totals": ~of.is_total,
    }
    breaks = {
        name: broken[name.split("_", 1)[1]](limit) & scopes[scope(name, settings)]
        for name, limit in thresholds(settings).items()
    }
    at_an_end = (of.estimate == 0) | (of.is_share & (of.estimate == 1))
    return of.first_match(
        breaks | {"weak_no_variation": (of.se == 0) & at_an_end}, "meets_standard"
    )


def _planned(rows: pl.DataFrame, names: list[str]) -> Flags:
    if not names:
        return np.zeros(rows.height, dtype=bool)
    is_named = pl.col("domain").is_in(names) | domain_name.is_in(names)
    return rows.select(is_named).to_series().to_numpy()


def _first(own: float | None, default: float | None) -> float | None:
    return default if own is None else own
