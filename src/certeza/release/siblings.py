"""Figures that are withheld because an unreliable one of the same domain would follow."""

from functools import cache

import polars as pl

from certeza.config import Config
from certeza.release.families import POPULATION, identities, rates_of_totals
from certeza.release.frames import CELL, WITHHELD, conform, is_small_area

# Kept first, in this order. Other rates come next, then totals, and the population last.
HEADLINES = {"unemployment_rate": -2, "participation_rate": -1}
# A topic that misses less than this share of the population covers it, for a reader's purposes.
NEGLIGIBLE = 0.01

indicator = pl.col("indicator")


def revealing_figures(
    estimates: pl.DataFrame, design: pl.DataFrame, config: Config
) -> pl.DataFrame:
    """Rows of WITHHELD. The survey's own figures and the small-area ones are separate sets."""
    always, rates = identities(config), rates_of_totals(config)
    related = {POPULATION, *rates, *rates.values()}.union(*always)

    def priority(name: str) -> tuple[object, ...]:
        return name == POPULATION, name in rates, HEADLINES.get(name, 0), name

    @cache
    def revealing(usable: tuple, unreliable: tuple, covering: tuple) -> list[str]:
        ties = always + [{t, rate, POPULATION} for t, rate in rates.items() if rate in covering]
        shown: set[str] = set()
        for name in sorted(usable, key=priority):
            if _closure(shown | {name}, ties).isdisjoint(unreliable):
                shown.add(name)
        return [name for name in usable if name not in shown]

    population = pl.col("population")
    everyone = population.filter(indicator == POPULATION).first().over("domain", "code")
    coverage = design.select(*CELL, covers=(population / everyone - 1).abs() < NEGLIGIBLE)
    is_unreliable = pl.col("quality") == "unreliable"
    domains = (
        estimates.filter(pl.col("method").is_in(["direct", "small_area"]), indicator.is_in(related))
        .join(coverage, CELL, "left", maintain_order="left")
        .group_by("domain", "code", small_area=is_small_area, maintain_order=True)
        .agg(
            usable=indicator.filter(~is_unreliable, ~pl.col("confidential")),
            unreliable=indicator.filter(is_unreliable, pl.col("estimate").is_not_null()),
            covering=indicator.filter("covers"),
        )
    )
    states = domains.select("usable", "unreliable", "covering").iter_rows()
    names = pl.Series([revealing(*map(tuple, state)) for state in states], dtype=pl.List(pl.String))
    rows = domains.with_columns(indicator=names, rule=pl.lit("reveals_unreliable"))
    return conform(rows.explode("indicator").drop_nulls("indicator"), WITHHELD)


def _closure(known: set[str], ties: list[set[str]]) -> set[str]:
    """All that follows from the known indicators."""
    while found := [tie for tie in ties if len(tie - known) == 1]:
        known = known.union(*found)
    return known
