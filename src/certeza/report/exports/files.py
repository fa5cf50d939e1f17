"""Writing every data product."""

from pathlib import Path

from certeza.report.exports.sdmx import write_observations, write_structure
from certeza.report.exports.table import export_table
from certeza.report.exports.workbook import write_workbook
from certeza.report.wording import Wording
from certeza.results.run import Run
from certeza.results.store import write_csv

WORKBOOK, CSV, SDMX, STRUCTURE = "figures.xlsx", "figures.csv", "sdmx.csv", "sdmx-structure.xml"


def write_exports(run: Run, folder: Path) -> list[str]:
    """Returns the files' names. They are fixed, so no label can steer a path."""
    words = Wording(run)
    table = export_table(run, words)
    folder.mkdir(parents=True, exist_ok=True)
    write_workbook(table, run, words, folder / WORKBOOK)
    write_csv(table, folder / CSV, float_scientific=False)
    write_observations(table, run, folder / SDMX)
    write_structure(table, run, words, folder / STRUCTURE)
    return [WORKBOOK, CSV, SDMX, STRUCTURE]
