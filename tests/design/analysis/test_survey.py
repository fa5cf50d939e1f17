import subprocess
import sys
import traceback

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from certeza import InputError, Survey
from certeza.results.tables import ESTIMATES
from tests.made_up import CLUSTERED, TOPICS, configure, direct, random_survey

MARK = "987654"
FRAME = random_survey(3).with_columns(
    pl.col("income").clip(upper_bound=1e5).add((pl.int_range(pl.len()) == 7) * float(MARK)).floor(),
    town=pl.format("town {}", "region"),
    name=pl.format(f"{MARK} {{}}", pl.int_range(pl.len())),
)
SURVEY = Survey(FRAME, **CLUSTERED, labels={"sex": {1: "Men", 2: "Women"}})


def test_every_answer_has_the_estimates_columns_and_a_label():
    for answer in [
        SURVEY.mean("income"),
        SURVEY.total(by="sex"),
        SURVEY.quantile("income", by="town"),
        SURVEY.gini("income", by="sex", versus="men"),
        SURVEY.table("sex", "status"),
        SURVEY.regress("income ~ town").drop("term"),
    ]:
        assert answer.columns[: len(ESTIMATES)] == ESTIMATES.names()
        assert (
            answer.select("estimate", "se", "quality", "reason").null_count().sum_horizontal()[0]
            == 0
        )


@pytest.mark.parametrize("safeguarded", [False, True])
@pytest.mark.parametrize("scale", [1.0, 1 / FRAME["w"].mean()])
def test_a_tables_cells_equal_the_proportions_asked_for_singly(safeguarded, scale):
    frame = FRAME.with_columns(pl.col("w") * scale * (pl.int_range(pl.len()) % 11 > 0))
    survey, where = Survey(frame, **CLUSTERED, safeguarded=safeguarded), "region > 1"
    table = survey.table("sex", "status", where=where)
    singly = pl.concat(
        survey.proportion("sex = {} and status = {}".format(*code.split(":")), where=known)
        for code in table["code"]
        for known in [f"{where} and sex is not null and status is not null"]
    )
    figures = singly.drop("domain", "code", "label", "indicator")
    assert_frame_equal(table[figures.columns], figures, rel_tol=1e-10)


def test_the_pipeline_gives_the_same_figures(tmp_path):
    table = direct(configure(FRAME, tmp_path, **TOPICS)).filter(domain="region")
    columns = ["code", "estimate", "se", "lower", "upper", "n", "df", "deff", "cases"]
    for indicator, answer in {
        "income_median": SURVEY.quantile("income", by="region"),
        "poor_total": SURVEY.total("income < 900", by="region"),
        "unemployment_rate": SURVEY.proportion("status = 2", by="region", where="status < 3"),
    }.items():
        assert_frame_equal(answer[columns], table.filter(indicator=indicator)[columns])


@pytest.mark.parametrize("convert", [lambda frame: frame, pd.DataFrame.convert_dtypes])
def test_pandas_and_nan_give_the_same_as_polars_and_null(convert):
    frame = convert(pd.DataFrame({each.name: each.to_numpy() for each in FRAME}))
    frame["town"] = frame["town"].astype("category")
    expected = SURVEY.proportion("income < 900", by="town")
    for other in (frame, FRAME.with_columns(pl.col("income").fill_null(np.nan))):
        survey = Survey(other, **CLUSTERED)
        assert_frame_equal(survey.proportion("income < 900", by="town"), expected)


def test_later_changes_to_a_frame_leave_the_survey_alone():
    frame = pd.DataFrame({each.name: each.to_numpy(writable=True) for each in FRAME})
    survey = Survey(frame, **CLUSTERED)
    frame.loc[:, ["w", "income"]] = 1.0
    survey.frame.drop_in_place("income")
    assert_frame_equal(survey.mean("income"), SURVEY.mean("income"))
    with pytest.raises(AttributeError):
        survey.design = None


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(["mean", "total", "quantile", "gini"]))
def test_a_group_is_a_subpopulation_and_differences_are_antisymmetric(seed, name):
    statistic = getattr(Survey(random_survey(seed), **CLUSTERED), name)
    columns = ["estimate", "se", "df"]
    women = statistic("income", by="sex").filter(code="2")
    assert_frame_equal(women[columns], statistic("income", where="sex = 2")[columns])
    up, down = (statistic("income", by="sex", versus=code) for code in (1, 2))
    assert up["estimate"][0] == pytest.approx(-down["estimate"][0])
    assert up["se"][0] == pytest.approx(down["se"][0])


def test_a_figure_of_few_rows_is_empty_and_so_is_a_difference_from_it():
    few = "case when age = 30 and sex = 1 and region = 1 then 1 else 2 end"
    small, _ = SURVEY.mean("income", by=few).rows(named=True)
    assert 0 < small["n"] < 10
    assert (small["estimate"], small["reason"][:14]) == (None, "Fewer than 10 ")
    gap = SURVEY.mean("income", by=few, versus=1).row(0, named=True)
    assert (gap["estimate"], gap["se"], gap["quality"]) == (None, None, "unreliable")


def test_the_standard_can_be_chosen():
    strict = Survey(FRAME, **CLUSTERED, quality={"unreliable": {"df": 500}})
    assert strict.mean("age")["rule"][0] in ("unreliable_df", "unreliable_deff")
    assert strict.regress("income ~ age")["reason"][0] == "Fewer than 500 degrees of freedom."
    assert SURVEY.regress("income ~ age")["quality"].to_list() == ["reliable"] * 2


@pytest.mark.parametrize(
    ("ask", "problem"),
    [
        (lambda: Survey([1, 2], **CLUSTERED), "Expected a Polars or pandas"),
        (lambda: Survey(FRAME, weight="w"), "psu = False"),
        (lambda: Survey(FRAME, weight="weight", psu=False), 'no column "weight"'),
        (lambda: Survey(FRAME, weight="name", psu=False), "does not hold numbers"),
        (lambda: Survey(FRAME, weight="income", psu=False), "an empty weight in"),
        (lambda: Survey(FRAME, **CLUSTERED, lonely_psu="drop"), "lonely_psu must be"),
        (lambda: Survey(FRAME, **CLUSTERED, quality="eclac"), "quality.standard must be"),
        (lambda: SURVEY.with_frame(FRAME.head(9)), "other rows"),
        (lambda: SURVEY.mean("incme"), 'Did you mean "income"?'),
        (lambda: SURVEY.mean(FRAME["income"]), "not a Series"),
        (lambda: SURVEY.mean("name"), "does not hold numbers"),
        (lambda: SURVEY.mean("cast(name as integer)"), "one value for each row"),
        (lambda: SURVEY.mean("income / (age - age)"), "divides by zero"),
        (lambda: SURVEY.mean("income", where="age >= 15 sex"), "not an expression"),
        (lambda: SURVEY.mean("income", where="age"), "not a condition"),
        (lambda: SURVEY.mean("income", where="age > 200"), "No row meets"),
        (lambda: SURVEY.mean("(select 1 from read_csv('a.csv'))"), "subquery"),
        (lambda: SURVEY.mean("age", by="income"), "like an amount or an id"),
        (lambda: SURVEY.mean("age", by="name"), "like an amount or an id"),
        (lambda: SURVEY.mean("age", by="sex", versus=3), "not one group"),
        (lambda: SURVEY.mean("age", versus=1), "needs by"),
        (lambda: SURVEY.proportion("status"), "neither a condition"),
        (lambda: SURVEY.quantile("income", 50), "between 0 and 1"),
        (lambda: SURVEY.regress("sex ~ C(income + 0)"), "categories in"),
        (lambda: SURVEY.regress("sex ~ C(income % 40) * C(income % 41)"), "terms for"),
        (lambda: SURVEY.table("sex", "status", where="sex = 1"), "two or more"),
        (lambda: SURVEY.regress("income ~ age", "logit"), "family must be one of"),
        (lambda: SURVEY.regress("income + age"), "a tilde"),
        (lambda: SURVEY.regress("income ~ age +* ("), "not a formula"),
        (lambda: SURVEY.regress("income ~ agee"), 'Did you mean "age"?'),
        (lambda: SURVEY.regress("income ~ name"), "categories in 'name'"),
        (lambda: SURVEY.regress("age ~ C(income)"), "categories in 'C(income)'"),
        (lambda: SURVEY.regress("income ~ log(town)"), "cannot be evaluated"),
        (lambda: SURVEY.regress("income ~ log(age)"), "the log of zero"),
        (lambda: SURVEY.regress("town ~ age"), "one numeric response"),
        (lambda: SURVEY.regress("income ~ town + C(region)"), "follows from those before"),
        (lambda: SURVEY.regress("status ~ age", "binomial"), "from 0 to 1"),
        (lambda: SURVEY.regress("I(region == 1) ~ town", "binomial"), "does not converge"),
    ],
)
def test_wrong_arguments_get_a_clear_error_that_quotes_no_row(ask, problem):
    with pytest.raises(InputError) as caught:
        ask()
    assert problem in str(caught.value)
    assert MARK[:3] not in "".join(traceback.format_exception_only(caught.value))
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_survey_prints_its_sizes_alone():
    assert str(SURVEY) == f"Survey({FRAME.height} rows, 11 columns, 4 strata, 28 PSUs)"


def test_a_first_mean_needs_no_heavy_library():
    code = (
        "import sys, polars as pl, certeza;"
        "certeza.Survey(pl.DataFrame({'y': range(20)}), weight=False, psu=False).mean('y');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pandera", "prefect", "cmdstanpy", "xarray", "scipy.stats"} & set(loaded)
