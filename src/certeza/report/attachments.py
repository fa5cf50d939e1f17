"""The logo and the map's shapes, read before any fit and stored with the run."""

from certeza.config import Config
from certeza.survey.survey import Survey


def read_attachments(config: Config, survey: Survey) -> dict[str, bytes]:
    logo = config.report.logo
    return {"logo": logo.read_bytes()} if logo else {}
