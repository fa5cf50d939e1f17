"""Convergence checks, by ArviZ (Vehtari et al. 2021, Bayesian Analysis 16)."""

from collections.abc import Mapping
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from certeza.arrays import Floats
from certeza.mcmc.sampling import MAX_TREE_DEPTH
from certeza.mcmc.summaries import sorted_quantiles

# ArviZ makes many small calls, which threads take longer to interleave than to run in turn.
ONE_AT_A_TIME = Lock()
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

    `draws` is (quantities, chain, draw). The results equal ArviZ's defaults. The chains are split
    and ranked here, once for all four checks, which makes them three times faster.
    """
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk, ordered = _normal_scores(halves)
    median = ordered[:, ordered.shape[1] // 2 - 1 :][:, :2].mean(axis=1)
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    if halves.size != draws.size:
        ordered = np.sort(draws.reshape(len(draws), -1))
    low, high = sorted_quantiles(ordered, [0.05, 0.95])[..., None, None]
    ess = partial(_arviz().ess, method="identity")
    r_hat = partial(_arviz().rhat, method="identity")
    with ONE_AT_A_TIME:
        results = {
            "r_hat": np.maximum(r_hat(bulk), r_hat(folded)),
            "ess_bulk": ess(bulk),
            "ess_tail": np.minimum(ess(halves <= low), ess(halves <= high)),
            "mcse": ess(halves) ** -0.5,
        }
    finite = np.isfinite(draws).all(axis=(1, 2))
    return {name: np.where(finite, values, np.nan) for name, values in results.items()}


def sampler_health(output: Mapping[str, Floats]) -> dict[str, Floats]:
    """Iterations that diverged or reached the greatest tree depth, and the worst chain's E-BFMI."""
    return {
        "divergences": np.array([output["divergent__"].sum()]),
        "tree_depth": np.array([np.sum(output["treedepth__"] >= MAX_TREE_DEPTH)], dtype=float),
        "e_bfmi": np.array([np.min(_arviz().bfmi(output["energy__"][0]))]),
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


def _arviz() -> Any:
    """ArviZ's functions on plain arrays. They take most of a second to import."""
    from arviz_stats.base import array_stats

    return array_stats


def _normal_scores(draws: Floats) -> tuple[Floats, Floats]:
    """Each draw's rank among its quantity's, as a normal quantile; and the draws in order."""
    flat = draws.reshape(len(draws), -1)
    size, order = flat.shape[1], np.argsort(flat, axis=1)
    order += size * np.arange(len(flat))[:, None]
    ordered = flat.ravel()[order]
    # Ties share their mean rank, which is half-way between their first and last.
    position, differs = np.arange(size, dtype=np.int32), ordered[:, 1:] != ordered[:, :-1]
    first, last = np.zeros((2, *flat.shape), dtype=np.int32)
    first[:, 1:], last[:, 1:] = differs * position[1:], differs[:, ::-1] * position[1:]
    first = np.maximum.accumulate(first, axis=1)
    last = size - 1 - np.maximum.accumulate(last, axis=1)[:, ::-1]
    scores = np.empty(flat.size)
    scores[order] = _score_table(size).take(first + last)
    return scores.reshape(draws.shape), ordered


@cache
def _score_table(size: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, 2 … size."""
    return special.ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
