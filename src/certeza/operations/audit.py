"""Checking a stored run against its manifest and, given the data, against a recomputation."""

import logging
from pathlib import Path
from tempfile import gettempdir
from typing import Literal

import polars as pl

from certeza.config import Config
from certeza.errors import CertezaError, InputError
from certeza.job import Job
from certeza.results import integrity, migrations, store
from certeza.results.manifest import hash_inputs, input_files
from certeza.results.run import Run
from certeza.results.tables import FIGURES, KEY
from certeza.workspace import workspace

log = logging.getLogger("certeza")

SOFTWARE = ["versions", "stan_sources", "machine"]
COMPARED = ["label", "n", "df", *FIGURES]
MISREAD = (
    "An earlier version made this run. CHANGELOG.md lists the inputs that it misread or should "
    "have refused; if yours is one of them, the stored figures are wrong."
)
ROUNDING = 1e-9
# In posterior sds. Under other software the same seed gives other draws, and the end of an
# interval from 400 effective draws then differs with an sd of 0.19.
MONTE_CARLO = 0.75


def verify(folder: Path, data: Path | None = None) -> list[str]:
    """What was checked. Raises CertezaError at the first check that fails."""
    changes = integrity.alterations(folder)
    if changes:
        listed = "".join(f"\n- {name}: {change}" for name, change in changes.items())
        raise CertezaError(f"{folder} is not as certeza wrote it:{listed}")
    run = store.load(folder)
    pruned = len(integrity.pruned(run.path, run.manifest))
    intact = f"All {len(run.manifest['outputs']) - pruned} files match the manifest."
    intact += f" The {pruned} files of draws were pruned." * bool(pruned)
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
    return [intact, "The inputs match the manifest.", *_recompute(run, config)]


def _require_same_inputs(run: Run, config: Config) -> None:
    if run.config.survey.path is None and not (run.config.periods and run.config.periods.files):
        raise InputError("The survey was a data frame, so no file can be checked against it.")
    for role, found in hash_inputs(config).items():
        if found != run.manifest["inputs"].get(role):
            raise InputError(
                f"{input_files(config)[role]} is not the file that this run read. "
                + ("Give that one with --data." if role == "survey" else "Put that one back.")
            )


def _recompute(run: Run, config: Config) -> list[str]:
    from certeza.pipeline import produce

    log.info("Recomputing the figures from the stored configuration")
    is_earlier = bool(migrations.since(run.manifest))
    with workspace(Path(gettempdir())) as work:
        store.write_csv(store.read_table(run.path / "estimates.parquet"), work / "estimates.csv")
        if (work / "estimates.csv").read_bytes() != (run.path / "estimates.csv").read_bytes():
            raise CertezaError("estimates.csv does not hold the figures of estimates.parquet.")
        job = Job.of(
            run.manifest["config_path"] or {}, run.manifest["regions"] or (), out=work / "run"
        )
        try:
            again = produce(job, config)
        except InputError as error:
            if not is_earlier:
                raise
            raise CertezaError(f"The figures were not recomputed. {error}\n{MISREAD}") from None
    same_software = all(again.manifest.get(key) == run.manifest.get(key) for key in SOFTWARE)
    slack = 0 if same_software and not is_earlier else MONTE_CARLO
    # A later version may have more figures.
    differing = differences(run.estimates, again.estimates, slack, "left" if is_earlier else "full")
    unexplained, revised = _set_aside_revisions(differing, run)
    if unexplained.height:
        listed = "".join(f"\n- {', '.join(key)}" for key in unexplained.head(10).rows())
        raise CertezaError(
            f"{unexplained.height} figures differ from their recomputation:{listed}"
            + f"\n{MISREAD}" * is_earlier
        )
    total = run.estimates.height
    count = f"{total - differing.height} of the" if revised else "All"
    within = ", the models' within Monte Carlo error, as the software or machine differs"
    return [
        f"{count} {total} figures were recomputed and agree{within if slack else ''}.",
        *revised,
    ]


def differences(
    stored: pl.DataFrame, again: pl.DataFrame, model_sds: float, how: Literal["left", "full"]
) -> pl.DataFrame:
    """The rows that differ: their key, and for each of COMPARED whether it does."""
    both = stored.join(again, on=KEY, how=how, coalesce=True, maintain_order="left_right")
    slack = pl.when(pl.col("method") != "direct").then(model_sds * pl.col("se_right")).fill_null(0)

    def differs(name: str) -> pl.Expr:
        old, new = pl.col(name), pl.col(f"{name}_right")
        if name not in FIGURES:
            return old.ne_missing(new)
        close = (old - new).abs() <= ROUNDING * new.abs() + slack
        return old.ne_missing(new) & ~close.fill_null(False)

    return both.select(*KEY, *map(differs, COMPARED)).filter(pl.any_horizontal(COMPARED))


def _set_aside_revisions(differing: pl.DataFrame, run: Run) -> tuple[pl.DataFrame, list[str]]:
    """The keys that no revision of the methods explains, and a sentence for each that is needed."""
    kinds = run.tables["indicators"].select("indicator", "kind")
    rows = differing.join(kinds, "indicator", "left", maintain_order="left")
    rows = rows.with_columns(**run.manifest["sample"])
    sentences = []
    for revision in (each for step in migrations.since(run.manifest) for each in step.revisions):
        explained = rows.filter(revision.rows, pl.any_horizontal(revision.columns)).height
        if explained and revision.applies(run.config):
            rows = rows.with_columns(pl.col(revision.columns) & ~revision.rows)
            sentences.append(
                f"{explained} figures differ, and so are not confirmed. This version computes them "
                f"differently: {revision.reason}. See CHANGELOG.md."
            )
    return rows.filter(pl.any_horizontal(COMPARED)).select(KEY), sentences
