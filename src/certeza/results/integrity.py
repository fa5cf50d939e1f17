"""The manifest as a run's seal: the hash of every file, and the draws removed on purpose."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from certeza.errors import InputError
from certeza.results.manifest import MANIFEST, sha256
from certeza.results.migrations import FORMAT_VERSION

ADDED = "added"
# Its presence says that the draws were removed on purpose.
PRUNED = "posterior/pruned.txt"
DRAW_FILE = r"posterior/[^/]+\.nc"


def write_manifest(manifest: dict[str, Any], folder: Path) -> None:
    """Write the manifest last, with the hash of every other file and of its own entries."""
    whole = manifest | {"outputs": _hash_outputs(folder, manifest)}
    text = json.dumps(whole | {"checksum": _checksum(whole)}, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def alterations(folder: Path) -> dict[str, str]:
    """The files that are not as the manifest lists them, each "altered", "missing" or "added"."""
    manifest = read_manifest(folder)
    if manifest.get("checksum") != _checksum(manifest):
        return {MANIFEST: "altered"}
    listed, found = manifest["outputs"], _hash_outputs(folder, manifest)
    return {
        name: ADDED if name not in listed else "altered" if name in found else "missing"
        for name in sorted(listed | found)
        if listed.get(name) != found.get(name)
    }


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder} is not a stored run: it has no readable {MANIFEST}. "
            "Give a run's folder, such as reports/<name>/latest."
        ) from None
    if newer:
        raise InputError(
            f"{folder} is stored in format {manifest['format_version']}, and this version of "
            f"certeza reads formats up to {FORMAT_VERSION}. Upgrade certeza to open it."
        )
    return manifest


def prune_draws(folder: Path) -> int:
    """Remove the draws, and return their bytes. The manifest stays, since later runs hash it."""
    files = [folder / name for name in _draw_files(read_manifest(folder))]
    sizes = {file: file.stat().st_size for file in files if file.exists()}
    if sizes:
        note = "`certeza prune` removed the draws. The manifest still lists their hashes.\n"
        (folder / PRUNED).write_text(note)
    for file in sizes:
        file.unlink()
    return sum(sizes.values())


def pruned(folder: Path, manifest: dict[str, Any]) -> dict[str, str]:
    """The hashes of the files that `prune_draws` has removed."""
    names = _draw_files(manifest) if (folder / PRUNED).exists() else []
    return {name: manifest["outputs"][name] for name in names if not (folder / name).exists()}


def _draw_files(manifest: dict[str, Any]) -> list[str]:
    return [name for name in manifest.get("outputs", ()) if re.fullmatch(DRAW_FILE, name)]


def _hash_outputs(folder: Path, manifest: dict[str, Any]) -> dict[str, str]:
    # Hidden files are a file manager's, such as .DS_Store.
    files = (file for file in folder.rglob("[!.]*") if file.is_file())
    names = (file.relative_to(folder).as_posix() for file in files)
    found = {name: sha256(folder / name) for name in names if name not in (MANIFEST, PRUNED)}
    hashes = found | pruned(folder, manifest)
    return {name: hashes[name] for name in sorted(hashes, key=Path)}


def _checksum(manifest: dict[str, Any]) -> str:
    entries = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()
