"""Figures, lists and dates as they read in running text."""

import datetime
import re

from babel import Locale
from babel.dates import format_date
from babel.lists import format_list

from certeza.report.bulletin.figures import Figure, Split
from certeza.report.language import EMPTY
from certeza.report.wording import Wording


class Prose(Wording):
    def say(self, key: str, /, **values: object) -> str:
        return self(f"bulletin.{key}", **values)

    def bare(self, indicator: str, value: float | None) -> str:
        """For a table or chart whose heading gives the unit."""
        return self.figure(indicator, value, symbol=False)

    def interval(self, figure: Figure) -> str:
        if figure.lower is None:
            return EMPTY
        lower, upper = (self.bare(figure.indicator, end) for end in (figure.lower, figure.upper))
        return self.say("interval", lower=lower, upper=upper)

    def quoted(self, figure: Figure) -> str:
        """A figure never leaves its marks behind."""
        return self.figure(figure.indicator, figure.estimate) + figure.mark

    def unit(self, indicator: str) -> str:
        """A built-in count's name already says that it counts people."""
        row = self.indicators[indicator]
        return "" if row["unit"] == "people" and row["topic"] != "user" else super().unit(indicator)

    def with_unit(self, indicator: str) -> str:
        name, unit = self.indicator(indicator), self.unit(indicator)
        return f"{name} ({unit})" if unit else name

    def partition_in_text(self, domain: str) -> str:
        """Such as "province × sex". Acronyms keep their capitals."""
        parts = self.partition(domain).split(" × ")
        return " × ".join(p[0].lower() + p[1:] if p[1:2].islower() else p for p in parts)

    def listed(self, names: list[str], most: int) -> str:
        if len(names) > most + 1:
            names = [*names[:most], self.say("more", count=self.number(len(names) - most))]
        text = format_list(names, locale=self.code)
        # Spanish turns "y" into "e" before the sound of "i", which Babel does not know.
        if self.code == "es" and re.match("h?[ií](?![aeo])", names[-1], re.IGNORECASE):
            return text.replace(f" y {names[-1]}", f" e {names[-1]}")
        return text

    def places(self, split: Split, names: list[str]) -> str:
        """Such as "in A, B, C, D and 3 more" or "in the group Women"."""
        kind = "regions" if split.role == "region" else "groups" if names[1:] else "group"
        return self.say(f"in_{kind}", names=self.listed(names, 4))

    def date(self, day: datetime.date) -> str:
        # A locale may be set for its number marks alone, and months must be in the page's language.
        own = self.locale if self.locale.language == self.code else Locale(self.code)
        return format_date(day, "long", locale=own)
