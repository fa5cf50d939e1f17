import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from certeza import DiagnosticsError
from certeza.job import Job
from certeza.operations import unattended
from certeza.operations.audit import verify
from certeza.operations.failures import TimedOut
from certeza.operations.unattended import (
    kill_chains,
    refresh,
    time_limit,
    typed_regions,
    wait_until_whole,
)
from certeza.workspace import STAGING
from tests.operations.faulty_stan import crashing_cache
from tests.operations.tiny import FAILING, people, whole_runs, write_survey

AT_ONCE = "[operations]\nsettle_seconds = 0\n"


def job_in(folder, extra=""):
    return Job.of(write_survey(folder, extra=AT_ONCE + extra), reports=folder)


def test_only_a_change_makes_a_new_run(tmp_path, monkeypatch):
    job = job_in(tmp_path)
    # Two at once take turns, so the second finds the first's run.
    with ThreadPoolExecutor(2) as pool:
        assert sorted(new for _, new in pool.map(refresh, [job, job])) == [False, True]
    latest = tmp_path / "tiny" / "latest"

    assert refresh(Job.of(job.config, ["Norte"], reports=tmp_path))[1]
    job.config.write_text(job.config.read_text() + "# A comment changes nothing.\n")
    run, new = refresh(job)
    assert not new and latest.resolve() == run.path and run.manifest["regions"] is None

    write_survey(tmp_path, extra=AT_ONCE, rows=people(seed=1))
    # A run that was stopped just before it was published is not taken for the current one.
    stopped, _ = refresh(job, publish=lambda _job, run: run)
    assert refresh(job)[1] and latest.resolve() != stopped.path
    job.config.write_text(job.config.read_text() + "[sampler]\nseed = 2\n")
    assert refresh(job)[1]
    (latest / "index.html").unlink()
    assert refresh(job)[1]
    assert refresh(job, force=True)[1]
    monkeypatch.setattr(unattended, "versions", lambda: {"certeza": "99"})
    assert refresh(job)[1]


def test_unchanged_input_that_failed_fails_again_without_another_run(tmp_path):
    job = job_in(tmp_path, FAILING)
    for _ in range(2):
        with pytest.raises(DiagnosticsError):
            refresh(job)
    assert len(whole_runs(tmp_path / "tiny")) == 1


def test_a_copy_that_stalls_with_the_file_open_is_awaited(tmp_path):
    file = tmp_path / "survey.csv"
    with ThreadPoolExecutor(1) as pool:
        with file.open("w") as copy:
            read = pool.submit(lambda: (wait_until_whole([file], 0), file.read_text()))
            time.sleep(1)
            copy.write("whole")
        assert read.result()[1] == "whole"


def test_a_file_that_grows_from_elsewhere_is_awaited(tmp_path, monkeypatch):
    file, clock = tmp_path / "survey.csv", [time.time()]
    file.write_text("")

    class Clock:
        """The file grows at each of the first hundred looks, for longer than it must be still."""

        @staticmethod
        def time():
            return clock[0]

        @staticmethod
        def sleep(seconds):
            clock[0] += seconds
            if (size := file.stat().st_size) < 100:
                file.write_text("x" * (size + 1))

    monkeypatch.setattr(unattended, "time", Clock)
    wait_until_whole([file], 5)
    assert file.stat().st_size == 100


def test_a_survey_that_is_its_own_prior_is_skipped_and_still_verifies(tmp_path):
    first, _ = refresh(job_in(tmp_path))
    chained = AT_ONCE + '[previous]\nrun = "tiny/latest"\ndiscount = 0.5\n'
    job = Job.of(write_survey(tmp_path, extra=chained, rows=people(seed=1)), reports=tmp_path)
    second, new = refresh(job)
    assert new and second.config.previous.run == first.path
    assert not refresh(job)[1]
    assert "recomputed and agree" in verify(second.path, None)[-1]


def test_a_hung_chain_is_killed_at_the_time_limit(tmp_path, monkeypatch):
    for name, value in crashing_cache(tmp_path / "cache", 99, "sleep 3600").items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(TimedOut, match="timeout_seconds"), time_limit(2):
        refresh(job_in(tmp_path))
    assert not whole_runs(tmp_path / "tiny")


def test_a_chain_that_is_starting_processes_leaves_none():
    script = "for n in $(seq 300); do sleep 3600 & echo; done; wait"
    command = ["sh", "-c", script, "method=sample", STAGING]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as chain:
        try:
            chain.stdout.readline()
            kill_chains()
            # As in CmdStanPy, this returns only when no process holds the pipe.
            chain.communicate(timeout=30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(chain.pid, signal.SIGKILL)
    assert chain.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("typed", "regions"),
    [
        ("", []),
        (None, []),
        (7, ["7"]),
        ([7, "A, B"], ["7", "A, B"]),
        (" Azua,  San Juan ,", ["Azua", "San Juan"]),
        ('["Azua", "San Juan"]', ["Azua", "San Juan"]),
        ('007, "Bogotá, D.C."', ["007", "Bogotá, D.C."]),
    ],
)
def test_regions_are_read_as_they_are_typed(typed, regions):
    assert typed_regions(typed) == regions
