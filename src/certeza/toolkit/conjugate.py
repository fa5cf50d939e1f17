"""Conjugate distributions. Counts may be fractional, as effective counts are.

Parameters may be arrays, one element a domain. Log densities omit their constant, so that the
improper flat limits have one too. `unbounded` gives the mean and sd on the scale where the
variable has no bounds: the logit, the log or its own.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from certeza.arrays import Floats
from certeza.toolkit.checks import require, require_probability

# A float, or an array of them.
Real = Any


@dataclass(frozen=True)
class Beta:
    """For a proportion. Beta(1, 1) is flat."""

    a: Real
    b: Real

    def __post_init__(self) -> None:
        require((self.a > 0) & (self.b > 0), "A beta's parameters must be positive.")

    def update(self, successes: Real, trials: Real) -> Self:
        require(successes >= 0, "The number of successes cannot be negative.")
        require(successes <= trials, "There cannot be more successes than trials.")
        return type(self)(self.a + successes, self.b + (trials - successes))

    @property
    def mean(self) -> Real:
        return self.a / (self.a + self.b)

    @property
    def variance(self) -> Real:
        return self.mean * (1 - self.mean) / (self.a + self.b + 1)

    def log_density(self, x: Floats) -> Floats:
        return special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)

    def cdf(self, x: Real) -> Real:
        return special.betainc(self.a, self.b, x)

    def quantile(self, probability: Real) -> Real:
        require_probability(probability)
        return special.betaincinv(self.a, self.b, probability)

    def weighted(self, weight: float) -> Self:
        """The same belief, worth `weight` times as many observations."""
        return type(self)(self.a * weight, self.b * weight)

    def unbounded(self) -> tuple[Real, Real]:
        variance = special.polygamma(1, self.a) + special.polygamma(1, self.b)
        return special.digamma(self.a) - special.digamma(self.b), np.sqrt(variance)


@dataclass(frozen=True)
class Gamma:
    """For the mean of a Poisson count. Gamma(1, 0) is flat."""

    shape: Real
    rate: Real

    def __post_init__(self) -> None:
        require(self.shape > 0, "A gamma's shape must be positive.")
        require(self.rate >= 0, "A gamma's rate cannot be negative.")

    def update(self, events: Real, exposure: Real) -> Self:
        """`events` is the sum of the counts, and `exposure` how many were observed."""
        require((events >= 0) & (exposure >= 0), "Events and exposure cannot be negative.")
        require((events == 0) | (exposure > 0), "There cannot be events without exposure.")
        return type(self)(self.shape + events, self.rate + exposure)

    @property
    def mean(self) -> Real:
        return _over(self.shape, self.rate)

    @property
    def variance(self) -> Real:
        return _over(self.shape, self.rate**2)

    def log_density(self, x: Floats) -> Floats:
        return special.xlogy(self.shape - 1, x) - self.rate * x

    def cdf(self, x: Real) -> Real:
        return special.gammainc(self.shape, self.rate * x)

    def quantile(self, probability: Real) -> Real:
        require_probability(probability)
        return special.gammaincinv(self.shape, probability) / self.rate

    def weighted(self, weight: float) -> Self:
        return type(self)(self.shape * weight, self.rate * weight)

    def unbounded(self) -> tuple[Real, Real]:
        mean = special.digamma(self.shape) - np.log(self.rate)
        return mean, np.sqrt(special.polygamma(1, self.shape))


@dataclass(frozen=True)
class Normal:
    """For the mean of values whose sd is known. An infinite sd is flat."""

    mean: Real
    sd: Real

    def __post_init__(self) -> None:
        require(np.isfinite(self.mean), "A normal's mean must be a finite number.")
        require(self.sd > 0, "A normal's sd must be positive.")

    def update(self, mean: Real, sd: Real, n: Real = 1) -> Self:
        """After `n` values with this `mean`, each with the known `sd`."""
        require((sd > 0) & (n >= 0), "The known sd must be positive, and n cannot be negative.")
        own, observed = np.power(self.sd, -2.0), n / sd**2
        precision = own + observed
        share = observed / np.where(precision > 0, precision, 1)
        with np.errstate(divide="ignore"):
            return type(self)(self.mean + share * (mean - self.mean), precision**-0.5)

    @property
    def variance(self) -> Real:
        return self.sd**2

    def log_density(self, x: Floats) -> Floats:
        return -0.5 * ((x - self.mean) / self.sd) ** 2

    def cdf(self, x: Real) -> Real:
        return special.ndtr((x - self.mean) / self.sd)

    def quantile(self, probability: Real) -> Real:
        require_probability(probability)
        return self.mean + self.sd * special.ndtri(probability)

    def weighted(self, weight: float) -> Self:
        return type(self)(self.mean, self.sd / weight**0.5)

    def unbounded(self) -> tuple[Real, Real]:
        return self.mean, self.sd


@dataclass(frozen=True)
class LogNormal:
    """For a positive quantity whose log is normal."""

    log_mean: Real
    log_sd: Real

    def __post_init__(self) -> None:
        Normal(self.log_mean, self.log_sd)

    @property
    def log(self) -> Normal:
        return Normal(self.log_mean, self.log_sd)

    def update(self, mean: Real, sd: Real, n: Real = 1) -> Self:
        """The observations are on the log scale."""
        return type(self)(*self.log.update(mean, sd, n).unbounded())

    def log_density(self, x: Floats) -> Floats:
        return self.log.log_density(np.log(x)) - np.log(x)

    def cdf(self, x: Real) -> Real:
        with np.errstate(divide="ignore"):
            return self.log.cdf(np.log(x))

    def weighted(self, weight: float) -> Self:
        return type(self)(*self.log.weighted(weight).unbounded())

    def unbounded(self) -> tuple[Real, Real]:
        return self.log_mean, self.log_sd


@dataclass(frozen=True)
class InverseGamma:
    """For a normal variance. InverseGamma(-1, 0) is flat."""

    shape: Real
    scale: Real

    def __post_init__(self) -> None:
        require(
            ((self.shape > 0) & (self.scale > 0)) | ((self.shape >= -1) & (self.scale == 0)),
            "An inverse gamma's shape and scale must be positive.",
        )

    def update(self, variance: Real, df: Real) -> Self:
        require((variance >= 0) & (df >= 0), "A variance and its df cannot be negative.")
        return type(self)(self.shape + df / 2, self.scale + df * variance / 2)

    @property
    def mean(self) -> Real:
        return _over(self.scale, self.shape - 1)

    def log_density(self, x: Floats) -> Floats:
        return -(self.shape + 1) * np.log(x) - self.scale / x

    def cdf(self, x: Real) -> Real:
        with np.errstate(divide="ignore"):
            return special.gammaincc(self.shape, np.divide(self.scale, x))

    def quantile(self, probability: Real) -> Real:
        require_probability(probability)
        return self.scale / special.gammainccinv(self.shape, probability)

    def weighted(self, weight: float) -> Self:
        return type(self)(self.shape * weight, self.scale * weight)

    def unbounded(self) -> tuple[Real, Real]:
        mean = np.log(self.scale) - special.digamma(self.shape)
        return mean, np.sqrt(special.polygamma(1, self.shape))


@dataclass(frozen=True)
class NormalInverseGamma:
    """σ² ~ `variance`, and θ | σ² ~ Normal(`mean`, σ² / `size`)."""

    mean: Real
    size: Real
    variance: InverseGamma

    def __post_init__(self) -> None:
        require(self.size > 0, "The prior's size must be positive.")

    def update(self, mean: Real, variance: Real, n: Real) -> Self:
        """After `n` values with this `mean` and sample `variance`."""
        require(n >= 1, "An update needs at least one value.")
        size = self.size + n
        disagreement = self.size * n / size * (mean - self.mean) ** 2
        return type(self)(
            (self.size * self.mean + n * mean) / size,
            size,
            self.variance.update(variance, n - 1).update(disagreement, 1),
        )


@dataclass(frozen=True)
class Dirichlet:
    """For the shares of several categories."""

    concentration: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.concentration) > 1, "A Dirichlet needs at least two categories.")
        require(np.greater(self.concentration, 0), "A Dirichlet's parameters must be positive.")

    def update(self, counts: ArrayLike) -> Self:
        require(np.shape(counts) == (len(self.concentration),), "Give one count per category.")
        require(np.greater_equal(counts, 0), "Counts cannot be negative.")
        return type(self)(tuple(np.add(self.concentration, counts).tolist()))

    @property
    def mean(self) -> Floats:
        return np.divide(self.concentration, sum(self.concentration))

    def factors(self) -> list[Beta]:
        """Independent betas: for k = 1, 2, …, the first k categories' share of the first k + 1."""
        parts = self.concentration
        return [Beta(sum(parts[:k]), parts[k]) for k in range(1, len(parts))]


@np.errstate(divide="ignore", invalid="ignore")
def _over(numerator: Real, denominator: Real) -> Real:
    """A moment, which is infinite unless its denominator is positive."""
    ratio = np.where(denominator > 0, np.divide(numerator, denominator), np.inf)
    return ratio if ratio.ndim else float(ratio)
