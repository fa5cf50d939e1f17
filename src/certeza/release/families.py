"""How the indicators of one domain follow from each other."""

from collections.abc import Mapping
from itertools import permutations

from certeza.config import Config
from certeza.design.indicators import Indicator, category_names

POPULATION = "population_total"
# Quantiles and measures of inequality do not add up over domains.
ADDITIVE = ("mean", "proportion", "ratio", "total", "relative_poverty")
# Each total, and the rate that divides it by the people whom its topic covers.
RATE_OF_TOTAL = {
    "poor_total": "poverty_rate",
    "employed_total": "employed_share",
    "unemployed_total": "unemployed_share",
}
# Any one of each set follows from the others.
LABOUR_IDENTITIES = [
    {"participation_rate", "inactive_share"},
    {"participation_rate", "employed_share", "unemployed_share"},
    {"unemployment_rate", "participation_rate", "employed_share"},
    {"unemployment_rate", "participation_rate", "unemployed_share"},
    {"unemployment_rate", "employed_share", "unemployed_share"},
    {"unemployment_rate", "employed_total", "unemployed_total"},
]


def families(indicators: Mapping[str, Indicator], config: Config) -> list[list[str]]:
    """The additive indicators, in groups that are hidden together. The population comes first.

    A family is computed from one column over the same people, as the labour shares, rates and
    totals are. A ratio joins the families of its two columns.
    """
    sources = {}
    for name, indicator in indicators.items():
        topic = indicator.topic if indicator.topic in ("poverty", "labour") else None
        section = config.income if name == "income_mean" else topic and getattr(config, topic)
        sources[name] = {(section.column.casefold(), "[]") if section else (topic or name, "")}
    for name, user in config.indicators.items():
        where = repr(sorted(user.where.items()))
        columns = {(each.casefold(), where) for each in (user.column, user.denominator) if each}
        sources |= dict.fromkeys(category_names(name, user) or [name], columns)

    groups: list[set[str]] = []
    for name in (name for name, each in indicators.items() if each.kind in ADDITIVE):
        linked = [group for group in groups if any(sources[name] & sources[i] for i in group)]
        groups = [group for group in groups if group not in linked] + [{name}.union(*linked)]
    return sorted((sorted(group) for group in groups), key=lambda group: POPULATION not in group)


def identities(config: Config) -> list[set[str]]:
    """Sets of indicators of which any one follows from the others, in every domain."""
    shares = [set(category_names(name, user)) for name, user in config.indicators.items()]
    return LABOUR_IDENTITIES + [each for each in shares if each]


def rates_of_totals(config: Config) -> dict[str, str]:
    """RATE_OF_TOTAL, and each user's total that has a mean or proportion of the same thing."""
    same = {"column", "codes", "where", "weight"}
    return RATE_OF_TOTAL | {
        name: other_name
        for (name, total), (other_name, other) in permutations(config.indicators.items(), 2)
        if total.kind == "total"
        and other.kind in ("mean", "proportion")
        and total.model_dump(include=same) == other.model_dump(include=same)
    }
