from certeza.mcmc import toolchain
from certeza.operations.doctor import examine


def test_a_broken_executable_is_built_again(tmp_path, monkeypatch):
    real = toolchain.executables(["binomial"])["binomial"]
    monkeypatch.setenv("CMDSTAN", str(toolchain.cmdstan()))
    monkeypatch.setenv("CERTEZA_CACHE", str(tmp_path))
    monkeypatch.setattr(toolchain, "all_programs", lambda: ["binomial"])
    broken = tmp_path / "executables" / real.parent.name / real.name
    broken.parent.mkdir(parents=True)
    broken.write_bytes(real.read_bytes()[:1000])

    def build(_home, targets):
        for target in targets:
            target.symlink_to(real)

    monkeypatch.setattr(toolchain, "compile_programs", build)
    assert "Stan program binomial: built, and starts" in examine()
    assert broken.resolve() == real
