"""Weighted quantiles, and Woodruff's interval for them."""

import numpy as np

from certeza.arrays import Flags, Floats
from certeza.design.statistics import Statistic, mean
from certeza.design.subsample import Variable

# Rounding must not decide whether a running share has reached p.
TIE = 1e-10
# An extreme value that this many rows share tells nothing about any one of them.
SHARED_BY_MANY = 30


def quantile(y: Variable, probability: float | Floats) -> Floats:
    """(domains,) the least value x with F(x) ≥ p, which is R survey's qrule = "math"."""
    n = y.subsample.n
    if not y.values.size:
        return np.full(n.size, np.nan)
    end = np.cumsum(n)
    start = end - n
    before = np.where(start > 0, y.cumulative_share[start - 1], 0)
    position = np.searchsorted(y.cumulative_share, before + probability - TIE)
    values = y.values[y.order[np.clip(position, start, end - 1)]]
    return np.where((n > 0) & (probability >= 0) & (probability <= 1), values, np.nan)


def share_up_to(y: Variable, limit: Floats) -> Statistic:
    """F(limit), for a (domains,) limit."""
    return mean(Variable(y.subsample, (y.values <= y.subsample.on_rows(limit)).astype(float)))


def woodruff_interval(y: Variable, share: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """The quantiles at the ends of an interval for F(quantile); NaN where it leaves 0 to 1."""
    return quantile(y, share - margin), quantile(y, share + margin)


def reveals_extreme(y: Variable, value: Floats) -> Flags:
    """Whether a (domains,) value is the domain's minimum or maximum, and only a few rows' own."""
    extreme = (value == quantile(y, 0.0)) | (value == quantile(y, 1.0))
    if not extreme.any():
        return extreme
    holders = y.subsample.sum_rows(y.values == y.subsample.on_rows(value))
    return extreme & (holders < SHARED_BY_MANY)
