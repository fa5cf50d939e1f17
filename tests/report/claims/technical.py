"""The checks of the technical report's sentences."""

import polars as pl

from tests.report.claims.matching import claim
from tests.report.claims.reading import count, headline, is_figure, subject_of
from tests.report.pages import NATION, text


def stored(page, indicator):
    """The row of `estimates` that is published here, if any."""
    return next(
        iter(page.own(page.run.estimates).filter("published", indicator=indicator).to_dicts()), None
    )


def kind(page, indicator):
    if (row := stored(page, indicator)) is None:
        return "withheld"
    if row["quality"] == "weak" or row["safeguard"]:
        return "weak"
    return "modelled" if row["method"] == "small_area" else "direct"


def published(page):
    rows = page.run.estimates.filter("published")
    return rows if page.key == NATION else page.own(rows)


@claim("technical.precision_good")
def all_reliable(page, *_, standard):
    return {kind(page, name) for name in headline(page)} == {"direct"}


@claim(*(f"technical.precision_{each}" for each in ("direct", "modelled", "weak", "withheld")))
def named_figures(page, _, key, names, standard=None):
    own = [name for name in headline(page) if f"precision_{kind(page, name)}" == key]
    return names == "; ".join(" ".join(page.results.words.indicator(name).split()) for name in own)


@claim("technical.regions_verdict")
def regions_tally(page, *_, total, reliable, weak, withheld):
    cells = page.results.public.filter(
        pl.col("indicator").is_in(headline(page)), domain=page.run.config.domains.region
    )
    good, doubtful = (cells.filter(status=status).height for status in ("published", "weak"))
    expected = [cells.height, good, doubtful, cells.height - good - doubtful]
    return cells.height and [*map(count, (total, reliable, weak, withheld))] == expected


@claim("technical.tally_run", "technical.tally_period", "technical.tally_region")
def tally(page, *_, total, **values):
    cells = page.results.public if page.key == NATION else page.own(page.results.public)
    return (count(values["published"]), count(total)) == (published(page).height, cells.height)


@claim(*(f"technical.overall_{each}" for each in ("good", "caution", "nothing")))
def overall(page, _, key):
    warned = page.root.xpath(
        "//dl[@class='trust']//dd[contains(@class, 'caution') or contains(@class, 'bad')]"
    )
    expected = "nothing" if published(page).is_empty() else "caution" if warned else "good"
    return page.run.passed and key == f"overall_{expected}"


@claim("technical.read_first")
def warnings_named(page, *_, names):
    lines = page.root.xpath(
        "//dl[@class='trust']/div[dd[contains(@class, 'caution') or contains(@class, 'bad')]]/dt"
    )
    return names == "; ".join(map(text, lines))


@claim("diagnostics.passed", "diagnostics.warned")
def converged(page, *_, **values):
    checks = page.run.diagnostics
    warnings = checks.filter(verdict="warn").height
    expected = {"count": checks.height, "warnings": warnings}
    is_counted = all(count(value) == expected[name] for name, value in values.items())
    return page.run.passed and (
        page.key != NATION or (is_counted and bool(warnings) == ("warnings" in values))
    )


@claim(
    *(f"predictive.{each}" for each in ("all_fit", "income_misfit", "others_misfit", "too_weak"))
)
def model_fit(page, _, key, names=None):
    checks = page.own(page.run.tables["predictive_checks"])
    misfits = set(checks.filter(pl.col("verdict") != "fits")["model"])
    is_weak = (page.own(page.run.tables["predictive_densities"])["lower"].list.max() == 0).any()
    holds = {
        "all_fit": not misfits and not is_weak,
        "income_misfit": "income" in misfits,
        "others_misfit": misfits - {"income"},
        "too_weak": is_weak,
    }
    return page.run.passed and holds[key]


@claim(
    *(
        f"prior.{each}"
        for each in ("robust", "robust_nation", "matters", "conflicts", "flagged_count")
    )
)
def priors(page, _, key, names="", limit=None, **values):
    tables = page.run.tables
    doubts = {
        "matters": tables["sensitivity"].filter("matters"),
        "conflicts": tables["prior_curves"].filter("conflict"),
    }
    if key == "flagged_count":
        regions = {
            code
            for rows in doubts.values()
            for code in rows.filter(domain=page.run.config.domains.region)["code"]
        }
        return count(values["count"]) == len(regions)
    if key in doubts:
        return {*map(page.results.indicator, names.split("; "))} == set(
            page.own(doubts[key])["indicator"]
        )
    return page.run.passed and page.own(tables["sensitivity"])["shift"].abs().max() <= float(limit)


@claim("technical.affects", "technical.affects_none")
def affected(page, block, _, names=""):
    if block.xpath("../dt/a[@href='#small_areas'] | ancestor::section[@id='small_areas']"):
        own = set(published(page).filter(method="small_area")["indicator"])
        return {*map(page.results.indicator, filter(None, names.split("; ")))} <= own
    tables, cell = page.run.tables, ["domain", "code", "indicator"]
    doubts = [tables["sensitivity"].filter("matters"), tables["prior_curves"].filter("conflict")]
    if block.xpath("../dt/a[@href='#predictive']"):
        checks = page.own(tables["predictive_checks"])
        doubts = [
            checks.filter(
                (pl.col("verdict") != "fits").any().over("model"), pl.col("model") != "income"
            )
        ]
        cell = ["indicator"]
    bayes = published(page).filter(method="bayes")
    own = {name for rows in doubts for name in bayes.join(rows, cell, "semi")["indicator"]}
    return {*map(page.results.indicator, filter(None, names.split("; ")))} == own


@claim(
    *(f"technical.published_{each}" for each in ("direct", "bayes", "small_area")),
    "technical.none_published",
    "technical.never_published",
)
def choice(page, block, key):
    row = stored(page, subject_of(page, block))
    return key == f"published_{row['method']}" if row else not key.startswith("published")


@claim("technical.card_published", "technical.card_withheld")
def card(page, block, key, grade):
    if not block.xpath("ancestor::dl[@class='headline']"):
        return True
    expected = {"withheld": None, "weak": "use with caution"}.get(
        kind(page, subject_of(page, block)), "reliable"
    )
    return grade == expected if key == "card_published" else expected is None


@claim("technical.higher", "technical.lower", "technical.unclear")
def beside_nation(page, block, key, value):
    name = subject_of(page, block)
    return page.cell(name)["verdict"] == key and is_figure(value, page.cell(name, NATION))
