import bz2
import gzip
import lzma
import shutil
import subprocess
import zipfile
from datetime import date, datetime

import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from certeza import limits
from certeza.errors import InputError
from certeza.inputs.tables import TableFile, read_table
from tests.libreoffice import convert
from tests.prepare.small_survey import ROWS, write

INCOMES = ROWS["income"].to_list()


def incomes(path, **options):
    return read_table(path, ["weight", "income"], **options).numbers("income").to_list()


def workbook(path, hidden=(), **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            rows.write_excel(book, name)
            if name in hidden:
                book.get_worksheet_by_name(name).hide()
        book.worksheets()[-1].activate()
    return path


def test_the_sheet_that_holds_the_data_is_read(tmp_path):
    old, notes = ROWS.with_columns(income=1.0), pl.DataFrame({"Notes": ["income", "weight"]})
    path = workbook(tmp_path / "a.xlsx", ["old"], old=old, notes=notes, new=ROWS, last=notes)
    assert incomes(path) == INCOMES
    assert incomes(path, sheet="OLD") == [1] * 12


@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_workbooks_that_libreoffice_writes(tmp_path, kind):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("data")
        sheet.write("B2", "Household survey")
        ROWS.with_columns(day=date(2021, 4, 1)).write_excel(book, sheet, position="B4")
        ROWS.with_columns(income=1.0).write_excel(book, "old")
        book.get_worksheet_by_name("old").hide()
    convert(tmp_path / "a.xlsx", kind, tmp_path)
    assert incomes(tmp_path / f"a.{kind}") == INCOMES
    assert set(read_table(tmp_path / f"a.{kind}", ["day"]).frame["day"]) == {"2021-04-01"}


def test_the_user_chooses_among_sheets_that_could_hold_the_data(tmp_path):
    path = workbook(tmp_path / "a.xlsx", first=ROWS.with_columns(income=1.0), second=ROWS)
    with pytest.raises(InputError, match=r'several.*\.sheet to one of "first", "second"'):
        incomes(path)
    with pytest.raises(InputError, match='no table "third"'):
        incomes(path, sheet="third")
    assert incomes(path, sheet="second") == INCOMES


@pytest.mark.parametrize("suffix", [".csv", ".sav", ".dta", ".xlsx", ".parquet"])
def test_a_zip_with_its_documentation(save, tmp_path, suffix):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("LÉAME.txt", "año".encode("cp1252"))
        archive.writestr(f"__MACOSX/._a{suffix}", "x")
        archive.writestr("dictionary.csv", "name,meaning\nincome,Income\n")
        archive.write(save(suffix=suffix), f"data/a{suffix}")
    assert incomes(tmp_path / "a.zip") == INCOMES


def test_the_user_chooses_among_zipped_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("2020.csv", ROWS.with_columns(income=1).write_csv())
        archive.writestr("2021.csv", ROWS.write_csv())
    with pytest.raises(InputError, match=r'one of "2020\.csv", "2021\.csv"'):
        incomes(tmp_path / "a.zip")
    assert incomes(tmp_path / "a.zip", sheet="2021.csv") == INCOMES


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_compressed_file(tmp_path, monkeypatch, suffix, module):
    path, packed = tmp_path / f"a.csv{suffix}", module.compress(ROWS.write_csv().encode())
    path.write_bytes(packed[:-9])
    with pytest.raises(InputError, match="cut off"):
        incomes(path)
    path.write_bytes(packed)
    assert incomes(path) == INCOMES
    monkeypatch.setattr(limits, "UNSTREAMED_FILE_BYTES", 100)
    with pytest.raises(InputError, match="Unpack it first"):
        incomes(path)


def patched(path, old, new):
    assert len(old) == len(new) and old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("suffix", [".dta", ".xpt"])
def test_a_repeated_name_is_refused_where_it_is_used(save, suffix):
    path = patched(save(ROWS.with_columns(incomb=1), suffix), b"incomb", b"income")
    with pytest.raises(InputError, match="ambiguous"):
        incomes(path)
    assert read_table(path, ["age"]).frame.height == 12


NAMES = ["Asunción", "Ñuble", "Área", "SÃO JOÃO", "Pará", "Ceará – sul"]


def named(path, text, encoding, **options):
    """A file with the text as a cell, a value label and a column label, in any encoding."""
    encoded = text.encode(encoding)
    blank = "Z" * len(encoded)
    labels = {"column_labels": {"code": blank}, "variable_value_labels": {"code": {1: blank}}}
    write(pl.DataFrame({"code": [1], "name": [blank]}), path, **labels, **options)
    return patched(path, blank.encode(), encoded)


def texts(table):
    return {table.frame["name"][0], table.labels["code"], table.value_labels["code"]["1"]}


@pytest.mark.parametrize("version", [8, 13])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_old_stata_holds_either_encoding(tmp_path, version, encoding):
    for text in NAMES:
        path = named(tmp_path / "a.dta", text, encoding, version=version)
        assert texts(read_table(path)) == {text}


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
@pytest.mark.parametrize(
    ("text", "encoding"), [("Asunción norte", "mac_roman"), ("서울특별시 중구", "euc_kr")]
)
def test_a_stated_encoding_has_its_python_name(tmp_path, suffix, text, encoding):
    path = named(tmp_path / f"a{suffix}", text, encoding)
    assert texts(read_table(path, encoding=encoding)) == {text}


SECONDS = (date(2021, 4, 1) - date(1582, 10, 14)).days * 86400
DAYS = (date(2021, 4, 1) - date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("suffix", "shown", "count", "text"),
    [
        (".sav", "DATE11", SECONDS, "2021-04-01"),
        (".sav", "EDATE10", SECONDS, "2021-04-01"),
        (".sav", "DATETIME20", SECONDS + 3661, "2021-04-01 01:01:01"),
        (".sav", "MOYR8", SECONDS, "2021-04"),
        (".sav", "QYR8", SECONDS, "2021-Q2"),
        (".dta", "%td", DAYS, "2021-04-01"),
        (".dta", "%tdDD/NN/CCYY", -1, "1959-12-31"),
        (".dta", "%tc", DAYS * 86_400_000, "2021-04-01"),
        (".dta", "%tw", 61 * 52 + 4, "2021-W05"),
        (".dta", "%tm", 61 * 12 + 3, "2021-04"),
        (".dta", "%tq", -1, "1959-Q4"),
        (".dta", "%th", 61 * 2, "2021-H1"),
        (".xpt", "DATE9.", DAYS, "2021-04-01"),
        (".xpt", "DATETIME20.", DAYS * 86400, "2021-04-01"),
        (".xpt", "YYQ6.", DAYS, "2021-Q2"),
        (".xpt", "MONYY7.", DAYS, "2021-04"),
    ],
)
def test_dates_and_periods(save, suffix, shown, count, text):
    rows = pl.DataFrame({"day": [None, float(count)], "x": 1})
    path = save(rows, suffix, variable_format={"day": shown})
    assert read_table(path).frame["day"].to_list() == [None, text]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv"])
def test_dates_in_other_formats(save, suffix):
    day = date(2021, 4, 1) if suffix == ".csv" else datetime(2021, 4, 1)
    assert (
        read_table(save(pl.DataFrame({"day": [day], "x": 1}), suffix)).frame[0, 0] == "2021-04-01"
    )


R_FILES = """
d <- data.frame(n = 1:3, x = c(1.5, NA, 99), ok = c(TRUE, NA, FALSE), s = c("\\u00d1u", NA, "b"),
                f = factor(c("z", "a", NA)), day = as.Date("2021-04-01") + 0:2,
                at = as.POSIXct("2021-04-01", tz = "America/Lima"))
attributes(d$x) <- list(label = "Income", labels = c("No answer" = 99), na_values = 99,
                        class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "a.rds"); saveRDS(1:3, "vector.rds")
other <- data.frame(a = 1, b = 2); note <- "text"
save(other, d, note, file = "a.rda", compress = "xz")
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is absent")
def test_files_that_r_writes(tmp_path):
    subprocess.run(["Rscript", "-"], input=R_FILES, text=True, cwd=tmp_path, check=True)
    for name in ["a.rds", "a.rda"]:
        table = read_table(tmp_path / name, ["n", "x", "ok", "s", "f", "day", "at"])
        assert table.frame.rows() == [
            (1, 1.5, 1, "Ñu", "z", "2021-04-01", "2021-04-01"),
            (2, None, None, None, "a", "2021-04-02", "2021-04-01"),
            (3, None, 0, "b", None, "2021-04-03", "2021-04-01"),
        ]
        assert (table.labels, table.value_labels) == ({"x": "Income"}, {"x": {"99": "No answer"}})
    with pytest.raises(InputError, match="holds no table"):
        read_table(tmp_path / "vector.rds")


def test_a_pandas_frame_reads_as_a_polars_one(save):
    frame, _ = pyreadstat.read_sav(save(ROWS.with_columns(name=pl.lit("a")), ".sav"))
    frame = frame.astype({"sex": "Int64", "status": "category"})
    frame.loc[0, ["sex", "name", "status"]] = None
    file = TableFile.of_frame(frame)
    table = file.read(file.find(["income", "sex", "name", "status"])[0])
    assert table.frame.rows()[:2] == [(0, None, None, None), (50.25, 2, "a", 0)]


def test_text_that_was_saved_garbled_is_repaired_in_any_format(tmp_path):
    path = named(tmp_path / "a.sav", "AsunciÃ³n", "utf-8")
    assert texts(read_table(path)) == {"Asunción"}
    sound = ["Conceição", "SÃO JOÃO", "Ñeembucú", "Itá¹", "Žďár", "Тува"]
    (tmp_path / "a.csv").write_text("\n".join(["name", "AsunciÃ³n", *sound]), encoding="utf-8")
    assert read_table(tmp_path / "a.csv").frame["name"].to_list() == ["Asunción", *sound]
