"""The steps of a job and their order. Prefect's flows and `--no-prefect` both run this."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from certeza.bayes.fitting import fit_models
from certeza.bayes.plan import plan_models
from certeza.config import load_config
from certeza.design.direct import estimate_directly
from certeza.errors import DiagnosticsError
from certeza.release.assembly import assemble
from certeza.report.attachments import read_attachments
from certeza.report.render import render
from certeza.results import folder, store
from certeza.results.manifest import describe_run, hash_inputs
from certeza.results.run import Run
from certeza.survey.loading import load_survey
from certeza.survey.regions import match_regions

log = logging.getLogger("certeza")

# Runs one named step. Flows pass one that makes it a Prefect task.
StepRunner = Callable[[str, Callable[[], Any]], Any]


@dataclass(frozen=True)
class Job:
    config: Path
    data: Path | None = None
    regions: tuple[str, ...] = ()
    out: Path | None = None


def run_job(job: Job, runner: StepRunner = lambda _name, work: work()) -> Run:
    created = datetime.now(UTC)
    timings: dict[str, float] = {}

    def step(name: str, work: Callable[..., Any], *arguments: object) -> Any:
        log.info("%s", name)
        start = time.perf_counter()
        result = runner(name, lambda: work(*arguments))
        timings[name] = round(time.perf_counter() - start, 3)
        return result

    config = load_config(job.config, job.data)
    with folder.staged(folder.destination(config, job.out, created)) as stage:
        inputs = hash_inputs(config)
        survey = step("Read and validate the survey", load_survey, config)
        regions = match_regions(survey, config, job.regions)
        attachments = read_attachments(config, survey)
        direct = step("Compute direct estimates", estimate_directly, survey, config)
        plan = step("Prepare the models", plan_models, direct, config, inputs)
        fits = step("Fit and check the models", fit_models, plan, config, regions, stage.scratch)
        results = step("Label and protect the figures", assemble, direct, fits, config, regions)
        manifest = describe_run(job.config, config, created, inputs, regions) | results.facts
        run = Run(
            stage.destination,
            manifest,
            results.estimates,
            results.diagnostics,
            results.tables,
            results.posteriors,
            attachments,
        )
        step("Store the results", store.write_results, run, stage.path)
        step("Write the reports", render, run, stage.path)
        store.write_manifest(manifest | {"timings": timings}, stage.path)
    if not run.passed:
        raise DiagnosticsError(
            f"A fit failed its diagnostics, so this run must not be published. See {run.report} "
            "and diagnostics.csv beside it, then raise sampler.draws or revise the priors.",
            run.path,
        )
    if job.out is None and regions is None:
        folder.mark_latest(run.path)
    return store.load(run.path)
