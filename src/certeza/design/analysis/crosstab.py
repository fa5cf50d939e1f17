"""A two-way table of shares, with Rao and Scott's (1984) test that its margins are independent."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import special

from certeza import limits
from certeza.arrays import Floats
from certeza.design.analysis import answers, arguments
from certeza.design.estimator import Estimator
from certeza.design.indicators import Indicator
from certeza.design.statistics import mean
from certeza.design.variance import covariance, sampling_error
from certeza.errors import InputError
from certeza.expressions import Expression

if TYPE_CHECKING:
    from certeza.design.survey import Survey

MOST_CELLS = 2000
TEST = ["statistic", "numerator_df", "denominator_df", "p_value"]


@np.errstate(divide="ignore", invalid="ignore")
def crosstab(
    survey: "Survey", rows: Expression, columns: Expression, where: Expression | None
) -> pl.DataFrame:
    inside = arguments.subpopulation(survey, where)
    cells = arguments.breakdown(survey, [rows, columns], inside)
    # Each cell's row and column, among those that occur with both known.
    places = [
        np.unique([each.codes[at] for each in cells.domains], return_inverse=True)[1]
        for at in (0, 1)
    ]
    shape = tuple(int(each.max(initial=-1)) + 1 for each in places)
    if min(shape) < 2:
        raise InputError(f"A table of {cells.name!r} needs two or more groups on each side.")
    limits.enforce(shape[0] * shape[1], MOST_CELLS, "cells in the table", "Merge some groups.")

    # Group 0 holds the rows that are in no cell.
    design, group = survey.design.merging(cells.index + 1, len(cells.domains) + 1)
    position = pl.Series("position", np.where(group > 0, group - 1, np.nan), nan_to_null=True)
    estimator = Estimator(survey.with_design(design).with_frame(position.to_frame()))
    shares = [
        Indicator(code, "user", "proportion", "rate", pl.col("position") == at)
        for at, code in enumerate(cells.codes)
    ]
    table = answers.direct_rows(survey, estimator, shares, estimator.nation)
    errors = [
        sampling_error(mean(estimator.variable(share, estimator.nation))).of_domain(0)
        for share in shares
    ]
    test = rao_scott(
        table["estimate"].to_numpy(),
        covariance(survey.design, errors),
        np.ravel_multi_index(tuple(places), shape),
        shape,
        table["df"][0],
    )
    table = answers.judged(survey, table).with_columns_seq(
        domain=pl.lit(cells.name),
        code=pl.Series(cells.codes),
        label=pl.Series(cells.labels),
        indicator=pl.lit("share"),
        **{name: pl.lit(value).fill_nan(None) for name, value in zip(TEST, test, strict=True)},
    )
    return answers.shaped(survey, table, *TEST)


def rao_scott(
    shares: Floats, variance: Floats, places: np.ndarray, shape: tuple[int, ...], df: int
) -> tuple[float, float, float, float]:
    """The second-order F, its two degrees of freedom and its p-value, as R's svychisq gives them.

    `shares` and their covariance matrix are those of the occupied `places` in the flat table.
    Pearson's X² and the design effects Δ are each taken per row, since n cancels.
    """
    table = np.zeros(shape)
    table.flat[places] = shares
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    pearson = np.sum((table - expected) ** 2 / expected)
    # The interactions, with both margins projected out.
    first, second = ((np.eye(size) - 1 / size)[:, 1:] for size in shape)
    contrasts = np.kron(first, second)[places]
    scaled = contrasts * np.where(shares > 0, 1 / shares, 0)[:, None]
    # Empty cells can leave an interaction that the table cannot show, which R would refuse.
    effects = np.linalg.pinv(contrasts.T @ scaled, hermitian=True) @ scaled.T @ variance @ scaled
    statistic = pearson / np.trace(effects) if df > 0 else np.nan
    own_df = np.trace(effects) ** 2 / np.sum(effects * effects.T)
    return statistic, own_df, own_df * df, special.fdtrc(own_df, own_df * df, statistic)
