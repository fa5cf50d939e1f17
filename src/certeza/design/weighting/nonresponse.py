"""Respondents' weights, divided by an estimated probability of responding.

The errors allow for the estimation, as in Kim and Kim (2007, Canadian Journal of Statistics 35).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Flags, Floats, Integers, a_row_of_each
from certeza.config.weighting import Nonresponse
from certeza.design.design import Design
from certeza.design.replicates import ReplicateWeights
from certeza.design.weighting import equations
from certeza.design.weighting.adjustment import Adjustment, Repeated
from certeza.design.weighting.classes import MOST_TERMS, Classes, crossed, require_filled
from certeza.design.weighting.sums import ratio_or_zero, sums_by
from certeza.errors import InputError
from certeza.expressions import require_columns

# Below this fitted probability, a model has found rows for which no respondent can stand.
LEAST_PROPENSITY = 0.01


def adjust_for_nonresponse(
    design: Design, frame: pl.DataFrame, settings: Nonresponse, responded: pl.Series
) -> Design:
    """`responded` is the value of the settings' condition. Nonrespondents get a weight of zero."""
    from scipy.sparse import diags_array

    require_columns(settings.columns, frame.columns)
    before, used = design.weights, design.weights > 0
    answered = _answered(responded, used)
    model = (_by_class if settings.classes else _by_regression)(design, frame, settings, answered)
    sampled = sums_by(model.profile, before)
    p, failure = model.fit(sampled, sums_by(model.profile, before * answered))
    if failure:
        raise InputError(failure)
    by_row = p[model.profile]
    weights = ratio_or_zero(before * answered, by_row)
    if settings.classes:
        score, effect = answered.astype(float), weights - before
        inverse: Any = diags_array(1 / sampled)
    else:
        score, effect = 1 - by_row, before * (answered - by_row)
        inverse = equations.generalised_inverse(
            equations.information(model.x, sampled * p * (1 - p))
        )
    return design.adjusted(
        Adjustment(
            "nonresponse",
            before,
            weights,
            model.profile,
            model.x,
            score,
            effect,
            inverse,
            model.repeat,
        )
    )


@dataclass(frozen=True, eq=False, repr=False)
class _Model:
    settings: Nonresponse
    used: Flags
    answered: Flags
    profile: Integers
    x: Any

    def fit(self, sampled: Floats, answered: Floats) -> tuple[Floats, str]:
        """Each profile's probability, from its two sums of weights; and why it fails, or ""."""
        names = ", ".join(f'"{name}"' for name in self.settings.columns)
        if self.settings.classes:
            failure = f"A class of {names} has no respondent. Merge the small classes."
            unfit = np.any((answered == 0) & (sampled != 0))
            return ratio_or_zero(answered, sampled), failure if unfit else ""
        solution = equations.solve(self.x, sampled, self.x.T @ answered, equations.logistic)
        if solution.converged and solution.factors[sampled != 0].min() >= LEAST_PROPENSITY:
            return solution.factors, ""
        return np.ones(sampled.size), (
            f"The predictors {names} mark out rows that almost never respond, for which no "
            "respondent can stand. Use fewer or coarser predictors."
        )

    def repeat(self, replicates: ReplicateWeights) -> Repeated:
        sampled, answered = (
            replicates.sums(rows, self.profile, self.x.shape[0]).T
            for rows in (self.used, self.answered)
        )
        fitted, failures = zip(*map(self.fit, sampled, answered), strict=True)
        factors = ratio_or_zero(1, np.column_stack(fitted))
        adjusted = replicates.times(self.answered, self.profile, factors)
        return Repeated(adjusted, {at: why for at, why in enumerate(failures) if why})


def _answered(responded: pl.Series, used: Flags) -> Flags:
    if (
        responded.dtype.is_numeric()
        and responded.drop_nulls().cast(pl.Float64).is_in([0.0, 1.0]).all()
    ):
        responded = responded == 1
    if responded.dtype != pl.Boolean:
        raise InputError('"responded" is not true or false. Write a condition, as "result = 1".')
    if unknown := np.count_nonzero(responded.is_null().to_numpy() & used):
        raise InputError(
            f'"responded" is neither true nor false in {unknown:,} of the rows, where a value is '
            'empty or missing. Say what those are, as in "coalesce(result, 0) = 1".'
        )
    answered = responded.fill_null(False).to_numpy() & used
    if not answered.any():
        raise InputError('"responded" is true of no row. Check its codes.')
    return answered


def _classes(frame: pl.DataFrame, columns: list[str], used: Flags, answered: Flags) -> Classes:
    classes = Classes.of(frame, columns, used, "used for nonresponse")
    if (silent := sums_by(classes.index, answered) == 0).any():
        raise InputError(
            f'Nonresponse by "{classes.name}" has no respondent in {classes.quote(silent)}. Merge '
            "each such cell with a similar one."
        )
    return classes


def _by_class(
    design: Design, frame: pl.DataFrame, settings: Nonresponse, answered: Flags
) -> _Model:
    from scipy.sparse import eye_array

    used = design.weights > 0
    classes = _classes(frame, settings.columns, used, answered)
    index, psu = classes.index[used], design.psu[used]
    wide = np.unique(index[psu != psu[a_row_of_each(index)][index]]).size
    limits.enforce(wide, MOST_TERMS, "classes of nonresponse that span PSUs", "Merge them.")
    return _Model(settings, used, answered, classes.index, eye_array(classes.sizes.size).tocsr())


def _by_regression(
    design: Design, frame: pl.DataFrame, settings: Nonresponse, answered: Flags
) -> _Model:
    from scipy import sparse

    used = design.weights > 0
    # For each predictor, the rows' levels and a (levels, terms) matrix.
    parts: list[tuple[Integers, Any]] = [(np.zeros(used.size, np.intp), sparse.csr_array([[1.0]]))]
    for name in settings.columns:
        if name in settings.categorical or not frame[name].dtype.is_numeric():
            classes = _classes(frame, [name], used, answered)
            parts.append((classes.index, sparse.eye_array(classes.sizes.size).tocsr()))
        else:
            values = frame[name].cast(pl.Float64).to_numpy()
            require_filled(name, used & ~np.isfinite(values), "used for nonresponse")
            centred = np.where(used, values - values[used].mean(), 0)
            levels, level = np.unique(centred, return_inverse=True)
            parts.append((level, sparse.csr_array(levels[:, None])))
    terms = sum(matrix.shape[1] for _, matrix in parts)
    limits.enforce(terms, MOST_TERMS, "terms in the model of nonresponse", "Merge categories.")
    profile = crossed([level for level, _ in parts])
    example = a_row_of_each(profile)
    x = sparse.hstack([matrix[level[example]] for level, matrix in parts], format="csr")
    return _Model(settings, used, answered, profile, x)
