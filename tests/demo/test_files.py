import json

import numpy as np
import polars as pl
import pytest
import shapely
from shapely.geometry import shape

from certeza.config import load_config
from certeza.demo import country
from certeza.demo.files import write_demo
from certeza.demo.sampling import draw_households
from certeza.prepare.loading import prepare
from tests.made_up import rows_of


def test_both_formats_hold_one_survey_with_declared_missing_values(demo_config):
    spss = prepare(load_config(demo_config))
    stata = prepare(load_config(demo_config, demo_config.with_suffix(".dta")))
    assert rows_of(spss).equals(rows_of(stata))
    assert spss.breakdowns[1].labels == stata.breakdowns[1].labels
    for survey, code in [(spss, "999999"), (stata, ".a")]:
        found = {(f.reason, f.code) for f in survey.findings if f.topic == "income"}
        assert found == {("declared_missing", code), ("zero_income", "")}


def test_the_seed_decides_the_sample(demo_config, tmp_path):
    def rows(config):
        return rows_of(prepare(load_config(config)))

    for file in write_demo(tmp_path / "same").parent.iterdir():
        assert file.read_bytes() == demo_config.with_name(file.name).read_bytes(), file.name
    assert not rows(write_demo(tmp_path / "other", seed=2)).equals(rows(demo_config))


def test_weights_recover_the_truth_and_plain_means_do_not():
    rng = np.random.default_rng(3)
    psus = country.make_psus(rng)
    homes = country.make_households(psus, rng)
    truth = country.true_values(country.make_people(homes, rng))
    true = dict(truth.filter(code="all").select("indicator", "value").rows())
    size, poor = pl.col("adults") + pl.col("children"), pl.col("income") < pl.col("poverty_line")
    people = size * pl.col("weight")
    estimates = pl.concat(
        homes.join(draw_households(psus, homes, rng), on="household").select(
            population_total=people.sum(),
            poverty_rate=(people * poor).sum() / people.sum(),
            unweighted=(size * poor).sum() / size.sum(),
        )
        for _ in range(40)
    )
    for name in ["population_total", "poverty_rate"]:
        error = estimates[name].std() / np.sqrt(40)
        assert estimates[name].mean() == pytest.approx(true[name], abs=3 * error)
    assert estimates["unweighted"].min() > true["poverty_rate"]


def test_the_areas_include_unsampled_ones_and_their_covariates_predict(demo_config):
    areas = pl.read_csv(demo_config.parent / "areas.csv")
    truth = pl.read_csv(demo_config.parent / "truth.csv", schema_overrides={"code": pl.String})
    poverty = truth.filter(domain="region", indicator="poverty_rate")["value"]
    assert areas.height == len(prepare(load_config(demo_config)).breakdowns[1].codes) + 2
    assert np.corrcoef(areas["schooling_years"], poverty)[0, 1] < -0.8


def test_the_boundaries_tile_one_island(demo_config):
    features = json.loads((demo_config.parent / "regions.geojson").read_text())["features"]
    shapes = [shape(feature["geometry"]) for feature in features]
    assert [feature["properties"]["region"] for feature in features] == list(range(1, 15))
    assert shapely.is_valid(shapes).all()
    island = shapely.union_all(shapes)
    assert not island.interiors
    assert island.area == pytest.approx(shapely.area(shapes).sum())
