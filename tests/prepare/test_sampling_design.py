import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza import limits
from tests.made_up import rows_of
from tests.prepare.small_survey import ROWS, changed, counts, load, refusal, write

PSUS = [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "ids",
    [pl.col("psu"), pl.col("psu") + 13101000100000.0, "p" + pl.col("psu").cast(pl.String)],
    ids=["repeated", "14 digits", "text"],
)
def test_psus_are_nested_in_strata_and_follow_their_ids(save, ids):
    rows = rows_of(load(save(ROWS.with_columns(psu=ids), ".sav")))
    assert rows["stratum"].to_list() == [1] * 6 + [0] * 6
    assert rows["psu"].to_list() == PSUS


def test_a_self_weighting_sample_of_rows(save):
    rows = rows_of(load(save(), design={"weight": False, "psu": False, "strata": None}))
    assert rows.select("stratum", "psu", "weight").rows() == [(0, at, 1.0) for at in range(12)]


def test_strata_of_several_columns_and_households_within_psus(save):
    rows = rows_of(load(save(), design={"strata": ["stratum", "sex"]}))
    assert rows["stratum"].to_list() == [2, 3] * 3 + [0, 1] * 3
    households = rows_of(load(save(), design={"household": "sex"}))["household"]
    assert households.to_list() == [6, 7, 6, 5, 4, 5, 2, 3, 2, 1, 0, 1]


def test_households_keep_their_members_where_rows_are_the_psus(save):
    rows = rows_of(load(save(), design={"psu": False, "household": "sex"}))
    assert rows["household"].n_unique() == 4


@settings(max_examples=8)
@given(st.permutations(range(12)), st.sampled_from([".sav", ".dta", ".csv"]))
def test_row_order_and_format_change_no_row(tmp_path_factory, order, suffix):
    folder = tmp_path_factory.mktemp("order")
    expected = load(write(ROWS, folder / "a.parquet"))
    survey = load(write(ROWS[order], folder / f"a{suffix}"))
    assert rows_of(survey).equals(rows_of(expected)[order])
    assert survey.breakdowns[1].index.tolist() == expected.breakdowns[1].index[order].tolist()


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (changed("weight", row0=-7.25, row1=-1), '"weight" has a negative weight in 2 rows'),
        (changed("weight", row0=None), "an empty weight in 1 row"),
        (changed("weight", row0=float("nan")), "an empty weight in 1 row"),
        (changed("weight", row0=float("inf")), "an infinite value in 1 row"),
        (changed("weight", row0="heavy"), "not a number in 1 row"),
        (ROWS.with_columns(weight=0), "zero in every row"),
        (changed("psu", row0=None), '"psu" has an empty design id in 1 row'),
        (changed("stratum", row0=" "), '"stratum" has an empty design id in 1 row'),
        (changed("psu", row0="1.31E+13"), "lost digits"),
        (changed("psu", row0=1e17), "lost digits"),
    ],
)
def test_bad_designs(save, rows, problem):
    message = refusal(save(rows))
    assert problem in message
    assert "problems" not in message
    assert "7.25" not in message and "heavy" not in message


def test_zero_weights_stay_in_the_design(save):
    survey = load(save(changed("weight", row0=0)))
    assert rows_of(survey)["psu"].to_list() == PSUS
    assert counts(survey, "design") == {("zero_weight", ""): 1}
    assert counts(survey, "labour") == {("excluded_code", "0"): 1}


def test_lonely_strata(save):
    path = save(changed("stratum", row0=3).with_columns(fpc=1.0))
    assert counts(load(path), "design") == {("lonely_strata", ""): 1}
    assert "single PSU: 1" in refusal(path, design={"lonely_psu": "fail"})
    assert counts(load(path, design={"lonely_psu": "fail", "fpc": "fpc"}), "design") == {}


@pytest.mark.parametrize(
    ("fpc", "problem"),
    [
        ([0.5] * 6 + [40] * 6, "a sampling fraction among population sizes in 6 rows"),
        ([40] * 11 + [41], "varies within a stratum in 1 row"),
        ([40] * 6 + [1] * 6, "smaller than the stratum's sample"),
        ([40] * 11 + [None], "an empty population size"),
    ],
)
def test_bad_population_sizes(save, fpc, problem):
    path = save(ROWS.with_columns(fpc=pl.Series(fpc, dtype=pl.Float64)))
    assert problem in refusal(path, design={"fpc": "fpc"})


FACTORS = {"R10": 1.5, "R2": 1.0, "R1": 0.5}


def replicates(**settings):
    return {"replicates": {"method": "bootstrap", "prefix": "r", **settings}}


def test_replicates_come_whole_and_in_their_numbers_order(save):
    expected = np.outer(ROWS["weight"], [0.5, 1.0, 1.5])
    factors = load(save(ROWS.with_columns(**FACTORS)), design=replicates(multipliers=True))
    whole = ROWS.with_columns(**{name: pl.col("weight") * by for name, by in FACTORS.items()})
    for survey in [factors, load(save(whole), design=replicates())]:
        np.testing.assert_allclose(survey.survey.design.replicates.weights, expected, rtol=1e-14)


def test_bad_replicates(save, monkeypatch):
    path = save(ROWS.with_columns(**FACTORS))
    assert "multipliers" in refusal(path, design=replicates())
    assert "Fewer than two" in refusal(path, design=replicates(prefix="rep"))
    assert "2 values for 3" in refusal(path, design=replicates(rscales=[1, 1]))
    path = save(ROWS.with_columns(r1=-0.5, r2=-0.5, r3=4.0))
    message = refusal(path, design=replicates(multipliers=True))
    assert '"r1", like 1 more, has a negative weight in 24 rows' in message
    assert (
        load(
            path, design=replicates(multipliers=True, method="sdr")
        ).survey.design.replicates.weights.min()
        < 0
    )
    monkeypatch.setattr(limits, "REPLICATES", 2)
    assert "the limit is 2" in refusal(path, design=replicates())
