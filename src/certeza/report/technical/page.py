"""What a page is made of. A section is a subclass of `Section` and a template."""

from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import polars as pl

from certeza.design.domains import ALL, NATION, NATIONAL
from certeza.release import safeguards
from certeza.report.headline import headline_indicators
from certeza.report.pages import file_link
from certeza.report.technical.text import METHODS, Text
from certeza.results.run import Run

# A table's row, as a named tuple.
Row = Any
Status = Literal["good", "note", "caution", "bad"]
# Lists that could run to thousands of rows stop here, and name the file that holds the rest.
LONGEST_LIST = 25
# A sample's quantile is a respondent's own amount, and these pages get passed around.
QUANTILE_DIGITS = 3


def rows(table: pl.DataFrame) -> list[Row]:
    return list(map(namedtuple("Row", table.columns)._make, table.rows()))  # type: ignore[attr-defined]


def grouped(table: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in table:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


class ByDomain:
    """A table split once by domain and code, so that a page's rows cost no search."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._row: Any = namedtuple("Row", table.columns)  # type: ignore[misc]
        self._table = table.sort("domain", "code", maintain_order=True)
        numbered = self._table.with_row_index("at").group_by("domain", "code")
        spans = numbered.agg(pl.col("at").first(), pl.len()).rows()
        self._spans = {(domain, code): span for domain, code, *span in spans}

    def __getitem__(self, key: tuple[str, str]) -> list[Row]:
        part = self._table.slice(*self._spans.get(key, (0, 0)))
        return list(map(self._row._make, part.rows()))


def region_link(code: str) -> str:
    """From the national page."""
    return f"regions/{file_link(code)}"


def _graded(run: Run) -> pl.DataFrame:
    """The estimates with the `grade` under which each may go out, and the rule `why`."""
    quantiles = run.tables["indicators"].filter(kind="quantile")["indicator"].to_list()
    amounts = pl.col("estimate", "lower", "upper", "safe_lower", "safe_upper")
    secret = pl.when("confidential").then(pl.lit("confidential"))
    return run.estimates.drop("reason").with_columns(
        pl.when(pl.col("indicator").is_in(quantiles))
        .then(amounts.round_sig_figs(QUANTILE_DIGITS))
        .otherwise(amounts),
        grade=secret.otherwise(safeguards.standing),
        why=secret.otherwise(safeguards.deciding_rule),
    )


class Report:
    """What the pages of one run share."""

    def __init__(self, run: Run, public: pl.DataFrame) -> None:
        # With periods, the pages show the latest, and the verdict is that of them all.
        self.whole, run = run, run.latest
        run = replace(run, manifest=run.manifest | {"passed": self.whole.passed})
        public = public.filter(period=run.manifest.get("period", ALL))
        self.config, self.say = run.config, Text(run)
        self.run = run = replace(run, estimates=self.say.labelled(run.estimates))
        self.region = run.config.domains.region
        self.is_whole = run.manifest["regions"] is None
        regions = run.estimates.filter(pl.col("domain") == (self.region or ""))
        # Labels by code.
        self.regions: dict[str, str] = dict(regions.select("code", "label").iter_rows())
        self.has_page = pl.col("domain").is_in([NATIONAL, self.region or NATIONAL])
        self.graded = self.in_order(_graded(run))
        self.estimates = ByDomain(self.graded.filter(self.has_page))
        self.public_table, self.public = public, ByDomain(public.filter(self.has_page))
        self.main = headline_indicators(run, public)

    def in_order(self, table: pl.DataFrame) -> pl.DataFrame:
        """The rows about indicators, in reporting order and then by method."""
        orders = {"indicator": list(self.say.indicators), "method": METHODS}
        by = [pl.col(name).cast(pl.Enum(orders[name])) for name in orders if name in table.columns]
        known = table.filter(pl.col("indicator").is_in(orders["indicator"]))
        return known.sort(by, maintain_order=True)


@dataclass(frozen=True)
class Page:
    report: Report
    # Domain and code. The first page is the nation's, even in a run that has no national rows.
    key: tuple[str, str]

    @property
    def is_first(self) -> bool:
        return self.key == NATION

    @cached_property
    def estimates(self) -> dict[str, dict[str, Row]]:
        """By indicator and method."""
        figures: dict[str, dict[str, Row]] = {}
        for row in self.report.estimates[self.key]:
            figures.setdefault(row.indicator, {})[row.method] = row
        return figures

    @cached_property
    def public(self) -> dict[str, Row]:
        """What the bulletin shows of this domain, by indicator."""
        return {row.indicator: row for row in self.report.public[self.key]}

    def published_by(self, method: str) -> set[str]:
        """The indicators that this method publishes: on the first page, in any domain."""
        if self.is_first:
            return set(self.report.public_table.filter(method=method)["indicator"])
        return {name for name, row in self.public.items() if row.method == method}


class Verdict(NamedTuple):
    """A section's line under the overall verdict. A "note" affects no published figure."""

    topic: str
    status: Status
    text: str


class Section(ABC):
    """Made once for a run, which is when it should split its tables."""

    # Its anchor and its template, templates/<name>.html.
    name: ClassVar[str]
    # The key of its title among the messages.
    title: ClassVar[str]

    def __init__(self, report: Report) -> None:
        self.report, self.run, self.say = report, report.run, report.say

    @abstractmethod
    def content(self, page: Page) -> dict[str, Any] | None:
        """The template's `it`, with an optional "verdict"; or None to leave the section out."""
