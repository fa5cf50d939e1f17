"""The files of the technical report, and the order of its sections."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from babel.dates import format_date

from certeza.design.domains import NATION
from certeza.release.public import public_table
from certeza.report.pages import chart_library, environment, file_link, file_name, static_text
from certeza.report.periods import PeriodNames
from certeza.report.technical.diagnostics import Diagnostics
from certeza.report.technical.direct import Breakdowns, Direct, Empty
from certeza.report.technical.figures import Figures, Regions
from certeza.report.technical.methods import Methods
from certeza.report.technical.page import Page, Report, Section, Verdict
from certeza.report.technical.periods import Periods
from certeza.report.technical.posteriors import Posteriors
from certeza.report.technical.predictive import Predictive
from certeza.report.technical.priors import Priors
from certeza.report.technical.provenance import Data, Reproduction
from certeza.report.technical.small_areas import SmallAreas
from certeza.report.technical.weights import Weights
from certeza.results.run import Run

# A further section is one entry here, and one in ASSETS if it has charts of its own.
SECTIONS: list[type[Section]] = [
    Figures,
    Periods,
    Methods,
    Regions,
    Direct,
    Breakdowns,
    Empty,
    SmallAreas,
    Posteriors,
    Diagnostics,
    Predictive,
    Priors,
    Weights,
    Data,
    Reproduction,
]
ASSETS = {
    "report.css": [
        "static/tokens.css",
        "technical/static/page.css",
        "technical/static/tables.css",
        "technical/static/charts.css",
    ],
    "report.js": [
        "static/charts.js",
        "technical/static/plots.js",
        "technical/static/scatter.js",
        "static/search.js",
    ],
}


class Part(NamedTuple):
    name: str
    title: str
    content: dict[str, Any]


def write_technical(
    run: Run, folder: Path, public: pl.DataFrame | None = None, share: tuple[float, float] = (0, 1)
) -> None:
    """`public` is the run's public table, if it is at hand. `share` is a range of the pages."""
    report = Report(run, public_table(run) if public is None else public)
    sections = [section(report) for section in SECTIONS]
    template = environment().get_template("technical/templates/page.html")
    created = datetime.fromisoformat(run.manifest["created"])
    shared = {
        "run": report.run,
        "period": PeriodNames(run, report.say).name(report.run.manifest["period"])
        if run.periods
        else run.config.report.period,
        "config": run.config,
        "report": report,
        "say": report.say,
        "date": format_date(created, "long", report.say.code),
    }

    def write(file: Path, key: tuple[str, str], **context: object) -> None:
        page = Page(report, key)
        html = template.render(**shared, **context, page=page, parts=_parts(sections, page))
        file.write_text(html, encoding="utf-8")

    if share[0] == 0:
        _write_assets(folder / "assets")
        write(folder / "index.html", NATION, root="")
    if report.region:
        (folder / "regions").mkdir(exist_ok=True)
        links = [(label, file_link(code)) for code, label in report.regions.items()]
        start, stop = (round(each * len(links)) for each in share)
        for at, code in list(enumerate(report.regions))[start:stop]:
            write(
                folder / "regions" / file_name(code),
                (report.region, code),
                root="../",
                before=links[at - 1] if at else None,
                after=links[at + 1] if at + 1 < len(links) else None,
            )


def _parts(sections: list[Section], page: Page) -> list[Part]:
    """The verdict, then the sections. A failed run opens with its cause, and has no verdict."""
    say = page.report.say
    parts = [
        Part(section.name, say(section.title), content)
        for section in sections
        if (content := section.content(page))
    ]
    if not page.report.run.passed:
        return sorted(parts, key=lambda part: part.name not in (Periods.name, Diagnostics.name))
    verdicts = [
        (part.name, part.content["verdict"]) for part in parts if part.content.get("verdict")
    ]
    content = {
        "overall": _overall([verdict for _, verdict in verdicts], page),
        "verdicts": verdicts,
    }
    return [Part("trust", say("technical.verdict"), content), *parts]


def _overall(verdicts: list[Verdict], page: Page) -> Verdict:
    say, table = page.report.say, page.report.public_table
    estimates = table["estimate"] if page.is_first else [r.estimate for r in page.public.values()]
    published = sum(estimate is not None for estimate in estimates)
    tally = say(
        "technical.tally_region"
        if not page.is_first
        else "technical.tally_period"
        if page.report.whole.periods
        else "technical.tally_run",
        published=say.number(published),
        total=say.number(len(estimates)),
    )
    if not published:
        return Verdict(say("technical.overall_nothing"), "bad", tally)
    if topics := [each.topic for each in verdicts if each.status in ("caution", "bad")]:
        text = f"{tally} {say('technical.read_first', names='; '.join(topics))}"
        return Verdict(say("technical.overall_caution"), "caution", text)
    return Verdict(say("technical.overall_good"), "good", tally)


def _write_assets(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    shutil.copyfile(chart_library(), folder / "vega-lite.js")
    for name, sources in ASSETS.items():
        (folder / name).write_text(static_text(*sources), encoding="utf-8")
