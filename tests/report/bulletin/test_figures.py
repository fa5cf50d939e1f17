import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.report.bulletin.reading import (
    publish,
    with_report,
)


def test_tables_show_the_published_figures_with_their_marks(page, shown):
    marks = set()
    for key, cell in page.cells():
        if cell.tag == "td" and key in shown and key[2].endswith("_rate"):
            row = shown[key]
            mark = "*" * (row["quality"] == "weak")
            mark += "ˢ" if row["synthetic"] else "ᵐ" * (row["method"] != "direct")
            estimate, lower, upper = (f"{100 * row[c]:.1f}" for c in ("estimate", "lower", "upper"))
            assert cell.text.lstrip("▲▼") == f"{estimate}{mark} {lower} to {upper}"
            marks.add(mark)
    assert set("".join(marks)) == set("*ᵐˢ")


def test_a_chart_is_ranked_and_drawn_to_scale(page, shown):
    rows = [
        (shown[key], row)
        for key, row in page.cells()
        if row.within("chart") and key[::2] == ("region", "income_mean")
    ]
    estimates = [figure["estimate"] for figure, _ in rows]
    assert len(rows) > 5 and estimates == sorted(estimates, reverse=True)

    def percent(element, name):
        return float(element.attributes[name].removesuffix("%"))

    axis = rows[0][1].parent.parent.children[0].children[0].children[1].children[1].children
    values = [float(label.text.replace(",", "")) for label in axis]
    scale = np.poly1d(np.polyfit(values, [percent(label, "x") for label in axis], 1))
    for figure, row in rows:
        *_, line, dot = row.children[1].children[0].children
        drawn = [percent(line, "x1"), percent(dot, "cx"), percent(line, "x2")]
        expected = scale([figure["lower"], figure["estimate"], figure["upper"]])
        assert drawn == pytest.approx(expected, abs=0.4)
        assert 0 < drawn[0] < drawn[2] < 100


def test_each_area_has_the_shade_of_its_legend(page, shown):
    areas = [(key, area) for key, area in page.cells() if area.within("map") and key in shown]
    assert len(areas) > 20
    for key, area in areas:
        legend = area.parent.parent.parent.children[1].children
        fill = area.parent.attributes["fill"]
        (entry,) = [li for li in legend if fill in li.children[0].attributes.get("style", "")]
        low, high = map(float, entry.text.replace(",", "").split(" to "))
        assert low <= shown[key]["estimate"] * (100 if key[2].endswith("rate") else 1) <= high


def test_a_difference_is_told_only_where_its_test_holds(mapped_run, page, tmp_path):
    tests = mapped_run.tables["differences"]
    verdicts = {
        (d, c, i): v for d, c, i, v in tests["domain", "code", "indicator", "verdict"].rows()
    }
    arrows = [(key, cell.text) for key, cell in page.cells() if re.search("[▲▼]", cell.text)]
    assert len(arrows) > 10
    assert all(verdicts[key] == ("higher" if "▲" in text else "lower") for key, text in arrows)
    assert "than the national figure" in page.section("findings")
    assert not re.search("highest|lowest", page.all("main")[0].text)

    verdict = pl.when(domain="sex", code="2", indicator="unemployment_rate").then(pl.lit("higher"))
    one = tests.with_columns(verdict=verdict.otherwise(pl.lit("unclear")))
    run = replace(with_report(mapped_run), tables={**mapped_run.tables, "differences": one})
    told = publish(run, tmp_path).section("findings")
    assert told.count("than the national figure") == 1
    assert "Unemployment rate: higher than the national figure in the group Women" in told


def test_findings_leave_out_a_withheld_national_figure(mapped_run, page, tmp_path):
    hit = (pl.col("domain") == "national") & (pl.col("indicator") == "poverty_rate")
    estimates = mapped_run.estimates.with_columns(
        published=pl.col("published") & ~hit, confidential=pl.col("confidential") | hit
    )
    after = publish(replace(with_report(mapped_run), estimates=estimates), tmp_path)
    for phrase in ("lived below the poverty line", "Poverty rate: higher"):
        assert phrase in page.section("findings") and phrase not in after.section("findings")
