"""The change between two rounds of a survey. Nothing is shown that either round withheld."""

import polars as pl
from scipy import special

from certeza.errors import InputError
from certeza.release.differences import with_tests
from certeza.release.frames import CELL
from certeza.release.public import STATUSES, public_figures
from certeza.results.comparability import differences_in_meaning
from certeza.results.run import Run

NUMBERS = ["before", "after", "change", "se", "lower", "upper", "p_value", "adjusted_p"]

method = pl.col("method")


def compare_runs(run_a: Run, run_b: Run, correlation: float | None = None) -> pl.DataFrame:
    """Round B minus round A, for each public cell that both have.

    The columns are domain, code, label, indicator, `status` (the worse of the two rounds'),
    method, NUMBERS, `probability_of_rise`, `probability_from` (the method whose posteriors gave
    it) and `verdict` (rose, fell or unclear). From the method on, all are null unless the status
    is published or weak. Last come the assumption on panel overlap, `overlap` (independent or
    correlated), and the `correlation` used between the two rounds' errors.
    """
    if correlation is not None and not -1 < correlation < 1:
        raise InputError("The correlation must lie between -1 and 1. Give one such as 0.5.")
    _refuse_incomparable(run_a, run_b)
    rho = float(correlation or 0)
    figures = _both(_figures(run_a), _figures(run_b), [*CELL, "method"])
    changes = _tested(_shown(run_a, run_b, figures), rho)
    # After [previous], a posterior blends several rounds, and holds the other run's data too.
    separate = run_a.config.previous is None and run_b.config.previous is None
    changes = _with_probability(changes, figures.filter(method == "bayes", separate), rho)
    return changes.select(
        "domain",
        "code",
        "label",
        "indicator",
        "status",
        "method",
        *NUMBERS,
        "probability_of_rise",
        "probability_from",
        pl.when(method.is_not_null()).then("verdict"),
        overlap=pl.lit("correlated" if rho else "independent"),
        correlation=pl.lit(rho),
    )


def _figures(run: Run) -> pl.DataFrame:
    usable = run.estimates.filter(pl.col("quality") != "unreliable", ~pl.col("confidential"))
    return usable.select(*CELL, "method", "estimate", "se", "df", weak=pl.col("quality") == "weak")


def _both(a: pl.DataFrame, b: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    return b.join(a, key, suffix="_a", maintain_order="left")


def _shown(run_a: Run, run_b: Run, figures: pl.DataFrame) -> pl.DataFrame:
    """Each cell, with the figures of one method in both rounds if both published it.

    A direct figure set against a shrunken one would show a change where there is none. Survey
    figures are compared as direct estimates, which rest on their own round alone.
    """
    a, b = (public_figures(run.estimates) for run in (run_a, run_b))
    worse = pl.max_horizontal(pl.col("status", "status_a").cast(pl.Enum(STATUSES))).cast(pl.String)
    is_modelled = (method == "small_area") | (pl.col("method_a") == "small_area")
    cells = _both(a, b, CELL).select(
        *CELL,
        "label",
        status=worse,
        method=pl.when(worse.is_in(["published", "weak"])).then(
            pl.when(is_modelled).then(pl.lit("small_area")).otherwise(pl.lit("direct"))
        ),
    )
    if cells.is_empty():
        raise InputError(
            "The two runs share no domain and indicator. Compare two whole runs of one survey, "
            "or two runs of the same regions."
        )
    found = pl.col("estimate").is_not_null()
    return cells.join(figures, [*CELL, "method"], "left", maintain_order="left").with_columns(
        pl.when(found).then(method),
        status=pl.when(method.is_not_null() & ~found)
        .then(pl.lit("not available"))
        .when(pl.col("weak") | pl.col("weak_a"))
        .then(pl.lit("weak"))
        .otherwise("status"),
    )


def _error(rho: float) -> pl.Expr:
    """The standard error of the change. A round with no variation has none to go by."""
    a, b = pl.col("se_a"), pl.col("se")
    return pl.when((a > 0) & (b > 0)).then((a**2 + b**2 - 2 * rho * a * b).sqrt())


def _tested(rows: pl.DataFrame, rho: float) -> pl.DataFrame:
    a, b, df_a, df_b = pl.col("se_a") ** 2, pl.col("se") ** 2, pl.col("df_a"), pl.col("df")
    # Satterthwaite's for separate samples. Rounds that share their PSUs share their df.
    df = pl.min_horizontal(df_a, df_b) if rho else (a + b) ** 2 / (a**2 / df_a + b**2 / df_b)
    rows = rows.with_columns(
        before="estimate_a",
        after="estimate",
        change=pl.col("estimate") - pl.col("estimate_a"),
        se=_error(rho),
        df=pl.when(method == "small_area").then(float("inf")).otherwise(df),
    )
    margin = rows["se"] * special.stdtrit(rows["df"].to_numpy(), 0.975)
    rows = rows.with_columns(lower=pl.col("change") - margin, upper=pl.col("change") + margin)
    return with_tests(rows, "change", ("rose", "fell"))


def _with_probability(rows: pl.DataFrame, posteriors: pl.DataFrame, rho: float) -> pl.DataFrame:
    """From the two posteriors taken as normal, or else from the test's t under a flat prior."""
    scores = posteriors.select(*CELL, z=(pl.col("estimate") - pl.col("estimate_a")) / _error(rho))
    rows = rows.join(scores, CELL, "left", maintain_order="left")
    tail = pl.col("p_value") / 2
    flat = pl.when(pl.col("change") > 0).then(1 - tail).otherwise(tail)
    has_models = (method == "direct") & pl.col("z").is_not_null()
    return rows.with_columns(
        probability_of_rise=pl.when(has_models)
        .then(pl.Series(special.ndtr(rows["z"].to_numpy())))
        .otherwise(flat),
        probability_from=pl.when(has_models).then(pl.lit("bayes")).otherwise(method),
    )


def _refuse_incomparable(run_a: Run, run_b: Run) -> None:
    problems = [
        f"The run in {run.path} failed its diagnostics. Compare runs that passed."
        for run in (run_a, run_b)
        if not run.passed
    ] + differences_in_meaning(run_a, run_b.config, run_b.estimates)
    if problems:
        raise InputError(*problems)
