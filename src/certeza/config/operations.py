"""The section for unattended runs."""

from certeza.config.base import Section


class Operations(Section):
    webhook: str | None = None
