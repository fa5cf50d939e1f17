"""Bayes' rule over discrete hypotheses."""

import numpy as np
from numpy.typing import ArrayLike

from certeza.arrays import Floats
from certeza.toolkit.checks import require


def total_probability(prior: ArrayLike, likelihoods: ArrayLike) -> float:
    """P(data) = Σ P(hypothesis) · P(data | hypothesis)."""
    prior, likelihoods = _checked(prior, likelihoods)
    return float(prior @ likelihoods)


def bayes_rule(prior: ArrayLike, likelihoods: ArrayLike) -> Floats:
    """P(hypothesis | data). A likelihood may be a probability or a density."""
    prior, likelihoods = _checked(prior, likelihoods)
    with np.errstate(divide="ignore"):
        return normalise(np.log(prior) + np.log(likelihoods))


def simulate_bayes_rule(
    prior: ArrayLike, likelihoods: ArrayLike, trials: int = 100_000, seed: int | None = None
) -> Floats:
    """Each hypothesis's share of the simulated trials in which the data occurred."""
    prior, likelihoods = _checked(prior, likelihoods)
    require(likelihoods <= 1, "To simulate, each likelihood must be a probability, at most 1.")
    require(trials >= 1, "The number of trials must be at least 1.")
    generator = np.random.default_rng(seed)
    occurred = generator.binomial(generator.multinomial(trials, prior / prior.sum()), likelihoods)
    require(occurred.sum() > 0, "The data occurred in no trial. Simulate more trials.")
    return occurred / occurred.sum()


def normalise(log_weights: Floats) -> Floats:
    """Probabilities along the last axis, from logs too small to exponentiate as they are."""
    require(log_weights < np.inf, "The prior or the likelihood is infinite or not a number.")
    peak = log_weights.max(axis=-1, keepdims=True)
    require(peak > -np.inf, "The data is impossible under every value that the prior allows.")
    weights = np.exp(log_weights - peak)
    return weights / weights.sum(axis=-1, keepdims=True)


def _checked(prior: ArrayLike, likelihoods: ArrayLike) -> tuple[Floats, Floats]:
    prior, likelihoods = np.asarray(prior, dtype=float), np.asarray(likelihoods, dtype=float)
    require(
        prior.ndim == 1 and prior.shape == likelihoods.shape,
        "Give one prior probability and one likelihood for each hypothesis.",
    )
    require(prior >= 0, "Prior probabilities must be numbers that are not negative.")
    require(abs(prior.sum() - 1) < 1e-9, f"Prior probabilities must sum to 1, not {prior.sum():g}.")
    require(
        (likelihoods >= 0) & (likelihoods < np.inf), "Likelihoods must be finite and not negative."
    )
    return prior, likelihoods
