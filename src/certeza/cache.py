"""Where CmdStan, executables and other rebuildable files are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("CERTEZA_CACHE") or user_cache_path("certeza")).absolute()
