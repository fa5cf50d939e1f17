import csv
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xarray
from polars.testing import assert_frame_equal

from certeza import InputError, load
from certeza.operations.rerender import rerender
from certeza.results import store
from certeza.results.manifest import FORMAT_VERSION
from certeza.results.run import Run

STORED = sorted((Path(__file__).parents[1] / "fixtures" / "runs").glob("*/manifest.json"))


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "[round=1]"
    folder.mkdir()
    table = pl.DataFrame({"code": ["01", "=1"], "estimate": [0.1 + 0.2, None]})
    draws = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    posterior = xarray.Dataset({"p": (("chain", "draw", "domain"), draws)}, {"domain": ["a", "ñ"]})
    trees = {"labour": xarray.DataTree.from_dict({"posterior": posterior})}
    manifest = {"format_version": FORMAT_VERSION}
    run = Run(folder, manifest, table, table, {"findings": table}, trees, {"logo.png": b"\x89"})
    store.write_results(run, folder)
    store.write_draws(folder, "labour", {"posterior": posterior})
    store.write_manifest(manifest, folder)
    return run


def test_a_run_opens_as_it_was_written(run):
    opened = load(run.path)
    assert_frame_equal(opened.estimates, run.estimates, check_exact=True)
    assert_frame_equal(opened.tables["findings"], run.tables["findings"], check_exact=True)
    assert opened.posteriors["labour"].identical(run.posteriors["labour"])
    assert dict(opened.attachments) == run.attachments
    assert "01,0.30000000000000004" in (run.path / "estimates.csv").read_text()


def test_a_damaged_file_is_named_when_it_is_used(run):
    (run.path / "posterior" / "labour.nc").write_text("cut")
    opened = load(run.path)
    with pytest.raises(InputError, match=r"labour\.nc is missing or damaged"):
        opened.posteriors["labour"]


def test_a_newer_format_is_refused(run):
    store.write_manifest({"format_version": FORMAT_VERSION + 1}, run.path)
    with pytest.raises(InputError, match="Upgrade certeza"):
        load(run.path)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a stored run"):
        load(tmp_path)


def test_text_is_never_a_formula_and_codes_stay(tmp_path):
    kept = ["-1", "-1:2", "-2.5", "Norte", "a=b", ""]
    guarded = ["=1+1", "+A1", "-1+cmd", "@SUM(A1)", " =A1", "\t1", "-1:=A1"]
    store.write_csv(pl.DataFrame({"label": kept + guarded, "value": -1.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[text, "-1.5"] for text in kept + [f"'{text}" for text in guarded]]


def test_every_format_has_a_stored_run():
    formats = {store.read_manifest(manifest.parent)["format_version"] for manifest in STORED}
    assert formats == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("manifest", STORED, ids=lambda manifest: manifest.parent.name)
def test_a_run_stored_earlier_opens_whole(manifest, tmp_path):
    run = load(shutil.copytree(manifest.parent, tmp_path / "run"))
    files = run.manifest["outputs"]
    assert run.estimates.height and run.diagnostics.height and run.config.survey.name
    tables = {f"tables/{name}.parquet" for name, table in run.tables.items() if table.width}
    trees = {f"posterior/{name}.nc" for name, tree in run.posteriors.items() if tree["posterior"]}
    assert tables | trees == {name for name in files if name.startswith(("tables/", "posterior/"))}
    assert rerender(run.path).report.is_file()
    assert store.alterations(run.path) == {}
