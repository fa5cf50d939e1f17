from types import SimpleNamespace

import pytest

from certeza.config.report import Report
from certeza.report.language import Language
from certeza.report.technical.methods import explain


def row(estimate, se, df=60):
    lower, upper = (None, None) if se is None else (estimate - 2 * se, estimate + 2 * se)
    design = {"domain": "region", "indicator": "log_income_mean", "n": 6000, "deff": 25}
    return SimpleNamespace(estimate=estimate, se=se, lower=lower, upper=upper, df=df, **design)


def sentences(shifts=(), **methods):
    others = [SimpleNamespace(alternative=name) for name in shifts]
    return " ".join(explain(Language(Report()), methods, others))


@pytest.mark.parametrize(
    ("textbook", "expected"),
    [
        (row(9.1, 0.01), "raise the estimate by 2.0 standard errors"),
        (row(9.35, 0.01), "lower the estimate by 3.0 standard errors"),
        (row(9.21, 0.01), "change the estimate little"),
        (row(9.2, 0.01), "5.0 times as wide, since 6,000 rows are worth about 240"),
        (row(9.2, 0.05), "does not widen"),
    ],
)
def test_the_sentence_follows_the_figures(textbook, expected):
    methods = {"direct": row(9.2, 0.05), "bayes": row(9.2, 0.05), "bayes_unweighted": textbook}
    assert expected in sentences(**methods)


def test_few_degrees_of_freedom_are_named():
    text = sentences(direct=row(9, 0.05, df=3), bayes=row(9, 0.08), bayes_unweighted=row(9, 0.01))
    assert "the degrees of freedom are few (3)" in text


def test_a_strong_prior_is_not_taken_for_the_weights():
    text = sentences(
        ["weak"], direct=row(9.2, 0.05), bayes=row(9.0, 0.01), bayes_unweighted=row(9.0, 0.01)
    )
    assert "The prior weighs" in text
    assert "4.00 standard errors" in text
    assert "weights" not in text


def test_nothing_is_said_of_a_figure_without_an_error():
    assert sentences(direct=row(9.2, None), bayes_unweighted=row(9.1, 0.01)) == ""
