"""Finding the claims among a page's sentences."""

import re
from string import Formatter

from certeza.report.language import catalogue
from tests.report.pages import text

CHECKS = {}
BLOCKS = "//p|//dd[not(p)]|//li|//figcaption|//td[contains(@class, 'why')]"
# Where every sentence must be a claim. The sections on small areas and weights test their own.
CLOSED = """//section[@id='trust']//p[strong]
  | //dl[@class='trust']/div[not(dt/a[@href='#small_areas' or @href='#weights'])]/dd[2]
  | //section[@id='findings' or @id='regions' or @id='breakdowns']
    //p[starts-with(@class, 'told')][not(parent::aside)]"""
# Some text within one sentence.
WORDS = r"(?:(?!\. ).)+?"
FIELDS = {"line": "The (?:extreme )?poverty line", "since": f"compared with {WORDS}"}
FIELDS["subject"] = f"(?!It ){WORDS}"


def claim(*keys):
    def register(check):
        for key in keys:
            parts = Formatter().parse(catalogue()[key]["en"])
            pattern = "".join(
                re.escape(plain) + (f"(?P<{name}>{FIELDS.get(name, WORDS)})" if name else "")
                for plain, name, *_ in parts
            )
            CHECKS[key] = (
                re.compile(
                    rf"(?:^|(?<=\. )){pattern}(?= [A-Z\d]|$)"
                    if pattern.endswith(r"\.")
                    else f"^{pattern}$"
                ),
                check,
            )
        return check

    return register


def faults_in_claims(page):
    """What is false or unchecked, and the keys of the claims that were met."""
    faults, met, closed = [], set(), page.root.xpath(CLOSED)
    longest_first = sorted(CHECKS.items(), key=lambda each: -len(each[1][0].pattern))
    for block in page.root.xpath(BLOCKS):
        said = rest = text(block)
        for key, (pattern, check) in longest_first:
            for match in pattern.finditer(said):
                # The longest claim that a sentence fits is the one that it makes.
                if match[0] in rest:
                    rest = rest.replace(match[0], "", 1)
                    met.add(key)
                    if not check(page, block, key.partition(".")[2], **match.groupdict()):
                        faults.append(f"{page.name}: false: {match[0]}")
        if rest.strip() and block in closed:
            faults.append(f"{page.name}: unchecked: {rest.strip()}")
    return faults, met
