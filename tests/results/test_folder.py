import ctypes
import subprocess
import sys

import pytest

from certeza import InputError
from certeza.results.folder import exchange, mark_latest, staged
from certeza.workspace import STAGING, workspace


def test_a_folder_appears_whole_without_its_scratch(tmp_path):
    (tmp_path / "run").mkdir(mode=0o700)
    with staged(tmp_path / "run") as stage:
        (stage.path / "result").touch()
        (stage.scratch / "draws").touch()
        assert not list((tmp_path / "run").iterdir())
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["result", "run"]
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o700


def test_of_two_runs_into_one_folder_the_first_to_finish_is_kept(tmp_path):
    with pytest.raises(InputError, match="not empty"), staged(tmp_path / "run") as slow:
        (slow.path / "slow").touch()
        with staged(tmp_path / "run") as fast:
            (fast.path / "fast").touch()
        assert (slow.path / "slow").exists()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["fast", "run"]


def test_the_working_directory_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="working directory"), staged(tmp_path):
        pass


def test_what_a_power_cut_left_is_removed(tmp_path):
    (tmp_path / f"{STAGING}old" / "run").mkdir(parents=True)
    (tmp_path / f"{STAGING}old.lock").touch()
    (tmp_path / f"{STAGING}lockless").mkdir()
    with workspace(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_latest_never_moves_back(tmp_path):
    for name in ["2026-02", "2026-03", "2026-01"]:
        (tmp_path / name).mkdir()
        mark_latest(tmp_path / name)
    assert (tmp_path / "latest").readlink().name == "2026-03"


@pytest.mark.parametrize("in_one_step", [True, False])
def test_exchange_swaps_two_folders(tmp_path, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(ctypes, "CDLL", lambda _: None)
    for name in ["a/first", "b/second"]:
        (tmp_path / name).mkdir(parents=True)
    exchange(tmp_path / "a", tmp_path / "b")
    assert sorted(tmp_path.glob("*/*")) == [tmp_path / "a/second", tmp_path / "b/first"]


LATE_WRITER = """
import pathlib, threading
from certeza.workspace import workspace

with workspace(pathlib.Path("runs")) as work:
    threading.Timer(0.5, (work / "late").mkdir, kwargs={"parents": True}).start()
    raise KeyboardInterrupt
"""


def test_a_thread_that_writes_after_ctrl_c_leaves_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", LATE_WRITER], cwd=tmp_path, capture_output=True)
    assert list((tmp_path / "runs").iterdir()) == []
