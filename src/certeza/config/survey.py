"""The sections that describe the survey: its file, design, domains and topics."""

from typing import Literal

from pydantic import Field

from certeza.config.base import Code, ConfigPath, Section


class SurveyFile(Section):
    name: str
    path: ConfigPath
    encoding: str | None = None
    missing: dict[str, list[Code]] = {}
    real: dict[str, list[Code]] = {}


class Replicates(Section):
    method: Literal["bootstrap", "jackknife", "brr", "sdr"]
    columns: list[str] | None = None
    prefix: str | None = None
    # True where the columns hold factors that multiply the weight.
    multipliers: bool = False
    fay: float = Field(0, ge=0, lt=1)
    # R survey's scale, rscales, mse and degf; each defaults as it does there.
    scale: float | None = Field(None, gt=0)
    rscales: list[float] | None = None
    mse: bool | None = None
    df: int | None = Field(None, ge=1)


class Design(Section):
    weight: str | Literal[False]
    psu: str | Literal[False]
    strata: str | list[str] | None = None
    fpc: str | None = None
    household: str | None = None
    lonely_psu: Literal["adjust", "certainty", "average", "fail"] = "adjust"
    replicates: Replicates | None = None


class Bands(Section):
    column: str
    starts: list[float]


class Domains(Section):
    region: str | None = None
    breakdowns: list[str | list[str]] = []
    bands: dict[str, Bands] = {}


class Income(Section):
    column: str
    poverty_line: str | float | None = None
    extreme_poverty_line: str | float | None = None
    weight: str | None = None


class Poverty(Section):
    """Poverty as a category that the file already holds."""

    column: str
    poor: list[Code]
    extremely_poor: list[Code] = []
    not_poor: list[Code]
    excluded: list[Code] = []
    weight: str | None = None


class Labour(Section):
    column: str
    employed: list[Code]
    unemployed: list[Code]
    inactive: list[Code]
    excluded: list[Code] = []
    age: str | None = None
    minimum_age: float | None = None
    weight: str | None = None


class Range(Section):
    min: float | None = None
    max: float | None = None


class UserIndicator(Section):
    kind: Literal["mean", "proportion", "ratio", "total", "quantile", "categories"]
    column: str
    label: str | None = None
    codes: list[Code] | None = None
    categories: dict[str, list[Code]] | None = None
    denominator: str | None = None
    probability: float | None = Field(None, gt=0, lt=1)
    where: dict[str, list[Code] | Range] = {}
    weight: str | None = None
    # binomial: a proportion; multinomial: categories; the others: a mean.
    model: Literal["binomial", "multinomial", "poisson", "normal", "normal_known_sd"] | None = None
    sd: float | None = Field(None, gt=0)
