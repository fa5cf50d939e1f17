import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.operations.tiny import Command, eventually

HOLD = """
import time
from certeza.flows.connection import connected
with connected() as url:
    print("at", url, flush=True)
    time.sleep(3600)
"""


class Server:
    def __init__(self, url, home):
        self.url, self.home = url, home
        self.env = {"PREFECT_API_URL": url, "PREFECT_HOME": home}

    def post(self, path, **body):
        # Prefect answers 503 while SQLite is busy, and its clients ask again.
        def answer():
            response = httpx.post(f"{self.url}/{path}", json=body, timeout=120)
            return response.status_code != 503 and response

        return eventually(answer).raise_for_status().json()


def stored(home, query):
    with closing(sqlite3.connect(home / "prefect.db", timeout=60)) as database:
        return database.execute(query).fetchall()


@pytest.fixture(scope="session")
def first_server(tmp_path_factory):
    """A server, and a copy of its database as it was created, since that takes seconds."""
    folder = tmp_path_factory.mktemp("prefect")
    home = folder / "home"
    with Command(cwd=folder, env={"PREFECT_HOME": home}, program=("-c", HOLD)) as command:
        command.says("/api")
        stored(home, f"VACUUM INTO '{folder / 'empty.db'}'")
        yield Server(command.output.split()[-1], home), folder / "empty.db"


@pytest.fixture
def server(first_server):
    return first_server[0]


@pytest.fixture
def home(first_server, tmp_path):
    """A PREFECT_HOME whose database holds no runs."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "prefect.db").write_bytes(first_server[1].read_bytes())
    return tmp_path / "home"
