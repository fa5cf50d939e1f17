"""Freeing disk space by removing runs' posterior draws, which no table or page needs."""

from collections.abc import Iterator
from pathlib import Path

from certeza.results import integrity
from certeza.results.folder import LATEST, runs_in
from certeza.results.manifest import MANIFEST


def prune(folder: Path, keep: int) -> Iterator[str]:
    """One run or, in a survey's folder, all but `latest` and the newest `keep`. A line for each."""
    runs = [folder]
    if not (folder / MANIFEST).exists() and (found := runs_in(folder)):
        runs = [run for run in found[keep:] if run.resolve() != (folder / LATEST).resolve()]
    for run in runs:
        yield f"{run}: {integrity.prune_draws(run) / 1e6:,.1f} MB of draws removed"
    if not runs:
        yield f"{folder}: every run is among those to keep"
