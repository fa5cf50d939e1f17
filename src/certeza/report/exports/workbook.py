"""The workbook: contents, notes, then one indicator's table on each sheet."""

from datetime import datetime
from functools import cache
from io import BytesIO
from pathlib import Path

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from certeza.release.public import STATUSES
from certeza.report.exports.table import title
from certeza.report.wording import Wording
from certeza.results.run import Run

INK = "#17324D"
A4 = 9
# In points. Not every spreadsheet program fits a row to its wrapped text.
TWO_LINES = 32
WIDEST = 50
# Each table's header is on this row, counted from 0, below its title, definition and source.
HEADER = 4
# For each column of a table: the message that heads it, and its width.
COLUMNS = {
    "domain_label": ("breakdown", 18),
    "code": ("code", 9),
    "label": ("domain", 28),
    "estimate": ("obs_value", 13),
    "lower": ("lower_bound", 15),
    "upper": ("upper_bound", 15),
    "se": ("std_error", 15),
    "cv": ("cv", 15),
    "n": ("n", 14),
    "status": ("status", 17),
    "method": ("method", 25),
    "against_nation": ("against_nation", 21),
    "note": ("note", 62),
}


def write_workbook(table: pl.DataFrame, run: Run, words: Wording, file: Path) -> None:
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        _Book(workbook, run, words).fill(table)
    file.write_bytes(buffer.getvalue())


class _Book:
    def __init__(self, workbook: Workbook, run: Run, words: Wording) -> None:
        self.workbook, self.run, self.words = workbook, run, words
        self.style = cache(lambda **properties: workbook.add_format(properties))
        report = run.config.report
        self.source = " · ".join(filter(None, [report.office, title(run), report.period]))

    def fill(self, table: pl.DataFrame) -> None:
        words = self.words
        created = datetime.fromisoformat(self.run.manifest["created"])
        self.workbook.set_properties({"created": created})
        verdicts = {name: words(f"export.{name}") for name in ("higher", "lower", "unclear")}
        tables = table.with_columns(
            pl.col("status").replace({name: words.quality(name) for name in STATUSES}),
            pl.col("method").replace({m: words.method(m) for m in words.config.publish.methods}),
            pl.col("against_nation").replace(verdicts),
        ).partition_by("indicator")
        # Sheets are numbered, since their names allow few characters and must be unique.
        sheets = {
            words("export.table", number=number): rows for number, rows in enumerate(tables, 1)
        }
        self._contents({name: rows["indicator"][0] for name, rows in sheets.items()})
        self._notes()
        for name, rows in sheets.items():
            self._table(name, rows)

    def _contents(self, indicators: dict[str, str]) -> None:
        words = self.words
        sheet = self._sheet(words("export.contents"), title(self.run), words("export.guide"))
        self._header(sheet, [("sheet", 14), ("indicator", 48), ("definition", 90)])
        link, wrapped = self.style(font_color=INK, underline=1, valign="top"), self._wrapped()
        for row, (name, indicator) in enumerate(indicators.items(), HEADER + 1):
            sheet.set_row(row, TWO_LINES)
            sheet.write_url(row, 0, f"internal:'{name}'!A1", link, name)
            sheet.write_string(row, 1, _plain(words.indicator(indicator)), wrapped)
            sheet.write_string(row, 2, _plain(words.definition(indicator)), wrapped)

    def _notes(self) -> None:
        words = self.words
        sheet = self._sheet(words("export.notes"), words("export.notes"), "")
        self._header(sheet, [("subject", 30), ("note", 120)])
        notes = {
            words("export.status"): words("export.status_note", standard=words.standard()),
            **{words.quality(s): words(f"export.{s.replace(' ', '_')}_note") for s in STATUSES},
            words("export.method"): f"{words.choice()} {words('export.method_note')}",
            **{
                words(f"export.{subject}"): words(f"export.{subject}_note")
                for subject in ("interval", "cv", "n", "against_nation")
            },
        }
        for row, note in enumerate(notes.items(), HEADER + 1):
            sheet.set_row(row, TWO_LINES)
            for column, text in enumerate(note):
                sheet.write_string(row, column, text, self._wrapped())

    def _table(self, name: str, rows: pl.DataFrame) -> None:
        words, indicator = self.words, rows["indicator"][0]
        heading, unit = f"{name}. {words.indicator(indicator)}", words.unit(indicator)
        sheet = self._sheet(
            name, f"{heading} ({unit})" if unit else heading, words.definition(indicator)
        )
        figure = f"#,##0.{'0' * words.decimals(indicator)}".rstrip(".") + "%" * (unit == "%")
        formats = dict.fromkeys(["estimate", "lower", "upper", "se"], figure)
        formats |= {"cv": "0.0%", "n": "#,##0"}
        self._header(sheet, list(COLUMNS.values()), [column in formats for column in COLUMNS])
        for place, column in enumerate(COLUMNS):
            if column in ("domain_label", "code", "label"):
                longest = max(rows[column].str.len_chars())
                sheet.set_column(place, place, min(max(COLUMNS[column][1], longest + 4), WIDEST))
            is_number = column in formats
            write = sheet.write_number if is_number else sheet.write_string
            style = self.style(
                num_format=formats.get(column, "@"),
                bold=column == "estimate",
                indent=int(column == "status"),
            )
            for row, value in enumerate(rows[column].to_list(), HEADER + 1):
                if value is not None:
                    write(row, place, value if is_number else _plain(value), style)
        sheet.autofilter(HEADER, 0, HEADER + rows.height, len(COLUMNS) - 1)
        # On paper the notes would shrink the figures past reading.
        sheet.print_area(0, 0, HEADER + rows.height, len(COLUMNS) - 2)
        sheet.freeze_panes(HEADER + 1, 0)
        sheet.ignore_errors({"number_stored_as_text": "B1:C1048576"})

    def _sheet(self, name: str, heading: str, description: str) -> Worksheet:
        sheet = self.workbook.add_worksheet(name)
        sheet.write_string(0, 0, _plain(heading), self.style(bold=1, font_size=14, font_color=INK))
        sheet.write_string(1, 0, _plain(description))
        sheet.write_string(2, 0, self.words("export.source", source=self.source))
        sheet.hide_gridlines(2)
        sheet.set_paper(A4)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(HEADER)
        sheet.set_row(HEADER, TWO_LINES)
        return sheet

    def _header(
        self, sheet: Worksheet, columns: list[tuple[str, int]], numeric: list[bool] | None = None
    ) -> None:
        for place, (message, width) in enumerate(columns):
            style = self.style(
                bold=True,
                font_color="white",
                bg_color=INK,
                text_wrap=True,
                valign="vcenter",
                align="right" if numeric and numeric[place] else "left",
                indent=int(message == "status"),
            )
            sheet.set_column(place, place, width)
            sheet.write_string(HEADER, place, self.words(f"export.{message}"), style)

    def _wrapped(self) -> Format:
        return self.style(text_wrap=True, valign="top")


def _plain(text: str) -> str:
    """XlsxWriter takes a string inside <r> tags for its own markup, and writes it unescaped."""
    return f"{text} " if text.endswith("</r>") else text
