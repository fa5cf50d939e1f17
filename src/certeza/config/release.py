"""The sections that decide what may be published."""

from typing import Literal

from pydantic import Field

from certeza.config.base import Section


class Quality(Section):
    standard: Literal["eclac_2023", "eclac_2020", "chile"] = "eclac_2023"


class Confidentiality(Section):
    minimum_rows: int = Field(10, ge=1)


class Publish(Section):
    methods: list[Literal["direct", "bayes", "small_area"]] = ["direct", "small_area"]
