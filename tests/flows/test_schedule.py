import re
import signal
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import polars as pl
import psutil
import pytest
from certeza.flows.schedule import schedule
from polars.testing import assert_frame_equal

from certeza import InputError, load
from tests.flows.conftest import Server
from tests.operations.tiny import Command, certeza, repeats, webhook, whole_runs, write_survey

# The sixth field counts seconds.
OFTEN = "* * * * * */5"


def test_a_schedule_runs_then_skips_and_a_region_can_be_rerun(tmp_path, home):
    config = write_survey(tmp_path, extra="[operations]\nsettle_seconds = 0\n")
    arguments = ["serve", config, "--cron", OFTEN, "--timezone", "america/santiago"]
    with Command(*arguments, cwd=tmp_path, env={"PREFECT_HOME": home}) as serving:
        serving.says("Prefect's UI")
        address = re.search(r"UI: (http://127\.0\.0\.1:\d+)", serving.output)[1]
        api = Server(f"{address}/api", home)
        assert "<html" in httpx.get(address, follow_redirects=True, timeout=120).text

        def ended():
            finished = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
            return api.post("flow_runs/filter", flow_runs=finished, sort="START_TIME_ASC")

        (deployment,) = serving.wait_for(lambda: api.post("deployments/filter"))
        assert deployment["schedules"][0]["schedule"]["timezone"] == "America/Santiago"
        serving.says("Report:")
        # Dated in the past, so that it goes ahead of the scheduled runs that are due.
        due = {"scheduled_time": str(datetime(2020, 1, 1, tzinfo=UTC))}
        rerun = api.post(
            f"deployments/{deployment['id']}/create_flow_run",
            parameters={"regions": ["rio sur"]},
            state={"type": "SCHEDULED", "state_details": due},
        )
        memory = []
        for skips in range(1, repeats(1, 50) + 1):
            serving.wait_for(lambda n=skips: serving.output.count("in state Skipped") >= n)
            memory.append(psutil.Process(serving.process.pid).memory_info().rss / 1e6)
        print("MB of the serving process after each run:", memory)
        assert memory[-1] - memory[len(memory) // 5] < 5
        serving.wait_for(lambda: rerun["id"] in [run["id"] for run in ended()])

        fired = [run["state_name"] for run in ended() if run["auto_scheduled"]]
        assert fired[:2] == ["Completed", "Skipped"]
        assert "Unemployment rate" in api.post("artifacts/filter")[0]["data"]
        sockets = [each for process in serving.family() for each in _sockets(process)]
        assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {
            "127.0.0.1"
        }
        serving.process.send_signal(signal.SIGTERM)
        assert serving.finish() == 0, serving.output
    assert "Traceback" not in serving.output

    runs = tmp_path / "reports" / "tiny"
    whole, region = map(load, whole_runs(runs))
    assert (runs / "latest").resolve() == whole.path
    expected = whole.estimates.filter(pl.col("code") == "2")
    assert_frame_equal(region.estimates, expected, check_exact=True)


def test_a_run_that_dies_is_reported_and_a_killed_server_leaves_none(tmp_path, home):
    with webhook() as (address, received):
        waits = f'[operations]\nsettle_seconds = 3000\nwebhook = "{address}"\n'
        config = write_survey(tmp_path, "waiting", waits)
        env = {"PREFECT_HOME": home}
        with Command("serve", config, "--cron", OFTEN, cwd=tmp_path, env=env) as serving:

            def waiting_run():
                for process in serving.family():
                    with suppress(psutil.NoSuchProcess):
                        if any(file.path.endswith("running.lock") for file in process.open_files()):
                            return process

            serving.wait_for(waiting_run).kill()
            assert "stopped" in serving.wait_for(lambda: received)[0]["text"]
            serving.wait_for(waiting_run)
            serving.process.kill()
            serving.finish()


def _sockets(process):
    try:
        return process.net_connections()
    except psutil.NoSuchProcess:
        return []


@pytest.mark.parametrize(
    ("cron", "timezone", "cause"),
    [("every day", "UTC", "not a cron expression"), ("0 6 * * 1", "Chile", "not a time zone")],
)
def test_a_bad_schedule_is_refused(cron, timezone, cause):
    with pytest.raises(InputError, match=cause):
        schedule(cron, timezone)


def test_two_surveys_of_one_name_are_refused(tmp_path):
    configs = [write_survey(tmp_path / folder) for folder in "ab"]
    output = certeza("serve", *configs, "--cron", OFTEN, cwd=tmp_path, status=2)
    assert "same survey.name" in output
