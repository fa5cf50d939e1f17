from string import Formatter

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.config.report import Report
from certeza.report.language import Language, catalogue


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_every_message_has_three_languages_with_the_same_placeholders():
    assert len(catalogue()) > 100
    for key, texts in catalogue().items():
        assert sorted(texts) == ["en", "es", "pt"], key
        assert all(text.strip() for text in texts.values()), key
        assert placeholders(texts["en"]) == placeholders(texts["es"]), key
        assert placeholders(texts["en"]) == placeholders(texts["pt"]), key


def test_no_sentence_is_left_in_english():
    for key, texts in catalogue().items():
        words = "".join(literal for literal, *_ in Formatter().parse(texts["en"])).split()
        if sum(word.isalpha() for word in words) > 2:
            assert texts["en"] not in (texts["es"], texts["pt"]), key


@pytest.mark.parametrize("locale", ["en", "es_DO", "es_CL", "pt_BR", "pt_PT"])
@settings(max_examples=30)
@given(hundredths=st.integers(-(10**12), 10**12))
def test_numbers_follow_the_locale(locale, hundredths):
    expected = format_decimal(hundredths / 100, "#,##0.00", locale).replace("-", "−")
    assert Language(Report(locale=locale)).number(hundredths / 100, 2) == expected


def test_empty_values_and_negative_zero():
    say = Language(Report(language="es"))
    assert [say.number(None), say.percent(None), say.number(-0.001, 1)] == ["–", "–", "0,0"]
    assert say.percent(0.0736) == "7,4%"
