import pytest

from certeza import InputError
from certeza.operations import rerender as module
from certeza.operations.rerender import rerender
from certeza.results import integrity


def test_pages_are_restored_and_a_users_file_is_kept(tiny_run, copy):
    (copy / "index.html").write_text("defaced")
    (copy / "regions" / "1.html").unlink()
    (copy / "notes.txt").write_text("mine")
    (copy.parent / "latest").symlink_to(copy.name)
    again = rerender(copy.parent / "latest")
    assert again.report.read_bytes() == tiny_run.report.read_bytes()
    assert again.manifest["outputs"].keys() == tiny_run.manifest["outputs"].keys()
    assert integrity.alterations(copy) == {"notes.txt": "added"}
    assert sorted(path.name for path in copy.parent.iterdir()) == ["latest", "run"]


@pytest.mark.parametrize("name", ["estimates.csv", "tables/findings.parquet", "tables/new.parquet"])
def test_altered_results_get_no_new_hash(copy, name):
    (copy / name).write_text("other")
    with pytest.raises(InputError, match=name):
        rerender(copy)
    assert list(integrity.alterations(copy)) == [name]


def test_a_failure_half_way_changes_nothing(copy, monkeypatch):
    def fail(run, folder):
        (folder / "index.html").write_text("half")
        raise OSError

    monkeypatch.setattr(module, "render", fail)
    with pytest.raises(OSError):
        rerender(copy)
    assert integrity.alterations(copy) == {}
