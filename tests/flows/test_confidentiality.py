"""Marked values are planted in a survey, and sought in all that a run leaves behind."""

import os
import signal
import struct
import zipfile

import polars as pl

from tests.operations.faulty_stan import crashing_cache
from tests.operations.tiny import FAILING, Command, certeza, people, write_survey

INCOME = '[income]\ncolumn = "income"\npoverty_line = 2000\n'
HIGHEST, LOWEST, WEIGHT, PSU, NAME = 7654321.125, 1.8273645, 98.7654321, 918273645, "Zyxwvut"
NUMBERS = [HIGHEST, LOWEST, WEIGHT, -WEIGHT, PSU]
MARKS = [b"7654321", b"7,654,321", b"1.827364", b"98.76543", b"918273645", NAME.encode()]
MARKS += [struct.pack("<d", number) for number in NUMBERS] + [struct.pack("<q", PSU)]

# Each line runs the command in this one process, since starting Python is most of the cost.
JOBS = """
import polars as pl, pyreadstat, tomllib, warnings
from certeza import InputError, pipeline, run
from certeza.cli import main

def job(name):
    print("status", main(["run", f"../data/{name}.toml"]))

def quoting(prepared, config):
    warnings.warn(str(prepared.survey.frame["income"].max()))
    prepared.survey.frame.select(pl.col("income").sort(descending=True).cast(pl.Int8))

def chaining(prepared, config):
    richest = prepared.survey.frame["income"].max()
    raise pipeline.DiagnosticsError("Failed.", None) from ValueError(richest)

for name in ["good", "negative", "cut", "text", "failing"]:
    job(name)
keys = tomllib.loads(open("../data/good.toml").read())
keys["survey"] = {"name": "frame"}
rows, _ = pyreadstat.read_dta("../data/good.dta", output_format="polars")
print("status", 0 if run(keys, data=rows).passed else 3)
try:
    run(keys, data=rows.with_columns(weight=-pl.col("weight")))
except InputError:
    print("status", 2)
for pipeline.direct_estimates in [quoting, chaining]:
    job("good")
"""


def marked():
    row = pl.int_range(pl.len())
    return people().with_columns(
        income=pl.when(row == 0).then(HIGHEST).when(row == 1).then(LOWEST).otherwise("income"),
        weight=pl.when(row == 0).then(WEIGHT).otherwise("weight"),
        psu=pl.col("psu").replace(0, PSU),
        name=pl.lit(NAME),
    )


def contents(file):
    """A file's bytes, and what they hold once decompressed."""
    yield file.read_bytes()
    if file.suffix == ".parquet":
        yield pl.read_parquet(file).write_ndjson().encode()
    if file.suffix == ".xlsx":
        with zipfile.ZipFile(file) as workbook:
            yield from map(workbook.read, workbook.namelist())


def leaks(folder):
    return {
        (str(file), mark)
        for file in folder.rglob("*")
        if file.is_file()
        for content in contents(file)
        for mark in MARKS
        if mark in content
    }


def temporary_files(office):
    return [file for file in (office / "tmp").rglob("*") if file.is_file()]


def test_no_marked_value_is_left_by_a_good_run_or_any_failure(tmp_path, server):
    data, office, rows = tmp_path / "data", tmp_path / "office", marked()
    (office / "tmp").mkdir(parents=True)
    good = write_survey(data, "good", INCOME, rows)
    write_survey(data, "failing", INCOME + FAILING, rows)
    negative = rows.with_columns(pl.col("weight").replace(WEIGHT, -WEIGHT))
    write_survey(data, "negative", INCOME, negative)
    write_survey(data, "cut", INCOME, rows)
    os.truncate(data / "cut.dta", 20_000)
    text = write_survey(data, "text", INCOME, rows)
    text.write_text(text.read_text().replace("text.dta", "text.csv"))
    rows.with_columns(pl.col("income").cast(pl.String).replace(str(HIGHEST), NAME)).write_csv(
        data / "text.csv"
    )
    assert len({mark for _, mark in leaks(data)}) >= 8

    env = server.env | {"TMPDIR": office / "tmp"}
    output = certeza(cwd=office, env=env, program=("-c", JOBS))
    statuses = [line[-1] for line in output.splitlines() if line.startswith("status")]
    assert statuses == list("022230213"), output

    labour = write_survey(data, "labour", rows=rows)
    certeza("run", labour, cwd=office, env=env | crashing_cache(tmp_path / "cache", 1), status=1)
    assert temporary_files(office) == []
    for stop in (signal.SIGKILL, signal.SIGTERM):
        with Command("run", good, cwd=office, env=env) as command:
            command.wait_for(lambda: list(office.glob("reports/good/.*/scratch/*")))
            command.process.send_signal(stop)
            assert command.finish() != 0
        assert "Traceback" not in command.output, command.output

    assert [run["parameters"] for run in server.runs(name={"any_": ["Run frame"]})] == [{}, {}]
    # Neither the killed run nor the stopped one is left as running.
    crashed = {"name": {"any_": ["Run good"]}, "state": {"type": {"any_": ["CRASHED"]}}}
    assert len(server.runs(**crashed)) == 2
    assert list(office.glob("reports/good/latest/public/*.xlsx"))
    assert leaks(office) == leaks(server.home) == set()
    assert temporary_files(office) == []
