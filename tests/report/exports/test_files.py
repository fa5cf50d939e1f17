import csv
from dataclasses import replace

import numpy as np
import openpyxl
import polars as pl
import pytest
import sdmx

from certeza.release.public import public_table
from certeza.report.bulletin.page import write_public
from tests.libreoffice import convert
from tests.release.runs import ample_survey, fits_of, modelled, survey_run
from tests.report.bulletin.reading import Page
from tests.report.pages import with_settings

HOSTILE = ["=1+1", "<script>\"a\" & 'b'</script>", "<r>../../x</r>", "@SUM(1)\x07", "{=2+2}"]
FIRST_ROW = 6


def made(*arguments, **sections):
    """A run in memory, with all that pages read."""
    run = survey_run(*arguments, **sections)
    domains, is_unsampled = run.tables["domains"], pl.col("columns").is_null()
    parts = {name: pl.lit(["region"]) for name in ("columns", "titles")}
    parts |= {name: pl.concat_list("code") for name in ("codes", "labels")}
    filled = [
        pl.when(is_unsampled).then(part).otherwise(name).alias(name) for name, part in parts.items()
    ]
    tables = {**run.tables, "domains": domains.with_columns(filled)}
    return replace(run, tables=tables, manifest=run.manifest | {"inputs": {"survey": "0" * 64}})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    region = pl.when(pl.int_range(pl.len()) < 4).then(5).otherwise("region")
    frame = ample_survey().with_columns(
        region=region.replace_strict(dict(enumerate(HOSTILE, 1))), sex=pl.col("sex") - 2
    )
    areas = {HOSTILE[3]: (0.3, 0.01), "sin muestra": (0.4, 0.02)}
    return made(
        frame,
        tmp_path_factory.mktemp("run"),
        fits_of(modelled("small_area", "poverty_rate", areas, synthetic=pl.col("estimate") > 0.35)),
        domains={"region": "region", "breakdowns": ["sex", ["region", "sex"]]},
        indicators={"kids": {"kind": "mean", "column": "children", "label": HOSTILE[0]}},
        report={
            "language": "es",
            "title": HOSTILE[2],
            "office": HOSTILE[0],
            "period": "2021-Q3",
            "source": "ENE",
        },
    )


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "public"
    write_public(run, folder)
    return folder


def assert_rounded(written, exact):
    """Equal but for rounding, and empty in the same places."""
    np.testing.assert_allclose(np.array(written, dtype=float), exact.to_numpy(), rtol=1e-3)


def read_sdmx(folder):
    structures = sdmx.read_sdmx(folder / "sdmx-structure.xml")
    message = sdmx.read_sdmx(folder / "sdmx.csv", structure=structures.dataflow["DF_INDICATORS"])
    return structures, message.data[0].obs


def test_the_tidy_csv_holds_the_public_figures(run, folder):
    table, figures = pl.read_csv(folder / "figures.csv"), public_table(run)
    assert table["status"].to_list() == figures["status"].to_list()
    assert table["status"].n_unique() >= 4
    for column in ("estimate", "se", "lower", "upper", "n"):
        assert_rounded(table[column], figures[column])
    assert table.select("label", "indicator_label").row(0) == ("Total nacional", "Ingreso medio")
    assert table.height == table["indicator"].n_unique() * run.tables["domains"].height
    assert table.select("period", "key").row(0) == ("2021-Q3", "income_mean@national=all")
    assert set(table.filter(domain="sex")["code"]) == {"-1", "0"}


def test_an_sdmx_library_reads_the_data_against_its_structure(run, folder):
    structures, observations = read_sdmx(folder)
    figures = public_table(run)
    assert len({str(each.key) for each in observations}) == figures.height
    assert_rounded([float(each.value or "nan") for each in observations], figures["estimate"])
    expected = {
        ("published", False): "AF",
        ("published", True): "EF",
        ("weak", False): "UF",
        ("weak", True): "UF",
        ("unreliable", False): "QN",
        ("confidential", False): "QC",
        ("not available", False): "OF",
    }
    for observation, figure in zip(observations, figures.iter_rows(named=True), strict=True):
        codes = {name: str(each.value) for name, each in observation.attrib.items()}
        codes |= {name: str(each.value) for name, each in observation.key.values.items()}
        flags = codes["OBS_STATUS"] + codes["CONF_STATUS"]
        assert flags == expected[figure["status"], figure["modelled"]]
        assert codes["TIME_PERIOD"] == "2021-Q3"
        for name in ("INDICATOR", "DOMAIN", "OBS_STATUS", "CONF_STATUS", "UNIT_MEASURE"):
            assert codes[name] in structures.codelist[f"CL_{name}"].items
    domains = structures.codelist["CL_DOMAIN"].items
    assert f"region: {HOSTILE[1]}" in [code.name["es"] for code in domains.values()]
    assert pl.Series(list(domains)).str.contains(r"^[A-Za-z0-9_@$\-]+$").all()


def test_the_workbook_holds_every_figure_under_the_pages_table_numbers(run, folder):
    workbook, page = openpyxl.load_workbook(folder / "figures.xlsx"), Page(folder / "index.html")
    assert workbook.sheetnames[:3] == ["Índice", "Notas", "Cuadro 1"]
    captions = [p.text for p in page.all("p") if p.attributes.get("id", "").startswith("table-")]
    written = []
    for sheet, caption in zip(workbook.worksheets[2:], captions, strict=True):
        assert caption.replace(".", "").startswith(sheet["A1"].value.replace(".", ""))
        assert sheet["A3"].value == "Fuente: =1+1, ENE"
        written += [row[3] for row in sheet.iter_rows(min_row=FIRST_ROW, values_only=True)]
    figures = public_table(run)["estimate"]
    assert len(written) == len(figures)
    assert_rounded(
        sorted(value for value in written if value is not None), figures.drop_nulls().sort()
    )
    formats = {row[0].value: row[3].number_format for row in workbook["Cuadro 1"].iter_rows()}
    assert formats["Ingreso medio (moneda local)"] == "#,##0"
    assert formats["Tasa de pobreza (%)"] == "#,##0.0%"
    for sheet in workbook:
        assert not sheet.merged_cells.ranges
        assert {cell.data_type for row in sheet.iter_rows() for cell in row} <= {"s", "n"}
    assert workbook["Índice"]["A6"].hyperlink.location == "'Cuadro 1'!A1"


def test_libreoffice_opens_the_files_and_runs_no_label(folder, tmp_path):
    every_sheet = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false,false,false,-1"
    convert(folder / "figures.xlsx", every_sheet, tmp_path)
    with (tmp_path / "figures-Cuadro 3.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows[FIRST_ROW - 1][3].endswith("%")
    assert set(HOSTILE) <= {row[2].strip() for row in rows}


@pytest.mark.parametrize("name", ["figures.csv", "sdmx.csv"])
def test_no_csv_cell_is_a_formula(folder, name):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        risky = {text for row in csv.reader(file) for text in row if text.startswith(tuple("=+-@"))}
    assert risky <= {"-1"}


def load_into(database, folder):
    """In SDMX-CSV 2.0, R replaces an observation. Otherwise an empty value changes nothing."""
    structures, _ = read_sdmx(folder)
    dimensions = [each.id for each in structures.structure["DSD_INDICATORS"].dimensions]
    with (folder / "sdmx.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["ACTION"] == "R" or row["OBS_VALUE"]:
                database[tuple(row[name] for name in dimensions)] = row["OBS_VALUE"]


@pytest.mark.parametrize("periods", [("2021", "2022"), ("Año 2021", "Año 2022"), (None, None)])
def test_a_revision_withdraws_a_figure_and_rounds_keep_apart(run, tmp_path, periods):
    small = replace(run, estimates=run.estimates.filter(domain="national"))
    first, second = (with_settings(small, period=period) for period in periods)
    revised = replace(
        first, estimates=first.estimates.with_columns(published=False, confidential=True)
    )
    second = replace(second, manifest=second.manifest | {"inputs": {"survey": "1" * 64}})
    database, numbers = {}, []
    for name, each in {"first": first, "second": second, "revised": revised}.items():
        write_public(each, tmp_path / name)
        load_into(database, tmp_path / name)
        numbers.append(sum(map(bool, database.values())))
    assert numbers[0] > 10 and numbers == [numbers[0], 2 * numbers[0], numbers[0]]


def test_a_share_just_under_a_half_is_not_rounded_twice(run, tmp_path):
    values = {"poverty_rate": 0.2344998, "poor_total": 1500.6}
    estimate = pl.col("indicator").replace_strict(values, default=pl.col("estimate"))
    write_public(
        replace(run, estimates=run.estimates.with_columns(estimate=estimate)), tmp_path / "out"
    )
    table = pl.read_csv(tmp_path / "out/figures.csv").filter(
        pl.col("indicator").is_in(list(values))
    )
    assert table["estimate"].to_list()[:2] == [0.234499, 1501]


@pytest.mark.parametrize(
    ("rows", "sections", "statuses"),
    [
        (6, {}, {"confidential"}),
        (900, {"domains": {}, "design": {"weight": False, "psu": False}}, {"not available"}),
        (900, {"regions": ["9"]}, {"weak"}),
    ],
    ids=["tiny survey", "no design and no regions", "only an unsampled area"],
)
def test_unusual_runs_are_exported(tmp_path, rows, sections, statuses):
    area = modelled("small_area", "poverty_rate", {"9": (0.3, 0.01)}, synthetic=True)
    fits = fits_of(area) if "regions" in sections else None
    frame = ample_survey().gather_every(7).head(rows).with_columns(psu=pl.int_range(pl.len()))
    write_public(made(frame, tmp_path, fits, **sections), tmp_path / "out")
    assert statuses <= set(pl.read_csv(tmp_path / "out/figures.csv")["status"])
