"""Rules of our own, which can only lower a figure's standing in public/ below its `quality`."""

from collections.abc import Mapping

import polars as pl

from certeza.config import Config
from certeza.design import quality
from certeza.design.indicators import COUNTS, Indicator
from certeza.design.kinds import KINDS, SHARES
from certeza.design.quality import label_of
from certeza.release.frames import CELL

estimate, se, safe_se, kind, unit = map(pl.col, ("estimate", "se", "safe_se", "kind", "unit"))
method, rule, safeguard = pl.col("method"), pl.col("rule"), pl.col("safeguard")

# The range that an indicator's definition states. Losses can take an estimate outside it.
least = (
    pl.when(unit.is_in(["rate", *COUNTS]))
    .then(0.0)
    .otherwise(kind.replace_strict({name: float(each.lowest) for name, each in KINDS.items()}))
)
most = (
    pl.when(unit == "rate")
    .then(1.0)
    .otherwise(kind.replace_strict({name: float(each.highest) for name, each in KINDS.items()}))
)
# With fewer degrees of freedom, an error near zero is luck and not the design's doing.
AMPLE_DF = 9
# Rounding then moves a figure by a fifth at most.
COARSEST_STEP = 0.4

deciding_rule = pl.coalesce(safeguard, rule)


standing = label_of(deciding_rule)


def judge(
    direct: pl.DataFrame, indicators: Mapping[str, Indicator], config: Config
) -> pl.DataFrame:
    """The table of direct estimates with the standard's `rule`, and any `safeguard`.

    The standard passes most readily the samples whose variance came out too small, so its limits
    are tried a second time with the safeguarded error.
    """
    units = {name: each.unit for name, each in indicators.items()}
    judged = quality.judge_direct(direct, config.quality).with_columns(
        again=quality.judge_direct(direct.with_columns(se=safe_se), config.quality)["rule"],
        unit=pl.col("indicator").replace_strict(units, return_dtype=pl.String),
        safeguard=None,
    )
    is_classical, again = config.publish.interval == "classical", label_of(pl.col("again"))
    # Equal weights can fix a count, and the standard's own rule marks a share of 0 or 1.
    exact = pl.col("exact") | (rule == quality.FIXED)
    excused = exact | (unit.is_in(COUNTS) & (pl.col("df") >= AMPLE_DF))
    excused |= kind.is_in(SHARES) & estimate.is_in([0.0, 1.0])
    shown = se if is_classical else safe_se
    return lowered(
        judged,
        ((estimate < least) | (estimate > most), pl.lit("out_of_range")),
        (safe_se.is_null() & ~exact, pl.lit("no_variance")),
        (_vanishes(shown) & ~excused, pl.lit("unreliable_vanishing_error")),
        # Beside a classical CV, the limit's own sentence would be untrue.
        (again != "reliable", again + "_safe_error" if is_classical else pl.col("again")),
        (_vanishes(se) & ~excused, pl.lit("weak_vanishing_error")),
    ).drop("again")


def guard(estimates: pl.DataFrame) -> pl.DataFrame:
    """The safeguards on every method's rows. `bayes` holds no more information than `direct`."""
    of_direct = pl.when(method == "direct").then(safeguard).max().over(CELL)
    is_coarse = (estimate != 0) & (pl.col("least_step") > COARSEST_STEP * estimate.abs())
    return lowered(
        estimates,
        (pl.col("conflict"), pl.lit("conflict")),
        ((method == "bayes") & of_direct.is_not_null(), of_direct),
        (is_coarse, pl.lit("coarse_rounding")),
    )


def lowered(rows: pl.DataFrame, *rules: tuple[pl.Expr, pl.Expr]) -> pl.DataFrame:
    """Record each rule, in turn, where it applies and gives a worse label than the row has."""
    order = pl.Enum(["reliable", "weak", "unreliable"])
    rows = rows.cast({"safeguard": pl.String})
    for applies, name in rules:
        is_worse = label_of(name).cast(order) > standing.cast(order)
        rows = rows.with_columns(
            safeguard=pl.when(applies & is_worse).then(name).otherwise(safeguard)
        )
    return rows


def _vanishes(error: pl.Expr) -> pl.Expr:
    """Whether an error is far below what the rows' own spread, or any real spread, would give."""
    spread = error * pl.col("n").sqrt()
    least_spread = pl.when(kind == "quantile").then(0.01).otherwise(0.001) * estimate.abs()
    return (spread <= least_spread) | (pl.col("deff") * (error / se) ** 2 < 0.01).fill_null(False)
