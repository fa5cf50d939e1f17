"""The real surveys, which are not part of the project. Tests that need them skip without them.

They are looked for in CERTEZA_REAL_DATA, or else beside the checkout.
"""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("CERTEZA_REAL_DATA") or Path(__file__).parents[2] / "shared" / "data")
DOMINICAN = DATA / "dominican-2021"
needs_real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real surveys are absent")
