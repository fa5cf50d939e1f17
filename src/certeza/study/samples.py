"""Repeated surveys of a population: stratified samples of whole PSUs from each of its regions."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from certeza.arrays import Integers
from certeza.design.domains import Breakdown, Role
from certeza.design.survey import Survey
from certeza.prepare.prepared import Prepared
from certeza.study.populations import Population

PSUS_PER_STRATUM = 10
IDENTICAL_REGIONS = 30
# So many of the identical regions are also compared with each other, as groups are.
GROUPS = 6


def census(population: Population) -> Prepared:
    """The whole population, whose estimates are the true values."""
    survey = Survey(population.rows, weight="weight", psu="psu", strata="region")
    return _prepared(population, population.rows, survey)


def surveys(
    population: Population, psus: int, count: int, seed: int, identical: bool = False
) -> Iterator[Prepared]:
    """PSUs are drawn with replacement. `identical` regions each draw from the whole population."""
    random = np.random.default_rng([seed, psus, identical])
    rows = population.rows.sort("region", "stratum", "psu", maintain_order=True)
    sizes = rows.select(pl.struct("region", "psu").rle())[:, 0].struct["len"].to_numpy().astype(int)
    starts = np.cumsum(sizes) - sizes
    in_region = np.bincount(rows["region"].to_numpy()[starts])
    first = np.cumsum(in_region) - in_region
    if identical:
        first, in_region = np.zeros(IDENTICAL_REGIONS, int), np.full(IDENTICAL_REGIONS, sizes.size)

    # Neighbouring strata of a region are merged into those of the sample.
    strata = max(2, psus // PSUS_PER_STRATUM)
    region, within = np.divmod(np.arange(first.size * psus), psus)
    layer = within * strata // psus
    low, high = (first[region] + at * in_region[region] // strata for at in (layer, layer + 1))
    stratum = region * strata + layer
    expansion = (high - low) / np.bincount(stratum)[stratum]
    weights = {"weight", *(each.weight or "weight" for each in population.indicators.values())}
    for _ in range(count):
        chosen = random.integers(low, np.maximum(high, low + 1))
        psu = np.repeat(np.arange(chosen.size), sizes[chosen])
        sample = rows[ranges(starts[chosen], sizes[chosen])].with_columns(
            pl.col(weights) * pl.Series(expansion[psu]),
            region=region[psu],
            stratum=stratum[psu],
            psu=psu,
        )
        survey = Survey(sample, weight="weight", psu="psu", strata="stratum")
        yield _prepared(population, sample, survey, with_groups=identical)


def _prepared(
    population: Population, rows: pl.DataFrame, survey: Survey, with_groups: bool = False
) -> Prepared:
    region = rows["region"].to_numpy()
    codes = [str(number) for number in range(region.max() + 1)]
    breakdowns = [
        Breakdown.nation(rows.height),
        Breakdown.of("region", codes, region, role=Role.REGION),
    ]
    if with_groups:
        index = np.where(region < GROUPS, region, -1)
        breakdowns.append(Breakdown.of("group", codes[:GROUPS], index))
    return Prepared(survey, population.indicators, breakdowns)


def ranges(starts: Integers, sizes: Integers) -> Integers:
    """The positions in each range, end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
