"""Reads a survey's columns as amounts or codes, and gathers every problem and finding."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandera.polars as pa
import polars as pl

from certeza.arrays import Integers
from certeza.codes import as_codes, as_keys, as_numbers, code_text, is_among, keys_of
from certeza.config.base import Code
from certeza.config.preparation import SurveyFile
from certeza.errors import InputError
from certeza.inputs.source import caseless
from certeza.inputs.tables import Table
from certeza.prepare import datasets, doubtful_codes
from certeza.prepare.prepared import Finding, Step
from certeza.suggestions import rows_text

# A column with more distinct values than this holds answers, which no message may quote.
MOST_CODES = 30
FREQUENT = 10
CODES_NAMED = 8
# Such a value may fill many rows and still be one household's.
LIKE_AN_AMOUNT = re.compile(r"\d[\d.,]{2,}\d")


@dataclass(frozen=True)
class Column:
    """A column of the survey, with what its file says of it."""

    # With the missing values still in place.
    cells: pl.Series = field(repr=False)
    # Each row's declaration as missing, or null.
    declared: pl.Series | None = field(default=None, repr=False)
    label: str | None = None
    value_labels: Mapping[str, str] = field(default_factory=dict)
    # For numbers held as text: the file's usual decimal mark, and the one that the user states.
    marks: tuple[str | None, str | None] = (None, None)

    @classmethod
    def all_of(cls, table: Table, decimal: str | None) -> dict[str, "Column"]:
        return {
            name: cls(
                cells,
                table.declared.get(name),
                table.labels.get(name),
                table.value_labels.get(name, {}),
                (table.decimal, decimal),
            )
            for name, cells in table.cells.to_dict().items()
        }

    def at(self, rows: Integers | pl.Series) -> Self:
        declared = None if self.declared is None else self.declared.gather(rows)
        return replace(self, cells=self.cells.gather(rows), declared=declared)

    def recoded(self, codes: Mapping[str, Code]) -> Self:
        """With each of these codes replaced by another. Labels follow, unless codes are merged."""
        new = dict(zip(keys_of(codes), map(code_text, codes.values()), strict=True))
        cells = as_keys(self.cells).replace_strict(new, default=as_codes(self.cells))
        numbers = cells.cast(self.cells.dtype, strict=False)
        labels = [
            (new.get(key, code), label)
            for key, (code, label) in zip(
                keys_of(self.value_labels), self.value_labels.items(), strict=True
            )
        ]
        counts = Counter(code for code, _ in labels)
        return replace(
            self,
            cells=numbers if numbers.count() == cells.count() else cells,
            value_labels={code: label for code, label in labels if counts[code] == 1},
        )


class Inspection:
    """Columns are named as the configuration spells them. One that is absent reads as empty."""

    def __init__(self, rows: int, settings: SurveyFile) -> None:
        self.rows, self.settings = rows, settings
        self.columns: dict[str, Column] = {}
        self.problems: list[str] = []
        self.findings: list[Finding] = []
        self.steps: list[Step] = []
        # Where the rows are in their file, if they are only some of it.
        self.positions: Integers | None = None
        # For `validate` to show: each column of amounts and, by topic and column, the cells that
        # have each meaning.
        self.amounts_read: dict[str, pl.Series] = {}
        self.meanings: dict[tuple[str, str], dict[str, pl.Series]] = {}
        self._faulty: set[str] = set()

    def at(self, rows: Integers) -> Self:
        """Some of the rows, with nothing yet found in them."""
        part = type(self)(rows.size, self.settings)
        part.steps, part.positions = list(self.steps), rows
        part.columns = {name: own.at(rows) for name, own in self.columns.items()}
        return part

    def column(self, name: str) -> Column:
        return self.columns.get(name) or Column(
            pl.repeat(None, self.rows, dtype=pl.Float64, eager=True)
        )

    def sound(self, *columns: str) -> bool:
        """Whether these columns exist and have shown no problem, which others would only echo."""
        return all(name in self.columns and name not in self._faulty for name in columns)

    def report(self, column: str, problem: str) -> None:
        if column in self.columns:
            self._faulty.add(column)
            self.problems.append(f'Column "{column}" {problem}')

    def conform(self, dataset: pa.DataFrameSchema, **columns: pl.Series) -> None:
        """Check a dataset. A problem names the survey's column, by the name of the series."""
        for name, check, count in datasets.failures(dataset, pl.DataFrame(columns)):
            fault = f"has {check.error} in {rows_text(count)}. {check.description}"
            self._faulty.add(columns[name].name)
            self.problems.append(f'Column "{columns[name].name}" {fault}')

    def note(self, topic: str, column: str, reason: str, cases: pl.Series, code: str = "") -> None:
        if count := int(cases.sum()):
            self.findings.append(Finding(topic, column, reason, count, code))

    def real(self, column: str) -> list[Code]:
        return _listed(self.settings.real, column)

    def missing(self, column: str) -> list[tuple[str, str, pl.Series]]:
        """Each missing code of a column: its reason, its text and the rows that hold it."""
        cells, declared = self.column(column).cells, self.column(column).declared
        marks = [
            ("configured_missing", code_text(code), is_among(cells, [code]))
            for code in _listed(self.settings.missing, column)
        ]
        if declared is not None:
            declared = declared.set(is_among(cells, self.real(column)), None)
            marks += [
                ("declared_missing", code, declared.eq_missing(code))
                for code in declared.drop_nulls().unique().sort()
            ]
        return marks

    def cells(self, column: str) -> pl.Series:
        """A column, null where it is empty or missing."""
        cells = self.column(column).cells.alias(column)
        for _, _, rows in self.missing(column):
            cells = cells.set(rows, None)
        return cells

    def numbers(self, column: str) -> pl.Series:
        """As Float64, and NaN where text is no number."""
        cells = self.cells(column)
        try:
            numbers = as_numbers(cells, *self.column(column).marks)
        except InputError as error:
            self._faulty.add(column)
            self.problems += error.args
            return as_numbers(cells, None, ".").fill_nan(1)
        # In text, a missing code may be spelt with grouped thousands.
        if cells.dtype == pl.String and (codes := _listed(self.settings.missing, column)):
            numbers = numbers.set(is_among(numbers, codes), None)
        return numbers

    def amounts(self, column: str) -> pl.Series:
        """A column of quantities, among which no code for "no answer" may hide."""
        if column not in self.amounts_read:
            numbers, own = self.numbers(column), self.column(column)
            self.conform(datasets.AMOUNT, amount=numbers)
            stored = numbers.cast(pl.Float32) if own.cells.dtype == pl.Float32 else numbers
            doubtful = doubtful_codes.among_amounts(stored, own.value_labels)
            self.demand_ruling(column, stored, doubtful, "an amount")
            self.amounts_read[column] = numbers.fill_nan(None)
        return self.amounts_read[column]

    def demand_ruling(
        self, column: str, cells: pl.Series, codes: list[str], role: str, alternative: str = ""
    ) -> None:
        """Stop at any of these codes that the configuration calls neither missing nor real."""
        if not codes:
            return
        doubtful = cells.filter(is_among(cells, codes) & ~is_among(cells, self.real(column)))
        if len(doubtful):
            self.report(
                column,
                f"has a code that may not be {role}: {self.name_codes(column, doubtful, codes)}. "
                "List each under survey.missing if it stands for no answer, or else under "
                f"{alternative or 'survey.real'}.",
            )

    def classify(
        self, column: str, groups: Mapping[str, Sequence[Code]], within: pl.Series | None = None
    ) -> pl.Series:
        """Each row's position among the groups of codes. A code in none is a problem."""
        cells = self.cells(column)
        position = pl.repeat(None, self.rows, dtype=pl.Int8, eager=True)
        for at, codes in enumerate(groups.values()):
            position = position.set(is_among(cells, codes), at)
        unplaced = position.is_null() if within is None else position.is_null() & within
        if len(unknown := cells.filter(unplaced).drop_nulls()):
            distinct = cells.n_unique()
            if distinct > MOST_CODES and not self.column(column).value_labels:
                what = f"it has {distinct:,} distinct values, like an amount or an id"
            else:
                what = self.name_codes(column, unknown)
            self.report(
                column,
                f"has an unknown code in {rows_text(len(unknown))}: {what}. Check the "
                f"column, or list each code under {', '.join(groups)} or survey.missing.",
            )
        return position

    def check_usable(self, column: str, codes: Iterable[Code]) -> None:
        """A code that is given a meaning must not also vanish as missing."""
        keys = set(keys_of(codes))
        for reason, code, rows in self.missing(column):
            if keys.intersection(keys_of([code])) and rows.any():
                remedy = {
                    "declared_missing": "The file declares it so; list it under survey.real.",
                    "configured_missing": "Take it out of survey.missing.",
                }[reason]
                self.report(column, f"has code {code} both in use and as missing. {remedy}")

    def name_codes(
        self, column: str, cells: pl.Series, safe: Sequence[str] = (), most: int = CODES_NAMED
    ) -> str:
        """Codes and their counts, leaving out any value that could be one respondent's own."""
        labels = self.column(column).value_labels
        few = self.cells(column).n_unique() <= MOST_CODES
        distinct = cells.alias("cell").value_counts()
        counts = distinct.select(code=as_codes(distinct["cell"]), count="count")
        named = [
            (f'{code} "{labels[code]}"' if code in labels else code or "empty")
            + f" ({rows_text(count)})"
            for code, count in counts.sort("count", "code").tail(MOST_CODES).reverse().rows()
            if not code
            or code in labels
            or code in safe
            or (few and (len(code) <= 3 or (count >= FREQUENT and not LIKE_AN_AMOUNT.search(code))))
        ][:most]
        others = counts.height - len(named)
        return ", ".join(named + [f"{others:,} distinct values not shown"] * bool(others))


def _listed(by_column: dict[str, list[Code]], column: str) -> list[Code]:
    return [
        code
        for name, codes in by_column.items()
        if caseless(name) == caseless(column)
        for code in codes
    ]
