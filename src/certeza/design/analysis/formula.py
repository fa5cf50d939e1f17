"""From a regression's formula to its response and its matrix of terms, by Formulaic."""

import math
import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats
from certeza.design.analysis import arguments
from certeza.errors import InputError
from certeza.expressions import Expression, require_columns

if TYPE_CHECKING:
    from certeza.design.survey import Survey

MOST_TERMS = 1000
EXAMPLE = 'Write one as "log(income) ~ C(sex) + age".'


def model_matrix(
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
    columns = [each if present.all() else each.filter(present) for each in columns]
    used = pd.DataFrame({each.name: _for_formula(each) for each in columns}, copy=False)

    matrices = None
    # Formulaic's message can quote the data, so it must not travel as an error's context.
    with warnings.catch_warnings(action="ignore"), suppress(FormulaicError):
        _limit_terms([*parsed.lhs, *parsed.rhs], used)
        matrices = parsed.get_model_matrix(used, output="numpy", na_action="ignore")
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


def _for_formula(values: pl.Series) -> np.ndarray:
    """Numbers as floats, whose powers cannot overflow."""
    is_number = values.dtype.is_numeric() or values.dtype == pl.Boolean
    return values.cast(pl.Float64 if is_number else pl.String).to_numpy()


def _limit_terms(terms: list[Any], used: Any) -> None:
    """Before the matrix is made. A category's values name its terms, so they must be few."""
    sizes = {factor: _categories(factor, used) for term in terms for factor in term.factors}
    most = min(MOST_TERMS, max(20, len(used) // 5))
    for factor, size in sizes.items():
        limits.enforce(size, most, f"categories in {factor.expr!r}", "It may be an amount or id.")
    # One category of each factor is the base, and one term is the response.
    count = sum(math.prod(max(sizes[each] - 1, 1) for each in term.factors) for term in terms) - 1
    most = min(MOST_TERMS, limits.CELLS // len(used))
    limits.enforce(count, most, f"terms for {len(used):,} rows", "Merge some categories.")


def _categories(factor: Any, used: Any) -> int:
    """One, for an amount."""
    from formulaic import SimpleFormula
    from formulaic.parser.types import Term

    plain = re.fullmatch(r"C\(`?([^`]*)`?\)", factor.expr)
    if plain and plain[1] in used:
        return int(used[plain[1]].nunique())
    names = factor.required_variables
    if not re.search(r"\bC\(", factor.expr) and all(used[name].dtype == float for name in names):
        return 1
    alone = SimpleFormula([Term([factor])])
    return int(alone.get_model_matrix(used, output="sparse", na_action="ignore").shape[1])
