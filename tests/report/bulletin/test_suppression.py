"""Withheld figures: the Dominican municipalities', and a made-up survey's confidential ones."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import polars as pl
import pytest
from shapely import box

from certeza.pipeline import Job, run_job
from certeza.report.bulletin.page import write_public
from tests.real_data import DOMINICAN, needs_real_data
from tests.release.runs import ample_survey, survey_run
from tests.report.bulletin.reading import Page, write_geojson

CELL = ["domain", "code", "indicator"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("municipalities")
    codes = pl.read_csv(DOMINICAN / "municipalities.csv", infer_schema=False)["dam2"]
    tiles = [box(at % 15, at // 15, at % 15 + 1, at // 15 + 1) for at in range(len(codes))]
    write_geojson(folder / "map.geojson", zip(codes, tiles, strict=True))
    settings = (DOMINICAN / "survey.toml").read_text().replace('"dam_ee"', '"dam2"')
    (folder / "survey.toml").write_text(f'{settings}\n[report.map]\npath="map.geojson"\nkey="id"')
    return run_job(Job(folder / "survey.toml", DOMINICAN / "encft_2021.dta", out=folder / "run"))


@pytest.fixture(scope="module")
def withheld(run):
    cells = run.estimates.group_by(CELL).agg(pl.col("published").any())
    keys = set(cells.filter(~pl.col("published")).select(CELL).iter_rows())
    unreliable = run.estimates.filter(method="direct", quality="unreliable").select(CELL)
    assert set(unreliable.iter_rows()) <= keys and unreliable.height > 2000
    return keys


@needs_real_data
def test_no_table_chart_or_map_holds_a_withheld_cell(run, withheld):
    seen = {"data": 0, "map": 0, "chart": 0}
    for key, element in Page(run.path / "public" / "index.html").cells():
        if element.within("chart"):
            assert key not in withheld
            seen["chart"] += 1
        elif element.within("map"):
            assert element.within("hatched") == (key in withheld)
            assert bool(re.search(r"\d", element.text.partition(":")[2])) == (key not in withheld)
            seen["map"] += 1
        elif element.tag == "td":
            assert bool(re.search(r"[\d▲▼]", element.text)) == (key not in withheld)
            seen["data"] += 1
    assert seen["data"] == 144 * 18 and seen["map"] == 143 * 4 and seen["chart"] > 40


@needs_real_data
def test_no_download_holds_a_withheld_cell(run, withheld):
    table = pl.read_csv(run.path / "public" / "figures.csv", infer_schema=False)
    numbers = ["estimate", "se", "lower", "upper", "cv"]
    filled = table.filter(pl.any_horizontal(pl.col(numbers).is_not_null()))
    assert filled.height > 100 and not withheld & set(filled.select(CELL).iter_rows())

    book = openpyxl.load_workbook(run.path / "public" / "figures.xlsx", read_only=True)
    indicators, checked = table["indicator"].unique(maintain_order=True), 0
    for indicator, sheet in zip(indicators, book.worksheets[2:], strict=True):
        for row in sheet.iter_rows(values_only=True):
            if ("dam2", row[1], indicator) in withheld:
                assert not any(isinstance(value, int | float) for value in row)
                checked += 1
    assert checked > 2000


@needs_real_data
def test_no_withheld_mean_income_is_anywhere(run, withheld):
    means = run.estimates.filter(indicator="income_mean").drop_nulls("estimate")
    shown = {f"{value:.2f}" for value in means.filter("published")["estimate"]}
    hidden = {
        f"{value:.2f}"
        for *key, value in means.select(*CELL, "estimate").iter_rows()
        if tuple(key) in withheld
    }
    texts = []
    for file in (run.path / "public").iterdir():
        if file.suffix == ".xlsx":
            with zipfile.ZipFile(file) as book:
                texts += [book.read(name).decode() for name in book.namelist()]
        else:
            texts.append(file.read_text(encoding="utf-8"))
    numbers = re.findall(r"(?:\d{1,3}(?:,\d{3})+|\d+)\.\d+", " ".join(texts))
    found = {f"{float(number.replace(',', '')):.2f}" for number in numbers}
    assert len(hidden) > 100 and not hidden & found
    assert len(shown & found) > 10


def assert_public_ignores_withheld_figures(run, folder):
    """So no colour, legend, axis, rank, sentence or download can depend on them."""
    numbers = pl.col("estimate", "se", "lower", "upper", "cv")
    others = numbers * pl.Series(np.random.default_rng(1).lognormal(0, 1, run.estimates.height))
    estimates = run.estimates.with_columns(pl.when("published").then(numbers).otherwise(others))
    assert (estimates["estimate"] != run.estimates["estimate"]).sum() > 30
    write_public(run, folder / "real")
    write_public(replace(run, estimates=estimates), folder / "changed")
    for name in ("index.html", "figures.csv", "sdmx.csv"):
        real, changed = ((folder / each / name).read_text() for each in ("real", "changed"))
        assert real.splitlines() == changed.splitlines()


@needs_real_data
def test_public_is_the_same_whatever_the_unreliable_figures_are(run, tmp_path):
    assert_public_ignores_withheld_figures(run, tmp_path)


def test_public_is_the_same_whatever_the_confidential_figures_are(tmp_path):
    rich = pl.when(pl.int_range(pl.len()) == 40).then(9e7).otherwise("income")
    domains = {"region": "region", "breakdowns": ["sex", ["region", "sex"]]}
    run = survey_run(ample_survey().with_columns(income=rich), tmp_path, domains=domains)
    assert run.estimates.filter("confidential", pl.col("quality") != "unreliable").height
    assert_public_ignores_withheld_figures(run, tmp_path)
