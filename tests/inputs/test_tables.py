import numpy as np
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza import limits
from certeza.codes import as_codes
from certeza.errors import InputError
from certeza.inputs import statistical_files
from certeza.inputs.tables import read_table
from tests.made_up import rows_of
from tests.prepare.small_survey import ROWS, load
from tests.real_data import DATA, needs_real_data

SUFFIXES = [".sav", ".zsav", ".por", ".dta", ".xpt", ".csv", ".parquet", ".xlsx"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_same_survey_in_any_letter_case(save, suffix):
    expected = load(save())
    survey = load(save(ROWS.rename(str.upper), suffix.upper()))
    assert rows_of(survey).equals(rows_of(expected))
    assert survey.findings == expected.findings
    assert survey.breakdowns[1].codes == ["1", "2", "10"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9, 0.99])
def test_a_cut_off_file_is_refused(save, suffix, kept):
    path = save(pl.concat([ROWS] * 41), suffix)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut off") as caught:
        read_table(path, ["weight"])
    assert caught.value.__context__ is None


def test_stata_cut_inside_its_labels_is_refused(save):
    path = save(suffix=".dta", variable_value_labels={"income": {1450: "No answer"}})
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut off"):
        read_table(path)


@pytest.mark.parametrize(
    ("real", "claimed"),
    [
        (".dta", ".sav"),
        (".sav", ".dta"),
        (".csv", ".parquet"),
        (".csv", ".xlsx"),
        (".xlsx", ".csv"),
    ],
)
def test_a_mislabelled_file_names_the_cause(save, real, claimed):
    path = save(suffix=real)
    with pytest.raises(InputError, match=f"not really a {claimed} file"):
        read_table(path.rename(path.with_suffix(claimed)))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.sav", "", "is empty"),
        ("a.csv", "\n\n", "no row of column names"),
        ("a.txt", "0101127.71   1816\n0102111.31    681\n", "fixed widths"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", "1,731.5\n2,4\n", "no row of column names"),
        ("a.csv", "a,b\n1,2\n3,4,5\n6,7\n", "first line 3"),
        ("a.doc", "x", "known format"),
        ("a.csv", "b,c\n1,2\n", 'Column "a" is not in'),
        ("a.csv", "a,a\n1,2\n", "ambiguous"),
    ],
)
def test_unusable_files(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name, ["a"])


def test_an_exact_name_settles_columns_that_differ_in_case(save):
    path = save(pl.DataFrame({"Age": [1], "AGE": [2]}))
    assert read_table(path, ["AGE"]).frame.item() == 2
    with pytest.raises(InputError, match="ambiguous"):
        read_table(path, ["age"])


@pytest.mark.parametrize(
    "text",
    [
        "id,x\n01,1234.5\n02,\n",
        "\ufeffid;x\r\n01;1234,5\r\n02;NA\r\n",
        "id\tx\r01\t1.234,50\r02\t.\r",
        'Survey, 2024;\n;\n\nID ; X\n01; 1 234,5\n;\n\n"02";\n;\n',
        'sep=,\nid,x,note\n01,"1,234.5","two\nlines, ""quoted"""\n02,,\n',
        '"","id","x"\n"1","01",1234.5\n"2","02",NA',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "a.csv", ["id", "x"])
    assert table.frame["id"].to_list() == ["01", "02"]
    assert table.numbers("x").to_list() == [1234.5, None]


def test_other_columns_settle_a_mark_before_three_digits(tmp_path):
    def numbers(other):
        (tmp_path / "a.csv").write_text(f"x;y\n1.234;{other}\n")
        return read_table(tmp_path / "a.csv").numbers("x").item()

    assert (numbers("0,5"), numbers("0.5")) == (1234, 1.234)
    with pytest.raises(InputError, match=r"survey\.decimal"):
        numbers("7")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_stated(tmp_path, encoding):
    path = tmp_path / "a.csv"
    path.write_text("a,b\n" + "x,1\n" * 5000 + "Ñuble,2\n", encoding=encoding)
    with pytest.raises(InputError, match="encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding).frame["a"][-1] == "Ñuble"


def test_a_workbook_with_a_title_and_margins(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "Areas")
        for row, cells in {3: ["id", "x"], 4: ["01", 0.1234567890123], 6: [2, 5]}.items():
            sheet.write_row(row, 1, cells)
    table = read_table(tmp_path / "a.xlsx")
    assert as_codes(table.frame["id"]).to_list() == ["01", "2"]
    assert table.numbers("x").to_list() == [0.1234567890123, 5]


@pytest.mark.parametrize("suffix", [".sav", ".zsav", ".por", ".dta"])
@pytest.mark.parametrize("rows_at_once", [4, 5])
def test_reading_in_parts_changes_nothing(save, monkeypatch, suffix, rows_at_once):
    monkeypatch.setattr(statistical_files, "CELLS_AT_ONCE", rows_at_once * ROWS.width)
    assert read_table(save(suffix=suffix), ROWS.columns).frame.equals(ROWS.cast(pl.Float64))


def test_tagged_values_survive_reading_in_parts(demo_config, monkeypatch):
    path, columns = demo_config.with_suffix(".dta"), ["income", "labour_status"]
    whole = read_table(path, columns)
    monkeypatch.setattr(statistical_files, "CELLS_AT_ONCE", 1500)
    parts = read_table(path, columns)
    assert parts.frame.equals(whole.frame)
    assert parts.declared["income"].equals(whole.declared["income"])


@pytest.mark.parametrize("suffix", [".dta", ".csv", ".parquet"])
@pytest.mark.parametrize("limit", ["ROWS", "FILE_BYTES", "COLUMNS", "CELLS"])
def test_limits(save, monkeypatch, suffix, limit):
    monkeypatch.setattr(limits, limit, 7)
    with pytest.raises(InputError, match="the limit is"):
        read_table(save(suffix=suffix))


@needs_real_data
@pytest.mark.parametrize("path", sorted(DATA.glob("formats/*/*")), ids=lambda path: path.name)
def test_other_programs_files_read_as_in_one_plain_call(path):
    options = {}
    if path.name.startswith(("test2_115", "test2_117")):
        options["encoding"] = "utf-8"
    read = {".dta": pyreadstat.read_dta, ".por": pyreadstat.read_por}
    expected, _ = read.get(path.suffix, pyreadstat.read_sav)(
        path, output_format="dict", disable_datetime_conversion=True, **options
    )
    frame = read_table(path).frame
    assert frame.columns == list(expected)
    for name, values in expected.items():
        if frame[name].dtype == pl.String and any(isinstance(v, int | float) for v in values):
            assert frame[name].str.contains(r"^\d{4}-").any()
        elif frame[name].dtype == pl.String:
            assert frame[name].to_list() == [(text or "").strip() or None for text in values]
        else:
            np.testing.assert_array_equal(frame[name].to_numpy(), np.array(values, dtype=float))


@pytest.mark.parametrize("notes", [{3: '32"', 9: '40"'}, {3: '"El Alto', 4: '32"'}, {19: '32"'}])
def test_a_stray_quotation_mark_loses_no_rows(tmp_path, notes):
    lines = ["id,note,x", *(f"{at},{notes.get(at, 'tv')},5" for at in range(20))]
    (tmp_path / "survey.csv").write_text("\n".join(lines) + "\n")
    with pytest.raises(InputError, match=f"quotation mark in line {min(notes) + 2} "):
        read_table(tmp_path / "survey.csv", ["id", "x"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".dta"])
@pytest.mark.parametrize("at", [0, 12])
def test_a_row_of_totals_is_refused(save, suffix, at):
    rows = pl.concat([ROWS[:at], ROWS.sum().with_columns(pl.col("income").round()), ROWS[at:]])
    with pytest.raises(InputError, match=f"row {at + 1} of the data.* is a row of totals"):
        read_table(save(rows, suffix), ["weight", "income"])


def test_one_area_may_hold_half_the_people(save):
    rows = pl.DataFrame({"area": [1, 2, 3, 4, 5], "people": [10, 20, 30, 40, 100]})
    assert read_table(save(rows, ".csv")).frame.height == 5


def test_a_header_longer_than_a_field_may_be(tmp_path):
    names = [f"expenditure_{at:05}" for at in range(9000)]
    lines = [",".join(names), *[",".join(map(str, range(9000)))] * 3]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert read_table(tmp_path / "a.csv", names[-1:]).frame.rows() == [("8999",)] * 3


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 2000)
    monkeypatch.setattr(limits, "ROWS", 1000)
    monkeypatch.delattr(pl, "scan_lines")
    with pytest.raises(InputError, match="the limit is 1,000"):
        read_table(tmp_path / "a.csv")


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["{},5", "{}.25", "{}", "a, b {}", "x;{}", ""]), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "Survey, 2024\n\n", "Exported: today; by us\n"]),
    st.integers(1, 30),
)
def test_any_separator_is_found(tmp_path_factory, cells, separator, title, length):
    rows = {"id": list(map(str, range(1, length + 1)))}
    for at, cell in enumerate(cells):
        rows[f"v{at}"] = [cell.format(7 + row) or None for row in range(length)]
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    path.write_text(title + pl.DataFrame(rows).write_csv(separator=separator))
    assert read_table(path, list(rows)).frame.to_dict(as_series=False) == rows


def test_subtotals_are_refused(save):
    rows = pl.concat([ROWS, ROWS.sum()] * 2)
    with pytest.raises(InputError, match=f"row {ROWS.height + 1} of the data is a row of totals"):
        read_table(save(rows, ".csv"), ["weight", "income"])
