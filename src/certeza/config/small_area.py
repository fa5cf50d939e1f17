"""The section that switches on small-area models."""

from certeza.config.base import ConfigPath, Section


class SmallArea(Section):
    areas: ConfigPath
    population: str
    covariates: list[str] = []
    benchmark: str | None = None
