"""The one reader of data files, for surveys, the files joined to them and tables of areas."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from certeza import limits
from certeza.codes import as_numbers
from certeza.errors import InputError
from certeza.frames import as_polars
from certeza.inputs import dates
from certeza.inputs.formats import open_file, scanned
from certeza.inputs.source import (
    GARBLED,
    Contents,
    File,
    Source,
    Sources,
    caseless,
    repaired,
    rewritten,
)
from certeza.suggestions import nearest

Result = TypeVar("Result")
# A row of totals shows in any few columns, and a file may have thousands in use.
COLUMNS_SUMMED = 12
# Of a file that is read in parts.
CELLS_AT_ONCE = 8_000_000


@dataclass(frozen=True)
class Table:
    """Some columns of a file, named as they were asked for.

    Each holds floats, integers or trimmed text; a CSV's are all text. Empty cells are null.
    """

    # With the missing values that the file declares still in place.
    cells: pl.DataFrame = field(repr=False)
    declared: dict[str, pl.Series] = field(repr=False)
    labels: dict[str, str]
    value_labels: dict[str, dict[str, str]]
    decimal: str | None

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The cells, null where the file declares them missing."""
        return self.cells.with_columns(
            self.cells[name].set(declared.is_not_null(), None)
            for name, declared in self.declared.items()
        )

    def numbers(self, column: str) -> pl.Series:
        """A column as Float64: null where empty or missing, and NaN where text is no number."""
        return as_numbers(self.frame[column], self.decimal)


def read_table(
    path: Path,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    section: str = "small_area",
    most_rows: int = limits.ROWS,
) -> Table:
    """Read the named columns, whatever their letter case, or else all that have a name."""
    file = TableFile.open(path, columns or [], encoding, sheet, section)
    found, problems = file.find(filter(None, file.names) if columns is None else columns)
    if problems:
        raise InputError(*problems)
    return file.read(found, most_rows)


class TableFile:
    """A table whose column names are known, and whose rows have not been read."""

    def __init__(
        self, name: str, source: Source, section: str | None, sheet: str | None = None
    ) -> None:
        if not source.names:
            raise InputError(
                f"{name} has no row of column names, or no separators between them, as in a file "
                "of fixed widths. Save it with the names above the data, separated by commas."
            )
        limits.enforce(len(source.names), limits.COLUMNS, f"columns in {name}", "Save fewer.")
        self.name, self.source, self.names = name, source, source.names
        self.section, self.sheet = section, sheet
        self._aliases: dict[str, str] = {}

    @classmethod
    def open(
        cls,
        path: Path,
        sought: Iterable[str] = (),
        encoding: str | None = None,
        sheet: str | None = None,
        section: str | None = "survey",
    ) -> Self:
        """`section` is where the configuration sets this file's encoding and sheet.

        With none, there is no configuration yet, and the widest table is taken.
        """
        if not path.is_file():
            raise InputError(f"There is no file {path}. Correct the path.")
        limits.enforce_file_size(path)
        file = File(path.name, path, encoding, frozenset(map(caseless, sought)), sheet)
        sources = _safely(lambda: open_file(file), path.name, section)
        chosen = _choose(sources, file, section)
        return cls(path.name, sources[chosen], section, chosen if len(sources) > 1 else None)

    @classmethod
    def of_frame(cls, frame: Any) -> Self:
        return cls("the data frame", scanned(as_polars(frame).lazy()), "survey")

    def renamed(self, columns: Mapping[str, str]) -> Self:
        """The same file, in which each key of `columns` names the column that is its value."""
        found, problems = self.find(columns.values())
        if problems:
            raise InputError(*problems)
        other = copy(self)
        other._aliases = {ours: found[theirs] for ours, theirs in columns.items()}
        replaced = set(map(caseless, columns))
        other.names = [*columns, *(name for name in self.names if caseless(name) not in replaced)]
        return other

    def find(self, wanted: Iterable[str]) -> tuple[dict[str, str], list[str]]:
        """Each wanted column's name in the file, and a problem for each absent or ambiguous one."""
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(caseless(name), []).append(name)
        found, problems = {}, []
        for column in dict.fromkeys(wanted):
            alike = spellings.get(caseless(column), [])
            matches = [name for name in alike if name == column] or alike
            if len(matches) == 1:
                found[column] = self._aliases.get(matches[0], matches[0])
            elif matches:
                problems.append(
                    f'Column "{column}" is ambiguous: {self.name} has {" and ".join(matches)}. '
                    f"Rename one in the file{', or spell it exactly' * (column not in matches)}."
                )
            else:
                remedy = nearest(column, self.names) or " Correct the name, or use another file."
                problems.append(f'Column "{column}" is not in {self.name}.{remedy}')
        return found, problems

    def parts(self, names: list[str], together: list[str] | None = None) -> Iterator[Self]:
        """The file as smaller ones, of which these columns can be read.

        Rows that agree in the columns `together` stay in one part, wherever they lie in the file,
        which is then read once for each part. An empty list keeps all rows together.
        """
        stream, at_once = self.source.parts, max(CELLS_AT_ONCE // max(len(names), 1), 1)
        is_small = self.source.rows is not None and self.source.rows <= at_once
        if stream is None or together == [] or not names or is_small:
            yield self
            return

        def read(columns: list[str]) -> Iterator[Contents]:
            parts = stream(columns, at_once)
            while part := _safely(lambda: next(parts, None), self.name, self.section):
                yield part

        parts = read(names)
        if together:
            count = -(-sum(part.cells.height for part in read(together)) // (3 * at_once))
            parts = (_share(read(names), together, at, count) for at in range(count))
        for part in (each for each in parts if each.cells.height):
            other = copy(self)
            other.source = replace(self.source, read=partial(_columns, part), rows=None)
            yield other

    def read(self, found: dict[str, str], most_rows: int = limits.ROWS) -> Table:
        """Read the columns that `find` gave. Empty rows do not count towards `most_rows`."""
        source, names = self.source, list(dict.fromkeys(found.values()))
        readable = min(limits.ROWS, limits.CELLS // len(names))

        def limit_rows(rows: int, limit: int) -> None:
            what = f"or more rows in {self.name} with {len(names):,} columns in use"
            limits.enforce(rows, limit, what, "Save only the rows that this run needs.")

        limit_rows(source.rows or 0, readable)
        contents = _safely(lambda: source.read(names, readable + 1), self.name, self.section)
        limit_rows(contents.cells.height, min(readable, most_rows))
        if contents.cells.is_empty():
            raise InputError(f"{self.name} has column names but no rows. Export it again.")

        def renamed(by_name: dict[str, Result]) -> dict[str, Result]:
            return {column: by_name[name] for column, name in found.items() if name in by_name}

        table = Table(
            pl.DataFrame(renamed({cells.name: plain(cells) for cells in contents.cells})),
            renamed(contents.declared),
            {name: repaired(label) for name, label in renamed(source.labels).items()},
            {
                name: {repaired(code): repaired(label) for code, label in labels.items()}
                for name, labels in renamed(source.value_labels).items()
            },
            source.decimal,
        )
        _refuse_totals(table, self.name)
        return table


def _columns(part: Contents, names: list[str], _most_rows: int) -> Contents:
    return replace(part, cells=pl.DataFrame([part.cells[name] for name in names]))


def _share(parts: Iterable[Contents], keys: list[str], at: int, count: int) -> Contents:
    """One of `count` shares of the rows, which are dealt out by their keys."""
    cells, declared = [], []
    for part in parts:
        own = pl.DataFrame([plain(part.cells[key]) for key in keys]).hash_rows() % count == at
        cells.append(part.cells.filter(own))
        declared.append(pl.DataFrame({"": own} | part.declared).filter(own))
    return Contents(pl.concat(cells), pl.concat(declared, how="diagonal").drop("").to_dict())


def _choose(sources: Sources, file: File, section: str | None) -> str:
    """The table that the user names, or else the only one that holds the most columns sought."""
    if not sources:
        raise InputError(f"{file.name} holds no table in a known format. Export it again.")
    if section is None:
        return max(sources, key=lambda name: len(sources[name].names))
    if file.sheet:
        best = [name for name in sources if caseless(name) == caseless(file.sheet)]
    else:
        counts = {
            name: (file.count_sought(source.names), len(source.names) > 1)
            for name, source in sources.items()
        }
        best = [name for name in sources if counts[name] == max(counts.values())]
    if len(best) == 1:
        return best[0]
    if "" in sources:
        raise InputError(f"{file.name} holds a single table. Remove {section}.sheet.")
    problem = "several tables that could hold the data" if best else f'no table "{file.sheet}"'
    names = ", ".join(f'"{name}"' for name in (best or list(sources))[:30])
    raise InputError(f"{file.name} has {problem}. Set {section}.sheet to one of {names}.")


def _safely(work: Callable[[], Result], name: str, section: str | None) -> Result:
    """The libraries' errors quote cells, so neither they nor their text may travel on."""
    kind = f"not really a {Path(name).suffix.lower() or 'data'} file"
    key = f"{section}.encoding" if section else "--encoding"
    encoding = f'set {key} to its own, such as "cp1252", "utf-8" or "utf-16"'
    try:
        return work()
    except (InputError, MemoryError):
        raise
    except PermissionError:
        problem = "may not be read. Close it in other programs, and check its permissions."
    except UnicodeError:
        problem = f"holds text that cannot be decoded, or is {kind}. If it is one, {encoding}."
    except (Exception, pl.exceptions.PanicException):
        problem = (
            f"is cut off, damaged or {kind}. Copy or export it again, or give it the extension of "
            f"its real format. If it opens in other programs, {encoding}."
        )
    raise InputError(f"{name} {problem}")


def _refuse_totals(table: Table, name: str) -> None:
    """A row that sums all the others, or all those above it, is no respondent and no area."""
    sums: dict[int, dict[str, int]] = {}
    for column in table.frame.columns[:COLUMNS_SUMMED]:
        numbers = as_numbers(table.frame[column], None, table.decimal or ".").fill_nan(None)
        if not numbers.count():
            continue
        counted, is_largest = (numbers != 0).cast(pl.Int64), numbers == numbers.max()
        # A spreadsheet saves its sums as it shows them, rounded.
        slack = 1e-4 * numbers
        if (others := int(counted.sum()) - 1) > 2:
            for at in (is_largest & ((2 * numbers - numbers.sum()).abs() < slack)).arg_true():
                sums.setdefault(at, {})[column] = others
        # The first of several subtotals.
        is_subtotal = (counted.cum_sum() > 10) & ((2 * numbers - numbers.cum_sum()).abs() < slack)
        for at in is_subtotal.arg_true().head(1):
            sums.setdefault(at, {}).setdefault(column, 0)
    for at, columns in sums.items():
        last, (column, others) = at == table.cells.height - 1, next(iter(columns.items()))
        if len(columns) > 1 or (last and others >= 10):
            raise InputError(
                f"In {name}, row {at + 1:,} of the data{', the last,' * last} is a row of totals: "
                f'its "{column}" is the sum of other rows. Remove every such row.'
            )


def plain(cells: pl.Series) -> pl.Series:
    """As floats, integers or trimmed text."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return whole
    if cells.dtype == pl.Datetime:
        return dates.as_text(cells)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(f'Column "{cells.name}" holds neither numbers nor text. Leave it out.')
    text = cells.cast(pl.String)
    # A CSV's columns are trimmed already, and most hold only plain digits.
    if text.str.contains(r"^[!-~]+$").all():
        return text
    return rewritten(text, repaired, GARBLED).str.strip_chars().replace("", None)
