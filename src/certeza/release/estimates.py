"""Direct and modelled figures as one labelled table."""

import polars as pl

from certeza.config import Config
from certeza.design import quality
from certeza.design.direct import is_unstored
from certeza.design.domains import ALL
from certeza.design.precision import stored_cv
from certeza.prepare.prepared import Prepared
from certeza.release.benchmarks import Benchmarks
from certeza.release.frames import CELL, is_small_area
from certeza.release.model_quality import model_rule
from certeza.results.columns import Method, conform
from certeza.results.fits import Fits
from certeza.results.tables import ESTIMATES, FIGURES, declared

# What the small-area models say of a figure, for its label alone.
FLAGS = dict.fromkeys(["misfit", "moved"], pl.Boolean())

method, rule = pl.col("method"), pl.col("rule")


def labelled_estimates(
    prepared: Prepared, direct: pl.DataFrame, domains: pl.DataFrame, fits: Fits, config: Config
) -> pl.DataFrame:
    """Every method's rows with their quality, by breakdown, code, indicator and method."""
    stored = [name for name, indicator in prepared.indicators.items() if indicator.direct]
    rows = direct.filter(pl.col("indicator").is_in(stored)).with_columns(method=pl.lit("direct"))
    parts = [rows, _modelled_rows(prepared, direct, fits, config)]
    estimates = pl.concat(
        declared("estimates", part.select(name for name in part.columns if name in ESTIMATES))
        for part in parts
    )
    places = domains.select("domain", "code").with_row_index("place")
    return (
        estimates.join(places, on=["domain", "code"])
        .sort(
            "place",
            pl.col("indicator").cast(pl.Enum(list(prepared.indicators))),
            method.cast(Method),
        )
        .drop("place")
        .with_columns(
            pl.col("synthetic", "blended", "conflict").fill_null(False),
            quality=quality.label,
            period=pl.lit(ALL),
        )
    )


def _modelled_rows(
    prepared: Prepared, direct: pl.DataFrame, fits: Fits, config: Config
) -> pl.DataFrame:
    given = fits.tables.get("estimates", pl.DataFrame())
    own = conform(given, pl.Schema(ESTIMATES | FLAGS), "estimates")
    kept = ["rule", "synthetic", "blended", "conflict", "model", *FLAGS]
    of_direct = ["label", "n", "df", "deff", "cases", "safeguard"]
    rows = own.select(*CELL, "method", *FIGURES, *kept, own_label="label").join(
        direct.select(*CELL, *of_direct, direct_rule="rule", unstored=is_unstored),
        on=CELL,
        how="left",
        maintain_order="left",
    )
    kinds = {name: indicator.kind for name, indicator in prepared.indicators.items()}
    unstored = pl.col("unstored").fill_null(False)
    emptied = unstored & ~is_small_area
    # An area alone in its benchmark gets its direct figure back, and so its label too.
    repeats_direct = (
        is_small_area & pl.col("code").is_in(Benchmarks(fits.tables).alone()) & ~unstored
    )
    rows = rows.with_columns(
        pl.when(~emptied).then(pl.col(FIGURES)),
        label=pl.coalesce("label", "own_label", "code"),
        n=pl.col("n").fill_null(0),
        deff=pl.when(method == "bayes").then("deff"),
        kind=pl.col("indicator").replace_strict(kinds, return_dtype=pl.String),
        rule=pl.when(emptied).then("direct_rule").otherwise(rule),
        failed_fit=pl.struct("indicator", "method").is_in(_failed(fits).implode()),
    )
    return rows.with_columns(
        cv=pl.Series(stored_cv(rows["estimate"].to_numpy(), rows["se"].to_numpy())).fill_nan(None),
        safeguard=pl.when(repeats_direct).then("safeguard"),
        rule=pl.when("failed_fit", pl.col("estimate").is_not_null())
        .then(pl.lit("failed_fit"))
        .when(repeats_direct, pl.col("direct_rule").is_not_null())
        .then("direct_rule")
        .when(is_small_area)
        .then(model_rule(rows, config.quality))
        .when(method == "bayes")
        .then(pl.coalesce(rule, "direct_rule"))
        .otherwise(rule.fill_null("ignores_design")),
    )


def _failed(fits: Fits) -> pl.Series:
    """The indicator and method of each model with a failed check, which taints all its figures."""
    checks, posteriors = (
        declared(name, fits.tables.get(name)) for name in ("diagnostics", "posteriors")
    )
    model = ["model", "method"]
    quantities = pl.concat(table.select(*model, "indicator") for table in (checks, posteriors))
    failed = quantities.join(checks.filter(verdict="fail"), model, "semi")
    return failed.select(pl.struct("indicator", "method").unique()).to_series()
