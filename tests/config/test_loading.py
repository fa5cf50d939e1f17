import re
from pathlib import Path

import polars as pl
import pytest

from certeza.config import Config, load_config
from certeza.config.loading import RESERVED_NAMES
from certeza.errors import InputError
from certeza.prepare.indicators import BUILT_IN

SURVEY = '[survey]\nname = "a"\npath = "a.sav"\n'
DESIGN = SURVEY + '[design]\nweight = "w"\npsu = "p"\n'
LABOUR = DESIGN + '[labour]\ncolumn = "c"\nemployed = [1]\nunemployed = [2]\n'
INCOME = DESIGN + '[income]\ncolumn = "y"\n'
MEAN = DESIGN + '[indicators.x]\ncolumn = "c"\nkind = "mean"\n'
REPLICATES = '[design.replicates]\nmethod = "sdr"\nprefix = "r"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, data=None, encoding="utf-8"):
        (tmp_path / "a.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "a.toml", data)

    return load


def test_paths_start_at_the_file_and_data_at_the_working_folder(load, tmp_path):
    assert load(DESIGN, encoding="utf-8-sig").survey.path == tmp_path / "a.sav"
    assert load(DESIGN, Path("b.dta")).survey.path == Path.cwd() / "b.dta"


def test_replicates_need_no_psu(load):
    assert load(SURVEY + '[design]\nweight = "w"\n' + REPLICATES).design.psu is False


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (SURVEY + '[design]\nweight = "w"', "write psu = false"),
        (SURVEY + '[design]\npsu = "p"', "write weight = false"),
        (DESIGN.replace('"w"', "true"), "design.weight must be false. Name the column"),
        (DESIGN.replace('"w"', "3"), "design.weight must be"),
        (DESIGN + 'stratta = "s"', 'design.stratta is not a known key. Did you mean "strata"?'),
        (DESIGN + 'region = "r"', "It belongs under [domains]"),
        (DESIGN + '[[survey.join]]\npath = "b"\non = "k"\n' * 51, "items, and the limit is 50."),
        (DESIGN + "[labor]", 'Did you mean "labour"?'),
        (DESIGN + "[sampler]\nchians = 2", 'Did you mean "chains"?'),
        (DESIGN + "[priors.gini]\ncenter = 2", 'Did you mean "centre"?'),
        (DESIGN + "[priors.gini]\ncentre = 2", 'priors.gini: a prior of kind "informative"'),
        (DESIGN + "[sampler]\nchains = 1", "sampler.chains must be greater than or equal to 2"),
        (MEAN + "where.age = { mni = 3 }", 'where.age.mni is not a known key. Did you mean "min"?'),
        (MEAN + "where = 3", "indicators.x.where must be a table"),
        (MEAN + "no_codes = [3]", "no_codes goes with codes"),
        (DESIGN.replace('path = "a.sav"', ""), "survey.path is not stated"),
        (DESIGN + '[[survey.join]]\npath = "b.sav"', "survey.join (item 1).on is not stated"),
        (DESIGN + '[[survey.join]]\npath = "b"\non = "k"\ncolums = ["a"]', 'mean "columns"'),
        (DESIGN + '[domains]\nbreakdowns = ["P"]', "would be the PSUs' ids"),
        (
            DESIGN + 'household = ["d", "h"]\n[domains]\nbreakdowns = [["h", "d"]]',
            "households' ids",
        ),
        (DESIGN + '[domains]\nbreakdowns = [["w", "sex"]]', "would be the weights"),
        (MEAN + "where.age = { min = 3, max = 2 }", "min not above max"),
        (DESIGN + 'lonely_psu = "drop"', "must be 'adjust', 'certainty'"),
        (DESIGN + "strata = [1]", "design.strata (item 1) must be text in quotes"),
        (DESIGN.replace("a.sav", r"C:\Users\a.sav"), "forward slashes"),
        (DESIGN.replace("a.sav", r"C:\temp\file.sav"), "forward slashes"),
        (DESIGN.replace('"w"', "“w”"), "curly quotes"),
        (DESIGN + 'psu = "q"\n', "once"),
        (DESIGN.replace('"a"', '"../a"'), "survey.name: it names a folder"),
        (DESIGN.replace('"a"', '"a"\nencoding = "klingon"'), "known encoding"),
        (LABOUR + 'inactive = [3, "01"]', "code 1 is in both employed and inactive"),
        (LABOUR + "inactive = 3", "labour.inactive must be a list"),
        (LABOUR + "inactive = [3]\nminimum_age = 15", "go together"),
        (INCOME + "poverty_line = -1", "greater than 0"),
        (INCOME + "poverty_line = nan", "income.poverty_line must be"),
        (INCOME + 'poverty_line = "1.500"', "without quotes"),
        (INCOME + "poverty_line = 1\nextreme_poverty_line = 2", "swap"),
        (INCOME + 'poverty_line = 1\n[poverty]\ncolumn = "c"\npoor = [1]\nnot_poor = [0]', "Both"),
        (INCOME + 'weight = "v"\n' + REPLICATES, "income.weight cannot be used"),
        (INCOME + '[domains]\nregion = "Y"', "cannot be published"),
        (DESIGN + REPLICATES + "fay = 0.5", "only to method"),
        (DESIGN + REPLICATES + 'columns = ["a", "b"]', "either columns or prefix"),
        (DESIGN + '[domains]\nbands.g = { column = "a", starts = [0] }', "is not used"),
        (DESIGN + '[domains]\nbands.g = { column = "a", starts = [5, 0] }', "rising order"),
        (MEAN.replace(".x", ".gini"), "needs another name"),
        (MEAN.replace(".x", '."A b"'), "needs another name"),
        (MEAN.replace("mean", "ratio"), "needs denominator"),
        (MEAN.replace("mean", "categories") + "categories.a = [1]", "at least 2"),
        (MEAN + "codes = [1]", "takes no codes"),
        (MEAN + 'model = "binomial"', 'takes model "normal"'),
        (MEAN + 'model = "normal_known_sd"', "go together"),
    ],
)
def test_each_mistake_gives_one_problem(load, text, problem):
    with pytest.raises(InputError, match=re.escape(problem)) as caught:
        load(text)
    assert len(caught.value.args) == 1
    assert caught.value.__context__ is None


def test_problems_come_together(load):
    with pytest.raises(InputError, match="3 problems"):
        load(SURVEY + "[design]\n[reprot]")


def test_files_that_are_no_configuration(load, tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        load_config(tmp_path / "absent.toml")
    with pytest.raises(InputError, match="UTF-8"):
        load(DESIGN, encoding="utf-16")
    with pytest.raises(InputError, match="bytes long"):
        load(DESIGN + "#" * 10**6)


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "config").glob("*.toml")))
def test_examples_survive_the_manifest(path):
    config = load_config(path)
    assert Config.model_validate(config.model_dump(mode="json")) == config


def test_every_built_in_name_is_reserved_but_those_that_a_user_may_have_taken():
    assert {name for each in BUILT_IN for name in (each.name, each.topic)} - RESERVED_NAMES <= {
        *("extremely_poor_total", "labour_force_total", "working_age_total"),
        "population",
    }


def test_a_mapping_is_checked_as_a_file_is_and_left_alone():
    settings = {"survey": {"path": "a.sav"}, "design": {"weight": "w", "psu": "p"}}
    assert load_config(settings).survey.path == Path.cwd() / "a.sav"
    assert load_config(settings, pl.DataFrame()).survey.path is None
    assert settings["survey"] == {"path": "a.sav"}
    with pytest.raises(InputError, match=r"^design\.psu is not stated"):
        load_config({"design": {"weight": "w"}}, "a.sav")
