"""Checking a stored run against its manifest and, given the data, against a recomputation."""

import logging
from pathlib import Path
from tempfile import gettempdir

import polars as pl

from certeza.config import Config
from certeza.errors import CertezaError, InputError
from certeza.job import Job
from certeza.results import store
from certeza.results.manifest import hash_inputs, input_files
from certeza.results.run import Run
from certeza.results.tables import FIGURES, KEY
from certeza.workspace import workspace

log = logging.getLogger("certeza")

SOFTWARE = ["versions", "stan_sources", "machine"]
ROUNDING = 1e-9
# In posterior sds. Under other software the same seed gives other draws, and the end of an
# interval from 400 effective draws then differs with an sd of 0.19.
MONTE_CARLO = 0.75


def verify(folder: Path, data: Path | None = None) -> list[str]:
    """What was checked. Raises CertezaError at the first check that fails."""
    changes = store.alterations(folder)
    if changes:
        listed = "".join(f"\n- {name}: {change}" for name, change in changes.items())
        raise CertezaError(f"{folder} is not as certeza wrote it:{listed}")
    run = store.load(folder)
    intact = f"All {len(run.manifest['outputs'])} files match the manifest."
    config = run.config
    if data:
        survey = config.survey.model_copy(update={"path": data.absolute()})
        config = config.model_copy(update={"survey": survey})
    try:
        _require_same_inputs(run, config)
    except CertezaError as error:
        if data:
            raise
        return [intact, f"The figures were not recomputed. {error}"]
    return [intact, "The inputs match the manifest.", _recompute(run, config)]


def _require_same_inputs(run: Run, config: Config) -> None:
    for role, found in hash_inputs(config).items():
        if found != run.manifest["inputs"].get(role):
            raise InputError(
                f"{input_files(config)[role]} is not the file that this run read. "
                + ("Give that one with --data." if role == "survey" else "Put that one back.")
            )


def _recompute(run: Run, config: Config) -> str:
    from certeza.pipeline import produce

    log.info("Recomputing the figures from the stored configuration")
    with workspace(Path(gettempdir())) as work:
        job = Job.of(run.manifest["config_path"], run.manifest["regions"] or (), out=work / "run")
        again = produce(job, config)
        store.write_csv(run.estimates, work / "estimates.csv")
        if (work / "estimates.csv").read_bytes() != (run.path / "estimates.csv").read_bytes():
            raise CertezaError("estimates.csv does not hold the figures of estimates.parquet.")
    same_software = all(again.manifest.get(key) == run.manifest.get(key) for key in SOFTWARE)
    differing = differences(run.estimates, again.estimates, 0 if same_software else MONTE_CARLO)
    if differing.height:
        listed = "".join(f"\n- {', '.join(key)}" for key in differing.head(10).rows())
        raise CertezaError(f"{differing.height} figures differ from their recomputation:{listed}")
    agree = f"All {run.estimates.height} figures were recomputed and agree"
    if same_software:
        return f"{agree}."
    return f"{agree}, the models' within Monte Carlo error, as the software or machine differs."


def differences(stored: pl.DataFrame, again: pl.DataFrame, model_sds: float) -> pl.DataFrame:
    """The keys of rows that only one table has, or whose figures differ."""
    both = stored.join(again, on=KEY, how="full", coalesce=True, maintain_order="left_right")
    slack = pl.when(pl.col("method") != "direct").then(model_sds * pl.col("se_right")).fill_null(0)
    agree = [pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in ("label", "n", "df")]
    for name in FIGURES:
        old, new = pl.col(name), pl.col(f"{name}_right")
        close = (old - new).abs() <= ROUNDING * new.abs() + slack
        agree.append(old.eq_missing(new) | close.fill_null(False))
    return both.filter(~pl.all_horizontal(agree)).select(KEY)
