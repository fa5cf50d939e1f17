"""Grid approximation of any one-parameter posterior, computed in logs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from certeza.arrays import Floats
from certeza.toolkit.checks import require, require_probability
from certeza.toolkit.discrete import normalise


@dataclass(frozen=True)
class GridPosterior:
    """The last axis runs along the grid. Any axes before it hold separate posteriors."""

    values: Floats
    probabilities: Floats

    @property
    def density(self) -> Floats:
        return self.probabilities / np.gradient(self.values, axis=-1)

    @property
    def mean(self) -> Floats:
        return np.sum(self.probabilities * self.values, axis=-1)

    @property
    def sd(self) -> Floats:
        squares = (self.values - self.mean[..., None]) ** 2
        return np.sqrt(np.sum(self.probabilities * squares, axis=-1))

    def quantile(self, probability: ArrayLike) -> Floats:
        """For a single posterior."""
        probability = np.asarray(probability, dtype=float)
        require_probability(probability)
        up_to_middle = np.cumsum(self.probabilities) - self.probabilities / 2
        return np.interp(probability, up_to_middle, self.values)

    def sample(self, size: int, seed: int | None = None) -> Floats:
        """Draws from a single posterior."""
        return np.random.default_rng(seed).choice(self.values, size, p=self.probabilities)


def grid_posterior(
    values: ArrayLike,
    log_prior: Callable[[Floats], ArrayLike],
    log_likelihood: Callable[[Floats], ArrayLike],
) -> GridPosterior:
    """The grid may be uneven. Neither function needs its normalising constant."""
    values = np.atleast_1d(np.asarray(values, dtype=float))
    require(values.shape[-1] > 1, "A grid needs at least two values.")
    require(np.diff(values) > 0, "The grid's values must be numbers in increasing order.")
    with np.errstate(divide="ignore", invalid="ignore"):
        log_density = np.add(log_prior(values), log_likelihood(values))
    return GridPosterior(values, normalise(log_density + np.log(np.gradient(values, axis=-1))))
