"""The domains: the nation, the regions, breakdowns, bands and crossings."""

from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl

from certeza.codes import as_keys, code_text, is_among, number_codes
from certeza.config import Config
from certeza.config.report import Labels
from certeza.config.survey import Bands
from certeza.design.design import Design
from certeza.design.disguise import disguise
from certeza.design.domains import Breakdown, Role, limit_domains
from certeza.prepare.inspection import Inspection
from certeza.prepare.population import Population
from certeza.suggestions import rows_text


def build_breakdowns(
    inspection: Inspection, config: Config, weight: pl.Series, design: Design | None
) -> list[Breakdown]:
    settings, singles = config.domains, {}
    for name in dict.fromkeys(name for parts in settings.splits for name in parts):
        people = Population(inspection, "domains", weight)
        if bands := settings.bands.get(name):
            singles[name] = by_bands(people, name, bands)
        else:
            singles[name] = _by_codes(people, name, config, design)
    if inspection.problems:
        return []
    breakdowns = [Breakdown.nation(inspection.rows)]
    for parts in settings.splits:
        breakdown = reduce(Breakdown.cross, (singles[name] for name in parts))
        if parts == (settings.region,):
            breakdown = replace(breakdown, role=Role.REGION)
        if not breakdown.codes:
            inspection.problems.append(
                f'The domains of "{breakdown.name}" hold no row. Check for empty or missing cells.'
            )
        if len(set(breakdown.codes)) < len(breakdown.codes):
            inspection.problems.append(
                f'Colons in the codes of "{breakdown.name}" make two domains alike. Remove them.'
            )
        breakdowns.append(breakdown)
        limit_domains(sum(len(breakdown.codes) for breakdown in breakdowns), "in all")
    return breakdowns


def _by_codes(people: Population, column: str, config: Config, design: Design | None) -> Breakdown:
    inspection = people.inspection
    cells = people.require(column, inspection.cells(column))
    codes, index = number_codes(cells)
    labels = inspection.column(column).value_labels
    named = is_among(codes, [*labels, *config.report.labels.get(column, Labels()).codes])
    # The codes of a table of areas are public, and the survey's must all be among them.
    public = config.small_area and column == config.domains.region
    fractional = codes.str.contains(r"^-?\d+\.\d+$")
    sign = ""
    if design and not public:
        psu = design.psu if design.clustered else None
        sign = disguise(codes, index, named, design.weights, psu, design.household)
    if sign:
        inspection.report(
            column,
            f"has {len(codes):,} distinct values, {sign}, like an amount or an id. Name a column "
            "of groups, or group an amount with domains.bands.",
        )
        codes = codes.clear()
    elif fractional.any() and (cells.dtype.is_float() or not _numbered_sections(codes)):
        count = np.isin(index, np.flatnonzero(fractional)).sum()
        inspection.report(
            column,
            f"has a fractional code in {rows_text(count)}. Correct it or, for an amount, use "
            "domains.bands.",
        )
    elif clashes := len(codes) - as_keys(codes).n_unique():
        inspection.report(
            column,
            f"has codes that differ only in letter case or leading zeros ({clashes:,} of them). "
            "Spell each group in one way.",
        )
    label = inspection.column(column).label
    return Breakdown.of(column, codes.to_list(), index, [labels.get(c) or c for c in codes], label)


def _numbered_sections(codes: pl.Series) -> bool:
    """Text codes may run as 1.1, 1.2, unlike amounts or a few mistakes among whole numbers."""
    sections = codes.str.contains(r"^\d{1,2}\.\d+$").sum()
    return 2 * sections >= codes.str.contains(r"^-?(\d+|\d{3,}\.\d+)$").sum()


def by_bands(people: Population, name: str, bands: Bands) -> Breakdown:
    values = people.require(bands.column, people.inspection.amounts(bands.column))
    people.leave_out(values < bands.starts[0], bands.column, "below_first_band")
    band = np.searchsorted(bands.starts, values.fill_null(-np.inf).to_numpy(), side="right") - 1
    # Ages are in completed years, so the band from 15 to under 25 reads 15-24.
    step = int(all(start.is_integer() for start in bands.starts))
    ends = [dict.fromkeys([low, high - step]) for low, high in pairwise(bands.starts)]
    names = ["-".join(map(code_text, pair)) for pair in ends]
    names.append(f"{code_text(bands.starts[-1])}+")
    used, index = number_codes(pl.Series(band).replace(-1, None))
    codes = [names[int(at)] for at in used]
    label = people.inspection.column(bands.column).label
    return Breakdown.of(name, codes, index, title=label)
