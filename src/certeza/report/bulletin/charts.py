"""Interval charts. Each is a table with a strip of SVG in every row, so it reflows and prints."""

import math
from dataclasses import dataclass

from certeza.report.bulletin.figures import Figure, published, ranked
from certeza.report.bulletin.scales import tick_labels, ticks
from certeza.report.wording import Wording

# A longer ranking shows its two ends.
ROWS = 40
# Fewer groups than this, such as age bands, read better in their own order.
RANK_FROM = 9
# How many characters of labels fit along the axis on a phone.
AXIS_CHARACTERS = 24


@dataclass(frozen=True)
class Chart:
    indicator: str
    rows: list[Figure]
    # How many published figures lie between the two ends of a long ranking.
    skipped: int
    # In the order of their codes, which says nothing of their values.
    withheld: list[Figure]
    reference: float | None
    ticks: list[float]
    labels: list[str]

    def x(self, value: float) -> str:
        return f"{100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1f}%"


def interval_chart(
    figures: list[Figure], reference: float | None, words: Wording, *, rank: bool
) -> Chart | None:
    """None unless two figures are published."""
    rows = ranked(figures) if rank or len(figures) >= RANK_FROM else published(figures)
    if len(rows) < 2:
        return None
    skipped = max(len(rows) - ROWS, 0)
    if skipped:
        rows = rows[: ROWS // 2] + rows[-ROWS // 2 :]
    indicator = rows[0].indicator
    drawn = [reference, *(value for row in rows for value in (row.lower, row.estimate, row.upper))]
    values = [value for value in drawn if value is not None]
    axis = ticks(min(values), max(values), 6)
    labels = tick_labels(axis, words.indicators[indicator]["unit"], words)
    every = math.ceil(sum(len(label) + 1 for label in labels) / AXIS_CHARACTERS)
    labels = [label if at % every == 0 else "" for at, label in enumerate(labels)]
    withheld = [figure for figure in figures if figure.estimate is None]
    return Chart(indicator, rows, skipped, withheld, reference, axis, labels)
