"""The checks of the sentences in the bulletin and its profiles."""

import re

import polars as pl

from certeza.report.bulletin.findings import TOLD
from tests.report.claims.matching import CHECKS, WORDS, claim
from tests.report.claims.reading import count, headline, is_figure, subject_of
from tests.report.pages import NATION, NUMBER, agrees, text


def indicator_in(page, subject):
    (name,) = [
        name
        for name in set(page.results.public["indicator"])
        if page.results.prose.subject(name) == subject
    ]
    return name


def cells_in(page, indicator, places):
    """For each place of "in A (9%) and B (8%)", the cells with that name and figure."""
    found = []
    for name, value in re.findall(r"(?:^|,? and |, )(.+?) \(([^()]+)\)", places):
        keys = page.results.places.get(name) or page.results.places[f"in {name}"]
        found.append([key for key in keys if is_figure(value, page.cell(indicator, key))])
    return found


@claim("bulletin.higher_and_lower_in", "bulletin.higher_in", "bulletin.lower_in")
def against_nation(page, *_, subject, nation, **sides):
    name = indicator_in(page, subject)
    for verdict, places in sides.items():
        named = cells_in(page, name, places)
        if not (named and all(named)):
            return False
        others = re.search(r"([\d,]+) other (areas|groups)$", places)
        expected = page.results.public.filter(
            domain=named[0][0][0], indicator=name, verdict=verdict
        )
        if len(named) + count(others[1] if others else "0") != expected.height:
            return False
        if not all(any(code in expected["code"] for _, code in keys) for keys in named):
            return False
    return is_figure(nation, page.cell(name, NATION))


GAP = re.compile(rf"^(?P<subject>{WORDS}) was higher (?P<high>.+?\)) than (?P<low>.+?\))\.")


def between_groups(page, *_, subject, high, low):
    name = indicator_in(page, subject)
    (highs,), (lows,) = cells_in(page, name, high), cells_in(page, name, low)
    tested = {(*row[:4], row[-1]) for row in page.results.contrasts}
    return any(
        (domain, first, second, name, "higher") in tested
        or (domain, second, first, name, "lower") in tested
        for domain, first in highs
        for _, second in lows
    )


CHECKS["bulletin.gap"] = GAP, between_groups


@claim("bulletin.range_of_all", "bulletin.range_of_published")
def regional_range(page, block, _, low, high, **values):
    cells = page.results.public.filter(
        domain=page.run.config.domains.region, indicator=subject_of(page, block)
    )
    shown = cells.drop_nulls("estimate").sort("estimate").to_dicts()
    is_counted = len(shown) == count(values.get("count", str(cells.height)))
    return is_counted and is_figure(low, shown[0]) and is_figure(high, shown[-1])


@claim("bulletin.tests_unclear", "bulletin.too_few_published")
def nothing_to_tell(page, block, key):
    cells = page.results.public.filter(
        domain=page.run.config.domains.region, indicator=subject_of(page, block)
    )
    return (
        set(cells["verdict"].drop_nulls()) == {"unclear"}
        if key == "tests_unclear"
        else cells["estimate"].count() < 2
    )


@claim("bulletin.profile_higher", "bulletin.profile_lower", "bulletin.profile_unclear")
def profile(page, block, key, nation):
    cells = [(page.cell(name), page.cell(name, NATION)) for name in headline(page)]
    return any(
        f"profile_{own['verdict']}" == key and is_figure(nation, whole) for own, whole in cells
    )


@claim(*(f"bulletin.caveat_{each}" for each in ("weak", "modelled", "synthetic", "blended")))
def caveat(page, _, key, names):
    flag = key.removeprefix("caveat_")
    flagged = page.results.public.filter(pl.col("status") == "weak" if flag == "weak" else flag)
    words = page.results.prose
    known = {
        name
        for d, c, i in flagged["domain", "code", "indicator"].rows()
        for name in (words.domain(d, c), words.indicator(i))
    }
    return any(name in names for name in known)


@claim("indicator.line_is", "indicator.line_varies")
def poverty_line(page, _, key, line, amount):
    stated = page.run.manifest["lines"][line.removeprefix("The ").replace(" ", "_")]
    return stated["varies"] == (key == "line_varies") and is_figure(
        amount, {"estimate": stated["mean"]}
    )


@claim("bulletin.finding_participation_from", *(f"bulletin.finding_{name}" for name in TOLD))
def level(page, block, key, value, age=None):
    name = key.removeprefix("finding_").replace("_from", "_rate")
    # In a run of chosen regions, the findings are under each region's name.
    keys = [key for dt in block.xpath("../../dt") for key in page.results.places.get(text(dt), ())]
    return any(is_figure(value, page.cell(name, key)) for key in keys or [page.key])


def changes_to_latest(page, indicator, since, **where):
    latest = page.run.manifest["period"]
    period = page.run.tables["periods"].filter(period=latest).row(0, named=True)
    start = period["year_before" if since.endswith("a year earlier") else "previous"]
    return page.results.changes.filter(indicator=indicator, to=latest, **{"from": start}, **where)


@claim(
    *(f"series.{each}{again}" for each in ("rose", "fell", "unclear") for again in ("", "_again"))
)
def change(page, block, key, since, before, after, subject=None, change=None):
    subject = subject or re.match(r"(.+?) (rose|fell|showed|has no)", text(block))[1]
    rows = changes_to_latest(page, indicator_in(page, subject), since)
    (row,) = page.own(rows).to_dicts()
    ends = is_figure(before, {"estimate": row["before"]}) and is_figure(
        after, {"estimate": row["after"]}
    )
    gap = change is None or agrees(
        NUMBER.search(re.sub(r"[^\d.,+−]", "", change))[0], row["change"]
    )
    return ends and gap and key.removesuffix("_again") == row["verdict"]


def moved_in(page, _, __, subject, verdict, places, since):
    rows = changes_to_latest(
        page,
        indicator_in(page, subject),
        since,
        verdict=verdict,
        domain=page.run.config.domains.region,
    )
    named = [page.results.prose.domain(*key) in places for key in rows["domain", "code"].rows()]
    others = re.search(r"([\d,]+) other areas$", places)
    return named and sum(named) + count(others[1] if others else "0") == len(named)


MOVED = rf"(?:^|(?<=\. ))(?P<subject>{WORDS}) (?P<verdict>rose|fell) in "
MOVED += rf"(?P<places>{WORDS}) (?P<since>compared with {WORDS})\."
CHECKS["series.moved"] = re.compile(MOVED), moved_in


@claim("series.prices_are")
def prices(page, *_, prices):
    stated = page.run.config.periods.prices
    return prices == (f"at {stated.base} prices" if stated else "at current prices")


@claim("method.tally")
def public_tally(page, *_, total, weak, **values):
    statuses = page.results.public["status"].to_list()
    expected = [len(statuses), statuses.count("published"), statuses.count("weak")]
    return [*map(count, (total, values["published"], weak))] == expected


def withheld_above(page, block, _, percent, scope):
    """No published survey figure breaks a limit that the method note says withholds it."""
    lead_in = " ".join(map(text, block.xpath("../preceding-sibling::p[1]")))
    if not re.search("not published|withheld", lead_in):
        return True
    shares = page.run.tables["indicators"].filter(
        pl.col("kind").is_in(["proportion", "relative_poverty"])
    )
    rows = page.run.estimates.filter(
        "published", pl.col("cv") > float(percent) / 100, method="direct"
    )
    return (
        rows.join(shares, "indicator", "anti") if "Not for percentages" in scope else rows
    ).is_empty()


CHECKS["rule.cv"] = (
    re.compile(r"^Coefficient of variation above (?P<percent>[\d.]+)%\.(?P<scope>.*)$"),
    withheld_above,
)


def own_level(page, block, _, subject, value):
    return level(page, block, indicator_in(page, subject), value)


CHECKS["bulletin.finding"] = (
    re.compile(rf"(?P<subject>The figure for “.+?”) was (?P<value>[^ ]*\d{WORDS})\.(?= [A-Z\d]|$)"),
    own_level,
)
