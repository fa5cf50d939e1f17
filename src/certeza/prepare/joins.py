"""Adds the columns of a household file or a lookup table to the survey's rows."""

from collections.abc import Iterable

import polars as pl

from certeza.codes import as_keys
from certeza.config.preparation import Join, paired
from certeza.inputs.tables import TableFile
from certeza.prepare.inspection import Column, Inspection
from certeza.prepare.prepared import Step
from certeza.suggestions import rows_text


def join(inspection: Inspection, settings: Join, file: TableFile, taken: dict[str, str]) -> None:
    """`taken` has the survey's name for each column to add, and the file's."""
    on = paired(settings.on)
    found, problems = file.find([*on.values(), *taken.values()])
    inspection.problems += problems
    if problems or not inspection.sound(*on):
        return
    table = file.read(found)
    left, right = key_frames(map(inspection.cells, on), map(table.frame.get_column, on.values()))
    named = ", ".join(f'"{name}"' for name in on.values())
    if repeated := int(right.drop_nulls().is_duplicated().sum()):
        inspection.problems.append(
            f"{file.name} repeats its key, {named}, in {rows_text(repeated)}. Add the columns that "
            "tell them apart to `on`, or make this file survey.path and join the other to it."
        )
        return
    rows = matching_rows(left, right)
    if rows.null_count() and (settings.unmatched == "refuse" or not rows.count()):
        keep = ', or set unmatched = "keep" to leave their new columns empty' * bool(rows.count())
        inspection.problems.append(
            f"{file.name} has no match by {named} for {rows_text(rows.null_count())} of the "
            f"survey. Check that both files hold the same keys for the same round{keep}."
        )
        return
    unused = table.cells.height - rows.drop_nulls().n_unique()
    by = ", ".join(ours if ours == theirs else f"{ours} = {theirs}" for ours, theirs in on.items())
    inspection.steps.append(Step("join", file.name, by, rows.count(), rows.null_count(), unused))
    columns = Column.all_of(table, settings.decimal)
    for name, theirs in taken.items():
        column = columns[theirs].at(rows)
        if name not in inspection.columns:
            inspection.columns[name] = column
            continue
        ours, added = _comparable(inspection.columns[name].cells, column.cells)
        if differing := int((ours.ne_missing(added) & rows.is_not_null()).sum()):
            inspection.report(
                name,
                f"is also in {file.name}, with another value in {rows_text(differing)}. List the "
                f"columns to take from that file, under another name if need be: columns = {{ "
                f'new_name = "{theirs}" }}.',
            )


def key_frames(
    ours: Iterable[pl.Series], theirs: Iterable[pl.Series]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' keys, in one form and under the same names."""
    pairs = {
        f"key {at}": _comparable(*pair) for at, pair in enumerate(zip(ours, theirs, strict=True))
    }
    left, right = (pl.DataFrame({key: pair[at] for key, pair in pairs.items()}) for at in (0, 1))
    return left, right


def matching_rows(left: pl.DataFrame, right: pl.DataFrame) -> pl.Series:
    """For each row on the left, the number of its match on the right, or null."""
    return left.join(right.with_row_index("row"), left.columns, "left", maintain_order="left")[
        "row"
    ]


def _comparable(ours: pl.Series, theirs: pl.Series) -> tuple[pl.Series, pl.Series]:
    """So that "01" in a CSV meets 1.0 in an SPSS file."""
    if ours.dtype.is_numeric() and theirs.dtype.is_numeric():
        dtype = pl.Int64 if ours.dtype == theirs.dtype == pl.Int64 else pl.Float64
        return ours.cast(dtype), theirs.cast(dtype)
    return as_keys(ours), as_keys(theirs)
