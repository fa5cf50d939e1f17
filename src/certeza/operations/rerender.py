"""Rendering a stored run's pages again."""

import shutil
from pathlib import Path

from certeza.errors import InputError
from certeza.report.render import render
from certeza.results import integrity, store
from certeza.results.folder import exchange
from certeza.results.manifest import MANIFEST
from certeza.results.run import Run
from certeza.workspace import workspace


def rerender(folder: Path) -> Run:
    """Build the whole folder anew beside the old one, then swap the two."""
    run = store.load(folder)
    changes = integrity.alterations(run.path)
    added = [name for name, change in changes.items() if change == integrity.ADDED]
    damaged = [name for name in changes if name == MANIFEST or store.is_result(name)]
    if damaged:
        raise InputError(
            f"The stored results in {run.path} have been altered: {', '.join(damaged)}. "
            "Restore them from a copy, or run the job again."
        )
    with workspace(run.path.parent) as work:
        rebuilt = work / "run"
        results = filter(store.is_result, [*run.manifest["outputs"], integrity.PRUNED])
        _copy([name for name in results if (run.path / name).exists()], run.path, rebuilt)
        render(run, rebuilt)
        integrity.write_manifest(run.manifest, rebuilt)
        # Files that someone put in the folder are kept, though the manifest does not list them.
        _copy([name for name in added if not (rebuilt / name).exists()], run.path, rebuilt)
        shutil.copymode(run.path, rebuilt)
        exchange(rebuilt, run.path)
    return store.load(run.path)


def _copy(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, target / name)
