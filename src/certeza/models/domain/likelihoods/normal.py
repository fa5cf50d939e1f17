"""Normal with unknown mean θ and variance σ²: for log income, or any other mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from certeza.arrays import Floats
from certeza.mcmc.guesses import Guess
from certeza.models.domain import effective
from certeza.models.domain.effective import LEAST_DF
from certeza.models.domain.factor import Evidence, Factor, Parameter
from certeza.models.domain.guesses import guess
from certeza.models.domain.inputs import Inputs, unless
from certeza.models.domain.likelihoods.normal_checks import normal_checks
from certeza.models.domain.likelihoods.normal_mean import WEAK_SD, magnitude, normal_prior
from certeza.models.domain.part import WEIGHTED, DomainPart
from certeza.models.domain.priors import Prior, choose_prior
from certeza.models.family import LOGNORMAL, NORMAL
from certeza.models.model import Draws
from certeza.toolkit import InverseGamma, Normal

WEAK_SHAPE = 0.001


class Statistics(NamedTuple):
    y_bar: Floats
    s2: Floats
    m: Floats
    nu: Floats


def _evidence(
    y_bar: Floats | float, s2: Floats | float, m: Floats | float, nu: Floats | float
) -> dict:
    """The likelihood is σ^−power · exp(−(squares − 2θ·sum + θ²·size) / 2σ²)."""
    return {"size": m, "sum": m * y_bar, "power": nu + 1, "squares": nu * s2 + m * y_bar**2}


@np.errstate(divide="ignore", invalid="ignore")
def _statistics(evidence: Evidence, mean_prior: Prior, least_df: float = 0) -> Statistics:
    if mean_prior.conjugate:
        # θ | σ² ~ Normal(centre, σ² / size) is the likelihood of a mean of `size` values.
        centre, size = mean_prior.conjugate
        prior = _evidence(centre, 0, size, 0)
        evidence = {name: values + prior[name] for name, values in evidence.items()}
    m, nu = evidence["size"], evidence["power"] - 1
    y_bar = np.where(m > 0, evidence["sum"] / m, 0)
    s2 = np.where(nu > 0, np.maximum(evidence["squares"] - m * y_bar**2, 0) / nu, 0)
    return Statistics(y_bar, s2, m, np.where(nu > 0, np.maximum(nu, least_df), 0))


@dataclass(frozen=True)
class UnknownVariance(Factor):
    variance_name: str
    sd_name: str
    mean_prior: Prior
    variance_prior: Prior
    weak: tuple[Normal, InverseGamma]

    def parameters(self) -> list[Parameter]:
        return [
            Parameter(
                self.name,
                NORMAL,
                self.mean_prior,
                self.weak[0],
                self._mean_log_likelihood,
                self._update_mean,
            ),
            Parameter(
                self.variance_name,
                LOGNORMAL,
                self.variance_prior,
                self.weak[1],
                self._variance_log_likelihood,
                self._update_variance,
            ),
        ]

    def withheld(self) -> dict[str, np.ndarray]:
        unstable = _statistics(self.total, self.mean_prior).nu < LEAST_DF
        rule = np.where(unstable, "unstable_variance", "")
        return {self.variance_name: rule, self.sd_name: rule}

    def _mean_log_likelihood(self, evidence: Evidence, prior: Prior, theta: Floats) -> Floats:
        """With σ² integrated out: the kernel of a Student-t."""
        y_bar, s2, m, nu = _statistics(evidence, prior, LEAST_DF)
        shape = self.variance_prior.distribution.shape + (nu + 1) / 2
        scale = self.variance_prior.distribution.scale + (nu * s2 + m * (y_bar - theta) ** 2) / 2
        kernel = -shape * np.log(scale)
        if self.variance_prior.bounds:
            low, high = (special.gammaincc(shape, scale / x) for x in self.variance_prior.bounds)
            kernel += _log_mass(high - low)
        return np.where(m > 0, kernel, 0)

    def _variance_log_likelihood(self, evidence: Evidence, _: Prior, sigma2: Floats) -> Floats:
        """With θ integrated out."""
        y_bar, s2, m, nu = _statistics(evidence, self.mean_prior, LEAST_DF)
        kernel = -nu / 2 * (np.log(sigma2) + s2 / sigma2)
        prior = self.mean_prior.distribution
        if self.mean_prior.bounds:
            se = np.sqrt(sigma2 / m)
            low, high = (special.ndtr((x - y_bar) / se) for x in self.mean_prior.bounds)
            kernel += _log_mass(high - low)
        elif np.isfinite(prior.sd):
            spread = prior.variance + sigma2 / m
            kernel -= (np.log(spread) + (y_bar - prior.mean) ** 2 / spread) / 2
        return np.where(m > 0, kernel, 0)

    def _update_mean(self, evidence: Evidence, prior: Prior) -> Normal:
        y_bar, _, m, _ = _statistics(evidence, prior)
        log_sigma2, _ = self._update_variance(evidence, self.variance_prior).unbounded()
        # With nothing known of σ² yet, this round's value stands in.
        own = _statistics(self.evidence, prior).s2.reshape(m.shape)
        known = self.variance_prior.kind == "informative" or evidence["power"] > 1
        sigma2 = np.clip(np.where(known, np.exp(log_sigma2), own), *self.variance_prior.support)
        return prior.distribution.update(y_bar, np.sqrt(sigma2), m)

    def _update_variance(self, evidence: Evidence, prior: Prior) -> InverseGamma:
        _, s2, _, nu = _statistics(evidence, self.mean_prior, LEAST_DF)
        return prior.distribution.update(s2, nu)


@dataclass(frozen=True)
class NormalPart(DomainPart):
    factors: Sequence[UnknownVariance]

    program = "normal"

    def statistics(self) -> dict[str, Any]:
        [factor] = self.factors
        mean, variance = factor.mean_prior.distribution, factor.variance_prior.distribution
        return {
            **_statistics(factor.total, factor.mean_prior, LEAST_DF)._asdict(),
            **normal_prior(mean.mean, mean.sd),
            "prior_shape": variance.shape,
            "prior_scale": variance.scale,
        }

    def guesses(self) -> dict[str, Guess]:
        [factor] = self.factors
        theta, sigma2 = (guess(each, factor.total) for each in factor.parameters())
        return {"theta": theta, "sigma2": sigma2}

    def figures(self, output: Mapping[str, Floats]) -> Draws:
        [factor] = self.factors
        return {
            factor.name: output["theta"],
            factor.variance_name: output["sigma2"],
            factor.sd_name: output["sigma"],
        }

    def indicators(self, parameters: Draws) -> Draws:
        [factor] = self.factors
        return parameters | {factor.sd_name: np.sqrt(parameters[factor.variance_name])}

    @property
    def transforms(self) -> dict[str, str]:
        return {factor.sd_name: factor.variance_name for factor in self.factors}


def _log_mass(probability: Floats) -> Floats:
    return np.log(np.maximum(probability, np.finfo(float).tiny))


def unknown_variance(inputs: Inputs, name: str, method: str, names: Sequence[str]) -> NormalPart:
    """`names` are the indicators that θ, σ² and σ stand for."""
    mean_name, variance_name, sd_name = names
    indicator = inputs.indicators[mean_name]
    if method == WEIGHTED:
        mean, variance = inputs.design(indicator), inputs.design(inputs.indicators[variance_name])
        nu = effective.variance_df(variance)
        # θ's posterior is a Student-t with ν df, which must not widen its interval a second time.
        m = effective.mean_size(mean) / effective.df_factor(np.maximum(nu, LEAST_DF))
        found = Statistics(mean.estimate, variance.estimate, np.minimum(m, mean.n), nu)
        rule = mean.rule
        checks, histograms = normal_checks(inputs, indicator, variance_name, found.y_bar, found.s2)
    else:
        plain = inputs.plain(indicator)
        found = Statistics(plain.mean, plain.variance, plain.n, plain.n - 1)
        rule, checks, histograms = plain.rule, [], []
    # Identical values leave rounding error, which is no variance.
    rule = unless(rule, (found.s2 > 1e-12 * found.y_bar**2) & (found.nu > 0) & (found.m > 0))

    mean_unit = variance_unit = 1.0
    if indicator.is_own:
        mean_unit = magnitude(found.y_bar[0], np.sqrt(found.s2[0]))
        variance_unit = magnitude(found.s2[0])
    weak = Normal(0, WEAK_SD * mean_unit), InverseGamma(WEAK_SHAPE, WEAK_SHAPE * variance_unit)
    priors = inputs.priors
    factor = UnknownVariance(
        mean_name,
        _evidence(*found),
        rule,
        variance_name,
        sd_name,
        choose_prior(mean_name, priors, weak[0], may_be_conjugate=True),
        choose_prior(variance_name, priors, weak[1]),
        weak,
    )
    return NormalPart(name, method, inputs.domains, [factor], checks=checks, histograms=histograms)
