"""How much information a clustered, weighted sample holds: the rules that make intervals cover."""

import numpy as np
from scipy import special

from certeza.arrays import Floats
from certeza.bayes.inputs import Summary
from certeza.design.intervals import TAIL, t_quantile

# The nation's relative variance counts as this many degrees of freedom of a domain's own.
BORROWED_DF = 4


def df_factor(df: Floats) -> Floats:
    """k = (z / t)², which widens a normal interval to a t interval."""
    return (special.ndtri(1 - TAIL) / t_quantile(df)) ** 2


def size(summary: Summary) -> Floats:
    """m = k · min(n, s² / Var(ȳ)). Without variation, the nation's design effect stands in."""
    national_deff = summary.n[0] / summary.effective_size[0]
    # With none in the nation either, each PSU counts as one observation.
    borrowed = summary.n / national_deff if national_deff > 0 else 1 / summary.concentration
    own = np.where(np.isnan(summary.effective_size), borrowed, summary.effective_size)
    return df_factor(summary.df) * np.minimum(summary.n, own)


def count_size(mean: Summary) -> Floats:
    """The exposure at which a Poisson mean has the design's variance."""
    own = df_factor(mean.df) * np.minimum(mean.n, mean.estimate / mean.se**2)
    return np.where(mean.se > 0, own, size(mean))


def variance_df(variance: Summary) -> Floats:
    """ν = k · min(n − 1, 2s⁴ / Var(s²))."""
    relative, df = _borrowed_relative_variance(variance)
    return df_factor(df) * np.minimum(variance.n - 1, 2 / relative)


def log_mean_variance(mean: Summary) -> Floats:
    """The variance of the log of a positive estimated mean."""
    relative, df = _borrowed_relative_variance(mean)
    return relative / df_factor(df)


def _borrowed_relative_variance(summary: Summary) -> tuple[Floats, Floats]:
    """Heavy tails leave a domain's own variance usually too small, so average in the nation's."""
    own = (summary.se / summary.estimate) ** 2
    national = own[0] * summary.concentration / summary.concentration[0]
    borrowed = np.full(own.size, BORROWED_DF if np.isfinite(own[0]) else 0)
    borrowed[0] = 0
    df = summary.df + borrowed
    return (summary.df * own + borrowed * np.nan_to_num(national)) / df, df
