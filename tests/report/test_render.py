import pytest

from certeza.report import render


@pytest.mark.parametrize("workers", [1, 3])
def test_pages_written_by_several_processes_are_the_same(demo_run, tmp_path, monkeypatch, workers):
    monkeypatch.setattr(render, "_workers", lambda _: workers)
    render.render(demo_run, tmp_path)
    pages = sorted(page.relative_to(tmp_path) for page in tmp_path.rglob("*.html"))
    assert pages == sorted(
        page.relative_to(demo_run.path) for page in demo_run.path.rglob("*.html")
    )
    for page in pages:
        assert (tmp_path / page).read_bytes() == (demo_run.path / page).read_bytes()
