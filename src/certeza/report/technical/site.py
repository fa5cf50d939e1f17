"""The files of the technical report."""

from pathlib import Path

from certeza.report.pages import environment
from certeza.results.run import Run


def write_technical(run: Run, folder: Path) -> None:
    page = environment().from_string("<!doctype html><title>{{ name }}</title><h1>{{ name }}</h1>")
    (folder / "index.html").write_text(page.render(name=run.config.survey.name), encoding="utf-8")
