import shutil
from pathlib import Path

import pytest

import certeza
from certeza.errors import CertezaError, InputError
from certeza.operations.audit import verify
from certeza.operations.pruning import prune
from certeza.operations.rerender import rerender
from certeza.results import integrity
from certeza.results.folder import mark_latest

RELEASED = Path(__file__).parents[1] / "fixtures" / "runs" / "format-1"


def has_draws(run):
    return bool(list(run.glob("posterior/*.nc")))


def test_a_pruned_run_verifies_and_renders_with_the_same_manifest(tmp_path):
    run = shutil.copytree(RELEASED, tmp_path / "run")
    rerender(run)
    manifest = (run / "manifest.json").read_bytes()
    list(prune(run, keep=1))
    assert not has_draws(run) and not certeza.load(run).posteriors
    assert "draws were pruned" in verify(run)[0]
    rerender(run)
    assert (run / "manifest.json").read_bytes() == manifest
    assert integrity.alterations(run) == {}

    shutil.copy(RELEASED / "posterior" / "income.nc", run / "posterior")
    assert integrity.alterations(run) == {}
    shutil.copy(RELEASED / "posterior" / "income.nc", run / "posterior" / "labour.nc")
    (run / "estimates.csv").unlink()
    assert integrity.alterations(run) == {
        "estimates.csv": "missing",
        "posterior/labour.nc": "altered",
    }


def test_draws_that_went_missing_otherwise_still_fail(tmp_path):
    run = shutil.copytree(RELEASED, tmp_path / "run")
    (run / "posterior" / "income.nc").unlink()
    with pytest.raises(CertezaError, match=r"income\.nc: missing"):
        verify(run)


def test_a_surveys_newest_runs_and_its_latest_keep_their_draws(tmp_path):
    runs = [shutil.copytree(RELEASED, tmp_path / f"2026-0{at}Z") for at in range(1, 6)]
    mark_latest(runs[1])
    list(prune(tmp_path, keep=2))
    assert list(map(has_draws, runs)) == [False, True, False, True, True]


def test_a_folder_with_no_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a stored run"):
        list(prune(tmp_path, keep=1))
