"""Weighted generalised linear models with their canonical links."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certeza.arrays import CACHED_ROWS, Floats
from certeza.errors import InputError

MOST_STEPS = 25
# The change in η at which a fit has converged. The error left is about its square.
TOLERANCE = 1e-7


class Link(NamedTuple):
    """A family of responses y, with mean μ and linear predictor η."""

    mean: Callable[[Floats], Floats]
    # Of μ. Under a canonical link it is also dμ/dη.
    variance: Callable[[Floats], Floats]
    # The first η, from y.
    start: Callable[[Floats], Floats]
    least: float = -np.inf
    most: float = np.inf


LINKS = {
    "gaussian": Link(np.positive, np.ones_like, np.positive),
    "binomial": Link(
        # Several times faster than SciPy's expit.
        lambda eta: 1 / (1 + np.exp(-eta.clip(-30, 30))),
        lambda mu: mu * (1 - mu),
        lambda y: np.log((y + 0.5) / (1.5 - y)),
        least=0,
        most=1,
    ),
    "poisson": Link(
        lambda eta: np.exp(eta.clip(-30, 700)), np.positive, lambda y: np.log(y + 0.1), least=0
    ),
}


class GlmFit(NamedTuple):
    # (terms,)
    coefficients: Floats
    # (rows,) μ
    fitted: Floats
    # (rows, terms) each coefficient's derivative by a row's weight.
    influence: Floats


def fit_glm(
    x: Floats, y: Floats, weights: Floats, family: str, start: Floats | None = None
) -> GlmFit:
    """By iteratively reweighted least squares, for a (rows, terms) `x` of full rank."""
    link = LINKS[family]
    coefficients = np.zeros(x.shape[1]) if start is None else start
    for step in range(MOST_STEPS):
        gram, score = np.zeros((x.shape[1],) * 2), np.zeros(x.shape[1])
        for at in range(0, y.size, CACHED_ROWS):
            terms, values, own_weights = (each[at : at + CACHED_ROWS] for each in (x, y, weights))
            # Only the first η, which comes from y, is not on the model's plane.
            is_first = step == 0 and start is None
            eta = link.start(values) if is_first else terms @ coefficients
            mu, weighted = link.mean(eta), terms.T * own_weights
            variance = link.variance(mu)
            score += weighted @ (values - mu + variance * eta if is_first else values - mu)
            weighted *= variance
            gram += weighted @ terms
        inverse = _inverse(gram)
        change = inverse @ score
        coefficients = coefficients + change
        if step and _is_settled(x, coefficients, change):
            fitted = link.mean(x @ coefficients)
            influence = inverse @ x.T
            influence *= y - fitted
            return GlmFit(coefficients, fitted, influence.T)
    raise InputError(
        "The regression does not converge. Some of its terms may tell the outcome exactly; "
        "merge rare categories, or leave those terms out."
    )


def _is_settled(x: Floats, coefficients: Floats, change: Floats) -> bool:
    moved, eta = x @ change, x @ coefficients
    return bool(max(moved.max(), -moved.min()) <= TOLERANCE * max(1, eta.max(), -eta.min()))


def dependent_column(x: Floats, weights: Floats) -> int | None:
    """The first column of `x` that the ones before it determine, if any."""
    gram = (x.T * weights) @ x
    size = np.diag(gram).copy()
    for at in range(size.size):
        if gram[at, at] <= 1e-12 * size[at]:
            return at
        gram -= np.outer(gram[at], gram[at]) / gram[at, at]
    return None


def _inverse(gram: Floats) -> Floats:
    """With the terms on one scale, since an income and its square differ by many digits."""
    scale = np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
    scale[scale == 0] = 1
    return np.linalg.pinv(gram / scale, hermitian=True, rtol=1e-14) / scale
