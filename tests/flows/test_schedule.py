import re
import signal
from datetime import UTC, datetime

import httpx
import polars as pl
import psutil
import pytest
from certeza.flows.schedule import schedule
from polars.testing import assert_frame_equal

from certeza import InputError, load
from tests.flows.conftest import Server
from tests.operations.tiny import Command, certeza, whole_runs, write_survey

# The sixth field counts seconds.
OFTEN = "* * * * * */15"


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
        serving.wait_for(lambda: serving.output.count("Finished in state Skipped"))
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
