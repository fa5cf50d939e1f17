"""Building Stan programs with CmdStan's makefile, several to each run of the C++ compiler.

Stan's headers take the compiler twice as long as a program does. So the programs of a group share
one executable, which is copied under each name and runs the program that it is called by.
"""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from certeza.cache import cache_folder
from certeza.errors import CertezaError
from certeza.mcmc.machine import cores, free_memory
from certeza.tether import tethered

log = logging.getLogger("certeza")

MAKE_OPTIONS = ["STANCFLAGS=--O1"]
# The compiler's memory, for the headers and for each program.
HEADER_BYTES, PROGRAM_BYTES = 1500 * 2**20, 500 * 2**20

# These three names are all that stanc's code for a program defines outside its own namespace.
PROGRAM = """
#define stan_model {name}_class
#define new_model {name}_new
#define get_stan_profile_data {name}_profiles
#include "{name}.hpp"
#undef stan_model
#undef new_model
#undef get_stan_profile_data
"""
CHOICE = 'if (called == "{name}") return {name}_new(data, seed, messages);'
GROUP = """#include <stan/model/model_header.hpp>
#include <cerrno>
{programs}
stan::model::model_base& new_model(
    stan::io::var_context& data, unsigned int seed, std::ostream* messages) {{
  const std::string called = program_invocation_short_name;
  {choices}
  throw std::invalid_argument("This executable holds no Stan program named " + called);
}}
stan::math::profile_map& get_stan_profile_data() {{ return {first}_profiles(); }}
"""


def compile_programs(home: Path, sources: Mapping[Path, bytes]) -> None:
    """Make each executable from its source. It is built apart, and appears whole or not at all."""
    targets = {target.name: target for target in sources}
    log.info("Compiling the Stan programs, once: %s", ", ".join(targets))
    build = cache_folder() / "build"
    shutil.rmtree(build, ignore_errors=True)
    build.mkdir()
    for target, source in sources.items():
        (build / f"{target.name}.stan").write_bytes(source)
    longest_first = sorted(targets, key=lambda name: -len(sources[targets[name]]))
    jobs, members = share_out(longest_first, cores(), free_memory())
    groups = {build / f"group-{number}": names for number, names in enumerate(members)}
    for group, names in groups.items():
        group.with_suffix(".hpp").write_text(_together(names))
    _make(home, build, jobs, [build / f"{name}.hpp" for name in targets])
    _make(home, build, jobs, list(groups))
    for group, names in groups.items():
        for name in names:
            targets[name].parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy(group, build / name)).replace(targets[name])
    shutil.rmtree(build)


def share_out(names: Sequence[str], cores: int, memory: int) -> tuple[int, list[Sequence[str]]]:
    """How many compilers run at once, and the fewest groups that fill the cores and fit memory."""
    jobs = max(1, min(cores, len(names), memory // (HEADER_BYTES + PROGRAM_BYTES)))
    largest = max(1, (memory // jobs - HEADER_BYTES) // PROGRAM_BYTES)
    count = max(jobs, -(-len(names) // largest))
    return jobs, [names[at::count] for at in range(count)]


def activated(home: Path, command: Sequence[object]) -> list[object]:
    """The command, run with a conda environment's compiler if CmdStan is in one."""
    prefix, script = home.parent.parent, ""
    if (prefix / "conda-meta").is_dir():
        from rattler.shell import ActivationVariables, activate

        script = activate(prefix, ActivationVariables()).script
    return ["bash", "-c", f'{script}\nexec "$@"', "bash", *command]


def _together(names: Sequence[str]) -> str:
    programs, choices = (
        "\n".join(text.format(name=name) for name in names) for text in (PROGRAM, CHOICE)
    )
    return GROUP.format(programs=programs, choices=choices, first=names[0])


def _make(home: Path, build: Path, jobs: int, goals: Sequence[Path]) -> None:
    # An empty STAN_TARGETS skips a scan of every header, which only serves to rebuild in place.
    command = activated(home, ["make", f"-j{jobs}", "STAN_TARGETS=", *MAKE_OPTIONS, *goals])
    environment = os.environ | {"TMPDIR": str(build), "MAKEFLAGS": ""}
    transcript = cache_folder() / "compile.log"
    with (
        transcript.open("w") as output,
        tethered(command, cwd=home, env=environment, stdout=output, stderr=output) as process,
    ):
        if process.wait():
            raise CertezaError(
                f"The Stan programs did not compile; {transcript} says why. Check that there is "
                "disk space and 2 GB of memory to spare, and run again."
            )
