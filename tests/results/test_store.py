import csv
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import xarray
from polars.testing import assert_frame_equal

from certeza import InputError, load
from certeza.models.stored_draws import posterior_groups
from certeza.results import integrity, store
from certeza.results.columns import SchemaError
from certeza.results.migrations import FORMAT_VERSION
from certeza.results.run import Run
from certeza.results.tables import declared


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "[round=1]"
    folder.mkdir()
    codes = pl.DataFrame({"code": ["01", "=1"]})
    estimates = declared("estimates", codes.with_columns(estimate=pl.Series([0.1 + 0.2, None])))
    checks, tables = declared("diagnostics", codes), {"findings": declared("findings", codes)}
    draws = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    domains = pl.DataFrame({"domain": "region", "code": ["a", "ñ"]})
    calls = [{"diverging": draws[..., 0] > 3, "energy": draws[..., 1]}]
    groups = posterior_groups(domains, {"p": draws.transpose(2, 0, 1)}, {"σ": draws[..., 0]}, calls)
    trees = {"labour": xarray.DataTree.from_dict({name: groups[name] for name in groups.variables})}
    manifest = {"format_version": FORMAT_VERSION}
    run = Run(folder, manifest, estimates, checks, tables, trees, {"logo.png": b"\x89"})
    store.write_results(run, folder)
    store.write_draws(folder, "labour", groups)
    integrity.write_manifest(manifest, folder)
    return run


def test_a_run_opens_as_it_was_written(run):
    opened = load(run.path)
    assert_frame_equal(opened.estimates, run.estimates, check_exact=True)
    assert_frame_equal(opened.tables["findings"], run.tables["findings"], check_exact=True)
    assert opened.posteriors["labour"].identical(run.posteriors["labour"])
    assert dict(opened.attachments) == run.attachments
    assert "01,,,,0.30000000000000004" in (run.path / "estimates.csv").read_text()


def test_a_damaged_file_is_named_when_it_is_used(run):
    (run.path / "posterior" / "labour.nc").write_text("cut")
    opened = load(run.path)
    with pytest.raises(InputError, match=r"labour\.nc is missing or damaged"):
        opened.posteriors["labour"]


def test_a_newer_format_is_refused(run):
    integrity.write_manifest({"format_version": FORMAT_VERSION + 1}, run.path)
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


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("notes", {"code": ["1"]}, "notes is not declared"),
        ("findings", {"topik": ["income"]}, "undeclared columns: topik"),
        ("differences", {"verdict": ["hihger"]}, "verdict has undeclared values"),
        ("withheld", {"rule": ["at_limit"]}, "rule has undeclared values"),
    ],
)
def test_only_what_is_declared_is_stored(run, tmp_path, name, table, message):
    with pytest.raises(SchemaError, match=message):
        store.write_results(replace(run, tables={name: pl.DataFrame(table)}), tmp_path)
