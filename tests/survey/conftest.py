import pytest

from tests.survey.small_survey import ROWS, write


@pytest.fixture
def save(tmp_path):
    def save(rows=ROWS, suffix=".parquet", **metadata):
        return write(rows, tmp_path / f"survey [1]{suffix}", **metadata)

    return save
