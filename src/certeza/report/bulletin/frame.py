"""What the bulletin and the comparison share: masthead, style and numbering."""

import base64
import datetime
from itertools import count
from pathlib import Path

from markupsafe import Markup

from certeza.report.attachments import LOGOS
from certeza.report.bulletin.figures import MARKS, notes_of
from certeza.report.bulletin.prose import Prose
from certeza.report.pages import environment, static_text
from certeza.results.run import Run

STYLES = [
    "static/tokens.css",
    *(f"bulletin/static/{name}.css" for name in ("page", "figures", "print")),
]


def write_page(template: str, run: Run, words: Prose, file: Path, **content: object) -> None:
    settings = run.config.report
    released = settings.date or datetime.datetime.fromisoformat(run.manifest["created"]).date()
    tables, figures = count(1), count(1)
    page = (
        environment()
        .get_template(f"bulletin/templates/{template}")
        .render(
            content,
            words=words,
            say=words.say,
            settings=settings,
            released=released,
            logo=_logo(run),
            style=Markup(static_text(*STYLES)),
            marks=MARKS,
            notes_of=notes_of,
            next_table=lambda: next(tables),
            next_figure=lambda: next(figures),
        )
    )
    file.write_text(page, encoding="utf-8")


def _logo(run: Run) -> str | None:
    """An address for <img>, in which an SVG can neither run script nor fetch anything."""
    for name, media_type in LOGOS.items():
        if name in run.attachments:
            return f"data:{media_type};base64,{base64.b64encode(run.attachments[name]).decode()}"
    return None
