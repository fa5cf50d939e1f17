"""Reading periods, and what each is compared with."""

import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from certeza import InputError, Survey
from certeza.config import load_config
from certeza.design.periods import Period, plan_spans, read_period
from certeza.prepare.rounds import prepare_rounds
from certeza.results.manifest import input_files
from tests.made_up import CLUSTERED, TOPICS
from tests.series.panels import BY_COLUMN, QUARTERS, configure, panel

FRAME = panel(1)


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("2021", (), "2021"),
        ("2021q3", (), "2021-Q3"),
        ("2021 T3", (), "2021-Q3"),
        ("2021H2", (), "2021-S2"),
        ("202107", (), "2021-07"),
        ("2021m7", (), "2021-07"),
        ("20213", ("quarter",), "2021-Q3"),
        ("2021-08-15", ("quarter",), "2021-Q3"),
        ("2021-08", ("half",), "2021-S2"),
        ("3", ("quarter", 2021), "2021-Q3"),
        ("3", (), "3"),
        *[(text, (), None) for text in ("20213", "2021-08-15", "2021-13", "2021-S3", "spring")],
        ("5", ("quarter", 2021), None),
        ("2021", ("month",), None),
    ],
)
def test_spellings(text, options, code):
    period = read_period(text, *options)
    assert (period and period.code) == code


@settings(max_examples=50)
@given(st.sampled_from([1, 2, 4, 12]), st.integers(1900, 2100), st.integers(0, 11))
def test_a_code_reads_back_as_its_period(per_year, year, part):
    period = Period(per_year, year * per_year + part % per_year)
    assert read_period(period.code) == period


def test_averages_are_whole_and_never_cross_a_break():
    months = [read_period("2020-01").shifted(at) for at in range(27)]
    spans = {
        each.code: each for each in plan_spans(months, ["moving_quarter", "year"], [months[25]])
    }
    assert spans["2021-03"].earlier == {"previous": "2021-02", "year_before": "2020-03"}
    assert spans["2021-01--2021-03"].earlier == {
        "previous": "2020-10--2020-12",
        "year_before": "2020-01--2020-03",
    }
    assert spans["2021"].earlier == {"previous": "2020"}
    assert not {"2022", "2021-12--2022-02", "2019-12--2020-02"} & spans.keys()
    assert spans["all"].members == ("2022-02", "2022-03")


def frames(config, frame=None):
    return {each.span.code: each.prepared.survey.frame for each in prepare_rounds(config, frame)}


def by_files(folder, parts, suffix=".parquet", **periods):
    for (quarter,), rows in parts.partition_by("quarter", as_dict=True).items():
        if not (folder / f"s_{quarter}{suffix}").exists():
            rows.write_parquet(folder / f"s_{quarter}{suffix}")
    pattern = {"pattern": str(folder / f"s_{{period}}{suffix}")}
    return load_config({"design": CLUSTERED, "periods": pattern | periods, **TOPICS})


def test_files_with_other_names_and_codes_give_what_one_column_gives(tmp_path):
    first = FRAME.filter(quarter=QUARTERS[0])
    first.with_columns(status=4 - pl.col("status")).rename(
        {"income": "y", "sex": "income"}
    ).write_parquet(tmp_path / f"s_{QUARTERS[0]}.parquet")
    mapping = {"last": "2021q1", "columns": {"income": "Y"}, "codes": {"status": {"1": 3, "3": 1}}}
    config = by_files(tmp_path, FRAME, mapping=[mapping])
    expected = frames(configure(FRAME), FRAME)
    for code, frame in frames(config).items():
        assert_frame_equal(frame, expected[code])
    assert sorted(input_files(config)) == [f"periods.files.{each}" for each in QUARTERS[:3]]


def test_pooled_weights_are_brought_up_and_the_average_counts_people_once():
    pooled = FRAME.with_columns(pl.col("w") / 3)
    rounds = frames(configure(pooled, BY_COLUMN | {"weights": "pooled"}), pooled)
    assert rounds[QUARTERS[0]]["weight"].sum() == pytest.approx(
        FRAME.filter(quarter=QUARTERS[0])["w"].sum()
    )
    assert rounds["all"]["weight"].sum() == pytest.approx(pooled["w"].sum())
    settings = {"design": CLUSTERED, "periods": BY_COLUMN}
    assert Survey.from_config(settings, FRAME).total()["estimate"][0] == pytest.approx(
        pooled["w"].sum()
    )
    assert Survey.from_config(settings, FRAME, QUARTERS[1]).frame.height == FRAME.height / 3


def test_a_households_sum_stays_within_its_period():
    derive = {"size": "count(person) over (partition by home)"}
    config = configure(
        FRAME, derive=derive, indicators={"size": {"kind": "mean", "column": "size"}}
    )
    assert set(frames(config, FRAME)["all"]["value:size"]) == {2}


def test_each_period_is_calibrated_to_its_own_totals(tmp_path):
    totals = [
        (quarter, sex, 1000.0 * at + sex)
        for at, quarter in enumerate(QUARTERS, 9)
        for sex in (1, 2)
    ]
    pl.DataFrame(totals, ["period", "sex", "total"], orient="row").write_csv(tmp_path / "t.csv")
    design = CLUSTERED | {"calibration": {"margins": ["sex"], "totals": str(tmp_path / "t.csv")}}
    sums = [
        frame["weight"].sum() for frame in frames(configure(FRAME, design=design), FRAME).values()
    ]
    np.testing.assert_allclose(sums, [18003, 20003, 22003, 20003])


def test_constant_prices_change_amounts_and_not_poverty(tmp_path):
    months = [(f"2021-{month:02}", 100 + month) for month in range(1, 13)]
    pl.DataFrame(months, ["period", "index"], orient="row").write_csv(tmp_path / "cpi.csv")
    prices = {"prices": {"path": str(tmp_path / "cpi.csv"), "base": 2021}}
    real, nominal = (
        frames(configure(FRAME, BY_COLUMN | each), FRAME)[QUARTERS[1]] for each in (prices, {})
    )
    np.testing.assert_allclose(real["income"], nominal["income"] * 106.5 / 105)
    np.testing.assert_allclose(real["log_income"], np.log1p(real["income"]))
    assert real["poor"].equals(nominal["poor"])
    pl.DataFrame(months[:8], ["period", "index"], orient="row").write_csv(tmp_path / "cpi.csv")
    with pytest.raises(InputError, match="no index for all of"):
        frames(configure(FRAME, BY_COLUMN | prices), FRAME)


def test_the_price_tables_limit_counts_filled_rows_only(tmp_path):
    lines = ["period,index", *[","] * 10_001, *(f"{code},100" for code in QUARTERS)]
    (tmp_path / "cpi.csv").write_text("\n".join(lines))
    prices = {"prices": {"path": str(tmp_path / "cpi.csv"), "base": QUARTERS[0]}}
    assert QUARTERS[1] in frames(configure(FRAME, BY_COLUMN | prices), FRAME)
    (tmp_path / "cpi.csv").write_text("\n".join(lines + lines[-1:] * 10_000))
    with pytest.raises(InputError, match="the limit is 10,000"):
        frames(configure(FRAME, BY_COLUMN | prices), FRAME)


def test_the_price_index_is_read_with_its_stated_decimal_mark(tmp_path):
    lines = [f"{code};10{at},125" for at, code in enumerate(QUARTERS)]
    (tmp_path / "cpi.csv").write_text("\n".join(["period;index", *lines]))
    prices = {"path": str(tmp_path / "cpi.csv"), "base": QUARTERS[0], "decimal": ","}
    real, nominal = (
        frames(configure(FRAME, BY_COLUMN | each), FRAME)[QUARTERS[1]]
        for each in ({"prices": prices}, {})
    )
    np.testing.assert_allclose(real["income"], nominal["income"] * 100.125 / 101.125)


def test_a_label_that_moves_is_refused_unless_it_is_a_break(tmp_path):
    for at, (_, rows) in enumerate(FRAME.group_by("quarter", maintain_order=True)):
        names = ["North", "South", "East"][:: -1 if at == 2 else 1]
        labels = {"region": dict(enumerate(names, 1))}
        pyreadstat.write_sav(rows, tmp_path / f"s_{QUARTERS[at]}.sav", variable_value_labels=labels)
    with pytest.raises(
        InputError, match=r'From 2021-Q2 to 2021-Q3, "East" in column "region" moves'
    ):
        frames(by_files(tmp_path, FRAME, ".sav"))
    assert (
        frames(by_files(tmp_path, FRAME, ".sav", breaks=["2021-Q3"]))["all"].height
        == FRAME.height / 3
    )
    mapping = [{"first": "2021-Q3", "codes": {"region": {"1": 3, "3": 1}}}]
    assert frames(by_files(tmp_path, FRAME, ".sav", mapping=mapping))["all"].height == FRAME.height


LAST = pl.col("quarter") == QUARTERS[2]


@pytest.mark.parametrize(
    ("frame", "periods", "design", "problem"),
    [
        (FRAME, {"column": "quarter"}, CLUSTERED, "state weights"),
        (FRAME, BY_COLUMN | {"column": "income"}, CLUSTERED, "codes that are no period. Write"),
        (
            FRAME.with_columns(quarter=pl.when(~LAST).then("quarter")),
            BY_COLUMN,
            CLUSTERED,
            "has no period in",
        ),
        (
            FRAME.with_columns(pl.col("quarter").replace("2021-Q3", "2022")),
            BY_COLUMN,
            CLUSTERED,
            "different lengths",
        ),
        (
            FRAME.with_columns(w=pl.when(LAST).then(-1).otherwise("w")),
            BY_COLUMN,
            CLUSTERED,
            "Period 2021-Q3: Column",
        ),
        (
            FRAME.with_columns(region=LAST.cast(int)),
            BY_COLUMN,
            CLUSTERED,
            'code 0 of "region" disappears',
        ),
        (
            FRAME.with_columns(pl.col("w") / (1 + 3 * LAST)),
            BY_COLUMN,
            CLUSTERED,
            "From 2021-Q2 to 2021-Q3, the sum of the weights changes",
        ),
        (FRAME, BY_COLUMN | {"averages": ["moving_quarter"]}, CLUSTERED, "need months"),
        (FRAME, BY_COLUMN | {"breaks": ["2021"]}, CLUSTERED, "which is no period"),
        (FRAME, BY_COLUMN | {"person": "person"}, CLUSTERED, "empty or repeated"),
        (FRAME, BY_COLUMN, {"weight": "w", "psu": False}, "periods.independent"),
    ],
)
def test_refusals(frame, periods, design, problem):
    with pytest.raises(InputError, match=problem):
        prepare_rounds(configure(frame, periods, design), frame)


@pytest.mark.parametrize("column", ["quarter", "home", "psu"])
def test_no_error_quotes_a_respondents_value(column):
    marked = pl.when(pl.int_range(pl.len()) < 3).then(pl.lit("7351x"))
    frame = FRAME.with_columns(marked.otherwise(pl.col(column).cast(str)).alias(column))
    frame = pl.concat([frame, frame.head(1)])
    with pytest.raises(InputError) as refusal:
        prepare_rounds(configure(frame, BY_COLUMN | {"person": ["home", "person"]}), frame)
    assert "7351" not in str(refusal.value)
