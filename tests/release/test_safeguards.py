from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.design.quality import label
from certeza.prepare.loading import prepare
from certeza.release import rounding
from certeza.release.choice import direct_release
from certeza.release.public import public_contrasts, public_table
from certeza.release.rules import rules_in_force
from certeza.results.migrations import current_tables
from certeza.results.tables import declared
from tests import made_up
from tests.release.runs import ample_survey, fits_of, modelled, survey_run

income, row_number = pl.col("income"), pl.int_range(pl.len())
SHARES = ["employed_share", "unemployed_share", "inactive_share"]


def as_format_1(run):
    """As the release stored it: with no safeguard, and every usable figure published."""
    estimates = run.estimates[:, : run.estimates.columns.index("published") + 1].with_columns(
        published=pl.col("quality") != "unreliable", confidential=False
    )
    manifest = run.manifest | {"format_version": 1}
    read = current_tables({"estimates": estimates, **run.tables}.get, manifest)
    return replace(run, manifest=manifest, estimates=declared("estimates", read("estimates")))


@pytest.mark.parametrize("stored", [lambda run: run, as_format_1], ids=["now", "format 1"])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_median_on_a_heap_is_not_published(tmp_path, noise, stored):
    top_coded = income.clip(upper_bound=1000 + noise * (row_number % 3))
    run = stored(survey_run(ample_survey().with_columns(income=top_coded), tmp_path))
    assert made_up.row(run.estimates, "income_median")["quality"] == "reliable"
    figure = made_up.row(public_table(run), "income_median")
    assert (figure["status"], figure["rule"]) == ("unreliable", "unreliable_vanishing_error")
    assert made_up.row(public_table(run), "income_mean")["estimate"] % 1 == 0


@pytest.mark.parametrize("stored", [lambda run: run, as_format_1], ids=["now", "format 1"])
@pytest.mark.parametrize("loss", [1500, 2600, 4000])
def test_losses_put_no_published_figure_outside_its_range(tmp_path, loss, stored):
    losses = pl.when(pl.col("age") % 5 == 0).then(-loss).otherwise(income)
    frame = ample_survey().with_columns(income=losses)
    run = stored(survey_run(frame, tmp_path, quality={"standard": "chile"}))
    figures = public_table(run).filter(pl.col("indicator").str.contains("gini|poverty|share"))
    numbers = figures.select("estimate", "lower", "upper").unpivot()["value"]
    assert numbers.min() >= 0 and numbers.max() <= 1
    assert made_up.row(run.estimates, "poverty_severity")["estimate"] > 1
    assert made_up.row(figures, "poverty_severity")["rule"] == "out_of_range"


def test_a_small_variance_does_not_pass_the_gate_and_the_standards_label_stays(tmp_path):
    config = made_up.configure(ample_survey(), tmp_path, **made_up.TOPICS)
    direct = made_up.direct(config).with_columns(safe_se=0.25 * pl.col("estimate"))
    rows = direct_release(direct, prepare(config).indicators, config)
    row = made_up.row(rows.with_columns(quality=label), "income_mean")
    assert (row["quality"], row["status"], row["safeguard"]) == ("reliable", "weak", "weak_cv")
    assert row["cv"] == pytest.approx(0.25)


@pytest.mark.parametrize(("interval", "prefix"), [("safeguarded", "safe_"), ("classical", "")])
def test_the_office_chooses_the_interval(tmp_path, interval, prefix):
    run = survey_run(ample_survey(), tmp_path, publish={"interval": interval})
    stored, shown = (
        made_up.row(each, "poverty_rate", "1") for each in (run.estimates, public_table(run))
    )
    assert stored["safe_upper"] > stored["upper"]
    assert all(shown[name] == stored[prefix + name] for name in ("se", "lower", "upper"))
    assert shown["estimate"] == stored["estimate"]


def test_a_blend_says_so_and_gives_way_to_the_direct_figure_in_a_conflict(tmp_path):
    figures = dict.fromkeys("12", (0.3, 0.001))
    bayes = modelled("bayes", "poverty_rate", figures, blended=True, conflict=pl.col("code") == "2")
    run = survey_run(
        ample_survey(), tmp_path, fits_of(bayes), publish={"methods": ["bayes", "direct"]}
    )
    first, second = (made_up.row(public_table(run), "poverty_rate", code) for code in "12")
    assert [(row["method"], row["blended"]) for row in (first, second)] == [
        ("bayes", True),
        ("direct", False),
    ]
    direct = made_up.row(run.estimates, "poverty_rate", "1", method="direct")
    assert first["lower"] <= direct["safe_lower"] < direct["safe_upper"] <= first["upper"]


def test_an_areas_labour_shares_come_from_one_method(tmp_path):
    """Only the unemployed share is weak by the survey, and one share is unusable by the model."""
    errors = {"1": [0.01, 0.01, 0.01], "2": [0.01, 0.01, 0.2]}
    fits = fits_of(
        *(
            modelled("small_area", name, {code: (1 / 3, each[at]) for code, each in errors.items()})
            for at, name in enumerate(SHARES)
        ),
        *(
            modelled("small_area", name, dict.fromkeys("12", (0.5, 0.01)))
            for name in ("participation_rate", "unemployment_rate")
        ),
    )
    run = survey_run(ample_survey(), tmp_path, fits, quality={"weak": {"cases": 600}})
    shares = public_table(run).filter(pl.col("indicator").is_in(SHARES))
    for code, method in (("1", "small_area"), ("2", "direct")):
        assert shares.filter(code=code)["method"].to_list() == [method] * 3
        assert shares.filter(code=code)["estimate"].sum() == pytest.approx(1)


def test_a_failed_run_vouches_for_nothing(tmp_path):
    bayes = modelled("bayes", "poverty_rate", dict.fromkeys("12", (0.3, 0.02)))
    fits = fits_of(
        bayes,
        posteriors=bayes.select("domain", "code", "indicator", "method", model=pl.lit("poverty")),
        diagnostics=pl.DataFrame({"model": "poverty", "method": "bayes", "verdict": ["fail"]}),
    )
    estimates = survey_run(ample_survey(), tmp_path, fits).estimates
    assert not estimates["published"].any()
    labels = estimates.filter(method="bayes").select("quality", "rule").unique()
    assert labels.rows() == [("unreliable", "failed_fit")]


def test_every_cell_has_a_row_and_a_reason_that_is_in_force(tmp_path):
    frame = ample_survey().with_columns(child=pl.col("age") < 15).cast({"child": int})
    run = survey_run(
        frame,
        tmp_path,
        fits_of(modelled("small_area", "poverty_rate", {"9": (0.3, 0.01)}, synthetic=True)),
        labour=made_up.TOPICS["labour"] | {"age": "age", "minimum_age": 15},
        domains={"region": "region", "breakdowns": ["child"]},
        small_area={"areas": "areas.csv", "population": "people"},
    )
    figures = public_table(run)
    assert figures.height == 8 * figures["indicator"].n_unique()
    for name in ("employed_total", "unemployment_rate"):
        row = made_up.row(figures, name, "1", domain="child")
        assert (row["status"], row["rule"]) == ("not available", "not_applicable")
    assert made_up.row(figures, "gini", "9")["rule"] == "no_rows"
    marked = figures.filter(pl.col("status").is_in(["weak", "unreliable"]))
    in_force = {(rule.key, rule.label) for rule in rules_in_force(run.config)}
    assert set() < set(marked.select("rule", "status").rows()) <= in_force


def test_verdicts_are_public_for_modelled_figures_and_between_published_groups(tmp_path):
    frame = ample_survey().with_columns(income * pl.col("sex"))
    test = {"domain": "region", "code": ["4"], "indicator": "poverty_rate", "method": "small_area"}
    fits = fits_of(
        modelled("small_area", "poverty_rate", {"4": (0.6, 0.01)}),
        area_differences=pl.DataFrame(test | {"difference": 0.4, "se": 0.01, "p_value": 0.0}),
    )
    run = survey_run(frame, tmp_path, fits, domains={"region": "region", "breakdowns": ["sex"]})
    figures = public_table(run)
    assert made_up.row(figures, "poverty_rate", "4")["verdict"] == "higher"
    assert made_up.row(figures, "income_mean", "4")["verdict"] is None
    men, women = (
        made_up.row(figures, "income_mean", code, domain="sex")["estimate"] for code in "12"
    )
    pair = public_contrasts(run).filter(domain="sex", indicator="income_mean").row(0, named=True)
    expected = (men - women, "lower") if pair["code"] == "1" else (women - men, "higher")
    assert (pair["difference"], pair["verdict"]) == expected


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_rounding_keeps_the_margins_and_no_digit_beyond_the_error(seed):
    random = np.random.default_rng(seed)
    value = random.choice([-1, 1], 200) * 10 ** random.uniform(-4, 12, 200)
    se = np.abs(value) * random.uniform(0.002, 0.3, 200)
    exact = pl.DataFrame(
        {"estimate": value, "se": se, "lower": value - 2 * se, "upper": value + 3 * se}
    )
    exact = exact.with_columns(cv=se / np.abs(value), least_step=se * random.random(200))
    shown = rounding.rounded(exact).with_columns(decimals=rounding.decimals(pl.col("step")))
    step = shown["step"]
    assert ((step > se / 10) & (step >= exact["least_step"]) & (step < 2.5 * se)).all()
    assert ((shown["estimate"] - value).abs() <= 0.5001 * step).all()
    assert ((shown["estimate"] - shown["lower"] >= 2 * se) | (shown["lower"] == 0)).all()
    assert (shown["upper"] - shown["estimate"] >= 3 * se).all()
    assert (shown["se"] / se).is_between(0.66, 1.34).all()
    assert (shown["se"] > 0).all() and shown["cv"].is_between(0, 0.3, "right").all()
    for *numbers, decimals in shown.select("estimate", "lower", "upper", "decimals").rows():
        assert all(round(number, decimals) == number for number in numbers)


@pytest.mark.parametrize("step", [0.5, 1, 2, 5, 20])
def test_a_rounded_interval_covers_as_often_as_the_exact_one(step):
    random = np.random.default_rng(1)
    truth = random.uniform(1000, 2000, 20_000)
    # The margin is just under 2, so that raising it to a step adds next to nothing.
    value, se = truth + random.normal(0, 1.02, truth.size), pl.lit(1.02)
    exact = pl.DataFrame({"estimate": value}).with_columns(
        se=se, lower=value - 1.999, upper=value + 1.999, cv=se / value, least_step=float(step)
    )
    shown = rounding.rounded(exact)
    assert (
        (shown["lower"].to_numpy() <= truth) & (shown["upper"].to_numpy() >= truth)
    ).mean() > 0.95
