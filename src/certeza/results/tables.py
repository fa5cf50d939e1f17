"""The columns of every table that a run stores. All of them hold aggregates."""

import polars as pl

from certeza.arrays import Floats

Text, Number, Count, Flag = pl.String(), pl.Float64(), pl.Int64(), pl.Boolean()
Curve = pl.List(pl.Float32())
Curves = pl.List(Curve)

DOMAIN = {"domain": Text, "code": Text}
FIGURES = ["estimate", "se", "lower", "upper"]
KEY = ["domain", "code", "indicator", "method"]

ESTIMATES = pl.Schema(
    {
        **DOMAIN,
        "label": Text,
        "indicator": Text,
        "method": Text,
        **dict.fromkeys(["estimate", "se", "lower", "upper"], Number),
        "n": Count,
        "df": Count,
        "deff": Number,
        "cv": Number,
        "quality": Text,
        "reason": Text,
        # The key of the rule that `reason` puts in English, or of why the figure is empty.
        "rule": Text,
        # Rows with y = 1 for a proportion or a count of people, else n.
        "cases": Count,
        # A small-area figure for an area with no sample.
        "synthetic": Flag,
        "confidential": Flag,
        # True for the one method, if any, whose figure goes to public/ in this cell.
        "published": Flag,
    }
)

# check: r_hat, ess_bulk, ess_tail and mcse (over the sd) for each quantity; divergences,
# tree_depth and e_bfmi for each call, with no domain. verdict: pass, warn or fail.
DIAGNOSTICS = pl.Schema(
    {
        "model": Text,
        "method": Text,
        "call": Count,
        **DOMAIN,
        "indicator": Text,
        "check": Text,
        "value": Number,
        "threshold": Number,
        "verdict": Text,
    }
)

TABLES = {
    # In reporting order. `label` is the user's; built-in indicators are named by the messages.
    # topic: income, poverty, labour, population or user.
    # kind: mean, proportion, ratio, total, quantile, variance, sd, gini, quintile_ratio or
    # relative_poverty.
    # unit: currency, rate (0 to 1), people or number.
    "indicators": pl.Schema(dict.fromkeys(["indicator", "label", "topic", "kind", "unit"], Text)),
    # role: national, region or breakdown.
    "partitions": pl.Schema(dict.fromkeys(["domain", "label", "role"], Text)),
    "findings": pl.Schema(
        {"topic": Text, "column": Text, "reason": Text, "count": Count, "code": Text}
    ),
    # A domain's direct estimate minus the nation's; the error allows for their covariance.
    # `adjusted_p` allows for the partition's many comparisons. verdict: higher, lower or unclear.
    "differences": pl.Schema(
        {
            **DOMAIN,
            "indicator": Text,
            **dict.fromkeys(["difference", "se", "p_value", "adjusted_p"], Number),
            "verdict": Text,
        }
    ),
    # Why a figure is confidential. `small_area` tells a cell's small-area figure from the survey's
    # own, which `direct` and `bayes` both are.
    "withheld": pl.Schema({**DOMAIN, "indicator": Text, "rule": Text, "small_area": Flag}),
    # One row per call to Stan. `attempts` above 1 means that it was refitted.
    "calls": pl.Schema(
        {
            "model": Text,
            "method": Text,
            "call": Count,
            "program": Text,
            "attempts": Count,
            "warmup": Count,
            "iterations": Count,
            "passed": Flag,
        }
    ),
    # One row per modelled quantity. Densities have a curve per chain on an even grid from `start`
    # to `stop`. Traces are thinned evenly, a curve per chain. Autocorrelation starts at lag 0.
    "posteriors": pl.Schema(
        {
            **DOMAIN,
            "indicator": Text,
            "method": Text,
            "model": Text,
            **dict.fromkeys(["mean", "mcse", "sd", "q2.5", "q25", "q50", "q75", "q97.5"], Number),
            **dict.fromkeys(["ess_bulk", "ess_tail", "r_hat", "start", "stop"], Number),
            "density": Curves,
            "trace": Curves,
            "autocorrelation": Curve,
        }
    ),
    # statistic: mean, zero_share, skewness, q10, q25, q50, q75, q90, sd, dispersion, or share.
    # `lower`, `median` and `upper` describe the replicates; `p_value` is two-sided.
    # verdict: fits, above or below (where the observed value lies against the replicates).
    "predictive_checks": pl.Schema(
        {
            **DOMAIN,
            "model": Text,
            "indicator": Text,
            "statistic": Text,
            "unit": Text,
            **dict.fromkeys(["observed", "lower", "median", "upper", "p_value"], Number),
            "verdict": Text,
        }
    ),
    # Weighted histograms, as densities, against the replicates' 95% band. scale: log, currency
    # or plain. `edges` has one more entry than the others; `observed` is null in bins of few rows.
    "predictive_densities": pl.Schema(
        {
            **DOMAIN,
            "model": Text,
            "scale": Text,
            **dict.fromkeys(["edges", "observed", "lower", "median", "upper"], Curve),
        }
    ),
    # kind: weak, flat, uniform or informative. `distribution` reads like "Beta(0.5, 0.5)".
    "priors": pl.Schema(
        dict.fromkeys(["model", "indicator", "kind", "distribution", "justification"], Text)
    ),
    # For `bayes`, on an even grid from `start` to `stop`: the exact posterior density, and the
    # prior and likelihood scaled to the same area. `conflict_p` is two-sided.
    "prior_curves": pl.Schema(
        {
            **DOMAIN,
            "indicator": Text,
            "start": Number,
            "stop": Number,
            **dict.fromkeys(["prior", "likelihood", "posterior"], Curve),
            "conflict_p": Number,
            "conflict": Flag,
        }
    ),
    # The posterior mean under another prior, and its `shift` in posterior sds. alternative: flat,
    # weak, weaker (half the prior's weight), stronger (twice) or this_round (no earlier rounds).
    "sensitivity": pl.Schema(
        {
            **DOMAIN,
            "indicator": Text,
            "alternative": Text,
            "estimate": Number,
            "shift": Number,
            "matters": Flag,
        }
    ),
    # Fingerprints of the data in this run's posteriors, earlier rounds' included.
    "sources": pl.Schema({"survey": Text, "fingerprint": Text}),
    # The likelihood's additive statistics over this round and those before it.
    "evidence": pl.Schema({**DOMAIN, "model": Text, "statistic": Text, "value": Number}),
    # The parts of the small-area models. part: income_mean, poverty_rate, extreme_poverty_rate,
    # participation_rate or unemployment_rate. `per_row` and `per_psu` are the variance function's.
    "area_parts": pl.Schema(
        {"part": Text, "model": Text, "areas": Count, "sampled": Count}
        | dict.fromkeys(["sigma_scale", "per_row", "per_psu"], Number)
    ),
    # A row for each part and area. `denominator` is its weight within its `benchmark` region. The
    # columns from `direct` on are empty where the area has too few rows. `size` is a rate's
    # effective size, or the inverse variance of a mean's log; `shrinkage` is the regression's
    # weight in the figure; `residual` is against `predicted`, which comes from the other areas.
    "area_fits": pl.Schema(
        {**DOMAIN, "part": Text, "method": Text, "benchmark": Text}
        | dict.fromkeys(["estimate", "denominator", "direct", "smoothed_se"], Number)
        | dict.fromkeys(["size", "predicted"], Number)
        | dict.fromkeys(["relative_variance", "fitted_variance", "shrinkage", "residual"], Number)
    ),
    # term: intercept, beta.<covariate> (for one sd of it) or sigma.
    "area_coefficients": pl.Schema(
        {"part": Text, "term": Text} | dict.fromkeys(["mean", "sd", "lower", "upper"], Number)
    ),
    # `factor` is `direct` over `modelled`, the areas' total before benchmarking. `rule` says why
    # a region was not benchmarked: no_rows, few_rows or at_limit.
    "area_benchmarks": pl.Schema(
        {"part": Text, "benchmark": Text, "areas": Count, "rule": Text}
        | dict.fromkeys(["direct", "se", "modelled", "factor"], Number)
    ),
    # `difference` is a set's leave-one-out log score minus that of the set in use.
    "area_comparison": pl.Schema(
        {"part": Text, "candidate": Text, "covariates": pl.List(Text), "in_use": Flag}
        | dict.fromkeys(["sigma", "difference", "se"], Number)
    ),
    # As "predictive_checks", for the direct estimates taken over areas.
    "area_checks": pl.Schema(
        {"part": Text, "statistic": Text, "verdict": Text}
        | dict.fromkeys(["observed", "lower", "median", "upper", "p_value"], Number)
    ),
    # Under another prior on sigma: the largest shift of a figure, in its posterior sds, and the
    # mean ratio of those sds. alternative: half_scale, double_scale or half_normal.
    "area_sensitivity": pl.Schema(
        {"part": Text, "alternative": Text}
        | dict.fromkeys(["sigma", "largest_shift", "sd_ratio"], Number)
    ),
}


def curves(values: Floats) -> pl.Series:
    """A list column with a row for each element of the first axis. NaN is a gap."""
    flat = pl.Series(values.ravel(), dtype=pl.Float32).fill_nan(None)
    return flat.reshape(values.shape).cast(Curve if values.ndim == 2 else Curves)
