import os
import re
import signal
from contextlib import ExitStack
from importlib.resources import files

import pytest
from polars.testing import assert_frame_equal

import certeza as api
from tests.flows.conftest import stored
from tests.operations.faulty_stan import crashing_cache
from tests.operations.tiny import (
    FAILING,
    Command,
    certeza,
    repeats,
    webhook,
    whole_runs,
    write_survey,
)

# A serving process's resident memory, in MB, after each flow run.
MANY_RUNS = """
import ctypes, gc, sys, psutil
from certeza.flows import run_survey
for _ in range(int(sys.argv[1])):
    run_survey("tiny.toml")
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    print("memory", psutil.Process().memory_info().rss / 1e6)
"""
REFRESH = """
import sys
from certeza.flows import refresh_survey
for config in sys.argv[1:]:
    print("state", refresh_survey(config, return_state=True).name)
"""
LAST_SECOND = """
import certeza.flows
from certeza import pipeline
from certeza.cli import main
from prefect import get_client, runtime, states

def stop(*_):
    with get_client(sync_client=True) as client:
        actions.pop(0)(client, runtime.flow_run.id)

actions = [
    lambda client, run: client.set_flow_run_state(run, states.Cancelling()),
    lambda client, run: client.delete_flow_run(run),
]
pipeline.render = stop
for _ in range(2):
    print("status", main(["run", "late.toml"]))
"""
# Notes every address that Python looks up or connects to.
WATCHED = """
import sys
def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[1][0] if event == "socket.connect" else arguments[0]
        with open({log!r}, "a") as log:
            print(address.decode() if isinstance(address, bytes) else address, file=log)
sys.addaudithook(note)
"""


def values(output, word):
    return [line.split()[1] for line in output.splitlines() if line.startswith(f"{word} ")]


def test_embedded_runs_are_quiet_recorded_and_local(tmp_path, home):
    config = write_survey(tmp_path)
    (tmp_path / "sitecustomize.py").write_text(WATCHED.format(log=str(tmp_path / "addresses")))
    env = {"PREFECT_HOME": home, "PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    times = repeats(1, 20)
    for _ in range(times):
        output = certeza("run", config, cwd=tmp_path, env=env)
        assert "Unemployment rate" in output
        assert not any(word in output for word in ("INFO", "WARNING", "ERROR"))

    run = api.load(tmp_path / "reports" / "tiny" / "latest")
    steps = list(run.manifest["timings"])
    ends = stored(home, "SELECT name, state_name FROM flow_run")
    assert ends == [("Run tiny", "Completed")] * times
    tasks = stored(home, "SELECT name, state_type FROM task_run ORDER BY start_time")
    assert tasks == [(step, "COMPLETED") for step in steps] * times
    lines = stored(home, "SELECT message FROM log ORDER BY timestamp")
    assert lines == [(step,) for step in steps] * times
    # A reader of the flow sees these very steps.
    shown = files("certeza.flows").joinpath("survey.py").read_text()
    assert re.search(".*".join(f"\n    {step}  " for step in steps), shown, re.DOTALL)
    assert not (home / "storage").exists()
    assert set((tmp_path / "addresses").read_text().split()) == {"127.0.0.1"}
    without = api.run(config, out=tmp_path / "without", prefect=False)
    assert_frame_equal(run.estimates, without.estimates, check_exact=True)


def test_embedded_runs_at_once_each_record_their_own_end(tmp_path, home):
    good, failing = write_survey(tmp_path), write_survey(tmp_path, "failing", FAILING)
    with ExitStack() as stack:
        first, failed, stopped = (
            stack.enter_context(Command("run", config, cwd=tmp_path, env={"PREFECT_HOME": home}))
            for config in (good, failing, good)
        )
        stopped.says("Fit and check")
        os.killpg(stopped.process.pid, signal.SIGINT)
        for command, status in [(first, 0), (failed, 3), (stopped, 130)]:
            assert command.finish() == status, command.output
            assert "Traceback" not in command.output, command.output
    states = stored(home, "SELECT state_type FROM flow_run ORDER BY 1")
    assert states == [("COMPLETED",), ("CRASHED",), ("FAILED",)]
    assert not stored(home, "SELECT name FROM task_run WHERE state_type IN ('PENDING', 'RUNNING')")
    assert len(whole_runs(tmp_path / "reports" / "tiny")) == 1


def test_a_killed_command_takes_its_server_along(tmp_path):
    config, home = write_survey(tmp_path), tmp_path / "home"
    with Command("run", config, cwd=tmp_path, env={"PREFECT_HOME": home}) as command:
        command.wait_for(lambda: list(home.glob(".certeza-staging-*/prefect.db")))
        command.process.kill()
        command.finish()
    assert not (home / "prefect.db").exists()


def test_a_damaged_database_is_reported(tmp_path):
    (tmp_path / "prefect.db").write_text("not a database" * 100)
    env = {"PREFECT_HOME": tmp_path}
    output = certeza("run", write_survey(tmp_path), cwd=tmp_path, env=env, status=1)
    assert "did not start" in output and "--no-prefect" in output


def test_flow_runs_leave_memory_flat(tmp_path, server):
    write_survey(tmp_path)
    # By default glibc and Polars' jemalloc keep freed memory, which would pass for a leak.
    jemalloc = "narenas:1,tcache:false,dirty_decay_ms:0,muzzy_decay_ms:0"
    env = server.env | {"MALLOC_ARENA_MAX": 1, "_RJEM_MALLOC_CONF": jemalloc}
    output = certeza(repeats(6, 50), cwd=tmp_path, env=env, program=("-c", MANY_RUNS))
    memory = list(map(float, values(output, "memory")))
    print("MB after each flow run:", memory)
    half = len(memory) // 2
    assert min(memory[-2:]) - max(memory[:half]) < 5


def test_a_transient_fault_is_retried_and_bad_input_is_reported(tmp_path, server):
    with webhook() as (address, received):
        operations = f'[operations]\nsettle_seconds = 0\nretry_seconds = 0\nwebhook = "{address}"\n'
        configs = [
            write_survey(tmp_path, "unlucky", operations),
            write_survey(tmp_path, "misspelt", operations + "[qualty]\n"),
        ]
        env = server.env | crashing_cache(tmp_path / "cache", crashes=1)
        output = certeza(*configs, cwd=tmp_path, env=env, program=("-c", REFRESH))
    assert values(output, "state") == ["Completed", "Failed"]
    assert output.count("Trying again") == 1
    (message,) = received
    assert message["exit_status"] == 2 and "qualty" in message["text"]
    failed = server.ended("Refresh misspelt")
    assert server.log(failed) == [failed["state"]["message"]]
    assert message["text"].endswith(f": {failed['state']['message']}")
    latest = tmp_path / "reports" / "unlucky" / "latest"
    assert "secret-token" not in output + (latest / "manifest.json").read_text()


def test_a_run_cancelled_or_deleted_in_its_last_step_leaves_nothing(tmp_path, server):
    write_survey(tmp_path, "late")
    output = certeza(cwd=tmp_path, env=server.env, program=("-c", LAST_SECOND))
    assert values(output, "status") == ["1", "1"]
    assert "was cancelled" in output and "was deleted" in output
    assert not list((tmp_path / "reports" / "late").iterdir())
    assert server.ended("Run late")["state_type"] == "CANCELLED"


@pytest.mark.parametrize("name", ["DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED"])
def test_importing_the_flows_turns_reporting_off_before_prefect_loads(tmp_path, name):
    script = f"import certeza.flows, os, sys; print(os.environ['{name}'], 'prefect' in sys.modules)"
    output = certeza(cwd=tmp_path, env={name: ""}, program=("-c", script))
    assert output.split() == [os.environ[name], "False"]
