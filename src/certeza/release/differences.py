"""Verdicts: each domain against the nation, and groups against each other."""

from collections.abc import Sequence

import polars as pl
from scipy import special

from certeza.release.frames import CELL

SIGNIFICANCE = 0.05
TEST = ["difference", "se", "p_value"]
VERDICTS = ("higher", "lower")


def against_nation(direct: pl.DataFrame, modelled: pl.DataFrame | None = None) -> pl.DataFrame:
    """The "differences" table, from the direct rows after those of few rows were emptied.

    `modelled` has CELL and TEST for the cells that publish a small-area figure. Their tests take
    the place of the direct ones, in the same family.
    """
    p = pl.col("difference_p")
    rows = direct.filter(pl.col("difference").is_not_null()).select(
        *CELL,
        "difference",
        se=pl.when(p.is_not_null()).then("difference_se"),
        p_value=p,
        method=pl.lit("direct"),
    )
    if modelled is not None:
        modelled = modelled.select(*CELL, *TEST, method=pl.lit("small_area"))
        rows = pl.concat([rows.join(modelled, CELL, "anti", maintain_order="left"), modelled])
    return with_verdicts(rows, "difference", VERDICTS)


def between_groups(direct: pl.DataFrame) -> pl.DataFrame:
    """The "contrasts" table, from the same rows."""
    stored = direct.filter(pl.col("estimate").is_not_null())
    others = stored.select("domain", "indicator", versus="code")
    pairs = stored.select(*CELL, "pairs").explode("pairs").unnest("pairs")
    pairs = pairs.join(others, others.columns, "semi", maintain_order="left")
    return with_verdicts(pairs, "difference", VERDICTS)


def with_tests(rows: pl.DataFrame, value: str, verdicts: tuple[str, str]) -> pl.DataFrame:
    """Add two-sided t tests that `value` is zero, from `se` and `df`."""
    t = (rows[value] / rows["se"]).abs().to_numpy()
    p = pl.Series(2 * special.stdtr(rows["df"].cast(pl.Float64).to_numpy(), -t)).fill_nan(None)
    return with_verdicts(rows.with_columns(p_value=p), value, verdicts)


def with_verdicts(
    rows: pl.DataFrame, value: str, verdicts: tuple[str, str], apart: Sequence[str] = ()
) -> pl.DataFrame:
    """Add `adjusted_p` and `verdict`, from `p_value` and the sign of `value`.

    Holm's (1979) adjustment holds the chance of any false verdict to 5% among the tests of
    one breakdown, for one indicator, however their estimates are correlated. Columns in `apart`
    split those families further.
    """
    p_value = pl.col("p_value")
    steps = (p_value.count() - p_value.cum_count() + 1) * p_value
    holm = (
        steps.cum_max().clip(upper_bound=1).over("domain", "indicator", *apart, order_by="p_value")
    )
    significant = pl.col("adjusted_p") < SIGNIFICANCE
    return rows.with_columns(adjusted_p=holm).with_columns(
        verdict=pl.when(significant & (pl.col(value) > 0))
        .then(pl.lit(verdicts[0]))
        .when(significant)
        .then(pl.lit(verdicts[1]))
        .otherwise(pl.lit("unclear"))
    )
