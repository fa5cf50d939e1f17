"""Amounts in the constant prices of one period."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from certeza.codes import as_codes, as_numbers
from certeza.config.periods import Periods
from certeza.design.periods import Period, read_period
from certeza.errors import InputError
from certeza.inputs.tables import read_table
from certeza.prepare.prepared import Prepared

LINES = ("poverty_line", "extreme_poverty_line")
MOST_ROWS = 10_000


def deflators(settings: Periods, periods: Sequence[Period]) -> list[float | None]:
    """The base's index over each period's. A longer period takes the mean of the table's."""
    prices = settings.prices
    if prices is None:
        return [None] * len(periods)
    columns, section = ["period", "index"], "periods.prices"
    table = read_table(prices.path, columns, prices.encoding, prices.sheet, section, MOST_ROWS)
    codes = as_codes(table.frame["period"]).fill_null("")
    values = as_numbers(table.frame["index"], table.decimal, prices.decimal)

    def read(code: str) -> Period | None:
        if len(code) <= 3:
            return read_period(code, settings.frequency, settings.year)
        return read_period(code) or read_period(
            code, "month" if len(code) >= 10 else settings.frequency
        )

    listed = [read(code) for code in codes]
    index = {period: value for period, value in zip(listed, values, strict=True) if period}
    lengths = {period.per_year for period in index}
    if (
        len(index) < len(listed)
        or len(lengths) > 1
        or not (values.fill_nan(0).fill_null(0) > 0).all()
    ):
        raise InputError(
            f"{prices.path.name} must list periods of one length, each once, with an index above "
            "zero. Write them as 2021, 2021-Q3 or 2021-07, and remove notes and totals."
        )
    per_year = lengths.pop()

    def level(period: Period | None, name: str) -> float:
        parts = []
        if period and period.per_year == per_year:
            parts = [period]
        elif period and period.per_year and per_year > period.per_year:
            count = per_year // period.per_year
            parts = [Period(per_year, period.number * count + at) for at in range(count)]
        if not parts or not index.keys() >= set(parts):
            raise InputError(f"{prices.path.name} has no index for all of {name}. Add it.")
        return float(np.mean([index[each] for each in parts]))

    base = level(read(prices.base), f"periods.prices.base, {prices.base}")
    return [base / level(period, f"period {period.code}") for period in periods]


def deflated(prepared: Prepared, deflator: float) -> Prepared:
    """Lines rise with incomes, so poverty is as it was in the period's own prices."""
    frame = prepared.survey.frame
    in_currency = (each for each in prepared.indicators.values() if each.unit == "currency")
    amounts = {name for each in in_currency for name in each.value.meta.root_names()}
    frame = frame.with_columns(pl.col(amounts | (set(LINES) & set(frame.columns))) * deflator)
    if "log_income" in frame.columns:
        income = pl.col("income")
        frame = frame.with_columns(log_income=pl.when(income >= 0).then(income.log1p()))
    return replace(prepared, survey=prepared.survey.with_frame(frame))
