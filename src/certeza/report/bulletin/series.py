"""The published figures of every period, the latest changes, gross flows and revisions."""

from typing import NamedTuple

import polars as pl

from certeza.design.domains import NATION, NATIONAL
from certeza.release.frames import CELL
from certeza.release.public_series import public_changes, public_flows
from certeza.report.bulletin.changes import ChangeProse
from certeza.report.bulletin.figures import Breakdown, Figure, Figures, ranked, with_notes
from certeza.report.bulletin.prose import Told, together
from certeza.results.run import Run
from certeza.results.series_tables import BREAK

# The page lists this many revisions, and the workbook all.
REVISIONS_LISTED = 20


class Change(NamedTuple):
    # Its `estimate` is the change, and it has the marks of both ends.
    figure: Figure
    before: float
    after: float


class Listed(NamedTuple):
    """One of the series' numbered tables."""

    number: int
    title: str
    # Those that the page shows.
    figures: list[Figure]
    length: int


class Series:
    def __init__(self, run: Run, public: pl.DataFrame, figures: Figures) -> None:
        """`run` and `public` hold every period, and `figures` the latest."""
        self.words = words = ChangeProse(run.latest)
        self.periods, self.figures, self.rows = words.periods, figures, public
        self.latest = self.periods.codes[-1]
        self.earlier = self.periods.earlier(self.latest)
        self.changes = _with_marks(public_changes(run, public), public)
        self.flows = public_flows(run)
        # A figure that is withheld now is not printed again.
        was = pl.when(pl.col("after").is_not_null()).then("before")
        now = words.labelled(public).select(*CELL, "period", "label", "decimals")
        revisions = run.tables["revisions"].join(
            now, [*CELL, "period"], "left", maintain_order="left"
        )
        # A domain that the run no longer has is known by its code.
        self.revisions = (
            revisions.filter(pl.col("indicator").is_in(figures.indicators))
            .with_columns(was, label=pl.coalesce("label", "code"))
            .sort(pl.col("domain") != NATIONAL, maintain_order=True)
        )
        self.is_revised = bool(run.manifest.get("revises"))

        self._history: dict[tuple[str, ...], dict[str, Figure]] = {}
        charted = public.filter(pl.col("indicator").is_in(figures.headline))
        for period, *row in with_notes(charted).select("period", *Figure._fields).rows():
            self._history.setdefault(tuple(row[:3]), {})[period] = Figure._make(row)
        latest = with_notes(
            self.changes.filter(to=self.latest).with_columns(estimate="change", cv=None, rule=None)
        )
        self._latest = {
            (since, *row[:3]): Change(Figure._make(row), before, after)
            for since, before, after, *row in latest.select(
                "from", "before", "after", *Figure._fields
            ).rows()
        }
        self.tables = self._tables()

    def history(self, domain: str, code: str, indicator: str) -> dict[str, Figure]:
        """A headline indicator's figures by period. A domain may be absent from some."""
        return self._history.get((domain, code, indicator), {})

    def by_period(self, domain: str, code: str) -> dict[str, list[Figure | None]]:
        """The headline figures of each period, the latest first, and then of each average."""
        averages = [code for code in self.periods.rows if code not in self.periods.codes]
        own = [self.history(domain, code, name) for name in self.figures.headline]
        return {
            period: [each.get(period) for each in own]
            for period in [*self.periods.codes[::-1], *averages[::-1]]
        }

    def change(self, since: str, domain: str, code: str, indicator: str) -> Change | None:
        return self._latest.get((since, domain, code, indicator))

    def told(self, domain: str, code: str, indicator: str) -> Told:
        """How a figure changed on the period before, and on a year before."""
        words = self.words
        sentences: list[Told] = []
        for since, phrase in self.earlier.items():
            if change := self.change(since, domain, code, indicator):
                figure = change.figure
                ends = {
                    end: words.figure(indicator, getattr(change, end), figure.decimals)
                    for end in ("before", "after")
                }
                text = words(
                    f"series.{figure.verdict}" + "_again" * bool(sentences),
                    subject=words.subject(indicator),
                    since=phrase,
                    period=self.periods.short(since),
                    change=words.quoted(figure),
                    **ends,
                )
                sentences.append(Told(text, (figure,)))
        if sentences and words.indicators[indicator]["unit"] == "currency":
            sentences.append(Told(words("series.prices_are", prices=self.periods.prices())))
        return together(*sentences)

    def moves(self, breakdown: Breakdown, indicator: str) -> Told:
        """Where an indicator clearly rose or fell."""
        sentences: list[Told] = []
        for since, phrase in self.earlier.items():
            changes = (
                self.change(since, breakdown.domain, code, indicator) for code in breakdown.codes
            )
            order = ranked(change.figure for change in changes if change)
            sentences += self.words.moves(order, indicator, f" {phrase}")
        return together(*sentences)

    def by_news(self) -> list[str]:
        """The headline indicators, from the nation's largest clear change down."""

        def size(name: str) -> float:
            clear = [each for _, each in self._national(name) if each.figure.arrow]
            return max((abs(each.after / (each.before or 1) - 1) for each in clear), default=0)

        return sorted(self.figures.headline, key=size, reverse=True)

    def title(self) -> str:
        """That largest change, if any is clear."""
        name = self.by_news()[0]
        for phrase, change in self._national(name):
            if change.figure.arrow:
                key = f"series.{change.figure.verdict}_title"
                return self.words(key, subject=self.words.subject(name), since=phrase)
        return ""

    def _national(self, indicator: str) -> list[tuple[str, Change]]:
        found = {
            phrase: self.change(since, *NATION, indicator) for since, phrase in self.earlier.items()
        }
        return [(phrase, change) for phrase, change in found.items() if change]

    def _tables(self) -> dict[str, Listed]:
        by_period = self.by_period(*NATION)
        changes = [each.figure for key, each in self._latest.items() if key[1] == NATIONAL]
        contents = {
            "series": (
                [figure for row in by_period.values() for figure in row if figure],
                len(by_period),
            ),
            "changes": (
                [figure for figure in changes if figure.verdict != BREAK],
                len(self._latest) and len(self.figures.indicators),
            ),
            "flows": ([], self.flows.height and 3),
            "revisions": ([], min(self.revisions.height, REVISIONS_LISTED)),
        }
        present = {name: content for name, content in contents.items() if content[1]}
        return {
            name: Listed(
                number,
                self.words(f"series.table_{name}", period=self.periods.short(self.latest)),
                *content,
            )
            for number, (name, content) in enumerate(present.items(), 1)
        }


def _with_marks(changes: pl.DataFrame, public: pl.DataFrame) -> pl.DataFrame:
    """A change is weak, modelled or blended if either of its ends is."""
    flags = ["weak", "modelled", "synthetic", "blended"]
    ends = public.select(*CELL, "period", *flags[1:], "decimals", weak=pl.col("status") == "weak")
    both = changes.join(ends.rename({"period": "from"}), [*CELL, "from"], maintain_order="left")
    both = both.join(ends.rename({"period": "to"}), [*CELL, "to"], maintain_order="left")
    return both.select(
        *changes.drop("step").columns,
        *(pl.col(flag) | pl.col(f"{flag}_right") for flag in flags[1:]),
        decimals=pl.max_horizontal("decimals", "decimals_right"),
        status=pl.when(pl.col("weak") | pl.col("weak_right"))
        .then(pl.lit("weak"))
        .otherwise(pl.lit("published")),
    )
