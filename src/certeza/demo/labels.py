"""The labels of the demo's files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from certeza.demo import country
from certeza.prepare.prepared import EMPLOYED, INACTIVE, UNEMPLOYED

LABELS = {
    "stratum": "Stratum",
    "psu": "Primary sampling unit",
    "household": "Household identifier",
    "person": "Person number",
    "weight": "Sampling weight",
    "region": "Region",
    "area": "Area",
    "sex": "Sex",
    "age": "Age in years",
    "children": "Children in the household",
    "income": "Monthly household income per person",
    "poverty_line": "Poverty line",
    "extreme_line": "Extreme poverty line",
    "labour_status": "Labour force status",
    "quarter": "Quarter",
    "household_income": "Monthly household income",
    "no_water": "No piped water",
    "no_sewer": "No sewer or septic tank",
    "overcrowded": "Over three people a bedroom",
    "no_internet": "No internet",
    "hours": "Usual hours a week",
    "wants_hours": "Wants more hours, and is available",
    "informal": "Informal job",
    "earnings": "Monthly earnings",
}
VALUE_LABELS: dict[str, dict[Any, str]] = {
    "region": {code: region.name for code, region in enumerate(country.REGIONS, 1)},
    "area": {country.URBAN: "Urban", country.RURAL: "Rural"},
    "sex": {country.MAN: "Men", country.WOMAN: "Women"},
    "labour_status": {
        country.UNDER_WORKING_AGE: "Under 15",
        EMPLOYED: "Employed",
        UNEMPLOYED: "Unemployed",
        INACTIVE: "Inactive",
    },
}
TIMES = {
    ".sav": (rb"\d\d \w{3} \d{4}:\d\d:\d\d", b"01 Jan 2600:00:00"),
    ".dta": (rb"\d\d \w{3} \d{4} \d\d:\d\d", b"01 Jan 2026 00:00"),
}


def described(rows: pl.DataFrame, no_answer: Mapping[str, Any]) -> dict[str, Any]:
    """pyreadstat's arguments for these columns, some of which have a code for no answer."""
    values = {name: VALUE_LABELS[name] for name in rows.columns if name in VALUE_LABELS}
    values |= {name: values.get(name, {}) | {code: "No answer"} for name, code in no_answer.items()}
    return {
        "file_label": "Synthetic household survey of Quimeria",
        "column_labels": [LABELS[name] for name in rows.columns],
        "variable_value_labels": values,
    }


def write_spss(rows: pl.DataFrame, path: Path, **no_answer: int) -> None:
    pyreadstat.write_sav(
        rows.with_columns(pl.col(name).fill_null(code) for name, code in no_answer.items()),
        path,
        missing_ranges={name: [code] for name, code in no_answer.items()},
        **described(rows, no_answer),
    )
    fix_time(path)


def fix_time(path: Path) -> None:
    """Replace the header's time of writing, so that `verify` knows a file that is written again."""
    written, fixed = TIMES[path.suffix]
    path.write_bytes(re.sub(written, fixed, path.read_bytes(), count=1))
