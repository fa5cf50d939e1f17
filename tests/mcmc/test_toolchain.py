import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rattler
from hypothesis import given
from hypothesis import strategies as st

from certeza import CertezaError
from certeza.mcmc import toolchain
from certeza.mcmc.compiler import HEADER_BYTES, PROGRAM_BYTES, share_out

WARM = """
import sys
from certeza.mcmc.toolchain import executables
executables(["binomial"])
print(*{"rattler", "cmdstanpy", "filelock"} & sys.modules.keys())
"""
RULES = "%.hpp: %.stan\n\tcp $< $@\n%: %.hpp\n\tcat $(@D)/*.stan > $@\n"


def fake_cmdstan(home, version):
    (home / "bin").mkdir(parents=True)
    (home / "bin" / "stanc").touch()
    (home / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n{RULES}")
    return home


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no CmdStan and an empty cache."""
    monkeypatch.setenv("CERTEZA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    return tmp_path


def test_cmdstanpy_accepts_the_executable_and_a_warm_call_is_light():
    from cmdstanpy import CmdStanModel

    directory = Path.cwd()
    model = CmdStanModel(exe_file=toolchain.executables(["binomial"])["binomial"])
    assert toolchain.cmdstan_version().split(".")[1] == model.exe_info()["stan_version_minor"]
    assert Path.cwd() == directory
    assert subprocess.check_output([sys.executable, "-c", WARM]).split() == []


def test_a_recent_cmdstan_is_found_and_an_old_one_passed_over(bare, monkeypatch):
    own = fake_cmdstan(bare / ".cmdstan" / "cmdstan-2.38.0", "2.38.0")
    monkeypatch.setenv("CMDSTAN", str(fake_cmdstan(bare / "old", "2.36.0")))
    assert toolchain.cmdstan() == own
    conda = fake_cmdstan(bare / "conda" / "bin" / "cmdstan", "2.37.0")
    monkeypatch.setenv("CONDA_PREFIX", str(bare / "conda"))
    assert toolchain.cmdstan() == conda


def test_a_changed_source_or_cmdstan_is_built_anew(bare, monkeypatch):
    monkeypatch.setattr(toolchain, "SOURCES", bare)
    built = set()
    for source, version in [("a", "2.38.0"), ("b", "2.38.0"), ("b", "2.39.0")]:
        (bare / "model.stan").write_text(source)
        if not (bare / version).exists():
            monkeypatch.setenv("CMDSTAN", str(fake_cmdstan(bare / version, version)))
        executable = toolchain.executables(["model"])["model"]
        assert executable.read_text() == source
        built.add(executable)
    assert len(built) == 3
    assert toolchain.source_hashes(["model"]) == {"model": hashlib.sha256(b"b").hexdigest()}


@given(st.integers(1, 12), st.integers(1, 32), st.integers(2, 64))
def test_each_program_is_built_once_within_the_cores_and_memory(programs, cores, gigabytes):
    names = [f"p{at}" for at in range(programs)]
    jobs, groups = share_out(names, cores, gigabytes * 2**30)
    assert sorted(name for group in groups for name in group) == sorted(names)
    assert all(groups)
    assert jobs <= cores
    assert jobs * (HEADER_BYTES + PROGRAM_BYTES * max(map(len, groups))) <= gigabytes * 2**30


def test_a_failed_compile_leaves_no_executable(bare, monkeypatch):
    home = fake_cmdstan(bare / "cmdstan", "2.39.0")
    (home / "makefile").write_text((home / "makefile").read_text() + "\tfalse\n")
    monkeypatch.setenv("CMDSTAN", str(home))
    with pytest.raises(CertezaError, match=r"compile\.log"):
        toolchain.executables(["binomial"])
    assert not list(bare.glob("cache/executables/*/*"))


def test_an_interrupted_install_starts_afresh(bare, monkeypatch):
    found = []

    async def solve(*_arguments, **_options):
        return []

    async def install(_packages, prefix, cache_dir, **_options):
        found.append(prefix.exists())
        cache_dir.mkdir()
        fake_cmdstan(prefix / "bin" / "cmdstan", "2.39.0")
        if len(found) == 1:
            raise ConnectionError("cut off")

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    with pytest.raises(CertezaError, match="could not be installed"):
        toolchain.cmdstan()
    assert toolchain.cmdstan_version() == toolchain.cmdstan_version() == "2.39.0"
    assert found == [False, False]


def test_cmdstan_is_installed_from_the_offices_own_mirror(bare, monkeypatch):
    record = {"name": "cmdstan", "version": "2.39.0", "build": "0", "build_number": 0}
    record |= {"depends": [], "subdir": "noarch"}
    package, channel = bare / "package", bare / "mirror" / "noarch"
    fake_cmdstan(package / "bin" / "cmdstan", "2.39.0")
    files = [str(file.relative_to(package)) for file in package.rglob("*") if file.is_file()]
    (package / "info").mkdir()
    (package / "info" / "index.json").write_text(json.dumps(record))
    (package / "info" / "files").write_text("\n".join(files))
    archive = Path(shutil.make_archive(channel / "cmdstan-2.39.0-0", "bztar", package))
    (channel / "repodata.json").write_text(json.dumps({"packages": {archive.name: record}}))
    monkeypatch.setenv("CERTEZA_CONDA_CHANNEL", channel.parent.as_uri())
    assert toolchain.cmdstan().is_relative_to(bare / "cache")
    assert (toolchain.cmdstan() / "makefile").read_bytes() == (
        package / "bin" / "cmdstan" / "makefile"
    ).read_bytes()
