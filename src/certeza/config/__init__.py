"""The configuration file, as pydantic models."""

from certeza.config.loading import load_config
from certeza.config.settings import Config

__all__ = ["Config", "load_config"]
