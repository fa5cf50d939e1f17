"""The main figures of a page's own domain, and of all the regions."""

from collections import Counter
from typing import Any

import polars as pl

from certeza.report.technical.page import (
    NATION,
    ByDomain,
    Page,
    Report,
    Row,
    Section,
    Verdict,
    region_link,
)

# With more regions, charts show ranks in place of names and the table starts folded.
MOST_NAMED = 60
# With more, the folded table stays out of a printed copy.
MOST_PRINTED = 500


def leading(page: Page) -> list[Row]:
    """For each main indicator, the published figure, or else the one that would stand for it."""

    def merit(row: Row) -> tuple[bool, bool]:
        return row.published, row.method in ("direct", "small_area") and row.estimate is not None

    found = page.estimates
    return [max(found[name].values(), key=merit) for name in page.report.main if name in found]


class Figures(Section):
    name, title = "figures", "technical.figures"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        differences = self.run.tables["differences"].drop_nulls("p_value")
        self.differences = ByDomain(differences.filter(pl.col("indicator").is_in(report.main)))
        self.nation = {row.indicator: row.estimate for row in leading(Page(report, NATION))}

    def content(self, page: Page) -> dict[str, Any] | None:
        if not (figures := leading(page)):
            return None
        tests = {row.indicator: row.verdict for row in self.differences[page.key]}
        return {
            "figures": [(row, self._against_nation(row, tests)) for row in figures],
            "verdict": self._precision(figures),
        }

    def _against_nation(self, row: Row, tests: dict[str, str]) -> str:
        national = self.nation.get(row.indicator)
        if (row.domain, row.code) == NATION or national is None:
            return ""
        # The test is of the direct estimate, so it says nothing of a modelled one.
        outcome = (row.method == "direct" and tests.get(row.indicator)) or "untested"
        return self.say(f"technical.{outcome}", value=self.say.figure(row.indicator, national))

    def _precision(self, figures: list[Row]) -> Verdict:
        say = self.say
        flagged = {
            "unreliable": [row.indicator for row in figures if row.quality == "unreliable"],
            "confidential": [row.indicator for row in figures if row.confidential],
            "weak": [row.indicator for row in figures if row.quality == "weak"],
        }
        text = " ".join(
            say(f"technical.precision_{flag}", names=say.listed(names))
            for flag, names in flagged.items()
            if names
        )
        return Verdict(
            say("technical.precision"),
            "bad" if flagged["unreliable"] else "caution" if text else "good",
            text or say("technical.precision_good", standard=say.standard()),
        )


class Regions(Section):
    name, title = "regions", "technical.regions"

    def content(self, page: Page) -> dict[str, Any] | None:
        report = self.report
        if not (page.is_first and report.region and report.regions):
            return None
        nation = {row.indicator: row for row in leading(page)}
        regions = [
            (
                label,
                region_link(code),
                {row.indicator: row for row in leading(Page(report, (report.region, code)))},
            )
            for code, label in report.regions.items()
        ]
        figures = [row for _, _, cells in regions for row in cells.values()]
        charts = {name: self._ranked(name, figures, nation.get(name)) for name in report.main}
        return {
            "nation": nation,
            "regions": regions,
            "charts": {name: chart for name, chart in charts.items() if len(chart["rows"]) > 1},
            "named": len(regions) <= MOST_NAMED,
            "printed": len(regions) <= MOST_PRINTED,
            "modelled": sorted({row.method for row in figures} - {"direct"}),
            "verdict": self._precision(figures),
        }

    def _ranked(self, indicator: str, figures: list[Row], nation: Row | None) -> dict[str, Any]:
        def interval(row: Row) -> list[float | None]:
            values = row.estimate, row.lower, row.upper
            return [None if value is None else float(f"{value:.6g}") for value in values]

        return {
            "unit": self.say.indicators[indicator]["unit"],
            "named": len(self.report.regions) <= MOST_NAMED,
            "nation": [interval(nation)] if nation and nation.estimate is not None else [],
            "rows": [
                [row.label, *interval(row), row.quality, row.method]
                for row in figures
                if row.indicator == indicator and row.estimate is not None
            ],
        }

    def _precision(self, figures: list[Row]) -> Verdict:
        say, labels = self.say, Counter(row.quality for row in figures)
        counts = {name: say.number(labels[name]) for name in ("reliable", "weak", "unreliable")}
        return Verdict(
            say("technical.regions"),
            "good" if labels["reliable"] == len(figures) else "caution",
            say("technical.regions_verdict", total=say.number(len(figures)), **counts),
        )
