import shutil

import pytest

import certeza
from tests.operations.tiny import write_survey


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return certeza.run(write_survey(folder), out=folder / "run", prefect=False)


@pytest.fixture
def copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.path, tmp_path / "run")
