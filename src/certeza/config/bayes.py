"""The sections that steer the Bayesian models."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from certeza.config.base import ConfigPath, Section


class Sampler(Section):
    chains: int = Field(4, ge=2, le=16)
    draws: int = Field(1000, ge=10, le=20_000)
    warmup: int = Field(150, ge=10, le=20_000)
    seed: int = Field(1, ge=0, lt=2**32)
    breakdowns: bool = False


class Prior(Section):
    kind: Literal["weak", "flat", "uniform", "informative"] = "informative"
    centre: float | None = None
    range: tuple[float, float] | None = None
    parameters: list[float] | None = None
    conjugate_size: PositiveFloat | None = None
    justification: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        settings = {"centre", "range", "parameters", "conjugate_size"}
        given = {name for name in settings if getattr(self, name) is not None}
        allowed: dict[str, list[set[str]]] = {
            "weak": [set()],
            "flat": [set()],
            "uniform": [{"range"}],
            "informative": [{"centre", "range"}, {"parameters"}, {"centre", "conjugate_size"}],
        }
        if given not in allowed[self.kind]:
            forms = [" and ".join(sorted(form)) or "no numbers" for form in allowed[self.kind]]
            raise ValueError(f'a prior of kind "{self.kind}" takes {", or ".join(forms)}')
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [low, high], with low below high")
        if self.kind == "informative" and not (self.justification or "").strip():
            raise ValueError("an informative prior needs a justification, which the report shows")
        return self


class Previous(Section):
    """An earlier round whose posterior is this round's prior."""

    # Resolved, so that the manifest names the run that `latest` was at the time.
    run: Annotated[ConfigPath, AfterValidator(lambda path: path.resolve())]
    discount: float = Field(gt=0, le=1)
    overlap: float = Field(0, ge=0, lt=1)
