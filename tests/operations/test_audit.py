import shutil

import polars as pl
import pytest

from certeza import CertezaError, InputError, load
from certeza.operations.audit import verify
from certeza.results import integrity, store
from tests.operations.tiny import people, write_survey


def forge(folder, method, shift, **manifest):
    """Move a method's estimates by some standard errors, and make the hashes agree."""
    run = load(folder)
    moved = pl.when(method=method).then(shift * pl.col("se")).otherwise(0)
    estimates = run.estimates.with_columns(pl.col("estimate") + moved)
    estimates.write_parquet(folder / "estimates.parquet")
    store.write_csv(estimates, folder / "estimates.csv")
    integrity.write_manifest(run.manifest | manifest, folder)


def test_an_intact_run_is_recomputed_from_data_that_has_moved(tiny_run, tmp_path):
    moved = shutil.copy(tiny_run.config.survey.path, tmp_path / "moved.dta")
    lines = verify(tiny_run.path, moved)
    assert lines[-1] == f"All {tiny_run.estimates.height} figures were recomputed and agree."


def test_without_its_data_a_run_is_only_hashed(copy):
    manifest = integrity.read_manifest(copy)
    manifest["config"]["survey"]["path"] = str(copy / "gone.dta")
    integrity.write_manifest(manifest, copy)
    assert "not recomputed" in verify(copy)[-1]


def test_each_altered_missing_or_added_file_is_named(copy):
    (copy / "estimates.csv").write_text("other")
    (copy / "regions" / "1.html").unlink()
    (copy / "public" / "extra.csv").write_text("")
    with pytest.raises(CertezaError) as failure:
        verify(copy)
    assert str(failure.value).splitlines()[1:] == [
        "- estimates.csv: altered",
        "- public/extra.csv: added",
        "- regions/1.html: missing",
    ]


def test_an_edited_manifest_is_found(copy):
    file = copy / "manifest.json"
    file.write_text(file.read_text().replace('"seed": 1', '"seed": 2'))
    with pytest.raises(CertezaError, match=r"manifest\.json: altered"):
        verify(copy)


def test_other_data_is_refused(tiny_run, tmp_path):
    write_survey(tmp_path, rows=people(seed=1))
    with pytest.raises(InputError, match="not the file that this run read"):
        verify(tiny_run.path, tmp_path / "tiny.dta")


@pytest.mark.parametrize(
    ("method", "shift", "manifest"),
    [("bayes", 0.01, {}), ("direct", 0.01, {"machine": "another"}), ("bayes", 1, {"machine": ""})],
)
def test_forged_figures_are_found_by_recomputation(copy, method, shift, manifest):
    forge(copy, method, shift, **manifest)
    with pytest.raises(CertezaError, match=f"differ from their recomputation:\n.*{method}"):
        verify(copy)


def test_another_machine_may_differ_by_monte_carlo_error(copy):
    forge(copy, "bayes", 0.05, machine="another")
    assert "within Monte Carlo error" in verify(copy)[-1]


def as_format_1(folder):
    """The released format had the columns up to `published`, and no choice of interval."""
    run = load(folder)
    estimates = run.estimates[:, : run.estimates.columns.index("published") + 1]
    estimates.write_parquet(folder / "estimates.parquet")
    store.write_csv(estimates, folder / "estimates.csv")
    del run.manifest["config"]["publish"]["interval"]
    integrity.write_manifest(run.manifest | {"format_version": 1}, folder)


def test_a_revised_method_is_named_and_its_figures_are_not_confirmed(tiny_run, copy):
    forge(copy, "bayes", 2)
    as_format_1(copy)
    total, revised = tiny_run.estimates.height, tiny_run.estimates.filter(method="bayes").height
    agree, differ = verify(copy)[-2:]
    assert agree.startswith(f"{total - revised} of the {total} figures were recomputed and agree")
    assert differ.startswith(f"{revised} figures differ, and so are not confirmed")
    assert "the models have been revised" in differ


def test_an_earlier_format_excuses_no_other_difference(copy):
    forge(copy, "direct", 0.01)
    as_format_1(copy)
    with pytest.raises(CertezaError, match=r"differ from their recomputation:\n.*direct"):
        verify(copy)
