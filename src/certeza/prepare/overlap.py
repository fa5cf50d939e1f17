"""Which PSUs, households and people the periods share, found from their ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from certeza.arrays import Integers, a_row_of_each
from certeza.codes import as_keys
from certeza.config import Config
from certeza.config.periods import Periods
from certeza.config.survey import as_list
from certeza.design.design import Design, Units
from certeza.errors import InputError
from certeza.prepare.inspection import Inspection
from certeza.suggestions import rows_text


class Ids(NamedTuple):
    """One period's ids, in the form in which files of any format agree."""

    # A row for each PSU. Its first column tells the stratum.
    psus: pl.DataFrame
    # A row for each household, and for each row of the survey.
    households: pl.Series | None
    people: pl.Series | None


def read_ids(inspection: Inspection, config: Config, design: Design) -> Ids:
    assert config.periods
    settings, person = config.design, as_list(config.periods.person)

    def keys(names: list[str], unit: Integers | None) -> pl.Series:
        """As one text for each unit, or for each row."""
        rows = np.arange(inspection.rows) if unit is None else a_row_of_each(unit)
        parts = [as_keys(inspection.cells(name).gather(rows)) for name in names]
        empty = pl.repeat("", rows.size, eager=True)
        return pl.select(pl.concat_str(empty, *parts, separator="\x1f")).to_series()

    people = keys(person, None) if person else None
    if people is not None and (
        faulty := people.null_count() + people.drop_nulls().is_duplicated().sum()
    ):
        raise InputError(
            f"periods.person is empty or repeated in {rows_text(int(faulty))}. List all the "
            "columns that tell one person from another, such as the household's id too."
        )
    cluster = as_list(settings.strata) + as_list(settings.psu)
    own = as_list(settings.psu) or person or as_list(settings.household)
    psus = pl.DataFrame(
        {"stratum": keys(as_list(settings.strata), design.psu), "psu": keys(own, design.psu)}
    )
    if psus.is_duplicated().any():
        if not (config.periods.independent or design.replicates):
            raise InputError(
                "With no PSUs, certeza cannot tell which rows the periods share. Name the ids in "
                "periods.person, or set periods.independent = true if each sample is new."
            )
        psus = psus.with_columns(psu=pl.int_range(pl.len()).cast(pl.String))
    homes = design.household
    households = None if homes is None else keys(cluster + as_list(settings.household), homes)
    return Ids(psus, households, people)


def number(
    ids: Sequence[Ids], designs: Sequence[Design], settings: Periods
) -> tuple[list[Units], list[Integers | None]]:
    """Each period's units and people, numbered over all the periods."""
    counts = {each.replicates.count for each in designs if each.replicates}
    if len(counts) > 1 and not settings.independent:
        raise InputError(
            "The periods have different numbers of replicate weights, which cannot be matched. Use "
            "as many in each, or set periods.independent = true if the samples share no PSU."
        )

    def numbered(parts: Sequence[pl.Series | pl.DataFrame | None]) -> list:
        frames = [pl.DataFrame(part) for part in parts if part is not None]
        if not frames:
            return [None] * len(parts)
        tagged = (
            each.with_columns(period=at * settings.independent) for at, each in enumerate(frames)
        )
        numbers = pl.concat(tagged).select(pl.struct("period", pl.exclude("period")).rank("dense"))
        ends = np.cumsum([each.height for each in frames])[:-1]
        return np.split(numbers.to_series().to_numpy().astype(np.intp), ends)

    psus, strata = (
        numbered([each.psus for each in ids]),
        numbered([each.psus["stratum"] for each in ids]),
    )
    households = numbered([each.households for each in ids])
    units = []
    for at, design in enumerate(designs):
        sources = psus[at]
        if design.replicates:
            sources = at * settings.independent * max(counts) + np.arange(design.replicates.count)
        household = None if households[at] is None else households[at][design.household]
        units.append(Units(psus[at], strata[at], household, sources))
    return units, numbered([each.people for each in ids])
