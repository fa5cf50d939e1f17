"""The section that sets the language and identity of the pages."""

import datetime
from typing import Literal

from babel import Locale, UnknownLocaleError
from pydantic import Field, field_validator

from certeza.config.base import ConfigPath, Section


class Map(Section):
    """The regions' boundaries, as a shapefile or GeoJSON."""

    path: ConfigPath
    # The attribute that holds the codes of domains.region.
    key: str
    encoding: str | None = None


class Labels(Section):
    """What readers call a domain column and its codes, in place of the survey file's labels."""

    name: str | None = None
    codes: dict[str, str] = {}


class Report(Section):
    language: Literal["en", "es", "pt"] = "en"
    # Number formats, such as "es_DO"; the language's own by default.
    locale: str | None = None
    title: str | None = None
    period: str | None = None
    office: str | None = None
    # The survey's public name.
    source: str | None = None
    contact: str | None = None
    # The day of release; that of the run by default.
    date: datetime.date | None = None
    currency: str | None = None
    logo: ConfigPath | None = None
    # The indicators that the bulletin leads with, charts and maps.
    headline: list[str] = Field([], max_length=8)
    labels: dict[str, Labels] = {}
    map: Map | None = None

    @field_validator("locale")
    @classmethod
    def _is_known(cls, locale: str | None) -> str | None:
        try:
            return str(Locale.parse(locale.replace("-", "_"))) if locale else None
        except (UnknownLocaleError, ValueError):
            raise ValueError('must name a language and a country, such as "es_DO"') from None
