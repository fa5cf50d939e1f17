"""From a frame's columns to a checked design. One error reports every problem."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats, Integers, along_runs, run_starts
from certeza.codes import NUMPY_NUMBERS, number_codes, rank_numbers
from certeza.config.survey import Design as Settings
from certeza.config.survey import Replicates, as_list
from certeza.design.design import Design
from certeza.design.domains import number_pairs
from certeza.design.replicates import ReplicateWeights
from certeza.errors import InputError
from certeza.expressions import require_columns
from certeza.suggestions import rows_text

LOST_DIGITS = "an id that has lost digits", "Export the ids again, as text."


def declare(frame: pl.DataFrame, settings: Settings) -> Design:
    replicates = replicate_names(settings, frame.columns)
    require_columns(design_columns(settings) + replicates, frame.columns)
    if frame.is_empty():
        raise InputError("The frame has no rows. Give the whole sample.")
    columns = _Columns(frame)
    everyone = _Runs(np.zeros(1, dtype=np.intp), np.zeros(1, dtype=np.intp), frame.height)
    strata = columns.nest(everyone, as_list(settings.strata))
    units = clusters = columns.nest(strata, as_list(settings.psu))
    if not settings.psu:
        rows = np.arange(frame.height)
        units = strata.split(rows, rows)
    household = None
    if settings.household:
        household = columns.nest(clusters, as_list(settings.household)).of_rows()
    stratum_of_psu = np.empty(units.numbers.max() + 1, dtype=np.intp)
    stratum_of_psu[units.numbers] = strata.at(units.starts)
    psus = np.bincount(stratum_of_psu)
    fraction: Floats = np.zeros(psus.size)
    if settings.fpc and not columns.problems:
        fraction = columns.sampling_fraction(settings.fpc, strata.of_rows(), psus)
    weights = columns.weight(settings.weight) if settings.weight else np.ones(frame.height)
    ids = as_list(settings.psu or settings.household)
    ids = ids and as_list(settings.strata) + ids
    design = Design(
        weights,
        units.of_rows(),
        stratum_of_psu,
        fraction,
        bool(settings.psu),
        settings.lonely_psu,
        household,
        columns.replicates(settings.replicates, replicates, weights)
        if settings.replicates
        else None,
        pl.DataFrame([frame[name] for name in dict.fromkeys(ids)]) if ids else None,
    )
    if settings.lonely_psu == "fail" and not settings.replicates and design.lonely.any():
        columns.problems.append(
            f'Strata of "{", ".join(as_list(settings.strata or settings.psu))}" with a single '
            f'PSU: {design.lonely.sum():,}. As lonely_psu is "fail", merge each with a similar '
            "stratum, or choose another design.lonely_psu."
        )
    if columns.problems:
        raise InputError(*columns.problems)
    return design


def design_columns(settings: Settings) -> list[str]:
    """The columns that a design names, apart from its replicate weights."""
    named = [settings.weight, settings.strata, settings.psu, settings.household, settings.fpc]
    return [name for each in named for name in as_list(each)]


def replicate_names(settings: Settings, columns: Collection[str]) -> list[str]:
    """The listed columns, or those made of the prefix and a number, in the numbers' order."""
    if settings.replicates is None:
        return []
    chosen = settings.replicates.columns
    if chosen is None:
        pattern = re.compile(re.escape(settings.replicates.prefix or "") + r"_?(\d+)", re.I)
        # A prefix must not catch the main weight, as "w" would catch "w0".
        taken = {name.casefold() for name in design_columns(settings)}
        matches = {name: pattern.fullmatch(name) for name in sorted(columns)}
        numbers = {n: int(m[1]) for n, m in matches.items() if m and n.casefold() not in taken}
        chosen = sorted(numbers, key=numbers.__getitem__)
    limits.enforce(len(chosen), limits.REPLICATES, "replicate weights", "List fewer columns.")
    return chosen


class _Runs(NamedTuple):
    """Each row's unit. Ids come in runs, so only the first row of each run is looked at."""

    starts: Integers
    numbers: Integers
    rows: int

    def at(self, rows: Integers) -> Integers:
        return self.numbers[np.searchsorted(self.starts, rows, side="right") - 1]

    def of_rows(self) -> Integers:
        return along_runs(self.numbers, self.starts, self.rows)

    def split(self, starts: Integers, inner: Integers) -> "_Runs":
        """The units that shorter runs, with these numbers, mark out inside these units."""
        sizes = int(self.numbers.max()) + 1, int(inner.max()) + 1
        return _Runs(starts, number_pairs(self.at(starts), inner, *sizes)[0], self.rows)


class _Columns:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.problems: list[str] = []

    def refuse(self, names: Sequence[str], broken: np.ndarray, fault: str, remedy: str) -> None:
        """`broken` is (rows,) for one column, or (rows, columns) for several."""
        if count := np.count_nonzero(broken):
            faulty = np.compress(broken.reshape(len(broken), -1).any(axis=0), names)
            others = f", like {faulty.size - 1:,} more," if faulty.size > 1 else ""
            rows = rows_text(int(count))
            self.problems.append(f'Column "{faulty[0]}"{others} has {fault} in {rows}. {remedy}')

    def numbers(self, names: Sequence[str], what: str, remedy: str) -> Floats:
        """(rows, columns), all finite unless there is a problem."""
        part = [self.frame[name] for name in names]
        if text := [each.name for each in part if not each.dtype.is_numeric() and each.count()]:
            self.problems.append(f'Column "{text[0]}" does not hold numbers. Convert it.')
            return np.ones((self.frame.height, len(part)))
        arrays = [each.cast(pl.Float64).to_numpy() for each in part]
        values = arrays[0][:, None] if len(arrays) == 1 else np.array(arrays).T
        if not np.isfinite(values.sum()):
            self.refuse(names, np.isnan(values), f"an empty {what}", remedy)
            self.refuse(names, np.isinf(values), "an infinite value", "Correct it in the file.")
        return values

    def weights(self, names: Sequence[str], may_be_negative: bool = False) -> Floats:
        values = self.numbers(names, "weight", "Every row needs one; 0 leaves a row out.")
        if not may_be_negative:
            self.refuse(names, values < 0, "a negative weight", "Correct it; 0 leaves a row out.")
        return values

    def weight(self, name: str) -> Floats:
        weights = self.weights([name])[:, 0]
        if not weights.any():
            self.problems.append(
                f'Column "{name}" is zero in every row. Name the column of weights.'
            )
        return weights

    def nest(self, outer: _Runs, names: Sequence[str]) -> _Runs:
        """Number the units that these ids mark out inside the outer ones."""
        for name in names:
            cells = self.frame[name]
            is_plain = cells.dtype in NUMPY_NUMBERS
            alike = cells if is_plain and not cells.has_nulls() else cells.rle_id()
            starts = run_starts(alike.to_numpy(), known=outer.starts)
            ids = cells[starts]
            numbers = (rank_numbers if is_plain else number_codes)(ids)[1]
            empty = numbers < 0, "an empty design id", "Every row needs one; fill it in."
            for broken, fault, remedy in (empty, (_lost_digits(ids), *LOST_DIGITS)):
                if broken.any():
                    self.refuse([name], along_runs(broken, starts, outer.rows), fault, remedy)
            outer = outer.split(starts, numbers + 1)
        return outer

    def sampling_fraction(self, name: str, stratum: Integers, psus: Integers) -> Floats:
        """From each stratum's population of PSUs, or from the fraction itself."""
        size = self.numbers([name], "population size", "Every row needs its stratum's.")[:, 0]
        if self.problems:
            return np.zeros(psus.size)
        first = np.empty(psus.size)
        first[stratum[::-1]] = size[::-1]
        counts = size.max() > 1
        for broken, fault, remedy in [
            (size < 0, "a negative population size", "Correct it."),
            (
                counts & (size < 1),
                "a sampling fraction among population sizes",
                "Give every stratum its number of PSUs, or every stratum its fraction.",
            ),
            (size != first[stratum], "a value that varies within a stratum", "Give each one."),
            (
                counts & (size < psus[stratum]),
                "a population smaller than the stratum's sample of PSUs",
                "Give the number of PSUs in the stratum's population.",
            ),
        ]:
            if broken.any():
                self.refuse([name], broken, fault, remedy)
                return np.zeros(psus.size)
        return psus / first if counts else first

    def replicates(
        self, settings: Replicates, names: list[str], weight: Floats
    ) -> ReplicateWeights | None:
        if len(names) < 2:
            self.problems.append(
                f'Fewer than two columns are named "{settings.prefix}" followed by a number. '
                "Correct design.replicates.prefix, or list design.replicates.columns."
            )
            return None
        # Successive differences and Fay's method can give negative weights, and offices use them.
        may_be_negative = settings.method in ("sdr", "brr")
        cells = [self.frame[name] for name in names]
        columns = [each.cast(pl.Float64).to_numpy() for each in cells if each.dtype.is_numeric()]
        if len(columns) < len(names):
            self.weights(names, may_be_negative)
        if self.problems:
            return None
        scale = weight if settings.multipliers else 1
        # Some offices number the full sample's weight as replicate 0.
        if settings.prefix and re.search(r"(?<!\d)0+$", names[0][len(settings.prefix) :]):
            is_copy = np.allclose(scale * columns[0], weight, 1e-3, 0.5 * (weight.mean() > 50))
            columns = columns[int(is_copy) :]
        with np.errstate(invalid="ignore"):
            replicates = ReplicateWeights.of(settings, columns, scale)
        # The full check copies every weight, so it waits for a sign of trouble.
        if not all(
            0 <= a.min() <= a.max() < np.inf for a in (replicates.scale, replicates.factors)
        ):
            self.weights(names, may_be_negative)
        if self.problems:
            return None
        population = replicates.scale @ replicates.factors.mean(axis=1)[replicates.pattern]
        if settings.rscales and len(settings.rscales) != len(columns):
            self.problems.append(
                f"design.replicates.rscales has {len(settings.rscales)} values for "
                f"{len(columns)} replicate weights. Give one for each."
            )
        if not 0.5 < population / weight.sum() < 2:
            self.problems.append(
                "The replicate weights do not add up to about the same population as "
                "design.weight. Check the columns, and set design.replicates.multipliers to true "
                "only if they hold factors that multiply the weight."
            )
        return replicates


def _lost_digits(ids: pl.Series) -> Flags:
    """Rounding merges distinct units, which nothing later could notice."""
    if ids.dtype == pl.String:
        return ids.str.contains(r"^\d[.,]\d{1,6}E\+\d\d$").fill_null(False).to_numpy()
    if ids.dtype.is_float():
        return np.abs(ids.to_numpy()) > 2.0 ** (24 if ids.dtype == pl.Float32 else 53)
    return np.zeros(len(ids), dtype=bool)
