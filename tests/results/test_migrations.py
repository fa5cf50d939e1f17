import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from certeza import load
from certeza.operations.audit import verify
from certeza.operations.rerender import rerender
from certeza.results import integrity, migrations
from certeza.results.migrations import FORMAT_VERSION, Migration

RUNS = Path(__file__).parents[1] / "fixtures" / "runs"
STORED = sorted(RUNS.glob("format-*"))


def test_every_format_has_a_stored_run():
    formats = {integrity.read_manifest(folder)["format_version"] for folder in STORED}
    assert formats == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_run_stored_earlier_opens_whole_verifies_and_renders(folder, tmp_path):
    run = load(shutil.copytree(folder, tmp_path / "run"))
    tables = {"estimates": run.estimates, "diagnostics": run.diagnostics, **run.tables}
    for file in folder.rglob("*.parquet"):
        stored, opened = pl.read_parquet(file), tables[file.stem]
        for step in migrations.since(run.manifest):
            stored = Migration(columns=step.columns).read({file.stem: stored}.get, {}, file.stem)
        assert_frame_equal(opened.select(stored.columns), stored)
    assert {name for name, tree in run.posteriors.items() if tree["posterior"]} == {
        file.stem for file in folder.glob("posterior/*")
    }
    assert set(run.estimates["period"]) == {"all"}
    assert "files match the manifest" in verify(run.path)[0]
    assert (rerender(run.path).path / "public" / "figures.csv").is_file()
    assert integrity.alterations(run.path) == {}
    assert (run.path / "estimates.csv").read_bytes() == (folder / "estimates.csv").read_bytes()


def test_format_1_says_that_its_intervals_are_classical():
    assert load(RUNS / "format-1").config.publish.interval == "classical"


def test_format_1_gets_its_domains_by_part():
    estimates = [("national", "all", ""), ("zone", "7", "Sur"), ("sex:zone", "2:7", "Mujer: Sur")]
    breakdowns = [("national", "", "national"), ("zone", "Zona", "region")]
    breakdowns += [("sex:zone", "Sexo × Zona", "breakdown")]
    stored = {
        "estimates": pl.DataFrame(2 * estimates, ["domain", "code", "label"], orient="row"),
        "partitions": pl.DataFrame(breakdowns, ["domain", "label", "role"], orient="row"),
    }
    manifest = {"format_version": 1, "config": {"domains": {"region": "zone"}}}
    domains = migrations.current_tables(stored.get, manifest)("domains")
    assert domains.select("region", "columns", "titles", "codes", "labels").rows() == [
        (None, [], [], [], []),
        ("7", ["zone"], ["Zona"], ["7"], ["Sur"]),
        ("7", ["sex", "zone"], ["Sexo", "Zona"], ["2", "7"], ["Mujer", "Sur"]),
    ]


def test_migrations_run_in_order(monkeypatch):
    steps = {
        1: Migration(columns={"calls": {"a": "b", "old": None}}),
        2: Migration(tables={"calls": lambda read, _: read("calls").select(c=pl.col("b") + 1)}),
    }
    monkeypatch.setattr(migrations, "MIGRATIONS", steps)
    monkeypatch.setattr(migrations, "FORMAT_VERSION", 3)
    read = migrations.current_tables(
        lambda _: pl.DataFrame({"a": [1], "old": [0]}), {"format_version": 1}
    )
    assert read("calls").to_dicts() == [{"c": 2}]
