import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.operations.tiny import Command, eventually

HOLD = """
import time
from certeza.flows.plumbing.connection import connected
with connected() as api:
    print("at", api.url, flush=True)
    time.sleep(3600)
"""


class Server:
    def __init__(self, url, home, auth=None):
        self.url, self.home, self.auth = url, home, auth
        self.env = {"PREFECT_API_URL": url, "PREFECT_HOME": home}

    def post(self, path, **body):
        response = httpx.post(f"{self.url}/{path}", json=body, auth=self.auth, timeout=120)
        return response.raise_for_status().json()

    def runs(self, **conditions):
        return self.post("flow_runs/filter", flow_runs=conditions, sort="EXPECTED_START_TIME_ASC")

    def ended(self, name):
        """The flow run of that name, once its last state is recorded."""
        final = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
        final |= {"name": {"not_any_": ["Publishing"]}}
        return eventually(lambda: self.runs(name={"any_": [name]}, state=final))[-1]

    def log(self, run):
        lines = self.post("logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
        return [line["message"] for line in lines]

    def deployment(self, name):
        found = {"name": {"any_": [name]}}
        return eventually(lambda: self.post("deployments/filter", deployments=found))[0]

    def start(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)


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


@pytest.fixture(scope="session")
def new_home(first_server, tmp_path_factory):
    def new_home():
        folder = tmp_path_factory.mktemp("home")
        (folder / "prefect.db").write_bytes(first_server[1].read_bytes())
        return folder

    return new_home


@pytest.fixture
def home(new_home):
    """A PREFECT_HOME whose database holds no runs."""
    return new_home()
