"""The boundary to CmdStan."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from certeza.arrays import Floats
from certeza.errors import CertezaError
from certeza.mcmc.guesses import Guess
from certeza.mcmc.machine import cores

MAX_TREE_DEPTH = 10
# The energy grows with the sample, into the millions, and E-BFMI needs its changes of about one.
LEAST_DIGITS = 9
MOST_DIGITS = 17


@dataclass(frozen=True)
class Tuning:
    warmup: int
    # The mean acceptance that warm-up aims for; higher means smaller steps.
    acceptance: float = 0.8
    # False where the program scales its parameters, so that warm-up need only find the step size.
    adapt_metric: bool = True
    # Iterations run for each draw kept.
    thin: int = 1
    # For every parameter, in the program's order. They fix the metric and start the chains, so
    # that a program needs no scaling of its own.
    guesses: Mapping[str, Guess] = field(default_factory=dict)


def sample(
    executable: Path,
    data: Mapping[str, Any],
    chains: int,
    draws: int,
    tuning: Tuning,
    seed: int,
    scratch: Path,
) -> dict[str, Floats]:
    """Every iteration of every output, such as "theta" or "energy__", as (size, chain, iteration).

    An array's elements come in Stan's order, first index fastest.
    """
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    digits = max([LEAST_DIGITS, *(guess.digits for guess in tuning.guesses.values())])
    with TemporaryDirectory(dir=scratch) as folder:

        def written(name: str, values: Mapping[str, Any]) -> str:
            path = str(Path(folder, f"{name}.json"))
            cmdstanpy.write_stan_json(path, values)
            return path

        start: dict[str, Any] = {
            "metric": "diag_e" if tuning.adapt_metric else "unit_e",
            "inits": 1,
        }
        if guesses := tuning.guesses:
            random = np.random.default_rng(seed)
            variances = np.concatenate([guess.variances for guess in guesses.values()])
            start = {
                "metric": "diag_e",
                "inv_metric": written("metric", {"inv_metric": variances}),
                "inits": [{k: v.start(random) for k, v in guesses.items()} for _ in range(chains)],
                # Stan replaces the metric when a window ends, which an empty first one never does.
                "adapt_init_phase": 0,
                "adapt_metric_window": 0,
                "adapt_step_size": 0,
            }
        try:
            fit = _model(executable).sample(
                written("data", data),
                chains=chains,
                parallel_chains=min(chains, cores()),
                seed=seed,
                iter_warmup=tuning.warmup,
                iter_sampling=draws * tuning.thin,
                adapt_delta=tuning.acceptance,
                max_treedepth=MAX_TREE_DEPTH,
                output_dir=folder,
                sig_figs=min(digits, MOST_DIGITS),
                # Each line of progress would wake a thread that competes for the interpreter.
                refresh=tuning.warmup + draws * tuning.thin,
                show_progress=False,
                **start,
            )
            columns = fit.draws().transpose(2, 1, 0)
        except (RuntimeError, ValueError) as error:
            raise CertezaError(
                f"Stan stopped while sampling {executable.name}. Check that there is memory and "
                "disk space to spare, and run again; `certeza doctor` checks the installation."
            ) from error
    names = np.array([name.partition("[")[0] for name in fit.column_names])
    return {
        name: np.ascontiguousarray(columns[names == name]) for name in np.unique(names).tolist()
    }


@cache
def _model(executable: Path) -> Any:
    """Making one starts the executable, to ask its version."""
    import cmdstanpy

    return cmdstanpy.CmdStanModel(exe_file=executable)
