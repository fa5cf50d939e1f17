"""Which tables the page holds. The data files always hold every figure."""

from dataclasses import dataclass

from certeza.report.bulletin.figures import Figure, Figures, Split, notes_of
from certeza.report.bulletin.prose import Prose

# As many as fit across an A4 page.
COLUMNS = 7
# This few domains go across one table, with the indicators down its side.
ACROSS = 5
# More domains than this show the headline indicators alone.
IN_FULL = 200
# For the whole page, which keeps it small and quick to open.
CELLS = 10_000


@dataclass(frozen=True)
class Table:
    subject: str
    split: Split
    indicators: list[str]
    nation: Split | None

    @property
    def is_across(self) -> bool:
        return len(self.split) <= ACROSS

    def line(self, indicator: str) -> list[Figure]:
        """One indicator's figures, the nation's first."""
        return (self.nation[indicator] if self.nation else []) + self.split[indicator]

    @property
    def by_domain(self) -> list[tuple[Figure, ...]]:
        return list(zip(*map(self.line, self.indicators), strict=True))

    @property
    def notes(self) -> list[str]:
        return notes_of(figure for name in self.indicators for figure in self.line(name))

    @property
    def has_arrows(self) -> bool:
        return any(figure.arrow for figure in self.split.of(self.indicators))


def plan_tables(figures: Figures, words: Prose) -> dict[str, list[Table]]:
    """Each partition's tables: none where it would take the page past its size."""
    tables, room = {}, CELLS
    for split in filter(None, [figures.regions, *figures.breakdowns]):
        groups = _groups(split, figures, words)
        cells = len(split) * sum(len(names) for _, names in groups)
        if cells > room:
            groups, cells = [], 0
        room -= cells
        tables[split.domain] = [
            Table(subject, split, names[start : start + width], figures.nation)
            for subject, names in groups
            for width in [len(names) if len(split) <= ACROSS else COLUMNS]
            for start in range(0, len(names), width)
        ]
    return tables


def _groups(split: Split, figures: Figures, words: Prose) -> list[tuple[str, list[str]]]:
    if len(split) <= ACROSS:
        return [(words.say("all_indicators"), figures.indicators)]
    if split.is_crossing or len(split) > IN_FULL:
        return [(words.say("headline_indicators"), figures.headline)]
    topics = dict(figures.topics)
    # The population's one column makes no table by itself.
    if "population" in topics and len(topics) > 1:
        population = topics.pop("population")
        first = next(iter(topics))
        topics[first] = population + topics[first]
    return [(words.topic(topic), names) for topic, names in topics.items()]
