"""The label of a small-area figure. The standards do not cover these; the rule is our own."""

import numpy as np
import polars as pl

from certeza.config.release import Quality
from certeza.design.precision import Measures


def model_thresholds(settings: Quality) -> dict[str, float]:
    limits = settings.small_area.model_dump(exclude_none=True)
    return {name.replace("_", "_model_", 1): limit for name, limit in limits.items()}


@np.errstate(divide="ignore", invalid="ignore")
def model_rule(figures: pl.DataFrame, settings: Quality) -> pl.Series:
    of = Measures(figures)
    breaks = {"failed_fit": of.flagged("failed_fit")}
    for name, limit in model_thresholds(settings).items():
        breaks[name] = {
            "cv": ~of.is_share & (of.cv > limit),
            "rate_cv": of.is_share & (of.cv > limit),
            "effective_size": of.is_share & (of.q * (1 - of.q) / of.se**2 < limit),
            "log_cv": of.log_cv > limit,
        }[name.partition("_model_")[2]]
    breaks["weak_synthetic"] = of.flagged("synthetic")
    breaks |= {f"weak_model_{flag}": of.flagged(flag) for flag in ("misfit", "moved")}
    return of.first_match(breaks, "meets_model_rule")
