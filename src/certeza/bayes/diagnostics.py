"""Convergence checks, by ArviZ (Vehtari et al. 2021, Bayesian Analysis 16)."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import polars as pl
from scipy import special

from certeza.arrays import Floats
from certeza.bayes.sampling import MAX_TREE_DEPTH

# For each check: its threshold, whether that is an upper limit, and the verdict beyond it.
LIMITS = {
    "r_hat": (1.01, True, "fail"),
    "ess_bulk": (400, False, "fail"),
    "ess_tail": (400, False, "fail"),
    "mcse": (0.05, True, "warn"),
    "divergences": (0, True, "fail"),
    "tree_depth": (0, True, "warn"),
    "e_bfmi": (0.3, False, "warn"),
}


@np.errstate(divide="ignore", invalid="ignore")
def convergence(draws: Floats) -> dict[str, Floats]:
    """R-hat, bulk and tail ESS, and the mean's Monte Carlo error over the sd.

    `draws` is (quantities, chain, draw). The results equal ArviZ's defaults; ranking all the
    quantities at once, and only once, makes them three times faster.
    """
    from arviz_stats.base import array_stats

    def ess(values: np.ndarray) -> Floats:
        return array_stats.ess(values, method="mean")

    half = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=2)
    median = np.median(halves, axis=(1, 2), keepdims=True)
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - median))
    low, high = np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    results = {
        "r_hat": np.maximum(*(array_stats.rhat(each, method="split") for each in (bulk, folded))),
        "ess_bulk": ess(bulk),
        "ess_tail": np.minimum(ess(draws <= low), ess(draws <= high)),
        "mcse": ess(draws) ** -0.5,
    }
    finite = np.isfinite(draws).all(axis=(1, 2))
    return {name: np.where(finite, values, np.nan) for name, values in results.items()}


def sampler_health(output: Mapping[str, Floats]) -> dict[str, Floats]:
    """Iterations that diverged or reached the greatest tree depth, and the worst chain's E-BFMI."""
    from arviz_stats.base import array_stats

    return {
        "divergences": np.array([output["divergent__"].sum()]),
        "tree_depth": np.array([np.sum(output["treedepth__"] >= MAX_TREE_DEPTH)], dtype=float),
        "e_bfmi": np.array([np.min(array_stats.bfmi(output["energy__"][0]))]),
    }


def judge(labels: pl.DataFrame, checks: Mapping[str, Floats]) -> pl.DataFrame:
    """A row per label and check, with its verdict. NaN never passes."""
    frames = []
    for check, values in checks.items():
        threshold, is_upper_limit, beyond = LIMITS[check]
        passes = values <= threshold if is_upper_limit else values >= threshold
        verdicts = {
            "check": check,
            "value": values,
            "threshold": float(threshold),
            "verdict": np.where(passes, "pass", beyond).tolist(),
        }
        frames.append(labels.hstack(pl.DataFrame(verdicts)))
    return pl.concat(frames)


def _normal_scores(draws: Floats) -> Floats:
    """Each draw's rank among its quantity's, as a normal quantile. Ties share their mean rank."""
    flat = draws.reshape(len(draws), -1)
    size, order = flat.shape[1], np.argsort(flat, axis=1)
    order += size * np.arange(len(flat))[:, None]
    ordered = flat.ravel()[order]
    starts_run = np.ones(flat.shape, dtype=bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts_run)
    length = np.diff(first, append=flat.size)
    scores = np.empty(flat.size)
    scores[order.ravel()] = np.repeat(_score_table(size)[2 * (first % size) + length - 1], length)
    return scores.reshape(draws.shape)


@cache
def _score_table(size: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, 2 … size."""
    return special.ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
