import re
from dataclasses import replace
from string import Formatter

import polars as pl
import pytest

from certeza.report.bulletin.prose import Prose
from certeza.report.language import catalogue
from tests.report.bulletin.reading import (
    FILES,
    publish,
    with_report,
)


def test_every_message_has_three_languages_with_the_same_fields():
    own = {k: v for k, v in catalogue().items() if k.startswith(("bulletin.", "comparison."))}
    for key, texts in own.items():
        assert set(texts) == {"en", "es", "pt"}, key
        fields = {
            frozenset(part[1] for part in Formatter().parse(t) if part[1]) for t in texts.values()
        }
        assert len(fields) == 1, key
        if re.search(r"\w{2}", re.sub(r"{\w+}", "", texts["en"])):
            assert texts["en"] not in (texts["es"], texts["pt"]), key


@pytest.mark.parametrize(
    ("settings", "date", "thousands"),
    [
        ({"language": "es", "locale": "es_DO"}, "5 de marzo de 2024", ","),
        ({"language": "pt", "locale": "es_CL"}, "5 de março de 2024", "."),
    ],
)
def test_no_english_is_left(mapped_run, page, shown, tmp_path, settings, date, thousands):
    def words(page):
        spoken = [
            e.attributes.get(name, "") for e in page.elements for name in ("title", "aria-label")
        ]
        text = " ".join([*page.texts, *spoken]).replace(page.all("style")[0].text, "")
        # A map holds its marks as a run of one letter.
        return {word for word in re.findall(r"[^\W\d]{3,}", text.lower()) if len(set(word)) > 1}

    other = publish(with_report(mapped_run, date="2024-03-05", **settings), tmp_path)
    labels = [*mapped_run.estimates["label"].unique(), *mapped_run.tables["partitions"]["label"]]
    known = " ".join([*labels, *FILES, *(t[settings["language"]] for t in catalogue().values())])
    known = set(re.findall(r"\w+", re.sub(r"{\w+}", "", known).lower()))
    assert words(page) & words(other) <= known | {"demo"}
    assert other.all("html")[0].attributes["lang"] == settings["language"]
    assert other.all("time")[0].text == date
    people = shown["national", "all", "population_total"]["estimate"]
    assert f"{people:,.0f}".replace(",", thousands) in other.section("national")


def test_labels_rename_domains_in_the_page_and_the_downloads(mapped_run, tmp_path):
    crossed = mapped_run.estimates.filter(domain="sex").with_columns(
        domain=pl.lit("area:sex"), code="1:" + pl.col("code"), label="Urban: " + pl.col("label")
    )
    crossing = pl.DataFrame({"domain": "area:sex", "label": "Area × Sex", "role": "breakdown"})
    run = replace(
        with_report(mapped_run, labels={"sex": {"name": "Gender", "codes": {"02": "Female"}}}),
        estimates=pl.concat([mapped_run.estimates, crossed]),
        tables={
            **mapped_run.tables,
            "partitions": pl.concat([mapped_run.tables["partitions"], crossing]),
        },
    )
    page = publish(run, tmp_path)
    for text in (page.section("breakdowns"), page.path.with_name("figures.csv").read_text()):
        assert "Women" not in text
        assert all(name in text for name in ("Area × Gender", "Urban: Female", "Urban: Men"))


def test_spanish_lists_change_their_conjunction(demo_run):
    words = Prose(with_report(demo_run, language="es"))
    assert words.listed(["Azua", "Independencia"], 4) == "Azua e Independencia"
    assert words.listed(["Azua", "Hierro"], 4) == "Azua y Hierro"
    assert words.listed(list("ABCDEF"), 4) == "A, B, C, D y 2 más"
