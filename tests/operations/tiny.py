"""A survey small enough to run many times, and ways to run the command as a user does."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from uuid import uuid4

import numpy as np
import polars as pl
import psutil
import pyreadstat

from certeza.results import integrity

# Only a hang takes this long.
PATIENCE_SECONDS = 1200
CONFIG = """
[survey]
name = "{name}"
path = "{name}.dta"
[design]
weight = "weight"
psu = "psu"
strata = "region"
[domains]
region = "region"
[labour]
column = "status"
employed = [1]
unemployed = [2]
inactive = [3]
"""
# Too few draws to pass the diagnostics, however often they are refitted.
FAILING = "[sampler]\ndraws = 10\nchains = 2\n"


def repeats(usual, full):
    """CERTEZA_FULL_SIZE=1 repeats the fault tests many more times."""
    return full if os.environ.get("CERTEZA_FULL_SIZE") else usual


def people(seed=0):
    rng = np.random.default_rng(seed)
    row = np.arange(1200)
    return pl.DataFrame(
        {
            "region": row % 2 + 1,
            "psu": row % 60,
            "weight": rng.uniform(50, 150, row.size),
            "status": rng.choice([1, 2, 3], row.size, p=[0.5, 0.2, 0.3]),
            "income": rng.lognormal(8, 0.7, row.size),
        }
    )


def write_survey(folder, name="tiny", extra="", rows=None):
    """Returns the configuration file."""
    folder.mkdir(parents=True, exist_ok=True)
    pyreadstat.write_dta(
        people() if rows is None else rows,
        folder / f"{name}.dta",
        variable_value_labels={"region": {1: "Norte", 2: "Río Sur"}},
    )
    config = folder / f"{name}.toml"
    config.write_text(CONFIG.format(name=name) + extra)
    return config


class Command:
    """A process of `certeza`, marked so that all that it starts can be found."""

    def __init__(self, *arguments, cwd, env=None, program=("-m", "certeza"), before=()):
        self.mark = uuid4().hex
        self.transcript = cwd / f"{self.mark}.txt"
        inherited = {key: value for key, value in os.environ.items() if key != "PREFECT_API_URL"}
        settings = {key: str(value) for key, value in (env or {}).items()}
        with self.transcript.open("w") as output:
            self.process = subprocess.Popen(
                [*before, sys.executable, *program, *map(str, arguments)],
                cwd=cwd,
                env=inherited | settings | {"TEST_MARK": self.mark},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()

    @property
    def output(self):
        return self.transcript.read_text()

    def family(self):
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("TEST_MARK") == self.mark
        ]

    def wait_for(self, condition):
        def check():
            ended = self.process.poll() is not None
            found = condition()
            assert found or not ended, self.output
            return found

        return eventually(check)

    def says(self, text):
        self.wait_for(lambda: text in self.output)

    def finish(self):
        """The exit status, once the command and all that it started have ended."""
        status = self.process.wait(PATIENCE_SECONDS)
        eventually(lambda: not self.family(), 60)
        return status


def certeza(*arguments, status=0, **options):
    with Command(*arguments, **options) as command:
        assert command.finish() == status, command.output
    assert "Traceback" not in command.output, command.output
    return command.output


def eventually(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def whole_runs(runs: Path):
    """The runs in a survey's folder, after checking that it holds nothing else."""
    found = sorted(path for path in runs.glob("*") if path.is_dir() and not path.is_symlink())
    for run in found:
        assert integrity.alterations(run) == {}
        assert (run / "index.html").is_file()
    if (runs / "latest").is_symlink():
        assert (runs / "latest").resolve() in found
    return found


@contextmanager
def webhook():
    """A receiver on loopback: its address, and the list of what it was sent."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/secret-token", received
        finally:
            server.shutdown()
