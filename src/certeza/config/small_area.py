"""The section that switches on small-area models."""

from pydantic import Field

from certeza.config.base import ConfigPath, Section


class SmallArea(Section):
    # A row for each area, sampled or not. Its key column is named as `domains.region`.
    areas: ConfigPath
    encoding: str | None = None
    population: str
    covariates: list[str] = []
    # Other sets of covariates, by name, that the report compares with the one in use.
    candidates: dict[str, list[str]] = Field({}, max_length=50)
    # The column of larger regions that areas add up to. By default they add up to the nation.
    benchmark: str | None = None
    # The column of names, for the areas that the survey does not name.
    label: str | None = None
    # The mode of the prior on the area effects' sd, in logits. For log income it is halved.
    area_sd_scale: float = Field(1.0, ge=0.01, le=10)
