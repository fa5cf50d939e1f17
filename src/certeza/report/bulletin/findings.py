"""The bulletin's sentences, written from the published figures."""

from typing import NamedTuple

import polars as pl

from certeza.design.domains import NATION
from certeza.report.bulletin.figures import Breakdown, Figure, Figures, published, ranked
from certeza.report.bulletin.gaps import Gap, find_gaps
from certeza.report.bulletin.own_text import OwnText
from certeza.report.bulletin.prose import Prose, Told, together
from certeza.report.bulletin.series import Series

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
# These lead the families that are estimated on request, and need no sentence of their own.
ALSO_TOLD = ["mpi_headcount", "informality_rate", "underemployment_rate", "household_poverty_rate"]
GAPS_TOLD, REGIONAL_GAPS_TOLD = 6, 2
REGIONS_TOLD = 10


class Finding(NamedTuple):
    subject: str
    paragraphs: list[Told]


class Story:
    def __init__(
        self, figures: Figures, contrasts: pl.DataFrame, words: Prose, series: Series | None
    ) -> None:
        self.series = series
        self.figures, self.words, self.own = figures, words, OwnText(figures, words)
        self.gaps = find_gaps(figures, contrasts, words)

    def key_findings(self) -> list[Finding]:
        figures, words, found = self.figures, self.words, []
        if figures.nation:
            found = [
                Finding(words.say("gaps"), self._largest_gaps()),
                *self._national(figures.nation),
            ]
        elif figures.regions:
            for own in figures.regions.by_domain(figures.headline)[:REGIONS_TOLD]:
                told = together(*map(self.level, published(own)))
                found.append(Finding(words.place(own[0]), [told]))
        if self.series and figures.nation:
            changes = [
                self.own.instead(f"{name}.change", self.series.told(*NATION, name))
                for name in self.series.by_news()
            ]
            found.insert(0, Finding(words("series.latest"), changes))
        return [finding for finding in found if any(finding.paragraphs)]

    def level(self, figure: Figure) -> Told:
        words, name, labour = self.words, figure.indicator, self.words.config.labour
        age = labour.minimum_age if labour else None
        is_told = name in TOLD and not words.is_own(name)
        key = f"finding_{name}" if is_told else "finding"
        if key == "finding_participation_rate" and age:
            key = "finding_participation_from"
        text = words.say(
            key, value=words.in_full(figure), subject=words.subject(name), age=words.number(age)
        )
        return Told(text, (figure,))

    def gap(self, domain: str, indicator: str) -> Told:
        found = self._gap(domain, indicator)
        return self.own.instead(f"{indicator}@{domain}", found.sentence if found else Told())

    def of_groups(self, groups: Breakdown) -> list[Told]:
        return [told for name in self.figures.headline if (told := self.gap(groups.domain, name))]

    def of_regions(self, regions: Breakdown, indicator: str) -> Told:
        """The range is that of the published estimates: no region is called the highest."""
        words, order = self.words, ranked(regions[indicator])
        if len(order) < 2:
            told = Told(words.say("too_few_published"))
        else:
            low, high = (
                f"{words.quoted(end)} ({words.place(end)})" for end in (order[-1], order[0])
            )
            key = "range_of_all" if len(order) == len(regions) else "range_of_published"
            text = words.say(key, count=words.number(len(order)), low=low, high=high)
            gap = self._gap(regions.domain, indicator)
            unclear = Told(words.say("tests_unclear") * any(figure.verdict for figure in order))
            told = together(gap.sentence if gap else unclear, Told(text, (order[-1], order[0])))
        return self.own.instead(f"{indicator}@{regions.domain}", told)

    def title(self, domain: str, indicator: str | None = None) -> str:
        """A chart's finding, if it has one: that of its indicator, or else the largest."""
        found, key = self._gap(domain, indicator), f"{indicator}@{domain}" if indicator else domain
        return self.own.instead(f"{key}.title", Told(found.title if found else "")).text

    def _gap(self, domain: str, indicator: str | None) -> Gap | None:
        own = (gap for gap in self.gaps if gap.domain == domain)
        return next((gap for gap in own if indicator in (None, gap.indicator)), None)

    def _largest_gaps(self) -> list[Told]:
        """Each breakdown's largest gap has a place before any breakdown's second."""
        order = sorted(self.gaps, key=lambda gap: gap is not self._gap(gap.domain, None))
        # A sentence on the regions is long, so more of them would crowd out the groups.
        regional = [gap for gap in order if gap.domain == self.words.config.domains.region]
        order = [gap for gap in order if gap not in regional[REGIONAL_GAPS_TOLD:]]
        chosen = sorted(order[:GAPS_TOLD], key=lambda gap: -gap.size)
        return [told for gap in chosen if (told := self.gap(gap.domain, gap.indicator))]

    def _national(self, nation: Breakdown) -> list[Finding]:
        words, headline = self.words, self.figures.headline
        topics: dict[str, list[Told]] = {}
        for name in dict.fromkeys([*TOLD, *ALSO_TOLD, *headline, *words.config.report.sentences]):
            # The population's size is news only when there is nothing else.
            if name in self.figures.indicators and (name != "population_total" or name in headline):
                told = together(*map(self.level, published(nation[name])))
                topics.setdefault(words.indicators[name]["topic"], []).append(
                    self.own.instead(name, told)
                )
        if any(topics.get("poverty", [])):
            topics["poverty"].append(
                self.own.instead("poverty_line", Told(words.line("poverty_line")))
            )
        return [Finding(words.topic(topic), [together(*told)]) for topic, told in topics.items()]
