"""A run's files: writing them, and opening them again."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from certeza.errors import InputError
from certeza.results.fits import Groups, Variables
from certeza.results.integrity import read_manifest
from certeza.results.lazy import Lazy
from certeza.results.migrations import current_tables
from certeza.results.run import Run
from certeza.results.tables import TABLES, declared

if TYPE_CHECKING:
    import h5py
    from xarray import DataTree

T = TypeVar("T")

# What `write_results` and `write_draws` write. The rest of a run's folder is rendered from these.
RESULTS = {
    "estimates.csv",
    "estimates.parquet",
    "diagnostics.csv",
    "diagnostics.parquet",
    "changes.csv",
    "revisions.csv",
    "tables",
    "posterior",
    "attachments",
}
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
    tables = {"estimates": run.estimates, "diagnostics": run.diagnostics, **run.tables}
    (folder / "tables").mkdir()
    for name, table in tables.items():
        file, checked = folder / _table_file(name), declared(name, table)
        checked.write_parquet(file)
        if name not in TABLES or (name in ("changes", "revisions") and run.periods):
            write_csv(checked, folder / f"{name}.csv")
    for name, content in run.attachments.items():
        _place(folder / "attachments", name).write_bytes(content)


def write_draws(folder: Path, model: str, groups: Groups) -> None:
    """The file is made in memory, since HDF5 can crash the process when a disk fills under it."""
    import h5py

    with io.BytesIO() as content:
        with h5py.File(content, "w", track_order=True) as file:
            for name, variables in groups.variables.items():
                _write_group(file.create_group(name, track_order=True), variables)
        _place(folder / "posterior", f"{model}.nc").write_bytes(content.getbuffer())


def _write_group(group: "h5py.Group", variables: Variables) -> None:
    """netCDF-4 is HDF5 whose dimensions are dimension scales. h5netcdf writes it far slower."""
    import h5py

    for name, (axes, values) in variables.items():
        if values.dtype == bool:
            # As xarray stores it, since netCDF has no such type.
            group.create_dataset(name, data=values.astype("i1")).attrs["dtype"] = "bool"
        else:
            text = values.dtype.kind == "U"
            group[name] = values.astype(h5py.string_dtype()) if text else values
        if axes == (name,):
            group[name].make_scale(name)
    for name, (axes, _) in variables.items():
        for dimension, axis in zip(group[name].dims, axes, strict=True):
            if axis != name:
                dimension.attach_scale(group[axis])


def is_result(name: str) -> bool:
    return name.partition("/")[0] in RESULTS


def load(folder: Path | str) -> Run:
    """Open a stored run. Its tables and posteriors are read when first used."""
    # Resolved now, so that the run stays the same if `latest` moves on.
    path = Path(folder).expanduser().resolve()
    manifest = read_manifest(path)
    table = partial(_current_table, path, manifest)
    return Run(
        path,
        manifest,
        table("estimates"),
        table("diagnostics"),
        Lazy(TABLES, table),
        _files(path / "posterior", ".nc", _posterior),
        _files(path / "attachments", "", Path.read_bytes),
    )


def _current_table(folder: Path, manifest: dict[str, Any], name: str) -> pl.DataFrame:
    def stored(name: str) -> pl.DataFrame:
        file = _table_file(name)
        # A run has no file for a table that was added after it.
        if name in TABLES and file not in manifest["outputs"]:
            return pl.DataFrame()
        return read_table(folder / file)

    return declared(name, current_tables(stored, manifest)(name))


def read_table(file: Path) -> pl.DataFrame:
    return _read(file, partial(pl.read_parquet, glob=False, hive_partitioning=False))


def _files(folder: Path, suffix: str, reader: Callable[[Path], T]) -> Lazy[T]:
    names = [file.name.removesuffix(suffix) for file in folder.glob(f"[!.]*{suffix}")]
    return Lazy(names, partial(_read_named, folder, suffix, reader))


def _read_named(folder: Path, suffix: str, reader: Callable[[Path], T], name: str) -> T:
    return _read(folder / f"{name}{suffix}", reader)


def _table_file(name: str) -> str:
    return f"tables/{name}.parquet" if name in TABLES else f"{name}.parquet"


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


def _posterior(file: Path) -> "DataTree":
    import xarray

    return xarray.load_datatree(file, engine="h5netcdf")
