"""How each survey of a batch ended, and the page that lists them."""

import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Template

VERDICTS = {0: "done", 1: "failed", 2: "bad input", 3: "failed diagnostics"}


@dataclass(frozen=True)
class Outcome:
    config: Path
    # The exit status that a run of this survey alone would give.
    status: int
    folder: Path | None = None
    message: str = ""

    @property
    def verdict(self) -> str:
        return VERDICTS[self.status]


def write_index(outcomes: list[Outcome], folder: Path) -> Path:
    def link(run: Path) -> str:
        return quote(os.path.relpath(run / "index.html", folder))

    source = files("certeza.operations").joinpath("batch.html").read_text(encoding="utf-8")
    page = Template(source, autoescape=True).render(outcomes=outcomes, link=link)
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / ".index.html"
    draft.write_text(page, encoding="utf-8")
    return draft.replace(folder / "index.html")
