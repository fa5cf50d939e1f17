"""What the bulletin, its profiles and the comparison share: masthead, style and footer."""

import base64
import datetime
import hashlib
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from jinja2 import Template
from markupsafe import Markup

from certeza.design.domains import NATION
from certeza.prepare.attachments import LOGOS
from certeza.report.bulletin.cells import Cells
from certeza.report.bulletin.figures import MARKS, Figures, notes_of
from certeza.report.bulletin.lines import Lines
from certeza.report.bulletin.prose import Prose
from certeza.report.bulletin.series import Series
from certeza.report.pages import environment, static_text

STYLES = [
    "static/tokens.css",
    *(f"bulletin/static/{name}.css" for name in ("page", "figures", "print")),
]


class Frame:
    def __init__(
        self, figures: Figures, words: Prose, period: str | None, series: Series | None = None
    ) -> None:
        run, settings = words.run, words.config.report
        script = static_text("static/search.js")
        created = datetime.datetime.fromisoformat(run.manifest["created"])
        self.draw = Cells(words)
        self.shared = {
            "words": words,
            "say": words.say,
            "draw": self.draw,
            "figures": figures,
            "series": series,
            "draw_change": series and Cells(series.words),
            "lines": Lines,
            "nation_key": NATION,
            "settings": settings,
            "title": settings.title or words.say("title"),
            "period": period,
            "released": settings.date or created.date(),
            "logo": next(_logos(run.attachments), None),
            "style": Markup(static_text(*STYLES)),
            "script": Markup(script),
            # The page's policy lets this one script run.
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "marks": MARKS,
            "notes_of": notes_of,
            "on_paper": False,
        }
        self.parts: Any = _template("parts.html").make_module(self.shared)
        self.shared["parts"] = self.parts

    def render(self, template: str, **content: object) -> str:
        charts = count(1)
        return _template(template).render(self.shared, **content, next_figure=lambda: next(charts))


def _template(name: str) -> Template:
    return environment().get_template(f"bulletin/templates/{name}")


def _logos(attachments: Mapping[str, bytes]) -> Iterator[str]:
    """Addresses for <img>, in which an SVG can neither run script nor fetch anything."""
    for name, media_type in LOGOS.items():
        if name in attachments:
            yield f"data:{media_type};base64,{base64.b64encode(attachments[name]).decode()}"
