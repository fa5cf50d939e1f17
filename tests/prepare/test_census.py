"""Reading a census, and setting it beside the survey."""

import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.errors import InputError
from certeza.inputs import tables
from certeza.prepare import census as reading
from certeza.prepare.areas import AreaSources, read_areas
from certeza.prepare.census import AREA, PEOPLE, thinned
from certeza.prepare.loading import prepare
from tests.made_up import TOPICS, configure, random_survey

SURVEY = random_survey(1, regions=4).with_columns(home=pl.int_range(pl.len()) // 3)


def people(rows=3000):
    random = np.random.default_rng(2)
    home = random.permutation(rows) // 3
    columns = {"sex": random.integers(1, 3, rows), "age": random.integers(0, 90, rows)}
    return pl.DataFrame({"region": home % 5 + 1, "home": home, **columns})


def configured(folder, census, suffix=".parquet", sections=None, table=None, **keys):
    folder.mkdir(exist_ok=True)
    path = folder / f"census{suffix}"
    if suffix in (".sav", ".dta"):
        getattr(pyreadstat, f"write_{suffix[1:]}")(census, path)
    else:
        getattr(census, f"write_{suffix[1:]}")(path)
    own = {"path": path, "predictors": ["sex", "age"], "categorical": ["sex"]} | keys
    small_area = {"census": own} | (table or {})
    return configure(SURVEY, folder, **TOPICS | (sections or {}), small_area=small_area)


def read(*arguments, **keys):
    config = configured(*arguments, **keys)
    return read_areas(prepare(config), config)


def cells(areas):
    table = areas.census.cells
    return table.with_columns(pl.selectors.categorical().cast(pl.String)).sort(pl.all())


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".sav", ".dta"])
def test_a_file_read_in_parts_gives_the_cells_of_the_whole(tmp_path, monkeypatch, suffix):
    # A household's members lie far apart in the file.
    young = "sum(case when age < 15 then 1 else 0 end) over (partition by home)"
    keys = {"sections": {"derive": {"young": young}}, "predictors": ["sex", "young"]}
    monkeypatch.setattr(tables, "CELLS_AT_ONCE", 2000)
    expected = people().group_by(
        pl.col("region", "sex").cast(pl.String),
        young=(pl.col("age") < 15).sum().over("home"),
    )
    found = cells(read(tmp_path, people(), suffix, **keys))
    assert found.select(AREA, "sex", "young", PEOPLE).rows() == sorted(expected.len().rows())


def test_people_and_their_cells_are_one_census(tmp_path):
    counted = people().group_by("region", "sex", "age").len("n")
    one, other = read(tmp_path / "a", people()), read(tmp_path / "b", counted, ".csv", count="n")
    assert cells(one).equals(cells(other))
    assert one.people.tolist() == [600] * 5


def test_a_census_is_joined_and_derived_as_a_survey_is(tmp_path):
    census = people().rename({"age": "years"})
    census.select("home", "region").unique().write_csv(tmp_path / "homes.csv")
    join = [{"path": tmp_path / "homes.csv", "on": "home"}]
    found = read(tmp_path, census.drop("region"), join=join, derive={"age": "years"})
    assert cells(found).equals(cells(read(tmp_path / "plain", people())))


def test_without_a_table_the_census_gives_benchmarks_and_covariates(tmp_path):
    census = people().with_columns(zone=pl.col("region") // 3)
    areas = read(tmp_path, census, table={"benchmark": "zone"})
    assert areas.region.tolist() == [0, 0, 1, 1, 1]
    with pytest.raises(InputError, match="sex differs between the rows of 5 of its areas"):
        read(tmp_path, census, table={"benchmark": "sex"})


def test_what_only_one_side_has_is_named_with_its_count(tmp_path):
    census = people().with_columns(sex=pl.when(pl.col("home") < 20).then(7).otherwise("sex"))
    table = read(tmp_path, census).census.comparison.filter(verdict="census_only")
    named = table.select("predictor", "category", "people").rows()
    assert named == [("region", "5", 600), ("sex", "7", 60)]


def test_a_predictor_that_disagrees_is_found(tmp_path):
    def doubted(census):
        table = read(tmp_path, census).census.comparison
        return set(table.filter(verdict="differs")["predictor"])

    assert doubted(people()) == set()
    assert doubted(people().with_columns(pl.col("age") * 0.7)) == {"age"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"region": pl.col("region") + 1}, r'nobody in these areas: "1" \(\d+ rows'),
        ({"sex": pl.col("sex") - 1}, r'coded differently.*"2" \(\d+\)'),
        ({"age": pl.col("age") * 12}, "same unit"),
        ({"sex": pl.col("home")}, "1,000 categories"),
        ({"region": pl.when(pl.col("home") > 0).then("region")}, "is empty in 3 rows"),
        ({"n": -1}, "not a count of people"),
        ({"age": pl.lit("old")}, "not a number.*small_area.census.missing"),
    ],
)
def test_a_census_that_does_not_fit_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, people().with_columns(n=1).with_columns(**change), count="n")


def test_an_area_that_the_table_lacks_is_refused_with_its_people(tmp_path):
    pl.DataFrame({"region": [1, 2, 3, 4]}).write_csv(tmp_path / "areas.csv")
    with pytest.raises(InputError, match=r'lacks: "5" \(600 people\)'):
        read(tmp_path, people(), table={"areas": tmp_path / "areas.csv"})


def test_rounds_share_one_reading(tmp_path):
    config = configured(tmp_path, people())
    prepared, sources = prepare(config), AreaSources(config)
    first = read_areas(prepared, config, sources)
    (tmp_path / "census.parquet").unlink()
    assert cells(read_areas(prepared, config, sources)).equals(cells(first))


def test_a_large_census_is_held_in_a_bounded_number_of_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CELLS_AT_ONCE", 3000)
    monkeypatch.setattr(reading, "MOST_CELLS", 300)
    monkeypatch.setattr(reading, "CELLS_PER_AREA", 1)
    found = cells(read(tmp_path, people()))
    means = found.group_by(AREA).agg(pl.col("age").dot(PEOPLE) / pl.sum(PEOPLE)).sort(AREA)
    expected = people().group_by("region").mean().sort("region")
    assert found.height <= 301
    assert means["age"].to_list() == pytest.approx(expected["age"].to_list())


@given(st.integers(0, 1000), st.integers(100, 600))
@settings(max_examples=15)
def test_thinning_keeps_people_and_means_and_nearly_keeps_shares(seed, most):
    random = np.random.default_rng(seed)
    keys = {AREA: random.integers(0, 4, 2000), "kind": random.integers(0, 3, 2000)}
    whole = pl.DataFrame(keys).cast(pl.String).cast(pl.Categorical)
    whole = whole.with_columns(x=random.normal(size=2000), **{PEOPLE: random.pareto(1.5, 2000) + 1})
    kept = thinned(whole, most, random)

    def sums(table):
        weight = pl.col(PEOPLE)
        share = weight.dot(pl.col("kind") == "0") / weight.sum()
        by_area = table.group_by(AREA).agg(weight.sum(), pl.col("x").dot(weight), share=share)
        return by_area.sort(AREA).drop(AREA).to_numpy()

    assert kept.height <= most + 1
    assert sums(kept)[:, :2] == pytest.approx(sums(whole)[:, :2])
    assert sums(kept)[:, 2] == pytest.approx(sums(whole)[:, 2], abs=10 / most)
