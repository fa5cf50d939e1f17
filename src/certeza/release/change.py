"""The change between two rounds of a survey, worked out from what each of them published."""

import polars as pl
from scipy import special

from certeza.design.intervals import t_quantile
from certeza.errors import InputError
from certeza.release import rounding
from certeza.release.differences import with_tests
from certeza.release.frames import CELL
from certeza.release.public import FLAGS, STATUSES, public_table
from certeza.results.comparability import differences_in_meaning
from certeza.results.run import Run

NUMBERS = ["before", "after", "change", "se", "lower", "upper", "p_value", "adjusted_p"]

method, step = pl.col("method"), pl.col("step")


def compare_runs(run_a: Run, run_b: Run, correlation: float | None = None) -> pl.DataFrame:
    """Round B minus round A, for each public cell that both have.

    The columns are domain, code, label, indicator, `status` (the worse of the two rounds'),
    method, NUMBERS, `probability_of_rise`, `probability_from` (the method whose posteriors gave
    it) and `verdict` (rose, fell or unclear). From the method on, all are null unless the status
    is published or weak. Then come the assumption on panel overlap, `overlap` (independent or
    correlated), the `correlation` used between the two rounds' errors, and the `rule`, `decimals`
    and FLAGS of `public_table`.
    """
    if correlation is not None and not -1 < correlation < 1:
        raise InputError("The correlation must lie between -1 and 1. Give one such as 0.5.")
    run_a, run_b = run_a.latest, run_b.latest
    _refuse_incomparable(run_a, run_b)
    rho = float(correlation or 0)
    changes = _tested(_shown(run_a, run_b), rho)
    changes = _with_probability(changes, _both(_posteriors(run_a), _posteriors(run_b)), rho)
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
        pl.lit("correlated" if rho else "independent").alias("overlap"),
        pl.lit(rho).alias("correlation"),
        "rule",
        rounding.decimals(step).alias("decimals"),
        *FLAGS,
    )


def _published(run: Run) -> pl.DataFrame:
    """A rounded figure's error includes that of its rounding."""
    figures = public_table(run, "safeguarded")
    df = run.estimates.filter("published").select(*CELL, "df")
    se = (pl.col("se") ** 2 + step.fill_null(0) ** 2 / 12).sqrt()
    return figures.join(df, CELL, "left", maintain_order="left").with_columns(se=se)


def _posteriors(run: Run) -> pl.DataFrame:
    """Those of shares alone: an amount's would undo its rounding. A blend holds other data too."""
    usable = pl.col("quality") != "unreliable", pl.col("least_step").is_null(), ~pl.col("blended")
    rows = run.estimates.filter(*usable, method="bayes")
    return rows.select(*CELL, "estimate", "se")


def _both(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    return b.join(a, CELL, suffix="_a", maintain_order="left")


def _shown(run_a: Run, run_b: Run) -> pl.DataFrame:
    """Each cell, with both rounds' figures if they can be compared.

    A survey figure set against a small-area one would show a change where there is none.
    """
    cells = _both(_published(run_a), _published(run_b))
    if cells.is_empty():
        raise InputError(
            "The two runs share no domain and indicator. Compare two whole runs of one survey, "
            "or two runs of the same regions."
        )
    status, status_a = (pl.col(name).cast(pl.Enum(STATUSES)) for name in ("status", "status_a"))
    differ = (method == "small_area") != (pl.col("method_a") == "small_area")
    worse = pl.max_horizontal(status, status_a).cast(pl.String)
    shown = (~differ).fill_null(False)
    return cells.with_columns(
        pl.when(shown).then(pl.col("method", "estimate", "estimate_a", "se", "se_a")),
        *((shown & (pl.col(flag) | pl.col(f"{flag}_a"))).alias(flag) for flag in FLAGS),
        step=pl.when(shown).then(pl.min_horizontal(step, "step_a")),
        status=pl.when(differ).then(pl.lit("not available")).otherwise(worse),
        rule=pl.when(differ)
        .then(pl.lit("other_method"))
        .when(status_a > status)
        .then("rule_a")
        .otherwise("rule"),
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
        change=rounding.difference(pl.col("estimate"), pl.col("estimate_a"), step),
        se=_error(rho),
        df=pl.when(method == "small_area").then(float("inf")).otherwise(df),
    )
    margin = rows["se"] * t_quantile(rows["df"].to_numpy())
    change, se = pl.col("change"), pl.col("se")
    return with_tests(rows, "change", ("rose", "fell")).with_columns(
        lower=rounding.down(change - margin, step),
        upper=rounding.up(change + margin, step),
        se=rounding.nearest(se, pl.when(step.is_not_null()).then(rounding.leading_digit(se) / 10)),
    )


def _with_probability(rows: pl.DataFrame, posteriors: pl.DataFrame, rho: float) -> pl.DataFrame:
    """From the two posteriors taken as normal, or else from the test's t under a flat prior."""
    scores = posteriors.select(*CELL, z=(pl.col("estimate") - pl.col("estimate_a")) / _error(rho))
    rows = rows.join(scores, CELL, "left", maintain_order="left")
    tail = pl.col("p_value") / 2
    flat = pl.when(pl.col("change") > 0).then(1 - tail).otherwise(tail)
    has_models = (method != "small_area") & pl.col("z").is_not_null()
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
