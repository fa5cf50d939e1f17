"""Whether a column of groups is really one of ids or amounts."""

import numpy as np
import polars as pl

from certeza.arrays import Floats, Integers, group_sizes, run_starts

# With fewer codes, lying within one PSU each may be an accident of a small sample.
FEWEST_IDS = 8
FEWEST_AMOUNTS = 21
# A code that fewer households have is rare.
FEW_HOUSEHOLDS = 3


def disguise(
    codes: pl.Series,
    index: Integers,
    named: pl.Series,
    weights: Floats,
    psu: Integers | None,
    household: Integers | None,
) -> str:
    """Why these codes look like ids or amounts, which must not be published; or else nothing.

    `named` marks the codes that have a label. The arrays have an element for each row.
    """
    rows, unnamed = group_sizes(index, len(codes)), ~named.to_numpy()
    if psu is not None:
        households = _units(index, psu, len(codes))
        if len(codes) >= FEWEST_IDS and np.mean(households == 1) >= 0.9:
            return "nearly all within a single PSU"
    if household is not None:
        households = _units(index, household, len(codes))
    elif psu is None:
        # With no ids at all, a household is a few rows that share a weight.
        households = rows // 6
        if np.any(households < FEW_HOUSEHOLDS):
            households = np.maximum(_units(index, weights, len(codes)), households)
    # As in a column of transfers, which is zero for all but a few households.
    digits = np.array([sum(map(str.isdecimal, code)) for code in codes.to_list()])
    if rows.size and np.any(
        unnamed & (households <= 1) & (digits > max(3, digits[rows.argmax()] + 1))
    ):
        return "with a long number that a single household or PSU has"
    rows, households, codes = rows[unnamed], households[unnamed], codes.filter(unnamed)
    if rows.size >= FEWEST_IDS and np.mean(households <= 1) >= 0.9:
        return "nearly all within a single household"
    if (rows.size > 120 and np.median(rows) < 5) or rows.size > max(20, 0.6 * rows.sum()):
        return "most in very few rows"
    is_rare = households < FEW_HOUSEHOLDS
    if rows.size >= FEWEST_AMOUNTS and np.mean(is_rare) >= 0.1 and _like_amounts(codes):
        return "of many sizes or round, and some very rare"
    return ""


def _units(index: Integers, unit: np.ndarray, codes: int) -> Integers:
    """The number of distinct units that hold each code."""
    starts = run_starts(index, unit)
    pairs = pl.DataFrame({"code": index[starts], "unit": unit[starts]}).unique()
    return group_sizes(pairs["code"].to_numpy(), codes)


def _like_amounts(codes: pl.Series) -> bool:
    """A classification's codes have one or two lengths, and few of them are round."""
    numbers = codes.cast(pl.Float64, strict=False)
    sizes = numbers.filter(numbers != 0).abs().to_numpy()
    if numbers.has_nulls() or sizes.max() < max(1000, 10 * sizes.size):
        return False
    return bool(np.unique(np.log10(sizes) // 1).size > 2 or np.mean(sizes % 10 == 0) > 0.5)
