"""From a TOML file to a checked configuration."""

import tomllib
from pathlib import Path

from certeza.config.settings import Config


def load_config(path: Path, data: Path | None = None) -> Config:
    """Read a configuration. `data` replaces `survey.path`."""
    settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if data:
        settings["survey"]["path"] = data.absolute()
    return Config.model_validate(settings, context={"folder": path.parent})
