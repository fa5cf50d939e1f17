"""CmdStan and the executables built with it: found or made once, then kept in the cache."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from certeza.cache import cache_folder
from certeza.errors import CertezaError
from certeza.mcmc.compiler import MAKE_OPTIONS, compile_programs

log = logging.getLogger("certeza")

OLDEST_CMDSTAN = (2, 37)
INSTALLED_CMDSTAN = "2.39.0"
SOURCES = Path(str(files("certeza.stan")))


def all_programs() -> list[str]:
    return sorted(file.stem for file in SOURCES.glob("*.stan"))


def source(program: str) -> bytes:
    """With its includes written out, so that its hash covers them and it compiles anywhere."""
    text = (SOURCES / f"{program}.stan").read_bytes()
    return re.sub(rb"(?m)^ *#include (\S+)\.stan", lambda found: source(found[1].decode()), text)


def source_hashes(programs: Iterable[str]) -> dict[str, str]:
    return {
        program: hashlib.sha256(source(program)).hexdigest() for program in sorted(set(programs))
    }


def cmdstan_version() -> str:
    return ".".join(map(str, _version(cmdstan())))


def executables(programs: Iterable[str]) -> dict[str, Path]:
    """Each program's executable, compiled now if the cache lacks it."""
    home = cmdstan()
    # An executable loads libraries from the CmdStan that built it, so that path is in the key.
    toolchain = (str(home), _version(home), MAKE_OPTIONS)
    paths = {}
    for program, digest in source_hashes(programs).items():
        key = hashlib.sha256(repr((digest, toolchain)).encode()).hexdigest()[:16]
        paths[program] = cache_folder() / "executables" / key / program
    if not all(path.exists() for path in paths.values()):
        with _locked("compile"):
            # Another process may have made them while this one waited.
            if missing := {path: source(path.name) for path in paths.values() if not path.exists()}:
                compile_programs(home, missing)
    return paths


def cmdstan() -> Path:
    """The folder of a recent enough CmdStan, installed now if the machine has none."""
    prefix = cache_folder() / f"cmdstan-{INSTALLED_CMDSTAN}"
    candidates = [
        os.environ.get("CMDSTAN"),
        os.environ.get("CONDA_PREFIX") and Path(os.environ["CONDA_PREFIX"], "bin", "cmdstan"),
        *sorted(Path.home().glob(".cmdstan/cmdstan-*"), reverse=True),
    ]
    for candidate in filter(None, candidates):
        if _version(Path(candidate)) >= OLDEST_CMDSTAN:
            return Path(candidate).absolute()
    # conda packages hold their own path, so a mark, not a rename, says that an install is whole.
    whole = prefix / "installed"
    if not whole.exists():
        with _locked("install"):
            if not whole.exists():
                _install(prefix)
                whole.touch()
    return prefix / "bin" / "cmdstan"


def _version(home: Path) -> tuple[int, ...]:
    """Empty where the folder holds no built CmdStan."""
    if not (home / "bin" / "stanc").exists():
        return ()
    found = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", (home / "makefile").read_text())
    return tuple(map(int, found.groups())) if found else ()


@contextmanager
def _locked(activity: str) -> Iterator[None]:
    from filelock import FileLock

    if re.search(r"[\s#$%:;'\"()&]", str(cache_folder())):
        raise CertezaError(
            f"CmdStan cannot build in {cache_folder()}, whose path holds a space or a special "
            "sign. Set CERTEZA_CACHE to a folder with a plain path."
        )
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / f"{activity}.lock"):
        yield


def _install(prefix: Path) -> None:
    import asyncio
    from multiprocessing.pool import ThreadPool

    import rattler

    async def install() -> None:
        # The machine's mirrors, proxies and certificates, as other conda clients have them.
        settings = rattler.Config.load_from_default_locations("certeza")
        packages = await rattler.solve(
            [os.environ.get("CERTEZA_CONDA_CHANNEL") or "conda-forge"],
            [f"cmdstan=={INSTALLED_CMDSTAN}"],
            gateway=rattler.Gateway.from_config(settings, cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            packages, prefix, cache_dir=downloads, show_progress=False, config=settings
        )

    log.info("Installing CmdStan and a compiler from conda-forge in %s (210 MB, once)", prefix)
    downloads = prefix.with_name("downloads")
    for remains in (prefix, downloads):
        shutil.rmtree(remains, ignore_errors=True)
    try:
        # In a thread of its own, since a notebook's thread already runs an event loop.
        with ThreadPool(1) as thread:
            thread.apply(asyncio.run, [install()])
    except Exception as error:
        raise CertezaError(
            f"CmdStan could not be installed from conda-forge: {error}\nCheck the network and the "
            "disk and run again. Or set CERTEZA_CONDA_CHANNEL to the address of a mirror of "
            "conda-forge, or CMDSTAN to the folder of CmdStan 2.37 or later."
        ) from None
    shutil.rmtree(downloads)
