import csv
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import polars as pl
import pytest
import sdmx

from certeza.config import load_config
from certeza.release.public import public_figures
from certeza.report.exports.files import write_exports
from tests.real_data import DOMINICAN, needs_real_data
from tests.release.runs import ample_survey, fits_of, modelled, run_of, survey_run

HOSTILE = ["=1+1", "<script>\"a\" & 'b'</script>", "<r>../../x</r>", "@SUM(1)\x07", "{=2+2}"]
CELL = ["domain", "code", "indicator"]
FIRST_ROW = 6


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    region = pl.when(pl.int_range(pl.len()) < 4).then(5).otherwise("region")
    frame = ample_survey().with_columns(
        region=region.replace_strict(dict(enumerate(HOSTILE, 1))), sex=pl.col("sex") - 2
    )
    areas = {HOSTILE[3]: (0.3, 0.01), "sin muestra": (0.4, 0.02)}
    return survey_run(
        frame,
        tmp_path_factory.mktemp("run"),
        fits_of(modelled("small_area", "poverty_rate", areas, synthetic=pl.col("estimate") > 0.35)),
        domains={"region": "region", "breakdowns": ["sex", ["region", "sex"]]},
        indicators={"kids": {"kind": "mean", "column": "children", "label": HOSTILE[0]}},
        report={"language": "es", "title": HOSTILE[2], "office": HOSTILE[0], "period": "2021-Q3"},
    )


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "public"
    assert sorted(write_exports(run, folder)) == sorted(file.name for file in folder.iterdir())
    return folder


def assert_rounded(written, exact):
    """Equal but for rounding, and empty in the same places."""
    np.testing.assert_allclose(np.array(written, dtype=float), exact.to_numpy(), rtol=1e-3)


def read_sdmx(folder):
    structures = sdmx.read_sdmx(folder / "sdmx-structure.xml")
    message = sdmx.read_sdmx(folder / "sdmx.csv", structure=structures.dataflow["DF_INDICATORS"])
    return structures, message.data[0].obs


def test_the_tidy_csv_holds_the_public_figures(run, folder):
    table, figures = pl.read_csv(folder / "figures.csv"), public_figures(run.estimates)
    assert table["status"].to_list() == figures["status"].to_list()
    assert table["status"].n_unique() >= 4
    for column in ("estimate", "se", "lower", "upper", "n"):
        assert_rounded(table[column], figures[column])
    assert table.select("label", "indicator_label").row(0) == ("Total nacional", "Ingreso medio")
    assert set(table.filter(domain="sex")["code"]) == {"-1", "0"}


def test_an_sdmx_library_reads_the_data_against_its_structure(run, folder):
    structures, observations = read_sdmx(folder)
    figures = public_figures(run.estimates)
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


def test_the_workbook_has_real_numbers_and_only_text_besides(run, folder):
    workbook = openpyxl.load_workbook(folder / "figures.xlsx")
    tables = public_figures(run.estimates).partition_by("indicator")
    assert workbook.sheetnames[:3] == ["Índice", "Notas", "Cuadro 1"]
    for sheet, figures in zip(workbook.worksheets[2:], tables, strict=True):
        rows = list(sheet.iter_rows(min_row=FIRST_ROW, values_only=True))
        assert [row[1].strip() for row in rows[:2]] == figures["code"].to_list()[:2]
        assert_rounded([row[3] for row in rows], figures["estimate"])
    formats = {sheet["A1"].value: sheet["D6"].number_format for sheet in workbook.worksheets[2:]}
    assert formats["Cuadro 1. Ingreso medio (moneda local)"] == "#,##0"
    assert formats["Cuadro 6. Tasa de pobreza (%)"] == "#,##0.0%"
    for sheet in workbook:
        assert not sheet.merged_cells.ranges
        assert {cell.data_type for row in sheet.iter_rows() for cell in row} <= {"s", "n"}
    assert workbook["Índice"]["A6"].hyperlink.location == "'Cuadro 1'!A1"


def test_libreoffice_opens_the_files_and_runs_no_label(folder, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    every_sheet = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false,false,false,-1"
    command = ["soffice", profile, "--headless", "--convert-to", every_sheet, "--outdir", tmp_path]
    subprocess.run([*command, folder / "figures.xlsx"], check=True, capture_output=True)
    assert len(list(tmp_path.glob("*.csv"))) == 21
    with (tmp_path / "figures-Cuadro 6.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows[FIRST_ROW - 1][3].endswith("%")
    assert set(HOSTILE) <= {row[2].strip() for row in rows}


@pytest.mark.parametrize("name", ["figures.csv", "sdmx.csv"])
def test_no_csv_cell_is_a_formula(folder, name):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        risky = {text for row in csv.reader(file) for text in row if text.startswith(tuple("=+-@"))}
    assert risky <= {"-1"}


@needs_real_data
def test_no_suppressed_municipality_is_in_any_file(tmp_path):
    config = load_config(DOMINICAN / "survey.toml")
    domains = config.domains.model_copy(update={"region": "dam2"})
    run = run_of(config.model_copy(update={"domains": domains}))
    names = write_exports(run, tmp_path)
    suppressed = run.estimates.filter((pl.col("quality") == "unreliable") | pl.col("confidential"))
    table = pl.read_csv(tmp_path / "figures.csv", schema_overrides={"code": pl.String})
    shown = table.join(suppressed, CELL, "semi").select(pl.selectors.numeric(), "against_nation")
    assert shown.height > 2000
    assert shown.count().sum_horizontal().item() == 0

    with zipfile.ZipFile(tmp_path / names[0]) as workbook:
        texts = [workbook.read(name).decode() for name in workbook.namelist()]
    text = "".join(texts + [(tmp_path / name).read_text(encoding="utf-8") for name in names[1:]])

    def found(rows):
        means = rows.filter(indicator="income_mean")["estimate"].drop_nulls()
        return [mean for mean in means if f"{mean:.2f}" in text]

    assert found(run.estimates.filter("published"))
    assert found(suppressed) == []
    structures, observations = read_sdmx(tmp_path)
    assert len(observations) == table.height
    assert len(structures.structure["DSD_INDICATORS"].dimensions) == 2


def test_a_figure_just_under_a_half_is_not_rounded_twice(run, tmp_path):
    values = {"income_mean": 12216.498, "poverty_rate": 0.2344998, "poor_total": 1500.6}
    estimate = pl.col("indicator").replace_strict(values, default=pl.col("estimate"))
    write_exports(replace(run, estimates=run.estimates.with_columns(estimate=estimate)), tmp_path)
    table = pl.read_csv(tmp_path / "figures.csv").filter(pl.col("indicator").is_in(list(values)))
    assert table["estimate"].to_list()[:3] == [12216.49, 0.234499, 1501]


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
    write_exports(survey_run(frame, tmp_path, fits, **sections), tmp_path)
    assert statuses <= set(pl.read_csv(tmp_path / "figures.csv")["status"])
