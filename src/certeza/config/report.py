"""The section that sets the language and identity of the pages."""

from typing import Literal

from certeza.config.base import ConfigPath, Section


class Report(Section):
    language: Literal["en", "es", "pt"] = "en"
    # Number formats, such as "es_DO"; the language's own by default.
    locale: str | None = None
    title: str | None = None
    period: str | None = None
    office: str | None = None
    currency: str | None = None
    logo: ConfigPath | None = None
