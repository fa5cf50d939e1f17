"""Draws reduced to what tables and charts show."""

from collections.abc import Sequence

import numpy as np

from certeza.arrays import Floats

QUANTILES = {"q2.5": 0.025, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q97.5": 0.975}
DENSITY_POINTS = 40
TRACE_POINTS = 100
LAGS = 20
# The kernel's sd, in grid steps.
SMOOTHING = 1.3


@np.errstate(divide="ignore", invalid="ignore")
def summarise(draws: Floats) -> dict[str, Floats]:
    """For (quantities, chain, draw). The first axis of each result runs over the quantities."""
    flat = draws.reshape(len(draws), -1)
    mean, sd = flat.mean(axis=1), flat.std(axis=1, ddof=1)
    start, *quantiles, stop = sorted_quantiles(np.sort(flat), [0.001, *QUANTILES.values(), 0.999])
    return {
        "mean": mean,
        "sd": sd,
        **dict(zip(QUANTILES, quantiles, strict=True)),
        "start": start,
        "stop": stop,
        "density": _densities(draws, start, stop),
        "trace": draws[..., :: max(1, draws.shape[2] // TRACE_POINTS)].copy(),
        "autocorrelation": _autocorrelation(draws),
    }


def sorted_quantiles(ordered: Floats, levels: Sequence[float]) -> Floats:
    """NumPy's quantiles along a sorted last axis, with the levels first. It would sort again."""
    position = np.multiply(levels, ordered.shape[-1] - 1)
    below, above = (ordered[..., at(position).astype(int)] for at in (np.floor, np.ceil))
    return np.moveaxis(below + position % 1 * (above - below), -1, 0)


def _densities(draws: Floats, start: Floats, stop: Floats) -> Floats:
    """A binned Gaussian kernel estimate for each chain, all quantities at once."""
    quantities, chains, count = draws.shape
    step = ((stop - start) / (DENSITY_POINTS - 1))[:, None, None]
    # The first and last bins collect the draws beyond the grid, and are dropped.
    bins = DENSITY_POINTS + 2
    position = np.nan_to_num((draws - start[:, None, None]) / step + 1.5).clip(0, bins - 1)
    key = position.astype(int) + bins * np.arange(quantities * chains).reshape(-1, chains, 1)
    counts = np.bincount(key.ravel(), minlength=quantities * chains * bins)
    grid = np.arange(DENSITY_POINTS)
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / SMOOTHING) ** 2)
    kernel /= kernel.sum(axis=1, keepdims=True)
    return counts.reshape(quantities, chains, bins)[..., 1:-1] @ kernel / (count * step)


def _autocorrelation(draws: Floats) -> Floats:
    centred, count = draws - draws.mean(axis=2, keepdims=True), draws.shape[2]
    products = [
        np.vecdot(centred[..., lag:], centred[..., : count - lag]).sum(axis=1)
        for lag in range(min(LAGS + 1, count))
    ]
    return np.transpose(products / products[0])
