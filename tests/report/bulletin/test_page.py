import re
from dataclasses import replace

import polars as pl
import pytest
from shapely import box

from certeza.report.bulletin.page import write_public
from certeza.results.store import load, write_manifest, write_results
from tests.browser import DESKTOP, PHONE, visit
from tests.report.bulletin.reading import (
    FILES,
    attach,
    publish,
    with_report,
    with_rows,
    write_geojson,
)

HOSTILE = """<script>alert(1)</script>=1+1 "a" 'b' ../c {0} {{ 7*7 }}</title></style>"""


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_is_quiet_and_accessible(browser, page, width):
    assert page.path.stat().st_size < 3_000_000 and not page.all("script")
    with visit(browser, page.path, width) as seen:
        assert (seen.errors, seen.requests, seen.overflow()) == ([], [], 0)
        assert seen.violations() == []


def test_links_lead_somewhere(page):
    ids = {f"#{each.attributes['id']}" for each in page.elements if "id" in each.attributes}
    assert {file.name for file in page.path.parent.iterdir()} == FILES
    links = {link.attributes["href"] for link in page.all("a") + page.all("use")}
    assert links - ids == FILES - {"index.html"}


def test_users_text_stays_text(browser, mapped_run, tmp_path):
    logo = tmp_path / "logo.svg"
    logo.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)">'
        "<script>alert(2)</script></svg>"
    )
    texts = dict.fromkeys(["title", "period", "office", "source", "contact"], HOSTILE)
    run = replace(
        with_report(mapped_run, **texts, currency="<b>", labels={"sex": {"name": HOSTILE}}),
        estimates=mapped_run.estimates.with_columns(label=HOSTILE + pl.col("code")),
        attachments=mapped_run.attachments | attach(["1"], logo=logo),
    )
    page = publish(run, tmp_path)
    assert not page.all("script")
    assert {file.name for file in page.path.parent.iterdir()} == FILES
    with visit(browser, page.path) as seen:
        assert (seen.errors, seen.requests) == ([], [])
        assert seen.page.inner_text("h1") == HOSTILE
        assert seen.page.evaluate("document.querySelector('header img').naturalWidth") == 9
        for place in (".chart tbody th", ".data tr.nation + tr th", ".map title", "#breakdowns h3"):
            assert seen.page.locator(place).first.text_content().startswith(HOSTILE)


def test_a_stored_run_rebuilds_without_its_sources(mapped_run, page, tmp_path):
    run = with_report(mapped_run)
    config = run.manifest["config"]
    config |= {"survey": config["survey"] | {"path": str(tmp_path / "absent.sav")}}
    write_results(run, tmp_path)
    write_manifest(run.manifest, tmp_path)
    write_public(load(tmp_path), tmp_path / "public")
    assert (tmp_path / "public" / "index.html").read_text() == page.path.read_text()


@pytest.mark.parametrize(
    ("keep", "absent"),
    [
        (pl.col("domain") == "national", ["regions", "breakdowns"]),
        ((pl.col("domain") == "region") & (pl.col("code") == "1"), ["national", "breakdowns"]),
        ((pl.col("domain") == "region") & pl.col("code").is_in(["1", "2"]), ["national"]),
        (pl.col("indicator").str.contains("employed"), []),
        (pl.col("indicator") == "population_total", []),
    ],
)
def test_a_partial_run_has_the_sections_it_can_fill(mapped_run, tmp_path, keep, absent):
    page = publish(with_rows(mapped_run, keep), tmp_path)
    assert all(page.section(name) is None for name in absent)
    assert page.all("dd")[0].text and "No headline figure" not in page.section("findings")
    assert ("covers only" in page.section("findings")) == ("national" in absent)
    assert any(cell.within("data") for _, cell in page.cells())


def test_a_run_with_nothing_to_publish_says_so(mapped_run, tmp_path):
    estimates = mapped_run.estimates.with_columns(published=False, confidential=True)
    page = publish(replace(mapped_run, estimates=estimates), tmp_path)
    assert "No headline figure" in page.section("findings")
    assert not any(re.search(r"\d", cell.text) for _, cell in page.cells())


def test_five_thousand_regions_make_a_small_page(mapped_run, tmp_path):
    codes = [str(code) for code in range(5000)]
    tiles = [box(at % 80, at // 80, at % 80 + 1, at // 80 + 1) for at in range(5000)]
    settings = write_geojson(tmp_path / "map.geojson", zip(codes, tiles, strict=True))
    rows = mapped_run.estimates.filter(
        "published",
        pl.col("indicator").is_in(
            ["poverty_rate", "income_mean", "unemployment_rate", "participation_rate"]
        ),
    )
    regions = rows.filter(domain="region", code="1").drop("code", "label")
    many = pl.DataFrame({"code": codes, "label": codes}).join(regions, how="cross")
    many = many.with_columns(
        pl.col("estimate", "lower", "upper") * (1 - pl.col("code").cast(int) / 1e4)
    )
    estimates = pl.concat([rows.filter(domain="national"), many.select(rows.columns)])
    run = replace(mapped_run, estimates=estimates, attachments=attach(codes, map=settings))
    page = publish(run, tmp_path)
    assert page.path.stat().st_size < 1_500_000
    assert len(page.all("use")) == 4 * 5000
    assert "4,960 more in between" in page.section("regions")
    assert "all 5,000 domains are in the data files" in page.section("regions")
