"""Regression with design-based errors (Binder 1983), as R's svyglm gives it."""

import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats
from certeza.design import quality
from certeza.design.analysis import answers, arguments
from certeza.design.domains import ALL, NATIONAL, Breakdown
from certeza.design.glm import LINKS, GlmFit, dependent_column, fit_glm
from certeza.design.statistics import Statistic
from certeza.design.subsample import Subsample
from certeza.design.variance import covariance, sampling_error
from certeza.errors import InputError
from certeza.expressions import Expression, require_columns

if TYPE_CHECKING:
    from certeza.design.survey import Survey

MOST_TERMS = 1000
EXAMPLE = 'Write one as "log(income) ~ C(sex) + age".'


def regress(survey: "Survey", formula: str, family: str, where: Expression | None) -> pl.DataFrame:
    arguments.one_of("family", family, LINKS)
    present, response, y, terms, x = _model_matrix(survey, formula, where)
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


def _model_matrix(
    survey: "Survey", formula: str, where: Expression | None
) -> tuple[Flags, str, Floats, list[str], Floats]:
    """The rows in use; the response's name and values; and the terms' names and values."""
    import pandas as pd
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if not isinstance(formula, str) or formula.count("~") != 1 or not formula.split("~")[0].strip():
        raise InputError(f"A formula has a response, a tilde and its terms. {EXAMPLE}")
    try:
        # R's users write powers with a caret, which Python reads as "exclusive or".
        parsed = Formula(re.sub(r"(`[^`]*`)|\^", lambda found: found[1] or "**", formula))
        names = sorted(parsed.required_variables)
    except (FormulaicError, SyntaxError):
        raise InputError(f"{formula!r} is not a formula. {EXAMPLE}") from None
    require_columns(names, survey.frame.columns)
    columns = [arguments.column(survey, name) for name in names]
    present = survey.design.weights > 0
    for known in (
        *(each.is_not_null() for each in columns if each.has_nulls()),
        arguments.subpopulation(survey, where),
    ):
        present = present if known is None else present & known.to_numpy()
    if np.count_nonzero(present) < survey.minimum_rows:
        raise InputError(f"Fewer than {survey.minimum_rows} rows have every value of the formula.")
    used = {
        each.name: _for_formula(each if present.all() else each.filter(present), formula)
        for each in columns
    }

    matrices = None
    # Formulaic's message can quote the data, so it must not travel as an error's context.
    with warnings.catch_warnings(action="ignore"), suppress(FormulaicError):
        matrices = parsed.get_model_matrix(
            pd.DataFrame(used, copy=False), output="numpy", na_action="ignore"
        )
    if matrices is None:
        raise InputError(
            f"{formula!r} cannot be evaluated. Check its functions, and that it does no "
            f"arithmetic on text. {EXAMPLE}"
        )
    responses, terms = (
        [re.sub(r"\.0\]", "]", name) for name in side.model_spec.column_names]
        for side in (matrices.lhs, matrices.rhs)
    )
    if len(responses) != 1 or not terms:
        raise InputError(f"A formula needs one numeric response, and a term. {EXAMPLE}")
    # In Fortran's order, since the fit works column by column.
    y, x = (np.asarray(side, dtype=float, order="F") for side in (matrices.lhs, matrices.rhs))
    for name, values in zip(responses + terms, [*y.T, *x.T], strict=True):
        arguments.require_finite(name, values.size - int(np.count_nonzero(np.isfinite(values))))
    return present, responses[0], y[:, 0], terms, x


def _for_formula(values: pl.Series, formula: str) -> np.ndarray:
    """Numbers as floats, whose powers cannot overflow. A category's values name its terms."""
    is_number = values.dtype.is_numeric() or values.dtype == pl.Boolean
    if not is_number or re.search(rf"\bC\(\s*`?{re.escape(values.name)}`?\s*[,)]", formula):
        groups = values.n_unique()
        most = min(MOST_TERMS, max(20, len(values) // 5))
        limits.enforce(groups, most, f"categories in {values.name!r}", "It may be an amount or id.")
    return values.cast(pl.Float64 if is_number else pl.String).to_numpy()
