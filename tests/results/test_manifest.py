import hashlib

import pytest

from certeza import CertezaError, InputError
from certeza.config import load_config
from certeza.results.manifest import hash_inputs, require_unchanged
from tests.operations.tiny import write_survey

OTHER_FILES = """
[previous]
run = "earlier"
discount = 0.5
[report]
logo = "logo.png"
map = { path = "map.shp", key = "code" }
"""


def test_every_file_that_the_configuration_names_is_hashed(tmp_path):
    config = load_config(write_survey(tmp_path, extra=OTHER_FILES))
    (tmp_path / "earlier").mkdir()
    files = {
        "previous.run": "earlier/manifest.json",
        "report.logo": "logo.png",
        "report.map.path": "map.shp",
        "report.map.path.dbf": "map.DBF",
    }
    for name in [*files.values(), "other.dbf"]:
        (tmp_path / name).write_text(name)
    hashes = hash_inputs(config)
    assert hashes == {
        role: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
        for role, name in (files | {"survey": "tiny.dta"}).items()
    }

    (tmp_path / "logo.png").write_text("another")
    with pytest.raises(CertezaError, match="changed while it was read"):
        require_unchanged(config, hashes)
    (tmp_path / "logo.png").unlink()
    with pytest.raises(InputError, match=r"logo\.png.*report\.logo"):
        hash_inputs(config)
