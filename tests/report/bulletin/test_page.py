import re
from dataclasses import replace

import polars as pl
import pytest
from selenium.webdriver import Keys
from shapely import box

from certeza.design.domains import Breakdown, Role, domain_table
from certeza.report.bulletin.page import write_public
from certeza.results.integrity import write_manifest
from certeza.results.store import load, write_results
from tests.browser import DESKTOP, PHONE, visit
from tests.firefox import firefox
from tests.report.bulletin.reading import (
    FILES,
    Page,
    attach,
    publish,
    with_labels,
    with_report,
    with_rows,
    write_geojson,
)

HOSTILE = """<script>alert(1)</script>=1+1 "a" 'b' ../c {0} {{ 7*7 }}</title></style>"""
# Scrolls to a table's last cell, and says what lies over its heading, its row's name and the top.
IN_VIEW = """
  const table = document.querySelector("#regions table.data");
  const cell = table.querySelector("tbody tr:nth-last-child(3) td:last-child");
  cell.scrollIntoView({ block: "end", inline: "end" });
  const over = (element) => {
    const box = element.getBoundingClientRect();
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return element.contains(top) && element.tagName;
  };
  const heading = table.querySelector("thead th:last-child");
  return [heading, cell.parentNode.firstElementChild, document.querySelector("nav")].map(over);
"""


@pytest.mark.parametrize(
    ("name", "width"), [("index.html", DESKTOP), ("index.html", PHONE), ("areas/1.html", PHONE)]
)
def test_the_page_is_quiet_and_accessible(browser, page, name, width):
    with visit(browser, page.path.parent / name, width) as seen:
        assert seen.page.evaluate("getComputedStyle(document.body).margin") == "0px"
        assert (seen.errors, seen.requests, seen.overflow()) == ([], [], 0)
        assert seen.violations() == []


def test_an_area_is_found_by_keyboard(browser, mapped_run, tmp_path):
    page = publish(with_labels(mapped_run, "Cañón " + pl.col("code")), tmp_path)
    with visit(browser, page.path, PHONE) as seen:
        box = seen.page.get_by_label("Type its name")
        box.fill("nowhere")
        assert seen.page.inner_text("[role=status]") == "No area has that name."
        box.fill("CANON 1")
        assert seen.page.locator("#find a:visible").all_inner_texts()[:2] == ["Cañón 1", "Cañón 10"]
        box.press("Enter")
        seen.page.wait_for_url("**/areas/1.html")
        assert seen.page.inner_text("h1") == "Cañón 1"


def test_an_area_is_found_without_the_script(browser, page):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(page.path.as_uri())
        assert not tab.locator("#find input").is_visible()
        tab.click("#find summary")
        tab.click("#find a")
        assert "/areas/" in tab.url


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_headings_and_row_names_stay_in_view(browser, page, width):
    with visit(browser, page.path, width) as seen:
        seen.page.set_viewport_size({"width": width, "height": 400})
        assert seen.page.evaluate(f"() => {{{IN_VIEW}}}") == ["TH", "TH", "NAV"]


@pytest.mark.parametrize("zoom", [1, 1.5])
def test_no_row_shows_between_the_bar_and_a_heading(browser, page, zoom):
    window = {"width": DESKTOP, "height": 400}
    with browser.new_context(viewport=window, device_scale_factor=zoom) as context:
        tab = context.new_page()
        tab.goto(page.path.as_uri())
        tab.add_style_tag(content=".national tbody tr > * { background: var(--row) !important; }")
        corner = tab.locator("table.national").bounding_box()
        strip = {"x": corner["x"] + 10, "y": 0, "width": 100, "height": 60}
        for beyond in (100, 101):
            tab.evaluate(f"scrollTo(0, {corner['y'] + beyond})")
            seen = set()
            for colour in ("red", "blue"):
                tab.add_style_tag(content=f".national {{ --row: {colour}; }}")
                seen.add(tab.screenshot(clip=strip))
            assert len(seen) == 1


def test_firefox_finds_an_area_and_keeps_the_headings_in_view(page):
    with firefox() as session:
        session.set_window_size(500, 600)
        session.get(page.path.as_uri())
        assert session.execute_script(IN_VIEW) == ["TH", "TH", "NAV"]
        session.find_element("css selector", "#find input").send_keys("bahia lumina", Keys.ENTER)
        session.find_element("css selector", "table.profile")
        assert session.find_element("tag name", "h1").text == "Bahía Lúmina"
        assert session.execute_script("return getComputedStyle(document.body).margin") == "0px"


def test_no_type_is_too_small_on_paper(browser, page):
    with visit(browser, page.path) as seen:
        seen.page.emulate_media(media="print")
        smallest = seen.page.evaluate(
            """Math.min(...[...document.querySelectorAll("body *:not(svg *, .arrow, .legend i)")]
              .filter((e) => e.checkVisibility() && e.textContent.trim())
              .map((e) => parseFloat(getComputedStyle(e).fontSize)))"""
        )
        assert smallest * 0.75 > 6.99


def test_links_lead_somewhere(page):
    ids = {f"#{each.attributes['id']}" for each in page.elements if "id" in each.attributes}
    assert {file.name for file in page.path.parent.iterdir()} == FILES
    links = {link.attributes["href"] for link in page.all("a") + page.all("use")}
    profiles = {f"areas/{file.name}" for file in page.path.parent.glob("areas/*.html")}
    assert links - ids == (FILES - {"index.html", "areas"}) | profiles


def test_users_text_stays_text(browser, mapped_run, tmp_path):
    logo = tmp_path / "logo.svg"
    logo.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)">'
        "<script>alert(2)</script></svg>"
    )
    texts = dict.fromkeys(["title", "period", "office", "source", "contact", "licence"], HOSTILE)
    texts |= {"text": {"findings": HOSTILE}, "definitions": {"gini": HOSTILE}}
    run = replace(
        with_report(
            with_labels(mapped_run, HOSTILE + pl.col("code")),
            **texts,
            currency="<b>",
            labels={"sex": {"name": HOSTILE}},
        ),
        attachments=mapped_run.attachments | attach(["1"], logo=logo),
    )
    page = publish(run, tmp_path)
    assert len(page.all("script")) == 1
    assert not Page(page.path.with_name("areas") / "1.html").all("script")
    assert {file.name for file in page.path.parent.iterdir()} == FILES
    with visit(browser, page.path) as seen:
        assert (seen.errors, seen.requests) == ([], [])
        assert seen.page.inner_text("h1") == HOSTILE
        assert seen.page.evaluate("document.querySelector('header img').naturalWidth") == 9
        for place in (".chart tbody th", ".data tr.nation + tr th", ".map title", "#breakdowns h3"):
            assert seen.page.locator(place).first.text_content().startswith(HOSTILE)
        assert seen.page.inner_text(".told").startswith("<script>alert(1)</script>")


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
    assert page.all("dd")[0].text and "support no summary" not in page.section("findings")
    assert ("covers only" in page.section("findings")) == ("national" in absent)
    assert any(cell.within("data") for _, cell in page.cells())


def test_a_run_with_nothing_to_publish_says_so(mapped_run, tmp_path):
    estimates = mapped_run.estimates.with_columns(published=False, confidential=True)
    page = publish(replace(mapped_run, estimates=estimates), tmp_path)
    assert "support no summary" in page.section("findings")
    assert not any(re.search(r"\d", cell.text) for _, cell in page.cells())


def test_three_thousand_regions_make_a_small_page(mapped_run, tmp_path):
    codes = [str(code) for code in range(3000)]
    tiles = [box(at % 80, at // 80, at % 80 + 1, at // 80 + 1) for at in range(3000)]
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
    domains = domain_table(
        [Breakdown.nation(0), Breakdown.of("region", codes, None, role=Role.REGION)]
    )
    tables = {**mapped_run.tables, "domains": domains}
    run = replace(
        mapped_run, estimates=estimates, tables=tables, attachments=attach(codes, map=settings)
    )
    page = publish(run, tmp_path)
    assert page.path.stat().st_size < 2_000_000
    assert len(list(page.path.parent.glob("areas/*.html"))) == 3000
    assert "2,960 more in between" in page.section("regions")
    assert "this table is in the workbook" in page.section("regions")
