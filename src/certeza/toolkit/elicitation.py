"""A prior from a centre and a plausible range."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from certeza.toolkit.checks import require
from certeza.toolkit.conjugate import Beta, Gamma, InverseGamma, LogNormal, Normal

Family = TypeVar("Family")

# For each family: its support, and its member with a given centre and concentration.
FAMILIES: dict[type, tuple[float, float, Callable[[float, float], Any]]] = {
    Beta: (0, 1, lambda centre, c: Beta(centre * c, (1 - centre) * c)),
    Gamma: (0, np.inf, lambda centre, c: Gamma(c, c / centre)),
    InverseGamma: (0, np.inf, lambda centre, c: InverseGamma(c + 1, centre * c)),
    LogNormal: (0, np.inf, lambda centre, c: LogNormal(float(np.log(centre)), c**-0.5)),
    Normal: (-np.inf, np.inf, lambda centre, c: Normal(centre, c**-0.5)),
}


def elicit(
    family: type[Family], centre: float, plausible: tuple[float, float], probability: float = 0.95
) -> Family:
    """The distribution with mean `centre` that gives `probability` to the plausible range.

    A lognormal takes `centre` as its median.
    """
    from scipy.optimize import brentq

    require(family in FAMILIES, f"The family must be one of {[f.__name__ for f in FAMILIES]}.")
    least, most, member = FAMILIES[family]
    low, high = plausible
    require(low < centre < high, "The centre must lie inside the plausible range.")
    require(least <= low and high <= most, f"The range must lie from {least:g} to {most:g}.")
    require(0 < probability < 1, "The range's probability must lie between 0 and 1.")

    def excess(log_concentration: float) -> float:
        distribution = member(centre, float(np.exp(log_concentration)))
        return float(distribution.cdf(high) - distribution.cdf(low) - probability)

    # From the concentrated end: very diffuse members pile up at a bound, and can cross again.
    steps = np.arange(30.0, -90.0, -0.5)
    too_wide = np.flatnonzero([excess(step) < 0 for step in steps])
    require(
        too_wide.size,
        "No prior of this family leaves that probability outside the range. Narrow the range.",
    )
    require(too_wide[0] > 0, "The range is too narrow for a prior. Widen it, or use smaller units.")
    root = brentq(excess, steps[too_wide[0]], steps[too_wide[0] - 1], xtol=1e-12)
    return member(centre, float(np.exp(root)))
