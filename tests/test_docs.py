"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import certeza
from certeza.config import Config
from tests.made_up import row
from tests.real_data import DATA, needs_real_data

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REQUIRED = {"survey": {"name": "a", "path": "a.sav"}, "design": {"weight": "w", "psu": "p"}}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configurations_are_valid_and_links_resolve(page):
    for example in examples(page, "toml"):
        settings = tomllib.loads(example)
        needed = {"domains": {"region": "r"}} if "small_area" in settings else {}
        for section, keys in (REQUIRED | needed).items():
            settings[section] = keys | settings.get(section, {})
        Config.model_validate(settings)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_python_examples(demo_config, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_config.parent, tmp_path / "demo"))
    found = examples(ROOT / "docs/python.md", "python")
    assert found
    for example in found:
        exec(example, {})


@needs_real_data
def test_the_tutorial(tmp_path):
    page = ROOT / "docs/tutorial.md"
    shutil.copy(DATA / "paraguay-2020/ephc_2020_hogares.sav", tmp_path)
    (tmp_path / "paraguay.toml").write_text(*examples(page, "toml"))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PREFECT_HOME": str(tmp_path / "prefect"),
    }
    script = "".join(examples(page, "sh"))
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    run = certeza.load(tmp_path / "reports/ephc-2020/latest")
    assert round(row(run.estimates, "poor_total", method="direct")["estimate"]) == 1_921_721
    assert "26,9" in (run.path / "public/index.html").read_text()
    assert set(certeza.load(tmp_path / "san-pedro").estimates["code"]) == {"2"}
