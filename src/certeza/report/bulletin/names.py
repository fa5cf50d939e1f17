"""What readers call areas and groups: never a column's name in code, nor a bare number."""

import re

from certeza.design.domains import NATIONAL
from certeza.report.wording import Wording
from certeza.results.run import Run
from certeza.suggestions import fold

# The labels, without accents, for which the messages have a phrase such as "among women".
KNOWN_GROUPS = {
    "women": "wom[ae]n|females?|mujer(es)?|femenin[oa]|mulher(es)?|feminin[oa]",
    "men": "m[ae]n|males?|hombres?|varon(es)?|masculin[oa]|home(m|ns)",
    "urban": "((area|zona)s? )?urban([oa]s?| areas?)?",
    "rural": "((area|zona)s? )?rura(l|les|is|l areas?)",
}
# A name that starts with one of these nouns takes an article, as in "en la Región de Ñuble".
COMMON_NOUNS = {
    "feminine": "region|regiao|provinc(e|ia)|zona|comuna",
    "masculine": "depart(ment|amento)|distri(ct|to)|estado|municipio",
}
AGE = re.compile(r"(?i)(?<![^\W_])(age|edad|idade)(?![^\W\d_])")
RANGE = re.compile(r"(\d+)(?:\s?[-–]\s?(\d+)|\+)")


def is_coded(column: str, title: str) -> bool:
    """Whether a column has no title, and a name that is no ordinary word, such as "dam2"."""
    return title == column and not re.fullmatch(r"[^\W\d_]{3,}( [^\W\d_]+)*", title)


def is_bare(label: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", label))


def gender_of(name: str) -> str | None:
    found = (
        key for key, nouns in COMMON_NOUNS.items() if re.match(rf"({nouns}) [a-z]{{2}}", fold(name))
    )
    return next(found, None)


class Names(Wording):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # Each column's title for readers, or None where it has none.
        self._titles: dict[str, str | None] = {}
        for domains in self.domains.values():
            first = next(iter(domains.values()))
            for column, stored in zip(first["columns"], first["titles"], strict=True):
                title = super().column(column, stored)
                is_lacking = is_coded(column, title) and not self.labels(column).name
                self._titles[column] = None if is_lacking else title[:1].upper() + title[1:]
        for domain in (each for domains in self.domains.values() for each in domains.values()):
            pairs = zip(domain["columns"], domain["labels"], strict=True)
            domain["labels"] = [self._named(column, label) for column, label in pairs]

    def _named(self, column: str, label: str) -> str:
        if not is_bare(label):
            return label
        kind = "area" if column == self.config.domains.region else "group"
        return f"{self._titles[column] or self(f'group.{kind}')} {label}"

    def column(self, name: str, title: str | None = None) -> str:
        if name == self.config.domains.region:
            return self._titles[name] or self("group.area")
        if self._is_age(name):
            return self._titles[name] or self("group.age")
        untitled = [
            c for c, own in self._titles.items() if not own and c != self.config.domains.region
        ]
        return self._titles[name] or self("group.grouping", number=untitled.index(name) + 1)

    def in_text(self, domain: str) -> str:
        """A breakdown within a sentence, such as "province × sex". Acronyms keep their capitals."""
        titles = self.titles(domain)
        return " × ".join(t[0].lower() + t[1:] if t[1:2].islower() else t for t in titles)

    def phrase(self, domain: str, code: str) -> str:
        """Such as "among women". Any other label is quoted, so that it needs no agreement."""
        if domain == NATIONAL:
            return self("group.nation")
        if own := self.own_phrases(domain, [code]):
            return own[code]
        label = self.domain(domain, code)
        if domain == self.config.domains.region:
            gender = gender_of(label)
            return (
                self(f"group.in_{gender}", name=label)
                if gender
                else self("group.in_areas", names=label)
            )
        for key, pattern in KNOWN_GROUPS.items():
            if re.fullmatch(pattern, fold(label)):
                return self(f"group.{key}")
        if self._is_age(domain) and (ages := RANGE.fullmatch(label)):
            return self("group.ages" if ages[2] else "group.ages_from", first=ages[1], last=ages[2])
        return self("group.other", name=label)

    def own_phrases(self, domain: str, codes: list[str]) -> dict[str, str]:
        return self.by_code(self.labels(domain).phrases, codes)

    def _is_age(self, column: str) -> bool:
        bands, labour = self.config.domains.bands.get(column), self.config.labour
        if bands and labour and bands.column == labour.age:
            return True
        return bool(AGE.match(self._titles.get(column) or (bands.column if bands else column)))
