"""95% confidence intervals."""

import numpy as np
from scipy import special

from certeza.arrays import Floats, Integers

TAIL = 0.025
ROUNDING = 1e-12


def t_quantile(df: Floats | Integers | float) -> Floats:
    """t at 97.5%; NaN without degrees of freedom."""
    return special.stdtrit(np.where(df > 0, df, np.nan), 1 - TAIL)


def t_interval(estimate: Floats, se: Floats, df: Integers) -> tuple[Floats, Floats]:
    margin = t_quantile(df) * se
    return estimate - margin, estimate + margin


def korn_graubard(p: Floats, se: Floats, n: Integers, df: Integers) -> tuple[Floats, Floats]:
    """Clopper-Pearson at the effective size, as R's svyciprop(method = "beta").

    Where there is no variance to measure, the size is n (Korn and Graubard 1998).
    """
    varies = (se > ROUNDING) & (p > 0) & (p < 1)
    size = np.where(varies, p * (1 - p) / se**2, n) * (t_quantile(n - 1) / t_quantile(df)) ** 2
    cases, others = size * p, size * (1 - p)
    lower = np.where(cases == 0, 0, special.betaincinv(cases, others + 1, TAIL))
    upper = np.where(others == 0, 1, special.betaincinv(cases + 1, others, 1 - TAIL))
    return lower, upper
