import os

import pytest

# Set before anything imports Prefect, which otherwise reports to its makers.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"


@pytest.fixture(scope="session")
def demo_config(tmp_path_factory):
    from certeza.demo.files import write_demo

    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def demo_run(demo_config):
    from certeza.pipeline import Job, run_job

    return run_job(Job(demo_config, out=demo_config.parent / "run"))


@pytest.fixture
def save(tmp_path):
    from tests.prepare.small_survey import ROWS, write

    def save(rows=ROWS, suffix=".parquet", **metadata):
        return write(rows, tmp_path / f"survey [1]{suffix}", **metadata)

    return save


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left to run one alone at the end."""
    longest = ("test_docs.py", "operations/test_faults.py", "flows/", "mcmc/", "study/")
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(longest))
