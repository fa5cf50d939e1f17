"""Regression with design-based errors (Binder 1983), as R's svyglm gives it."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from certeza.arrays import Floats
from certeza.design import quality
from certeza.design.analysis import answers, arguments
from certeza.design.analysis.formula import model_matrix
from certeza.design.domains import ALL, NATIONAL, Breakdown
from certeza.design.glm import LINKS, GlmFit, dependent_column, fit_glm
from certeza.design.statistics import Statistic
from certeza.design.subsample import Subsample
from certeza.design.variance import covariance, sampling_error
from certeza.errors import InputError
from certeza.expressions import Expression

if TYPE_CHECKING:
    from certeza.design.survey import Survey


def regress(survey: "Survey", formula: str, family: str, where: Expression | None) -> pl.DataFrame:
    arguments.one_of("family", family, LINKS)
    present, response, y, terms, x = model_matrix(survey, formula, where)
    link, design = LINKS[family], survey.design
    if outside := np.count_nonzero((y < link.least) | (y > link.most)):
        raise InputError(
            f'Family "{family}" needs a response from {link.least:g} to {link.most:g}, and '
            f'{outside:,} rows of {response!r} are not. Recode it, as in "I(status == 2)".'
        )
    rows = Subsample(design, Breakdown.nation(present.size), design.weights, present)
    if (dependent := dependent_column(x, rows.weights)) is not None:
        raise InputError(
            f"The term {terms[dependent]!r} follows from those before it. Leave one of them out."
        )
    fit = fit_glm(x, y, rows.weights, family)
    df = max(int(rows.df[0]) + 1 - len(terms), 0)
    se = np.sqrt(np.diag(covariance(design, _errors(rows, x, y, family, fit))))
    table = pl.DataFrame({"term": terms, "estimate": fit.coefficients}).with_columns_seq(
        domain=pl.lit(NATIONAL),
        code=pl.lit(ALL),
        label="term",
        indicator=pl.lit(response),
        n=pl.lit(y.size),
        df=pl.lit(df),
    )
    # A coefficient may be near zero and well known, so only the rules on size apply to it.
    least = quality.thresholds(survey.quality)
    sizes = {"rows": y.size, "effective_size": y.size, "df": df}
    broken = (rule for rule in least if sizes.get(rule.split("_", 1)[1], np.inf) < least[rule])
    rule = pl.lit(next(broken, "meets_standard") if df else "no_df")
    table = table.with_columns(se=se if df else np.nan * se, rule=rule)
    return answers.shaped(survey, answers.with_t_tests(table), "p_value").insert_column(
        0, table["term"]
    )


def _errors(rows: Subsample, x: Floats, y: Floats, family: str, fit: GlmFit) -> list[Floats]:
    """Each coefficient's sampling error. Under replicate weights the model is fitted again."""
    if replicates := rows.design.replicates:
        refits = [
            fit_glm(x, y, weights, family, fit.coefficients).coefficients
            if weights.any()
            else np.nan * fit.coefficients
            for weights in np.ascontiguousarray(replicates.weights[rows.rows].T)
        ]
        return list((np.array(refits) - fit.coefficients).T)
    return [
        sampling_error(Statistic(rows, fit.coefficients[[at]], influence)).of_domain(0)
        for at, influence in enumerate(fit.influence.T)
    ]
