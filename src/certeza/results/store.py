"""A run's files: writing them, and opening them again."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from certeza.errors import InputError
from certeza.results.fits import Groups
from certeza.results.manifest import FORMAT_VERSION, MANIFEST, sha256
from certeza.results.run import Run

if TYPE_CHECKING:
    from xarray import DataTree

T = TypeVar("T")

# What `write_results` and `write_draws` write. The rest of a run's folder is rendered from these.
RESULTS = {
    "estimates.csv",
    "estimates.parquet",
    "diagnostics.csv",
    "diagnostics.parquet",
    "tables",
    "posterior",
    "attachments",
}
ADDED = "added"
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
# Codes such as -1 and, in a crossing, -1:2.
CODE = r"^-?\d+(\.\d+)?(:-?\d+(\.\d+)?)*$"


def write_csv(table: pl.DataFrame, file: Path, **options: Any) -> None:
    """Write a CSV in which no text is a spreadsheet formula. `options` go to Polars."""
    text = pl.col(pl.String)
    formula = text.str.contains(FORMULA) & ~text.str.contains(CODE)
    guarded = pl.when(formula).then(text.str.replace("^", "'")).otherwise(text)
    table.with_columns(guarded).write_csv(file, **options)


def write_results(run: Run, folder: Path) -> None:
    for name, table in {"estimates": run.estimates, "diagnostics": run.diagnostics}.items():
        write_csv(table, folder / f"{name}.csv")
        table.write_parquet(folder / f"{name}.parquet")
    for name, table in run.tables.items():
        table.write_parquet(_place(folder / "tables", f"{name}.parquet"))
    for name, content in run.attachments.items():
        _place(folder / "attachments", name).write_bytes(content)


def write_draws(folder: Path, model: str, groups: Groups) -> None:
    """The file is made in memory, since HDF5 can crash the process when a disk fills under it."""
    import h5netcdf
    from xarray.backends import H5NetCDFStore

    with io.BytesIO() as content:
        # On a Dask worker, `to_netcdf` would take a lock from the cluster, and fail.
        with h5netcdf.File(content, "w") as file:
            for name, group in groups.items():
                group.dump_to_store(H5NetCDFStore(file, name, "w"))
        _place(folder / "posterior", f"{model}.nc").write_bytes(content.getvalue())


def is_result(name: str) -> bool:
    return name.partition("/")[0] in RESULTS


def write_manifest(manifest: dict[str, Any], folder: Path) -> None:
    """Write the manifest last, with the hash of every other file and of its own entries."""
    whole = manifest | {"outputs": _hash_outputs(folder)}
    text = json.dumps(whole | {"checksum": _checksum(whole)}, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def alterations(folder: Path) -> dict[str, str]:
    """The files that are not as the manifest lists them, each "altered", "missing" or "added"."""
    manifest = read_manifest(folder)
    if manifest.get("checksum") != _checksum(manifest):
        return {MANIFEST: "altered"}
    listed, found = manifest["outputs"], _hash_outputs(folder)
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


def load(folder: Path | str) -> Run:
    """Open a stored run. Its tables and posteriors are read when first used."""
    # Resolved now, so that the run stays the same if `latest` moves on.
    path = Path(folder).expanduser().resolve()
    return Run(
        path,
        read_manifest(path),
        _read(path / "estimates.parquet", _table),
        _read(path / "diagnostics.parquet", _table),
        Files(path / "tables", ".parquet", _table),
        Files(path / "posterior", ".nc", _posterior),
        Files(path / "attachments", "", Path.read_bytes),
    )


class Files(Mapping[str, T]):
    """A folder's files by name, each read once, on first use."""

    def __init__(self, folder: Path, suffix: str, reader: Callable[[Path], T]) -> None:
        found = sorted(folder.glob(f"[!.]*{suffix}"))
        self._files = {file.name.removesuffix(suffix): file for file in found}
        self._reader = reader
        self._opened: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._opened:
            self._opened[name] = _read(self._files[name], self._reader)
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def _hash_outputs(folder: Path) -> dict[str, str]:
    # Hidden files are a file manager's, such as .DS_Store.
    files = (file for file in sorted(folder.rglob("[!.]*")) if file.is_file())
    return {
        file.relative_to(folder).as_posix(): sha256(file)
        for file in files
        if file != folder / MANIFEST
    }


def _checksum(manifest: dict[str, Any]) -> str:
    entries = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()


def _place(folder: Path, name: str) -> Path:
    folder.mkdir(exist_ok=True)
    # A name can come from a user's indicator.
    return folder / name.replace("/", "%2F")


def _read(file: Path, reader: Callable[[Path], T]) -> T:
    try:
        return reader(file)
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(
            f"{file} is missing or damaged. Restore it from a copy, or run the job again."
        ) from None


def _table(file: Path) -> pl.DataFrame:
    return pl.read_parquet(file, glob=False, hive_partitioning=False)


def _posterior(file: Path) -> "DataTree":
    import xarray

    return xarray.load_datatree(file, engine="h5netcdf")
