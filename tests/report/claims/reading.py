"""What the checks of both pages ask of a sentence and of the results."""

from certeza.report.headline import headline_indicators
from tests.report.pages import NUMBER, agrees, text


def count(printed):
    return int(printed.replace(",", ""))


def headline(page):
    return headline_indicators(page.run, page.results.public)


def subject_of(page, block):
    """The indicator that heads the card, the group of rows or the block."""
    headings = block.xpath("../dt | ancestor::tbody/tr/th[@scope='rowgroup'] | ../h3")
    return page.results.indicator(text(headings[0]))


def is_figure(printed, cell):
    number = NUMBER.search(printed)[0].strip()
    if "people" in printed and cell["estimate"] is not None:
        stated = float(number.replace(",", "")) * (1e6 if "million" in printed else 1)
        return abs(stated - cell["estimate"]) <= 0.05 * cell["estimate"]
    return agrees(number, cell["estimate"], [100 if "%" in printed else 1])
