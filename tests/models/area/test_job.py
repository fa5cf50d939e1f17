"""Small areas in a whole job: the demo's tables, its report and a region's rerun."""

from dataclasses import replace

import polars as pl
import pyreadstat
import pytest

from certeza.design.domains import NATION
from certeza.pipeline import Job, run_job
from certeza.release.public import public_table
from certeza.report.technical.page import Page, Report
from certeza.report.technical.small_areas import SmallAreas
from tests.browser import PHONE, chromium, visit


def test_the_demos_areas_add_up_to_each_zones_weighted_mean(demo_config, demo_run):
    people, _ = pyreadstat.read_sav(demo_config.parent / "survey.sav", output_format="polars")
    areas = pl.read_csv(demo_config.parent / "areas.csv")
    direct = (
        people.drop_nulls("income")
        .cast({"region": pl.Int64})
        .join(areas, "region")
        .group_by("zone")
        .agg(pl.col("income").dot("weight") / pl.col("weight").sum())
    )
    modelled = (
        demo_run.estimates.filter(method="small_area", indicator="income_mean")
        .join(areas, left_on=pl.col("code").cast(pl.Int64), right_on="region")
        .group_by("zone")
        .agg(income=pl.col("estimate").dot("population") / pl.col("population").sum())
    )
    assert dict(modelled.iter_rows()) == pytest.approx(dict(direct.iter_rows()), abs=1e-6)


def test_a_rerun_of_a_sampled_and_an_unsampled_region_equals_the_whole_run(
    demo_config, demo_run, tmp_path
):
    name = pl.read_csv(demo_config.parent / "areas.csv").filter(region=13)["name"].item()
    rerun = run_job(Job(demo_config, regions=(name, "12"), out=tmp_path / "run"))
    own = (pl.col("domain") == "region") & pl.col("code").is_in(["12", "13"])
    assert rerun.estimates.equals(demo_run.estimates.filter(own))
    assert rerun.estimates.filter("synthetic")["label"].to_list() == [name] * 8


def test_the_report_draws_each_models_charts(demo_run):
    with chromium() as browser, visit(browser, demo_run.report, PHONE) as seen:
        section = seen.page.locator("#small_areas")
        seen.page.wait_for_function(
            "!document.querySelector('#small_areas [data-chart]:not([data-drawn])')"
        )
        assert section.locator("[data-chart]").count() == 5 * 5
        assert section.locator("[data-chart]").first.locator(".mark-symbol path").count() == 12
        assert "schooling_years" in section.inner_text()
        assert (seen.errors, seen.overflow()) == ([], 0)
    assert "has no sample" in (demo_run.path / "regions" / "13.html").read_text(encoding="utf-8")


def test_no_page_calls_a_moved_or_misfitting_published_figure_sound(demo_run):
    published = demo_run.estimates.filter(
        "published", method="small_area", indicator="poverty_rate"
    )
    code, label = published.select("code", "label").row(0)
    own = (pl.col("code") == code) & (pl.col("part") == "poverty_rate")
    fits, regions = demo_run.tables["area_fits"], demo_run.tables["area_benchmarks"]
    checks = demo_run.tables["area_checks"].with_columns(verdict=pl.lit("fits"))
    calm = {"area_fits": fits.with_columns(factor=1.0, residual=0.0), "area_checks": checks}

    def content(key, **tables):
        stored = {name: demo_run.tables[name] for name in demo_run.tables}
        report = Report(replace(demo_run, tables=stored | calm | tables), public_table(demo_run))
        return SmallAreas(report).content(Page(report, key))

    page = ("region", code)
    assert content(page)["verdict"].status == "good"
    moved = calm["area_fits"].with_columns(factor=pl.when(own).then(0.46).otherwise(1.0))
    verdict = content(page, area_fits=moved)["verdict"]
    assert (verdict.status, "0.46" in verdict.text) == ("caution", True)
    misfit = checks.with_columns(verdict=pl.lit("above"))
    assert content(page, area_checks=misfit)["verdict"].status == "caution"

    zone = fits.filter(own)["benchmark"].item()
    strained = regions.with_columns(factor=1 + (pl.col("benchmark") == zone).cast(pl.Float64))
    first = content(NATION, area_fits=moved, area_benchmarks=strained)
    part = next(part for part in first["parts"] if part["name"] == "poverty_rate")
    assert content(NATION, area_checks=misfit)["verdict"].status == "caution"
    assert [row.benchmark for row in part["benchmarks"] if row.strained] == [zone]
    assert all(name in " ".join(part["remarks"]) for name in (label, first["name_of"](zone)))
