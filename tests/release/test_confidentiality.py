import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.release.public import public_table
from tests import made_up
from tests.release.attack import Attack, cells
from tests.release.runs import ample_survey, fits_of, modelled, survey_run

confidential, region = pl.col("confidential"), pl.col("region")
row_number = pl.int_range(pl.len())
LAYOUTS = {
    "one way": ["sex"],
    "crossing": ["group", ["region", "group"]],
    "crossing with one margin": [["region", "group"]],
    "nested": ["province", "sex", ["province", "sex"], ["region", "sex"]],
    "three ways": ["sex", "group", ["region", "sex"], ["region", "group"], ["sex", "group"]],
}


def uneven_survey(seed, gaps):
    """Regions and groups of very different sizes, so that some cells are tiny or empty."""
    random = np.random.default_rng(seed)
    frame = made_up.random_survey(seed, psus_by_stratum=(20, 20))
    if not gaps:
        frame = frame.drop_nulls()

    def skewed(count):
        return random.choice(count, frame.height, p=random.dirichlet(np.full(count, 0.9)))

    return frame.with_columns(region=skewed(7), group=skewed(3)).with_columns(province=region // 2)


def with_tiny_region(frame, rows=6):
    return frame.with_columns(
        region=pl.when(row_number % 997 == 0, row_number < 997 * rows).then(5).otherwise(region)
    )


def reasons(run, indicator):
    rows = run.tables["withheld"].filter(indicator=indicator, small_area=False)
    return dict(rows.select("code", "rule").rows())


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), gaps=st.booleans())
def test_no_confidential_figure_follows_from_all_the_others(tmp_path_factory, layout, seed, gaps):
    frame = uneven_survey(seed, gaps)
    domains = {"region": "region", "breakdowns": LAYOUTS[layout]}
    estimates = survey_run(frame, tmp_path_factory.mktemp("run"), domains=domains).estimates
    columns = estimates["domain"].str.split(":").explode().unique(maintain_order=True)
    attack = Attack(frame, columns[1:].to_list())
    assert attack.recovers(cells(estimates, confidential), cells(estimates, ~confidential)) == []
    assert cells(estimates, pl.col("n") < 10, ~confidential) == []
    assert cells(estimates, confidential, pl.col("published")) == []


def test_one_cheap_complement_stops_an_attack_that_would_succeed(tmp_path):
    frame = with_tiny_region(ample_survey())
    run = survey_run(frame, tmp_path)
    attack, tiny = Attack(frame, ["region"]), cells(run.estimates, pl.col("code") == "5")
    assert attack.recovers(tiny, cells(run.estimates, pl.col("code") != "5")) == tiny
    assert attack.recovers(tiny, cells(run.estimates, ~confidential)) == []
    # Region 4 is unreliable anyway, and a median does not add up.
    assert reasons(run, "income_mean") == {"5": "few_rows", "4": "complement"}
    assert reasons(run, "income_median") == {"5": "few_rows"}


def test_a_crossing_loses_one_rectangle_and_keeps_its_margins(tmp_path):
    group = pl.when(row_number < 4).then(0).when(region == 4).then(1 + pl.col("age") % 2)
    frame = ample_survey().with_columns(group=group.otherwise(pl.col("age") % 3))
    domains = {"region": "region", "breakdowns": ["group", ["region", "group"]]}
    hidden = [
        code.split(":")
        for code in reasons(survey_run(frame, tmp_path, domains=domains), "poor_total")
    ]
    assert len(hidden) == 4
    assert [len(set(side)) for side in zip(*hidden, strict=True)] == [2, 2]


def test_tiny_cells_do_not_protect_each_other(tmp_path):
    frame = ample_survey().with_columns(
        region=pl.when(row_number == 900).then(5).when(row_number == 4000).then(6).otherwise(region)
    )
    expected = {"5": "few_rows", "6": "few_rows", "4": "complement"}
    assert reasons(survey_run(frame, tmp_path), "population_total") == expected


def test_rows_without_a_code_protect_nothing(tmp_path):
    """The breakdown is missing for all of one tiny region, so its sums contradict the others."""
    frame = with_tiny_region(ample_survey()).with_columns(sex=pl.when(region != 5).then("sex"))
    domains = {"region": "region", "breakdowns": ["sex", ["region", "sex"]]}
    estimates = survey_run(frame, tmp_path, domains=domains).estimates
    tiny = cells(estimates, pl.col("code") == "5")
    assert Attack(frame, ["region", "sex"]).recovers(tiny, cells(estimates, ~confidential)) == []


def recovers_the_difference(frame, columns, estimates, plus, minus):
    """Whether the people in some domains, less those in others, follow from what is public."""
    attack, known = Attack(frame, columns), cells(estimates, ~confidential)
    wanted = sum(attack.equation(*each, "population_total") for each in plus)
    return attack.follows(
        wanted - sum(attack.equation(*each, "population_total") for each in minus), known
    )


@pytest.mark.parametrize(("uncoded", "protected"), [(1, True), (2, True), (30, False)])
def test_a_few_rows_without_a_code_cannot_be_subtracted_out(tmp_path, uncoded, protected):
    coded = (row_number % 97 > 0) | (row_number >= 97 * uncoded)
    frame = ample_survey().drop_nulls().with_columns(band=pl.when(coded).then(pl.col("age") // 30))
    run = survey_run(frame, tmp_path, domains={"breakdowns": ["band"]})
    bands = [("band", code) for code in "012"]
    recovered = recovers_the_difference(frame, ["band"], run.estimates, [("national", "")], bands)
    assert recovered != protected
    assert len(reasons(run, "income_mean")) == protected


def test_domains_that_differ_by_one_person_are_not_both_published(tmp_path):
    neighbour = (region == 2) & (row_number.over("region") == 0)
    frame = ample_survey().drop_nulls().with_columns(zone=((region == 1) | neighbour).cast(int))
    domains = {"region": "region", "breakdowns": ["zone"]}
    run, columns = survey_run(frame, tmp_path, domains=domains), ["region", "zone"]
    pair = [("zone", "1")], [("region", "1")]
    assert not recovers_the_difference(frame, columns, run.estimates, *pair)
    assert recovers_the_difference(
        frame, columns, run.estimates.with_columns(confidential=False), *pair
    )
    assert reasons(run, "income_mean") == reasons(run, "population_total")


def test_two_tiny_cells_are_not_given_away_together_by_several_sums(tmp_path):
    frame = uneven_survey(5, gaps=False)
    run = survey_run(
        frame, tmp_path, domains={"region": "region", "breakdowns": LAYOUTS["crossing"]}
    )
    pair = [("region:group", "2:2"), ("region:group", "4:1")]
    assert [made_up.row(run.estimates, "poor_total", code)["n"] for _, code in pair] == [2, 2]
    assert not recovers_the_difference(frame, ["region", "group"], run.estimates, pair, [])


def test_one_households_income_is_stored_nowhere(tmp_path):
    home = row_number < 11
    frame = ample_survey().with_columns(
        region=pl.when(home).then(5).otherwise(region),
        income=pl.when(home).then(876.5).otherwise("income"),
    )
    fits = fits_of(modelled("bayes", "income_mean", {"5": (876.5, 1)}))
    rows = survey_run(frame, tmp_path, fits).estimates.filter(code="5", rule="one_value")
    amounts = {"income_mean", "log_income_mean", "poverty_gap", "poverty_severity"}
    assert set(rows["indicator"]) == amounts and "bayes" in rows["method"]
    assert rows["estimate"].is_null().all()


def test_few_active_people_make_the_other_labour_figures_confidential(tmp_path):
    inactive = (region == 3) & (row_number.over("region") >= 6)
    frame = ample_survey().with_columns(status=pl.when(inactive).then(3).otherwise("status"))
    run = survey_run(frame, tmp_path)
    assert reasons(run, "unemployment_rate") == {"3": "few_rows", "4": "complement"}
    assert reasons(run, "unemployed_total") == {"3": "complement", "4": "complement"}
    assert reasons(run, "poverty_rate") == {}


@pytest.mark.parametrize("design", [{"household": "home"}, {}])
def test_two_large_households_are_too_few_with_or_without_an_id(tmp_path, design):
    first = row_number < 24
    frame = ample_survey().with_columns(
        region=pl.when(first).then(5).otherwise(region),
        home=pl.when(first).then(row_number // 12).otherwise(row_number),
        income=pl.when(first).then(700 + 800 * (row_number // 12)).otherwise("income"),
        psu=pl.when(first).then(1).otherwise("psu"),
    )
    run = survey_run(frame, tmp_path, design=made_up.CLUSTERED | design)
    assert reasons(run, "poverty_rate")["5"] == "few_households"
    assert made_up.row(run.estimates, "poverty_rate", "5")["estimate"] is not None


@pytest.mark.parametrize("design", [{"household": "home"}, {}])
def test_a_rich_household_of_many_members_dominates(tmp_path, design):
    rich = (region == 2) & (row_number.over("region") < 8)
    frame = ample_survey().with_columns(
        home=pl.when(rich).then(-1).otherwise(row_number),
        income=pl.when(rich).then(9e6).otherwise("income"),
    )
    indicators = {"all_income": {"kind": "total", "column": "income"}}
    run = survey_run(frame, tmp_path, design=made_up.CLUSTERED | design, indicators=indicators)
    for indicator in ("income_mean", "all_income", "gini"):
        assert reasons(run, indicator)["2"] == "dominance"
    # Region 4 is too small to dilute the household, so a larger one goes too.
    assert len(reasons(run, "income_mean")) > 2
    assert reasons(run, "income_mean") == reasons(run, "all_income")
    assert reasons(run, "income_median") == reasons(run, "poverty_rate") == {}


def test_categories_are_hidden_together(tmp_path):
    frame = (
        ample_survey()
        .with_columns(
            kids=pl.when((region != 2) | (row_number.over("region") < 5)).then(
                pl.col("children") > 1
            )
        )
        .cast({"kids": pl.Int64})
    )
    indicators = {
        "kids": {"kind": "categories", "column": "kids", "categories": {"few": [0], "many": [1]}},
        "many": {"kind": "total", "column": "kids", "codes": [1]},
    }
    run = survey_run(frame, tmp_path, indicators=indicators)
    for indicator in ("kids.few", "kids.many", "many"):
        assert reasons(run, indicator) == {"2": "few_rows", "4": "complement"}


def benchmarked(groups):
    figures = dict.fromkeys(groups, (0.3, 0.01))
    areas = {"domain": "region", "code": list(groups), "benchmark": list(groups.values())}
    return fits_of(
        modelled("small_area", "poverty_rate", figures),
        area_fits=pl.DataFrame(areas),
        area_benchmarks=pl.DataFrame({"benchmark": sorted(set(groups.values())), "skipped": None}),
    )


def test_a_benchmark_is_protected_as_a_published_total(tmp_path):
    groups = {"1": "north", "5": "north", "2": "south", "3": "south", "4": "south"}
    frame = with_tiny_region(ample_survey()).drop_nulls()
    frame = frame.with_columns(zone=region.cast(pl.String).replace(groups))
    attack = Attack(frame, ["region", "zone"])
    zones = [("zone", zone, "poverty_rate") for zone in ("north", "south")]
    tiny = [("region", "5", indicator) for indicator in ("poverty_rate", "poor_total")]
    # The census gives every area's population.
    census = [("region", code, "population_total") for code in groups]

    unaware = survey_run(frame, tmp_path).estimates
    assert attack.recovers(tiny, cells(unaware, ~confidential) + zones + census) == tiny
    run = survey_run(frame, tmp_path, benchmarked(groups))
    assert attack.recovers(tiny, cells(run.estimates, ~confidential) + zones + census) == []
    figure = made_up.row(public_table(run), "poverty_rate", "5")
    assert (figure["method"], figure["estimate"], figure["n"]) == ("small_area", 0.3, None)


def test_a_model_that_must_repeat_a_confidential_figure_is_confidential(tmp_path):
    groups = {"5": "island", "1": "north", "2": "north", "3": "south", "4": "south"}
    estimates = survey_run(
        with_tiny_region(ample_survey()), tmp_path, benchmarked(groups)
    ).estimates
    hidden = estimates.filter(confidential, method="small_area")["code"]
    assert hidden.to_list() == ["3", "4", "5"]


def test_an_area_alone_in_its_benchmark_keeps_its_direct_label(tmp_path):
    def published(groups):
        estimates = survey_run(ample_survey(), tmp_path, benchmarked(groups)).estimates
        return estimates.filter("published", indicator="poverty_rate", code="4")["method"].to_list()

    assert published(dict.fromkeys("1234", "all")) == ["small_area"]
    assert published(dict.fromkeys("123", "mainland") | {"4": "island"}) == []


def test_breakdowns_that_share_no_row(tmp_path):
    child, sex = pl.col("age") < 15, pl.col("sex")
    frame = ample_survey().with_columns(
        school=pl.when(child).then(sex), job=pl.when(~child).then(sex)
    )
    run = survey_run(frame, tmp_path, domains={"breakdowns": ["school", "job"]})
    assert run.estimates["published"].any() and not run.estimates["confidential"].any()


@pytest.mark.parametrize("psu", ["psu", False])
def test_one_household_with_personal_incomes_is_protected_without_an_id(tmp_path, psu):
    frame = ample_survey().with_columns(region=pl.when(row_number < 14).then(5).otherwise(region))
    run = survey_run(frame, tmp_path, design=made_up.CLUSTERED | {"psu": psu})
    for indicator in ("income_mean", "population_total", "poor_total"):
        assert reasons(run, indicator)["5"] == "few_households"
        assert "complement" in reasons(run, indicator).values()


def test_a_round_income_that_many_share_is_not_one_rich_household(tmp_path):
    frame = ample_survey().with_columns(income=pl.when(pl.col("age") > 9).then(5000).otherwise(10))
    run = survey_run(frame, tmp_path, design={"weight": "w", "psu": False})
    assert reasons(run, "income_mean") == {}


@pytest.mark.parametrize(("left_out", "hidden"), [(1, {"all", "1"}), (600, set())])
def test_counts_whose_populations_differ_by_one_person_are_not_both_published(
    tmp_path, left_out, hidden
):
    oldest = (region == 1) & (row_number.over("region") < left_out)
    frame = ample_survey().drop_nulls().with_columns(age=pl.when(oldest).then(95).otherwise("age"))
    younger = {"kind": "total", "column": "status", "codes": [2], "where": {"age": {"max": 89}}}
    run = survey_run(frame, tmp_path, indicators={"younger": younger})
    assert set(reasons(run, "younger")) == hidden
    assert reasons(run, "unemployed_total") == {}


def test_an_indicator_does_not_repeat_a_hidden_cell_of_a_crossing(tmp_path):
    few_men = pl.when(region == 4).then(1 + (row_number.over("region") > 2)).otherwise("sex")
    frame = ample_survey().drop_nulls().with_columns(sex=few_men)
    indicators = {
        "women": {"kind": "total", "column": "sex", "codes": [2]},
        "at_work": {"kind": "total", "column": "status", "codes": [1], "where": {"sex": [2]}},
    }
    domains = {"region": "region", "breakdowns": [["region", "sex"]]}
    run = survey_run(frame, tmp_path, domains=domains, indicators=indicators)
    hidden = {code[0] for code in reasons(run, "employed_total") if code.endswith(":2")}
    assert "4" in hidden
    assert all(hidden <= set(reasons(run, name)) for name in indicators)
