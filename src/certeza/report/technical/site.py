"""The files of the technical report, and the order of its sections."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from babel.dates import format_date

from certeza.report.pages import chart_library, environment, static_text
from certeza.report.technical.diagnostics import Diagnostics
from certeza.report.technical.direct import Breakdowns, Direct, Empty
from certeza.report.technical.figures import Figures, Regions
from certeza.report.technical.methods import Methods
from certeza.report.technical.page import NATION, Page, Report, Section, file_name
from certeza.report.technical.posteriors import Posteriors
from certeza.report.technical.predictive import Predictive
from certeza.report.technical.priors import Priors
from certeza.report.technical.provenance import Data, Reproduction
from certeza.report.technical.small_areas import SmallAreas
from certeza.results.run import Run

# A further section is one entry here, and one in ASSETS if it has charts of its own.
SECTIONS: list[type[Section]] = [
    Figures,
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
        "technical/static/search.js",
    ],
}


class Part(NamedTuple):
    name: str
    title: str
    content: dict[str, Any]


def write_technical(run: Run, folder: Path) -> None:
    report = Report(run)
    sections = [section(report) for section in SECTIONS]
    template = environment().get_template("technical/templates/page.html")
    created = datetime.fromisoformat(run.manifest["created"])
    shared = {
        "run": run,
        "config": run.config,
        "report": report,
        "say": report.say,
        "date": format_date(created, "long", report.say.code),
    }

    def write(file: Path, key: tuple[str, str], **context: object) -> None:
        page = Page(report, key)
        html = template.render(**shared, **context, page=page, parts=_parts(sections, page))
        file.write_text(html, encoding="utf-8")

    _write_assets(folder / "assets")
    write(folder / "index.html", NATION, root="")
    if report.region:
        (folder / "regions").mkdir(exist_ok=True)
        links = [(label, quote(file_name(code))) for code, label in report.regions.items()]
        for at, code in enumerate(report.regions):
            write(
                folder / "regions" / file_name(code),
                (report.region, code),
                root="../",
                before=links[at - 1] if at else None,
                after=links[at + 1] if at + 1 < len(links) else None,
            )


def _parts(sections: list[Section], page: Page) -> list[Part]:
    """The figures, then whether to trust them, then the rest. A failed run opens with its cause."""
    say = page.report.say
    parts = [
        Part(section.name, say(section.title), content)
        for section in sections
        if (content := section.content(page))
    ]
    verdicts = [
        (part.name, part.content["verdict"]) for part in parts if part.content.get("verdict")
    ]
    if verdicts:
        parts.insert(1, Part("trust", say("technical.trust"), {"verdicts": verdicts}))
    if not page.report.run.passed:
        parts.sort(key=lambda part: part.name != Diagnostics.name)
    return parts


def _write_assets(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    shutil.copyfile(chart_library(), folder / "vega-lite.js")
    for name, sources in ASSETS.items():
        (folder / name).write_text(static_text(*sources), encoding="utf-8")
