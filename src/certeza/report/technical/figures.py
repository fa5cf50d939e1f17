"""The main figures of a page's own domain, and of all the regions."""

from collections import Counter
from typing import Any, NamedTuple

from certeza.design.domains import NATION
from certeza.report.technical.page import Page, Report, Row, Section, Verdict, region_link

# With more regions, charts show ranks in place of names and the table starts folded.
MOST_NAMED = 60
# With more, the folded table stays out of a printed copy.
MOST_PRINTED = 500


class Main(NamedTuple):
    """A main figure as it is published or, if it is not, the estimate that was held back."""

    indicator: str
    published: bool
    grade: str
    why: str
    method: str = "direct"
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    decimals: int | None = None
    verdict: str | None = None


def leading(page: Page) -> dict[str, Main]:
    return {
        name: _main(page, page.public[name]) for name in page.report.main if name in page.public
    }


def _main(page: Page, cell: Row) -> Main:
    if cell.estimate is not None:
        grade = "weak" if cell.status == "weak" else "reliable"
        numbers = cell.estimate, cell.lower, cell.upper, cell.decimals
        return Main(cell.indicator, True, grade, cell.rule, cell.method, *numbers, cell.verdict)
    methods = page.estimates.get(cell.indicator, {})
    for row in filter(None, map(methods.get, ["direct", "small_area"])):
        if row.estimate is not None:
            held = row.estimate, row.lower, row.upper
            return Main(row.indicator, False, row.grade, row.why, row.method, *held)
    return Main(cell.indicator, False, cell.status, cell.rule)


class Figures(Section):
    name, title = "figures", "technical.figures"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.nation = leading(Page(report, NATION))

    def content(self, page: Page) -> dict[str, Any] | None:
        if not (figures := list(leading(page).values())):
            return None
        return {
            "figures": [
                (row, "" if page.is_first else self._beside_nation(row)) for row in figures
            ],
            "is_tested": any(row.verdict for row in figures),
            "verdict": self._precision(figures),
        }

    def _beside_nation(self, row: Main) -> str:
        nation = self.nation.get(row.indicator)
        if nation is None or nation.estimate is None:
            return ""
        value = self.say.figure(row.indicator, nation.estimate, nation.decimals)
        return self.say(f"technical.{row.verdict or 'untested'}", value=value)

    def _precision(self, figures: list[Main]) -> Verdict:
        """Each figure is named with the rules that judged it: the standard's, or the models'."""
        say = self.say
        groups: dict[str, list[str]] = {}
        for row in figures:
            sound = "modelled" if row.method == "small_area" else "direct"
            kind = "withheld" if not row.published else "weak" if row.grade == "weak" else sound
            groups.setdefault(kind, []).append(row.indicator)
        topic = say("technical.figures")
        if set(groups) == {"direct"}:
            return Verdict(topic, "good", say("technical.precision_good", standard=say.standard()))
        text = " ".join(
            say(
                f"technical.precision_{kind}",
                names=say.listed(groups[kind]),
                standard=say.standard(),
            )
            for kind in ("direct", "modelled", "weak", "withheld")
            if kind in groups
        )
        return Verdict(topic, "caution" if groups.keys() & {"weak", "withheld"} else "good", text)


class Regions(Section):
    name, title = "regions", "technical.regions"

    def content(self, page: Page) -> dict[str, Any] | None:
        report = self.report
        if not (page.is_first and report.region and report.regions):
            return None
        nation = leading(page)
        regions = [
            (label, region_link(code), leading(Page(report, (report.region, code))))
            for code, label in report.regions.items()
        ]
        figures = [(label, row) for label, _, cells in regions for row in cells.values()]
        charts = {name: self._ranked(name, figures, nation.get(name)) for name in report.main}
        return {
            "nation": nation,
            "regions": regions,
            "charts": {name: chart for name, chart in charts.items() if len(chart["rows"]) > 1},
            "named": len(regions) <= MOST_NAMED,
            "printed": len(regions) <= MOST_PRINTED,
            "modelled": sorted({row.method for _, row in figures} - {"direct"}),
            "verdict": self._precision([row for _, row in figures], alone=not nation),
        }

    def _ranked(
        self, indicator: str, figures: list[tuple[str, Main]], nation: Main | None
    ) -> dict[str, Any]:
        def interval(row: Main) -> list[float | None]:
            values = row.estimate, row.lower, row.upper
            return [None if value is None else float(f"{value:.6g}") for value in values]

        return {
            "unit": self.say.indicators[indicator]["unit"],
            "named": len(self.report.regions) <= MOST_NAMED,
            "nation": [interval(nation)] if nation and nation.estimate is not None else [],
            "rows": [
                [label, *interval(row), row.grade if row.published else "withheld", row.method]
                for label, row in figures
                if row.indicator == indicator and row.estimate is not None
            ],
        }

    def _precision(self, figures: list[Main], *, alone: bool) -> Verdict:
        """Some regions' figures are always weak. That is a caution where the run has no others."""
        say, grades = (
            self.say,
            Counter(row.grade if row.published else "withheld" for row in figures),
        )
        counts = {name: say.number(grades[name]) for name in ("reliable", "weak", "withheld")}
        return Verdict(
            say("technical.regions"),
            "good" if grades["reliable"] == len(figures) else "caution" if alone else "note",
            say("technical.regions_verdict", total=say.number(len(figures)), **counts),
        )
