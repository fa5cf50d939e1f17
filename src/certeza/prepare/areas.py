"""The table of areas: read, checked, and matched to the survey's regions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats, Integers
from certeza.codes import as_codes, as_keys, as_numbers, keys_of, number_codes
from certeza.config import Config
from certeza.config.small_area import AreaSettings
from certeza.design.domains import Breakdown, Domain, Role
from certeza.errors import InputError
from certeza.inputs.tables import read_table
from certeza.prepare.area_covariates import covariate_problems, standardised
from certeza.prepare.census import MOST_AREAS, Census, read_census
from certeza.prepare.census_groups import Crossing, crossing
from certeza.prepare.census_match import (
    Matched,
    categorical_predictors,
    match_census,
    table_of_areas,
)
from certeza.prepare.neighbours import neighbour_pairs, touching
from certeza.prepare.prepared import Prepared
from certeza.suggestions import first_few, nearest

FEWEST_SAMPLED = 3


@dataclass(frozen=True)
class Areas:
    """Every area, sampled or not, in natural order. Arrays are (areas,)."""

    breakdown: Breakdown
    benchmark_breakdown: Breakdown
    # Each area's position in `benchmark_breakdown`.
    region: Integers
    people: Floats
    # The covariates.
    columns: dict[str, Floats]
    settings: AreaSettings
    # Those that are to be modelled, where the configuration names them.
    indicators: Sequence[str] | None = None
    # (pairs, 2) the areas that touch, for spatial effects.
    neighbours: Integers | None = None
    census: Matched | None = None
    # The breakdowns within areas to which the census gives figures.
    crossings: Sequence[Crossing] = ()

    def completed(self, surveyed: Breakdown) -> Breakdown:
        """One of the survey's breakdowns, with any modelled domains that have no sample."""
        modelled = [self.breakdown, *(each.breakdown for each in self.crossings)]
        return next((each for each in modelled if each.name == surveyed.name), surveyed)

    @cached_property
    def members(self) -> list[Integers]:
        """The areas of each benchmark region."""
        order = np.argsort(self.region, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.region))[:-1])

    def design(self, covariates: Sequence[str]) -> Floats:
        columns = (standardised(self.columns[name]) for name in covariates)
        return np.column_stack([np.ones(self.people.size), *columns])

    def named(self, prepared: Prepared) -> Prepared:
        """The survey with the table's names for its areas, in their crossings too."""
        column, areas = self.breakdown.name, self.breakdown
        names = dict(zip(areas.codes, areas.labels, strict=True))

        def renamed(each: Breakdown, domain: Domain) -> Domain:
            parts = zip(each.columns, *domain, strict=True)
            labels = (names[code] if part == column else label for part, code, label in parts)
            return Domain(domain.codes, tuple(labels))

        breakdowns = [
            replace(each, domains=[renamed(each, domain) for domain in each.domains])
            for each in prepared.breakdowns
        ]
        return replace(prepared, breakdowns=breakdowns)


class AreaSources:
    """The files that a job's rounds share, each read when it is first needed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._census: Census | None = None

    def census(self, prepared: Prepared) -> Census:
        categorical = categorical_predictors(prepared)
        self._census = self._census or read_census(self.config, categorical)
        if self._census.categories.keys() != {name for name in categorical if categorical[name]}:
            raise InputError(
                "A predictor holds categories in one period and numbers in another. List it under "
                "small_area.census.categorical."
            )
        return self._census

    @cached_property
    def touching(self) -> dict[str, set[str]]:
        if self.config.report.map is None:
            raise InputError("small_area.spatial takes neighbours from a map. Add [report.map].")
        return touching(self.config.report.map)


def read_areas(
    prepared: Prepared, config: Config, sources: AreaSources | None = None
) -> Areas | None:
    settings, surveyed = config.small_area, prepared.regions
    if settings is None:
        return None
    if surveyed is None:
        raise InputError("[small_area] needs areas to model. Set domains.region to their column.")
    if not (config.income or config.poverty or config.labour or settings.indicators):
        raise InputError(
            "[small_area] has nothing to model. Add [income], [poverty] or [labour], or name "
            "indicators in small_area.indicators."
        )
    indicators = settings.indicators and _indicators(settings.indicators, prepared)
    sources, least = sources or AreaSources(config), config.confidentiality.minimum_rows
    census = sources.census(prepared) if settings.census else None
    if settings.areas:
        columns = [surveyed.name, *settings.columns]
        table = read_table(
            settings.areas, columns, settings.encoding, settings.sheet, "small_area", MOST_AREAS
        )
        areas = match_areas(table.frame, surveyed, settings, settings.areas.name, table.decimal)
    else:
        assert census
        areas = match_areas(
            table_of_areas(census, surveyed, least), surveyed, settings, census.name
        )
    areas = replace(areas, indicators=indicators)
    if census:
        matched = match_census(census, prepared, areas.breakdown, least)
        surveyed_named = areas.named(prepared).breakdowns
        found = (crossing(each, areas.breakdown, matched) for each in surveyed_named)
        people = areas.people if settings.population else matched.people
        areas = replace(areas, people=people, census=matched, crossings=[*filter(None, found)])
    if settings.spatial:
        areas = replace(areas, neighbours=neighbour_pairs(sources.touching, areas.breakdown.codes))
    return areas


def _indicators(named: Sequence[str], prepared: Prepared) -> list[str]:
    """The name of a set of categories stands for each of them."""
    known = [
        name for name in prepared.publishable if prepared.indicators[name].topic != "population"
    ]
    found = {
        name: [name] if name in known else [each for each in known if each.startswith(f"{name}.")]
        for name in named
    }
    if unknown := [name for name, members in found.items() if not members]:
        raise InputError(
            *(
                f'small_area.indicators names "{name}", which this run cannot model.'
                f"{nearest(name, known)} Choose among {_named(known)}."
                for name in unknown
            )
        )
    return [name for members in found.values() for name in members]


def match_areas(
    table: pl.DataFrame,
    surveyed: Breakdown,
    settings: AreaSettings,
    source: str,
    decimal: str | None = None,
) -> Areas:
    """Check a table of areas, which errors call `source`, and match it to the survey's."""

    def refuse(problems: Sequence[str]) -> None:
        if problems:
            raise InputError(*(f"{source}: {problem}" for problem in dict.fromkeys(problems)))

    limits.enforce(table.height, MOST_AREAS, f"areas in {source}", "Use larger areas.")
    column, known = surveyed.name, keys_of(surveyed.codes)
    refuse(_key_problems(table[column], dict(zip(known, surveyed.codes, strict=True))))
    table = table[np.argsort(number_codes(as_keys(table[column]))[1])]
    place = {key: at for at, key in enumerate(as_keys(table[column]))}
    sampled = np.array([place[key] for key in known])
    codes = _spelt_like(surveyed.codes, table[column]).scatter(sampled, surveyed.codes)

    numbers = {name: as_numbers(table[name], decimal).to_numpy() for name in settings.numbers}
    refuse(_cell_problems(table, numbers, codes, sampled, settings))
    of_sampled = {name: values[sampled] for name, values in numbers.items()}
    refuse([each for names in settings.sets for each in covariate_problems(names, of_sampled)])

    labels = as_codes(table[settings.label]).fill_null(codes) if settings.label else codes.clone()
    for at, code, label in zip(sampled.tolist(), surveyed.codes, surveyed.labels, strict=True):
        if label != code:
            labels[at] = label
    index = np.append(sampled, -1)[surveyed.index]
    areas = Breakdown.of(column, list(codes), index, list(labels), surveyed.label, Role.REGION)
    region, regions = np.zeros(table.height, dtype=int), Breakdown.nation(index.size)
    if settings.benchmark:
        cells = table[settings.benchmark]
        region = number_codes(as_keys(cells))[1]
        names = as_codes(cells).gather(np.unique(region, return_index=True)[1]).to_list()
        regions = Breakdown.of(settings.benchmark, names, np.append(region, -1)[index])
    people = numbers[settings.population] if settings.population else np.ones(table.height)
    return Areas(areas, regions, region, people, numbers, settings)


def _key_problems(cells: pl.Series, surveyed: dict[str, str]) -> list[str]:
    """`surveyed` holds the survey's code for each of its keys."""
    keys, codes = as_keys(cells), as_codes(cells)
    problems, listed = [], set(keys)
    if keys.null_count():
        problems.append(
            f'column "{cells.name}" is empty in {keys.null_count():,} of its rows. Fill it in, or '
            "remove totals and notes."
        )
    if repeated := codes.filter(keys.is_duplicated()).drop_nulls().unique().sort().to_list():
        problems.append(
            f'column "{cells.name}" has a duplicate key: {_named(repeated)}. Keep one row an area.'
        )
    if absent := [code for key, code in surveyed.items() if key not in listed]:
        problems.append(
            f'column "{cells.name}" lacks areas that the survey has: {_named(absent)}. Add a row '
            "for each, with the survey's code."
        )
    if len(surveyed) < FEWEST_SAMPLED:
        problems.append(
            f"the survey has {len(surveyed)} of its areas, and a model needs {FEWEST_SAMPLED} or "
            "more. Use finer areas, or do without a small-area model."
        )
    return problems


def _spelt_like(surveyed: Sequence[str], cells: pl.Series) -> pl.Series:
    """A spreadsheet drops leading zeros and a CSV may add them, so follow the survey's codes."""
    widths, keys = {len(code) for code in surveyed}, as_keys(cells)
    padded = len(widths) == 1 and any(code.startswith("0") for code in surveyed)
    numeric = keys.str.zfill(widths.pop() if padded else 0)
    return numeric.zip_with(keys.str.contains(r"^\d+$"), as_codes(cells))


def _cell_problems(
    table: pl.DataFrame,
    numbers: dict[str, Floats],
    codes: pl.Series,
    sampled: Integers,
    settings: AreaSettings,
) -> list[str]:
    faults = [
        (~np.isfinite(values), f'covariate "{name}" is empty or not a number', "Fill it in")
        for name, values in numbers.items()
        if name != settings.population
    ]
    if settings.population:
        people = numbers[settings.population]
        faults += [
            (
                ~(np.isfinite(people) & (people > 0)),
                f'population "{settings.population}" is not a number above zero',
                "Give each area's count of people",
            ),
            (
                np.isclose(2 * people, people.sum(), rtol=0.001)
                & ~np.isin(range(people.size), sampled),
                f'population "{settings.population}" is the total of the other rows',
                "Remove the row of totals",
            ),
        ]
    if settings.benchmark:
        empty = as_keys(table[settings.benchmark]).is_null().to_numpy()
        what = f'benchmark "{settings.benchmark}" is'
        faults.append((empty, f"{what} empty", "Fill it in"))
        misspelt = _rare_spellings(table[settings.benchmark])
        faults.append((misspelt, f"{what} spelt unlike its other rows", "Spell it one way"))
    return [
        f"{what} for {_named(codes.filter(found).to_list())}. {remedy}."
        for found, what, remedy in faults
        if found.any()
    ]


def _rare_spellings(cells: pl.Series) -> Flags:
    """A stray accent or full stop would otherwise split a region in two."""
    key = pl.col("key")
    plain = key.str.normalize("NFKD").str.replace_all(r"\p{M}|[.,;]+$", "")
    rare = key != key.mode().sort().first().over(plain)
    return as_keys(cells).to_frame("key").select(rare.fill_null(False)).to_series().to_numpy()


def _named(codes: Sequence[str]) -> str:
    return first_few(f'"{code[:40]}"' for code in codes)
