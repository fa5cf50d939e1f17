"""The figures that the bulletin may show. Each has passed the gate to public/."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from certeza.release.frames import CELL
from certeza.release.public import public_differences, public_figures
from certeza.results.run import Run

MARKS = {"weak": "*", "modelled": "ᵐ", "synthetic": "ˢ"}
WITHHELD = ["unreliable", "confidential", "not_available"]
ARROWS = {"higher": "▲", "lower": "▼", "rose": "▲", "fell": "▼"}
HEADLINE = ["poverty_rate", "income_mean", "unemployment_rate", "participation_rate"]


class Figure(NamedTuple):
    domain: str
    code: str
    label: str
    indicator: str
    status: str = "not_available"
    # The numbers are None where the figure is withheld.
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    cv: float | None = None
    modelled: bool = False
    synthetic: bool = False
    # What its test found, if it has one.
    verdict: str | None = None

    @property
    def notes(self) -> list[str]:
        """The keys of its marks, or of why it is withheld."""
        if self.estimate is None:
            return [self.status]
        model = ["synthetic" if self.synthetic else "modelled"] * self.modelled
        return ["weak"] * (self.status == "weak") + model

    @property
    def mark(self) -> str:
        return "".join(MARKS.get(note, "") for note in self.notes)

    @property
    def arrow(self) -> str:
        return ARROWS.get(self.verdict or "", "")


class Split:
    """One partition's figures. Rows become objects only for the indicators that are asked for."""

    def __init__(self, domain: str, role: str, rows: pl.DataFrame) -> None:
        self.domain, self.role = domain, role
        self.is_crossing = ":" in domain
        self.labels: dict[str, str] = dict(rows.select("code", "label").iter_rows())
        self._rows = rows
        self._figures: dict[str, list[Figure]] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, indicator: str) -> list[Figure]:
        """A figure for every domain, in the order of their codes."""
        if indicator not in self._figures:
            rows = self._rows.filter(indicator=indicator).select(Figure._fields).iter_rows()
            found = {figure.code: figure for figure in map(Figure._make, rows)}
            self._figures[indicator] = [
                found.get(code) or Figure(self.domain, code, label, indicator)
                for code, label in self.labels.items()
            ]
        return self._figures[indicator]

    def of(self, indicators: list[str]) -> list[Figure]:
        return [figure for name in indicators for figure in self[name]]


class Figures:
    """A run's partitions and indicators, from rows that have the fields of `Figure`."""

    def __init__(self, run: Run, rows: pl.DataFrame) -> None:
        rows = rows.with_columns(pl.col("status").str.replace(" ", "_"))
        roles = dict(run.tables["partitions"].select("domain", "role").iter_rows())
        splits = [
            Split(domain, roles[domain], part)
            for (domain,), part in rows.partition_by("domain", as_dict=True).items()
        ]
        # A run of chosen regions has no nation, and a survey may have no regions.
        by_role = {split.role: split for split in splits}
        self.nation, self.regions = by_role.get("national"), by_role.get("region")
        self.breakdowns = [split for split in splits if split.role == "breakdown"]

        listed = run.tables["indicators"].join(rows, "indicator", "semi", maintain_order="left")
        self.topics: dict[str, list[str]] = {}
        for name, topic in listed.select("indicator", "topic").iter_rows():
            self.topics.setdefault(topic, []).append(name)
        self.indicators: list[str] = listed["indicator"].to_list()
        chosen = [name for name in run.config.report.headline if name in self.indicators]
        self.headline = list(dict.fromkeys(chosen)) or self._usual_headline()
        self.statuses: dict[str, int] = dict(rows["status"].value_counts().iter_rows())
        self.has_models = bool(rows["modelled"].any())

    def _usual_headline(self) -> list[str]:
        spare = ["extreme_poverty_rate", "income_median", "gini", "employed_share"]
        wanted = [*HEADLINE, *self.topics.get("user", []), *spare]
        return [name for name in wanted if name in self.indicators][:4] or self.indicators[:4]


def bulletin_figures(run: Run) -> Figures:
    tests = public_differences(run.estimates, run.tables["differences"]).select(*CELL, "verdict")
    rows = public_figures(run.estimates).join(tests, CELL, "left", maintain_order="left")
    return Figures(run, rows)


def published(figures: Iterable[Figure]) -> list[Figure]:
    return [figure for figure in figures if figure.estimate is not None]


def ranked(figures: Iterable[Figure]) -> list[Figure]:
    """The published figures, largest first. The withheld have no place in the order."""
    return sorted(published(figures), key=lambda figure: -(figure.estimate or 0))


def notes_of(figures: Iterable[Figure]) -> list[str]:
    """The marks and symbols that these figures need explained."""
    used = {note for figure in figures for note in figure.notes}
    return [note for note in [*MARKS, *WITHHELD] if note in used]
