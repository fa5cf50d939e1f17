"""The folder that may leave the office: the bulletin and its data files."""

from html import escape
from pathlib import Path

from certeza.report.exports import write_exports
from certeza.results.run import Run


def write_public(run: Run, folder: Path) -> None:
    folder.mkdir()
    write_exports(run, folder)
    title = escape(run.config.report.title or run.config.survey.name)
    (folder / "index.html").write_text(f"<!doctype html><title>{title}</title>", encoding="utf-8")
