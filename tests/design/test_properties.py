import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from tests.made_up import TOPICS, configure, direct, random_survey, row

quick = settings(max_examples=12)
surveys = st.builds(
    random_survey,
    seed=st.integers(0, 10**6),
    psus_by_stratum=st.lists(st.integers(1, 7), min_size=2, max_size=5),
    regions=st.integers(1, 5),
    rows_per_psu=st.sampled_from([(2, 6), (15, 40)]),
)


def table_of(frame, folders):
    return direct(configure(frame, folders.mktemp("property"), **TOPICS))


def assert_same_rates(first, second):
    columns = ["code", "indicator", "estimate", "se", "n", "df", "rule"]
    first, second = (
        table.filter(~pl.col("indicator").str.ends_with("_total")).select(columns)
        for table in (first, second)
    )
    assert_frame_equal(first, second, rel_tol=1e-9, abs_tol=1e-9)


@quick
@given(frame=surveys, seed=st.integers(0, 100))
def test_row_order_changes_nothing(tmp_path_factory, frame, seed):
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
    assert_same_rates(table_of(frame, tmp_path_factory), table_of(shuffled, tmp_path_factory))


@quick
@given(frame=surveys, power=st.floats(-6, 6))
def test_the_weights_scale_changes_no_rate_and_deff_stays_positive(tmp_path_factory, frame, power):
    scaled = table_of(frame.with_columns(pl.col("w") * 10**power), tmp_path_factory)
    assert_same_rates(table_of(frame, tmp_path_factory), scaled)
    deff = scaled["deff"].drop_nulls().to_numpy()
    assert np.all((deff > 0) & np.isfinite(deff))
    means = scaled.filter(pl.col("df") > 0, indicator="income_mean")
    assert means["deff"].null_count() == 0


@quick
@given(frame=surveys, as_text=st.booleans())
def test_psu_names_change_nothing(tmp_path_factory, frame, as_text):
    name = 99_000_000_000_000 - pl.col("psu") * 7 - pl.col("stratum") * 1000
    renamed = frame.with_columns(psu=pl.format("u-{}", name) if as_text else name)
    assert_same_rates(table_of(frame, tmp_path_factory), table_of(renamed, tmp_path_factory))


@quick
@given(frame=surveys, suffix=st.sampled_from([".sav", ".dta", ".csv"]))
def test_the_file_format_changes_nothing(tmp_path_factory, frame, suffix):
    config = configure(frame, tmp_path_factory.mktemp("format"), **TOPICS)
    path = config.survey.path.with_suffix(suffix)
    writers = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta}
    writers.get(suffix, pl.DataFrame.write_csv)(frame, path)
    other = config.model_copy(update={"survey": config.survey.model_copy(update={"path": path})})
    assert_same_rates(direct(config), direct(other))


def test_a_domain_in_one_psu_keeps_its_estimate_and_has_no_error(tmp_path_factory):
    first_psu = (pl.col("stratum") == 1) & (pl.col("psu") == 1)
    frame = random_survey(1).with_columns(region=pl.when(first_psu).then(9).otherwise("region"))
    alone = frame.filter(first_psu).drop_nulls("income")
    found = row(table_of(frame, tmp_path_factory), "income_mean", "9")
    assert found["estimate"] == pytest.approx(np.average(alone["income"], weights=alone["w"]))
    assert (found["se"], found["lower"], found["df"], found["rule"]) == (None, None, 0, "no_df")


def test_no_quantile_or_limit_is_a_domains_minimum_or_maximum(tmp_path):
    frame = random_survey(2, regions=9, rows_per_psu=(4, 9))
    top = {"top": {"kind": "quantile", "column": "income", "probability": 0.97}}
    table = direct(configure(frame, tmp_path, **TOPICS, indicators=top))
    by_region = frame.group_by("region").agg(low=pl.min("income"), high=pl.max("income"))
    for region, low, high in by_region.iter_rows():
        for indicator in ("top", "income_median"):
            found = row(table, indicator, str(region))
            assert not {found["estimate"], found["lower"], found["upper"]} & {low, high}
    assert "extreme_value" in table["rule"]


def test_a_rate_of_100_percent_is_exact_and_has_an_interval(tmp_path_factory):
    table = table_of(random_survey(3, regions=5).with_columns(status=1), tmp_path_factory)
    rates = table.filter(indicator="participation_rate")
    assert rates.select("estimate", "se", "upper").unique().rows() == [(1, 0, 1)]
    assert rates["lower"].drop_nulls().is_between(0.01, 0.999).sum() == rates.height


def test_no_relative_poverty_has_a_narrow_interval(tmp_path_factory):
    frame = random_survey(1)
    lifted = pl.when(region=1).then(pl.max_horizontal("income", 800)).otherwise("income")
    table = table_of(frame.with_columns(income=lifted), tmp_path_factory)
    found = row(table, "relative_poverty_rate", "1")
    assert found["estimate"] == 0
    assert found["upper"] < 0.05


def test_a_medians_error_does_not_give_the_maximum_away(tmp_path):
    frame = random_survey(5, psus_by_stratum=[3] * 150, rows_per_psu=(7, 11))
    income = pl.when(pl.col("age") < 27).then(0).otherwise("income")
    frame = frame.with_columns(income=income, region="stratum")
    medians = direct(configure(frame, tmp_path, **TOPICS)).filter(indicator="income_median")
    maxima = frame.group_by(code=pl.col("region").cast(pl.String)).agg(top=pl.max("income"))
    found = medians.join(maxima, on="code")
    width = 2 * stats.t.ppf(0.975, 2) * found["se"]
    assert not ((width - found["top"]).abs() < 1e-6).any()
    assert found.filter(pl.col("estimate").is_not_null(), rule="extreme_value").height
