"""The sections that turn a design's weights into final ones."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from certeza.config.base import Column, ConfigPath, Section

ColumnList = Annotated[list[Column], Field(min_length=1)]
Method = Literal["raking", "linear", "logit"]
# The sections of [design], in the order in which they apply.
STEPS = ("nonresponse", "trimming", "calibration")


class Nonresponse(Section):
    # A condition in SQL.
    responded: Column
    classes: ColumnList | None = None
    predictors: ColumnList | None = None
    # The predictors whose numbers are codes.
    categorical: list[Column] = []

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.classes or self.predictors or []))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.classes is None) == (self.predictors is None):
            raise ValueError("give either classes or, for a logistic model, predictors")
        if stray := [name for name in self.categorical if name not in (self.predictors or [])]:
            raise ValueError(f'categorical lists "{stray[0]}"; add it to predictors')
        return self


class Trimming(Section):
    lower: PositiveFloat | None = None
    upper: PositiveFloat | None = None
    # True where the limits are multiples of the median weight.
    relative: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        limits = [limit for limit in (self.lower, self.upper) if limit]
        if not limits or limits != sorted(set(limits)):
            raise ValueError("give lower, upper or both, with lower below upper")
        return self


class Calibration(Section):
    margins: list[Column | ColumnList] = Field(min_length=1)
    # Left out, the weights already meet the margins.
    totals: ConfigPath | None = None
    encoding: str | None = None
    sheet: str | None = None
    method: Method = "raking"
    # The least and the most by which a weight may be multiplied.
    bounds: tuple[float, float] | None = None
    # True gives a household's members one weight.
    household: bool = False

    @property
    def crossings(self) -> list[tuple[str, ...]]:
        """Each margin, as the columns that it crosses."""
        listed = ([each] if isinstance(each, str) else each for each in self.margins)
        return list({frozenset(each): tuple(dict.fromkeys(each)) for each in listed}.values())

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.crossings for name in each))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.method == "logit") != (self.bounds is not None):
            raise ValueError('method "logit" and bounds go together; give both or neither')
        if self.bounds and not 0 <= self.bounds[0] < 1 < self.bounds[1]:
            raise ValueError("bounds multiply the weights; put one on each side of 1, as [0.5, 2]")
        if "total" in map(str.casefold, self.columns):
            raise ValueError(
                '"total" names the column of totals; derive the margin under a new name'
            )
        return self
