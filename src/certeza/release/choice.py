"""The one figure, if any, that each cell publishes."""

import polars as pl

from certeza.config.release import Publish
from certeza.release.frames import CELL, listed_in

method = pl.col("method")
# Neither a model's own parameters nor the log scale mean much to the public.
_has_own_figure = method.is_in(["direct", "small_area"]).any().over("indicator")
publishable = _has_own_figure & (pl.col("indicator") != "log_income_mean")


def choose(estimates: pl.DataFrame, withheld: pl.DataFrame, settings: Publish) -> pl.DataFrame:
    """Set `published`. `bayes` has the label of `direct`, so it never opens a cell by itself."""
    usable = (pl.col("quality") != "unreliable") & ~listed_in(withheld) & publishable
    places = {name: place for place, name in enumerate(settings.methods)}
    rank = method.replace_strict(places, default=None, return_dtype=pl.Int64)
    if settings.choose == "best_label":
        rank += (pl.col("quality") == "weak") * len(places)
    ranked = estimates.with_columns(rank=pl.when(usable).then(rank))
    best = pl.col("rank") == pl.col("rank").min().over(CELL)
    return ranked.with_columns(published=best.fill_null(False)).drop("rank")
