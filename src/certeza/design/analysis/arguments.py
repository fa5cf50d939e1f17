"""An analyst's arguments, checked and evaluated on the survey's rows."""

import math
from collections.abc import Collection, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import polars as pl

from certeza.codes import number_codes
from certeza.design.disguise import disguise
from certeza.design.domains import Breakdown
from certeza.errors import InputError
from certeza.expression_parts import Node, faults
from certeza.expressions import Expression, evaluate, expression
from certeza.suggestions import nearest

if TYPE_CHECKING:
    from certeza.design.survey import Survey

Groups = Expression | Sequence[Expression] | None


def name_of(given: Expression) -> str:
    """What results call an expression."""
    return (
        given
        if isinstance(given, str)
        else given.meta.output_name(raise_if_undetermined=False) or "value"
    )


def column(survey: "Survey", given: Expression, inside: pl.Series | None = None) -> pl.Series:
    """The expression on every row. NaN in the frame is missing, as it is in pandas and R.

    SQL must not divide by zero, or the like, in the rows that are `inside`.
    """
    frame = survey.frame
    if isinstance(given, str) and given in frame.columns:
        return _without_nan(frame[given])
    value = expression(given, frame.columns)
    if used := [name for name in value.meta.root_names() if frame[name].dtype.is_float()]:
        frame = frame.with_columns(_without_nan(frame[name]) for name in dict.fromkeys(used))
    name = name_of(given)
    values = evaluate(frame, value, repr(name)).alias(name)
    if isinstance(given, str) and (
        fault := next(faults(frame, Node(value), repr(name), inside), None)
    ):
        raise InputError(fault)
    return values


def _without_nan(values: pl.Series) -> pl.Series:
    return (
        values.fill_nan(None) if values.dtype.is_float() and not _has_finite_sum(values) else values
    )


def _has_finite_sum(values: pl.Series) -> bool:
    """If so, none is NaN or infinite. It is the quickest way to tell."""
    return math.isfinite(values.sum())


def subpopulation(survey: "Survey", where: Expression | None) -> pl.Series | None:
    """Whether each row meets the condition. One for which it is unknown does not."""
    if where is None:
        return None
    inside = column(survey, where)
    if inside.dtype != pl.Boolean:
        raise InputError(f'where={inside.name!r} is not a condition. Write one as "age >= 15".')
    if not inside.any():
        raise InputError(f"No row meets where={inside.name!r}. Check its codes and their type.")
    return inside.fill_null(False)


def within(values: pl.Series, inside: pl.Series | None) -> pl.Series:
    return values if inside is None else values.set(~inside, None)


def numbers(survey: "Survey", given: Expression, inside: pl.Series | None) -> pl.Series:
    """Finite numbers, null where they are missing and outside the subpopulation."""
    values = column(survey, given, inside)
    if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)):
        raise InputError(
            f"{values.name!r} does not hold numbers. Convert it, or compare it with a code, as in "
            "\"sex = 'F'\"."
        )
    values = within(values.cast(pl.Float64), inside)
    if not _has_finite_sum(values):
        require_finite(values.name, int((~values.is_finite()).sum()))
    if not values.count():
        raise InputError(f"{values.name!r} is missing in every row asked for. Check it and where.")
    return values


def require_finite(name: str, broken: int) -> None:
    if broken:
        raise InputError(
            f"{name!r} is infinite or undefined in {broken:,} of the rows, as after a division by "
            "zero or the log of zero. Leave those rows out with where."
        )


def breakdown(survey: "Survey", by: Groups, inside: pl.Series | None = None) -> Breakdown:
    """The groups that occur in the subpopulation, or the nation. Several columns are crossed."""
    parts: list[Any] = list(by) if isinstance(by, list | tuple) else [] if by is None else [by]
    if not parts:
        return Breakdown.nation(survey.design.psu.size)
    return reduce(Breakdown.cross, (_groups(survey, each, inside) for each in parts))


def group_bounds(between: Any) -> tuple[float, float]:
    """The two probabilities whose quantiles bound a group."""
    match between:
        case (int() | float() as low, int() | float() as high) if 0 <= low < high <= 1:
            return low, high
    raise InputError("between must be two rising shares, such as (0.9, 1) for the top decile.")


def one_of(name: str, given: object, choices: Collection[str]) -> None:
    if not isinstance(given, str) or given not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise InputError(f"{name} must be one of {listed}.{nearest(str(given), choices)}")


def _groups(survey: "Survey", given: Expression, inside: pl.Series | None) -> Breakdown:
    values = within(column(survey, given, inside), inside)
    codes, index = number_codes(values)
    if codes.is_empty():
        raise InputError(f"{values.name!r} is missing in every row asked for. Check it and where.")
    labels, design, texts = survey.labels.get(values.name, {}), survey.design, codes.to_list()
    named = pl.Series([code in labels for code in texts])
    # Codes are printed, so they must not be respondents' own amounts or ids.
    if looks := disguise(codes, index, named, design.weights, None, design.household):
        raise InputError(
            f"{values.name!r} has {len(codes):,} distinct values, {looks}, like an amount or an "
            'id. Name a column of groups, or make bands, as in "floor(age / 10)".'
        )
    return Breakdown.of(values.name, texts, index, [labels.get(code, code) for code in texts])
