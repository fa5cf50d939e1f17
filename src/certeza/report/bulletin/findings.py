"""Sentences written from the published figures. A difference is stated only if its test holds."""

from typing import NamedTuple

from certeza.report.bulletin.figures import Figure, Figures, Split, published, ranked
from certeza.report.bulletin.prose import Prose

# Indicators with a sentence of their own in the messages, in the order they are told.
TOLD = [
    "poverty_rate",
    "poor_total",
    "extreme_poverty_rate",
    "income_mean",
    "income_median",
    "gini",
    "unemployment_rate",
    "participation_rate",
    "employed_total",
    "population_total",
]
REGIONS_TOLD = 10


class Finding(NamedTuple):
    subject: str
    paragraphs: list[str]


def key_findings(figures: Figures, words: Prose) -> list[Finding]:
    if figures.nation:
        found = _national(figures, figures.nation, words)
    else:
        found = _regional(figures, figures.regions, words) if figures.regions else []
    for split in [figures.regions, *figures.breakdowns]:
        if split and not split.is_crossing:
            sentences = [
                words.say("about", indicator=words.indicator(name), finding=text)
                for name in figures.headline
                if (text := _differences(split, name, words))
            ]
            found.append(Finding(words.partition(split.domain), sentences[:2]))
    return [finding for finding in found if any(finding.paragraphs)]


def commentary(regions: Split, indicator: str, words: Prose) -> str:
    """The range is that of the published estimates: no region is called the highest."""
    order = ranked(regions[indicator])
    text = words.say(
        "range_of_all" if len(order) == len(regions) else "range_of_published",
        count=words.number(len(order)),
        low=f"{words.quoted(order[-1])} ({order[-1].label})",
        high=f"{words.quoted(order[0])} ({order[0].label})",
    )
    if differences := _differences(regions, indicator, words):
        text += " " + words.say("tests_show", finding=differences)
    elif any(figure.verdict for figure in order):
        text += " " + words.say("tests_unclear")
    if any(figure.modelled and not figure.verdict for figure in order):
        text += " " + words.say("tests_spare_models")
    return text


def _national(figures: Figures, nation: Split, words: Prose) -> list[Finding]:
    topics: dict[str, list[str]] = {}
    for name in dict.fromkeys([*TOLD, *figures.headline]):
        # The population's size is news only when there is nothing else.
        if name in figures.indicators and (name != "population_total" or name in figures.headline):
            sentences = topics.setdefault(words.indicators[name]["topic"], [])
            sentences += [_level(figure, words) for figure in published(nation[name])]
    return [Finding(words.topic(topic), [" ".join(told)]) for topic, told in topics.items()]


def _regional(figures: Figures, regions: Split, words: Prose) -> list[Finding]:
    by_region = list(zip(*(regions[name] for name in figures.headline), strict=True))
    return [
        Finding(own[0].label, [" ".join(_level(figure, words) for figure in published(own))])
        for own in by_region[:REGIONS_TOLD]
    ]


def _level(figure: Figure, words: Prose) -> str:
    name, value = figure.indicator, words.quoted(figure)
    if words.indicators[name]["unit"] == "currency" and not words.config.report.currency:
        value = words.say("in_local_currency", value=value)
    if name in TOLD:
        return words.say(f"finding_{name}", value=value)
    return words.say("about", indicator=words.indicator(name), finding=value)


def _differences(split: Split, indicator: str, words: Prose) -> str:
    order = ranked(split[indicator])
    places = {}
    for verdict, farthest_first in (("higher", order), ("lower", order[::-1])):
        names = [
            f"{figure.label} ({words.quoted(figure)})"
            for figure in farthest_first
            if figure.verdict == verdict
        ]
        if names:
            places[verdict] = words.places(split, names)
    return words.say("is_" + "_and_".join(places), **places) if places else ""
