"""What a column's cells mean as codes or as numbers, whatever format they came in."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from certeza.arrays import Integers, along_runs, run_starts
from certeza.config.base import Code
from certeza.errors import InputError

# The types that are ranked as NumPy arrays. Any other, such as Int128, is ranked as text.
NUMPY_NUMBERS = (
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.Float32, pl.Float64),
)


def code_text(code: Code) -> str:
    """One code as the outputs write it."""
    return str(int(code)) if isinstance(code, float) and code.is_integer() else str(code).strip()


def as_codes(cells: pl.Series) -> pl.Series:
    """Cells as code text: "1" for the number 1.0, text as in the file, null where empty."""
    if cells.dtype.is_float():
        whole = cells.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with(
            (whole == cells).fill_null(False), cells.fill_nan(None).cast(pl.String)
        )
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    text = cells.cast(pl.String).str.strip_chars().replace("", None)
    text = text.str.normalize("NFC").str.replace_all("\u00a0", " ")
    # Programs that hold codes as floats export them as "1.0". Among integers, "1.000" is 1000.
    if any(text.str.contains(rf"^-?\d+{end}$").all() for end in ["[.,]0+", "([.,]00?)?"]):
        return text.str.replace(r"[.,]0+$", "")
    return text


def as_keys(cells: pl.Series) -> pl.Series:
    """Codes in the form in which they are compared: "01", 1 and 1.0 agree, as do "A" and "a"."""
    text = as_codes(cells).str.to_lowercase()
    return text.str.replace(r"^(-?)\+?0*(\d+)(?:[.,]0{1,2})?$", "${1}${2}")


def keys_of(codes: Iterable[Code]) -> list[str]:
    return as_keys(pl.Series([code_text(code) for code in codes], dtype=pl.String)).to_list()


def is_among(cells: pl.Series, codes: Iterable[Code]) -> pl.Series:
    """Whether each cell holds one of the codes. An empty cell holds the code ""."""
    keys = pl.Series(keys_of(codes), dtype=pl.String)
    empty = keys.has_nulls()
    if cells.dtype.is_float():
        # Stata's floats round a code such as 99999999, so the code is rounded likewise.
        return cells.is_in(keys.cast(cells.dtype, strict=False).implode()).fill_null(empty)
    distinct = cells.drop_nulls().unique()
    found = distinct.filter(as_keys(distinct).is_in(keys.implode()))
    return cells.is_in(found.implode()).fill_null(empty)


def number_codes(cells: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct codes in natural order ("R2" before "R10"), and each cell's position or -1."""
    if cells.dtype in NUMPY_NUMBERS:
        numbers, ranks = rank_numbers(cells)
        return as_codes(pl.Series("code", numbers)), ranks
    distinct = cells.drop_nulls().unique()
    code = pl.col("code")
    # Blank text is no code.
    table = pl.DataFrame({"cell": distinct, "code": as_codes(distinct)}).drop_nulls()
    table = table.sort(
        code.cast(pl.Float64, strict=False),
        code.str.extract(r"^(\D*)").str.to_lowercase().str.normalize("NFKD"),
        code.str.extract(r"(\d+)").cast(pl.Float64, strict=False),
        code,
        nulls_last=True,
    )
    if table.is_empty():
        return table["code"], np.full(len(cells), -1, dtype=np.int32)
    position = cells.replace_strict(
        table["cell"], table["code"].rle_id(), default=-1, return_dtype=pl.Int32
    )
    return table["code"].unique(maintain_order=True), position.to_numpy()


def rank_numbers(cells: pl.Series) -> tuple[np.ndarray, Integers]:
    """The distinct numbers in rising order, and each cell's position or -1."""
    if cells.has_nulls() or (cells.dtype.is_float() and cells.is_nan().any()):
        known = cells.is_not_nan().fill_null(False)
        position: Integers = np.full(len(cells), -1, dtype=np.int32)
        distinct, position[known.to_numpy()] = rank_numbers(cells.filter(known))
        return distinct, position
    values = cells.to_numpy()
    # Codes often come in runs, so only the first of each is looked up.
    starts = run_starts(values)
    distinct, position = _ranks(values if 4 * starts.size > values.size else values[starts])
    if position.size < values.size:
        position = along_runs(position, starts, values.size)
    return distinct, position


def _ranks(values: np.ndarray) -> tuple[np.ndarray, Integers]:
    """Small whole numbers, as most codes are, need no sorting."""
    if values.size and 0 <= values.min() <= values.max() < 2**16:
        whole = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or np.array_equal(whole, values):
            seen = np.bincount(whole) > 0
            return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1)[whole]
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values).astype(np.int32)


def as_numbers(cells: pl.Series, usual: str | None, stated: str | None = None) -> pl.Series:
    """Cells as Float64: null where empty, and NaN where text is no number.

    Text may group its thousands. Its decimal mark is the stated one, or else the one that reads
    the whole column, or else the file's usual one.
    """
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64)
    mark = stated or usual or "."
    first = _parse(cells, mark)
    if stated or (usual and not first.is_nan().any() and not _looks_grouped(cells, first, mark)):
        return first
    second = _parse(cells, "," if mark == "." else ".")
    if first.is_nan().any() or second.is_nan().any() or first.equals(second):
        return min(first, second, key=lambda numbers: numbers.is_nan().sum())
    raise InputError(
        f'In column "{cells.name}", a mark before three digits could be a decimal mark or a '
        "thousands separator. Save the numbers without thousands separators and with more "
        'decimals, or set survey.decimal (for a joined file, its own decimal) to "." or ",".'
    )


def _looks_grouped(text: pl.Series, numbers: pl.Series, mark: str) -> bool:
    """As 640 beside 1.234: a program that wrote decimals would give 640.000, and 1.23 for 1.230."""
    marked = text.str.contains(mark, literal=True)
    if not marked.any() or not text.filter(marked).str.contains(r"^-?[1-9]\d{0,2}.\d{3}$").all():
        return False
    whole = numbers.filter(~marked & (numbers > 0)).to_numpy()
    if not whole.size or whole.max() >= 1000:
        return False
    larger = np.median(whole) > 10 * np.median(numbers.filter(marked).abs().to_numpy())
    return bool(larger or text.filter(marked).str.ends_with("0").any())


def _parse(text: pl.Series, decimal: str) -> pl.Series:
    plain = text if decimal == "." else text.str.replace_many([",", "."], [".", ","])
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    plain = plain.str.replace("−", "-", literal=True)
    grouped = plain.str.contains(r"^[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?$").fill_null(False)
    plain = plain.str.replace_all(r"[,'’\s]", "").zip_with(grouped, plain)
    numbers = plain.cast(pl.Float64, strict=False)
    return numbers.fill_null(np.nan).zip_with(text.is_not_null(), numbers)
