"""The steps of a job and their order. Prefect's flows and `--no-prefect` both run this."""

import ctypes
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from certeza.config import Config, load_config
from certeza.design.direct import estimate_directly
from certeza.design.estimator import Estimator
from certeza.errors import DiagnosticsError
from certeza.intake import Intake, take_in
from certeza.job import Job
from certeza.mcmc.machine import cores
from certeza.mcmc.toolchain import cmdstan_version
from certeza.models.domain.plan import plan_models
from certeza.models.model import Plan
from certeza.models.runner import fit_plans
from certeza.models.time.by_period import draws_by_period, tables_by_period
from certeza.prepare.prepared import Prepared
from certeza.prepare.regions import match_regions
from certeza.prepare.rounds import prepare_rounds
from certeza.release.narrowing import domains_of, narrow_draws
from certeza.release.revisions import revisions
from certeza.release.series import Estimated, assemble_rounds, direct_changes
from certeza.report.render import render
from certeza.results import folder, integrity, store
from certeza.results.fits import Fits, Groups, KeepDraws
from certeza.results.manifest import describe_run, hash_frame, hash_inputs, require_unchanged
from certeza.results.run import Run, stem

log = logging.getLogger("certeza")

# More would only wait for the interpreter, each with a round's memory.
MOST_THREADS = 3
# On smaller rounds, threads lose more in handing the interpreter over than they gain.
LEAST_ROWS_FOR_THREADS = 50_000

# Runs one named step. Flows pass one that makes it a Prefect task.
StepRunner = Callable[[str, Callable[[], Any]], Any]


class Plans(NamedTuple):
    of_rounds: list[Plan]
    # The models that several rounds share.
    over_time: list[Plan]


def directly(_name: str, work: Callable[[], Any]) -> Any:
    return work()


class TimedSteps:
    def __init__(self, runner: StepRunner) -> None:
        self.runner = runner
        self.seconds: dict[str, float] = {}

    def __call__(self, name: str, work: Callable[..., Any], *arguments: object) -> Any:
        def announced() -> Any:
            log.info("%s", name)
            return work(*arguments)

        start = time.perf_counter()
        result = self.runner(name, announced)
        self.seconds[name] = round(time.perf_counter() - start, 3)
        return result


def run_job(job: Job, runner: StepRunner = directly) -> Run:
    return conclude(job, produce(job, load_config(job.config, job.data), runner))


def conclude(job: Job, run: Run) -> Run:
    """Refuse a run that failed its diagnostics, and let `latest` name a whole one that passed."""
    if not run.passed:
        raise DiagnosticsError(
            f"A fit failed its diagnostics, so this run must not be published. See {run.report} "
            "and diagnostics.csv beside it, then raise sampler.draws or revise the priors.",
            run.path,
        )
    if job.out is None and not job.regions:
        folder.mark_latest(run.path)
    return run


def produce(job: Job, config: Config, runner: StepRunner = directly) -> Run:
    """Make and store a run, whether or not it passes its diagnostics."""
    created, step = datetime.now(UTC), TimedSteps(runner)
    with folder.staged(folder.destination(job, config, created)) as stage:
        run = _estimate(job, config, created, stage, step)
        step("Store the results", store.write_results, run, stage.path)
        step("Write the reports", render, run, stage.path)
        integrity.write_manifest(run.manifest | {"timings": step.seconds}, stage.path)
    return store.load(run.path)


def direct_estimates(prepared: Prepared, config: Config) -> pl.DataFrame:
    indicators, least = prepared.indicators.values(), config.confidentiality.minimum_rows
    return estimate_directly(Estimator(prepared.survey), indicators, prepared.breakdowns, least)


def _estimate(
    job: Job, config: Config, created: datetime, stage: folder.Stage, step: TimedSteps
) -> Run:
    """The steps that see microdata, which is let go when they end. Draws go straight to disk."""
    files = hash_inputs(config)
    inputs = files if job.frame is None else files | {"survey": hash_frame(job.frame)}
    intakes, attachments = step("Read and validate the survey", _read, config, job)
    regions = match_regions(intakes[-1].regions, config, job.regions)
    directs, between = step("Compute direct estimates", _direct, intakes, config)
    plans = step("Prepare the models", _plan, intakes, directs, config, inputs, regions)
    fits, modelled = step(
        "Fit and check the models", _fit, intakes, plans, config, regions, stage, job.dask
    )
    between = Fits.join([between, *modelled])
    rounds = [
        Estimated(each.round, direct, each.domains, fit)
        for each, direct, fit in zip(intakes, directs, fits, strict=True)
    ]
    results = step(
        "Label and protect the figures", assemble_rounds, rounds, between, config, regions
    )
    require_unchanged(config, files)
    source = job.config if isinstance(job.config, Path) and job.frame is None else None
    manifest = describe_run(source, config, created, inputs, regions) | results.facts
    manifest["versions"]["cmdstan"] = cmdstan_version()
    run = Run(
        stage.destination,
        manifest,
        results.estimates,
        results.diagnostics,
        results.tables,
        posteriors={},
        attachments=attachments,
    )
    return _with_revisions(run, job)


def _read(config: Config, job: Job) -> tuple[list[Intake], dict[str, bytes]]:
    return take_in(prepare_rounds(config, job.frame), config)


def _direct(intakes: list[Intake], config: Config) -> tuple[list[pl.DataFrame], Fits]:
    """Each round's direct estimates, and the changes between rounds."""
    rounds = [each.round for each in intakes]
    work: list[Callable[[], Any]] = [
        partial(direct_estimates, one.prepared, config) for one in rounds
    ]
    if len(rounds) == 1:
        return _side_by_side(work, intakes), Fits()
    *directs, between = _side_by_side([*work, partial(direct_changes, rounds, config)], intakes)
    return directs, Fits(between)


def _side_by_side(work: list[Callable[[], Any]], intakes: list[Intake]) -> list[Any]:
    """NumPy and Polars let threads share the cores. The last work, the longest, starts first."""
    if len(work) == 1 or intakes[0].round.prepared.survey.frame.height < LEAST_ROWS_FOR_THREADS:
        return list(map(call, work))
    pool = ThreadPoolExecutor(min(cores(), MOST_THREADS))
    try:
        return list(pool.map(call, work[::-1]))[::-1]
    finally:
        pool.shutdown(cancel_futures=True)
        # glibc keeps what threads have freed, a third of the process, until it is asked.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


def _plan(
    intakes: list[Intake],
    directs: list[pl.DataFrame],
    config: Config,
    inputs: dict[str, str],
    regions: list[str] | None,
) -> Plans:
    def of_round(each: Intake, direct: pl.DataFrame) -> Plan:
        prepared = each.round.prepared
        source = inputs.get("survey") or each.round.fingerprint()
        plan = plan_models(prepared, direct, config, {"survey": source})
        if regions is not None:
            plan = plan.involving(domains_of(regions, each.domains))
        if each.areas:
            from certeza.models.area.plan import plan_areas

            # Areas borrow from each other, so all are fitted whichever are wanted.
            plan = Plan.join([plan, plan_areas(prepared, each.areas, config)])
        return plan

    pending = zip(intakes, directs, strict=True)
    plans = _side_by_side([partial(of_round, *each) for each in pending], intakes)
    if not (config.periods and config.periods.borrow and config.small_area):
        return Plans(plans, [])
    from certeza.models.time.plan import RoundPlan, plan_over_time

    pairs = zip(intakes, plans, strict=True)
    return Plans(
        *plan_over_time(
            [
                RoundPlan(each.round, each.areas.breakdown, plan)
                for each, plan in pairs
                if each.areas
            ]
        )
    )


def _fit(
    intakes: list[Intake],
    plans: Plans,
    config: Config,
    regions: list[str] | None,
    stage: folder.Stage,
    dask: str | None,
) -> tuple[list[Fits], list[Fits]]:
    """Each round's fits, and the modelled changes between rounds."""

    def keeper(intake: Intake) -> KeepDraws:
        def write(model: str, groups: Groups) -> None:
            store.write_draws(stage.path, stem(model, intake.round.span.code), groups)

        return (
            write if regions is None else narrow_draws(write, domains_of(regions, intake.domains))
        )

    keeps = {each.round.span.code: keeper(each) for each in intakes}
    work = [
        *zip(plans.of_rounds, keeps.values(), strict=True),
        *((plan, draws_by_period(plan, keeps)) for plan in plans.over_time),
    ]
    fitted = fit_plans(work, config.sampler, stage.scratch, dask)
    fits, changes = dict(zip(keeps, fitted, strict=False)), []
    for spans, between in map(tables_by_period, fitted[len(keeps) :]):
        fits |= {code: Fits.join([fits[code], each]) for code, each in spans.items()}
        changes.append(between)
    return list(fits.values()), changes


def _with_revisions(run: Run, job: Job) -> Run:
    """A series that is to become `latest` lists how it differs from the one that is."""
    latest = run.path.with_name(folder.LATEST)
    if job.out or job.regions or not (run.periods and run.passed and latest.exists()):
        return run
    earlier = store.load(latest)
    if not earlier.periods:
        return run
    manifest = run.manifest | {"revises": earlier.path.name}
    return replace(
        run, manifest=manifest, tables={**run.tables, "revisions": revisions(earlier, run)}
    )
