"""The change between two rounds, as a table and a page in the bulletin's style."""

from pathlib import Path

import polars as pl

from certeza.release.change import compare_runs
from certeza.release.frames import CELL
from certeza.release.public import public_figures
from certeza.report.bulletin.charts import interval_chart
from certeza.report.bulletin.figures import Figure, Figures, Split, published, ranked
from certeza.report.bulletin.findings import Finding
from certeza.report.bulletin.frame import write_page
from certeza.report.bulletin.labels import relabel
from certeza.report.bulletin.prose import Prose
from certeza.report.bulletin.tables import IN_FULL
from certeza.report.language import EMPTY
from certeza.results.folder import staged
from certeza.results.run import Run
from certeza.results.store import write_csv

TABLE, PAGE = "changes.csv", "index.html"


class ChangeProse(Prose):
    """Here a `Figure` is a change: it has a sign, and a rate's is in percentage points."""

    def bare(self, indicator: str, value: float | None) -> str:
        text = self.level(indicator, value)
        return f"+{text}" if value and value > 0 and text != self.level(indicator, 0) else text

    def level(self, indicator: str, value: float | None) -> str:
        return self.figure(indicator, value, symbol=False)

    def quoted(self, figure: Figure) -> str:
        return self.bare(figure.indicator, figure.estimate) + figure.mark

    def change_unit(self, indicator: str) -> str:
        unit = self.unit(indicator)
        return self("comparison.points") if unit == "%" else unit

    def chance(self, probability: float | None) -> str:
        """Never rounded to a certainty."""
        if probability is None:
            return EMPTY
        bound = "> " if probability > 0.99 else "< " if probability < 0.01 else ""
        return bound + self.percent(min(max(probability, 0.01), 0.99), 0)

    def p_value(self, p: float | None) -> str:
        return f"< {self.number(0.001, 3)}" if p is not None and p < 0.001 else self.number(p, 3)


def write_comparison(run_a: Run, run_b: Run, out: Path, correlation: float | None) -> Path:
    """Write round B minus round A to a new folder, in B's language. Returns the page."""
    changes = compare_runs(run_a, run_b, correlation)
    run_b = relabel(run_b)
    labels = run_b.estimates.select("domain", "code", "label").unique(["domain", "code"])
    changes = changes.update(labels, on=["domain", "code"])
    words, figures = ChangeProse(run_b), _change_figures(changes, run_a, run_b)
    splits = [split for split in [figures.regions, *figures.breakdowns] if split]
    tabled = [
        split.domain
        for split in [figures.nation, *splits]
        if split and len(split) <= IN_FULL and not split.is_crossing
    ]
    shown = changes.filter(pl.col("domain").is_in(tabled))
    rounds = _round_names(run_a, run_b, words)
    with staged(out.expanduser().resolve()) as stage:
        write_csv(changes, stage.path / TABLE)
        write_page(
            "comparison.html",
            run_b,
            words,
            stage.path / PAGE,
            title=run_b.config.report.title or words.say("title"),
            period=words("comparison.period", before=rounds[0], after=rounds[1]),
            rounds=rounds,
            correlation=correlation,
            figures=figures,
            tabled=tabled,
            details=shown.rows_by_key(CELL, named=True, unique=True),
            findings=_findings(figures, splits, shown, words),
            charts=[
                chart
                for name in figures.headline
                if figures.regions
                and (chart := interval_chart(figures.regions[name], 0, words, rank=True))
            ],
            downloads={TABLE: (stage.path / TABLE).stat().st_size},
        )
    return stage.destination / PAGE


def _change_figures(changes: pl.DataFrame, run_a: Run, run_b: Run) -> Figures:
    rounds = pl.concat(public_figures(run.estimates) for run in (run_a, run_b))
    synthetic = rounds.group_by(CELL).agg(pl.col("synthetic").any())
    rows = changes.join(synthetic, CELL, "left", maintain_order="left").with_columns(
        estimate="change", cv=None, modelled=pl.col("method").eq_missing("small_area")
    )
    return Figures(run_b, rows)


def _round_names(run_a: Run, run_b: Run, words: Prose) -> list[str]:
    names = [run.config.report.period or run.config.survey.name for run in (run_a, run_b)]
    return (
        names if names[0] != names[1] else [words("comparison.first"), words("comparison.second")]
    )


def _findings(
    figures: Figures, splits: list[Split], changes: pl.DataFrame, words: ChangeProse
) -> list[Finding]:
    found = []
    for figure in published(figures.nation.of(figures.headline)) if figures.nation else []:
        name = figure.indicator
        row = changes.filter(domain=figure.domain, indicator=name).row(0, named=True)
        text = words(
            f"comparison.finding_{figure.verdict}",
            before=words.figure(name, row["before"]),
            after=words.figure(name, row["after"]),
            change=f"{words.quoted(figure)} {words.change_unit(name)}".strip(),
        )
        found.append(Finding(words.indicator(name), [text]))
    for split in splits:
        if not split.is_crossing and published(split.of(figures.headline)):
            moves = [text for name in figures.headline if (text := _moves(split, name, words))]
            told = moves or [words("comparison.nothing_moved")]
            found.append(Finding(words.partition(split.domain), told))
    return found


def _moves(split: Split, indicator: str, words: ChangeProse) -> str:
    order = ranked(split[indicator])
    clauses = [
        words(f"comparison.{verdict}_in", places=words.places(split, names))
        for verdict, largest_first in (("rose", order), ("fell", order[::-1]))
        if (names := [each.label + each.mark for each in largest_first if each.verdict == verdict])
    ]
    finding = "; ".join(clauses)
    return finding and words.say("about", indicator=words.indicator(indicator), finding=finding)
