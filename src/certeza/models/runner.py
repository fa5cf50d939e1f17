"""Fitting plans' models, block by block, on all cores or on a cluster."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from certeza.config.bayes import Sampler
from certeza.mcmc.call import attempts
from certeza.mcmc.cluster import on_cluster
from certeza.mcmc.toolchain import executables
from certeza.mcmc.workers import on_this_machine
from certeza.models.diagnosis import diagnose, figure_labels
from certeza.models.model import Block, Draws, Fit, Model, Plan, Tables
from certeza.models.stored_draws import posterior_groups
from certeza.results.fits import Fits, KeepDraws

log = logging.getLogger("certeza")

BLOCKS_PER_PROGRESS_LINE = 100


@dataclass(frozen=True)
class BlockFit:
    tables: Tables
    figures: Draws
    parameters: Draws
    # For each call, (chain, draw) arrays by ArviZ's names.
    sample_stats: list[dict[str, np.ndarray]]


def fit_plan(plan: Plan, sampler: Sampler, scratch: Path, keep: KeepDraws) -> Fits:
    return fit_plans([(plan, keep)], sampler, scratch)[0]


def fit_plans(
    plans: Sequence[tuple[Plan, KeepDraws]],
    sampler: Sampler,
    scratch: Path,
    dask: str | None = None,
) -> list[Fits]:
    """All the plans' blocks share the workers. Portable models go to the cluster at `dask`."""
    models = [model for plan, _ in plans for model in plan.models]
    # Compiled together, and before the workers need them.
    programs = executables(
        {part.program for model in models for block in model.blocks for part in block.parts}
    )

    def tasks(portable: bool) -> list[partial[BlockFit]]:
        return [
            partial(fit_block, model.name, model.method, block, sampler=sampler)
            for model in models
            for block in model.blocks
            if model.portable == portable
        ]

    def here(work: list[partial[BlockFit]]) -> list[partial[BlockFit]]:
        return [partial(task, programs=programs, scratch=scratch) for task in work]

    # The models that stay here pool all areas in one block, and so take longest.
    pooled, portable = tasks(portable=False), tasks(portable=True)
    count = len(pooled) + len(portable)
    with (
        on_cluster(dask, portable, list(programs)) as from_cluster,
        on_this_machine(here(pooled), [] if dask else here(portable)) as (of_pooled, from_here),
    ):
        of_portable = from_cluster if dask else from_here
        in_turn = (
            next(of_portable if model.portable else of_pooled)
            for model in models
            for _ in model.blocks
        )
        fits = _with_progress(in_turn, count)
        return [_gather_plan(plan, fits, keep) for plan, keep in plans]


def fit_block(
    model: str,
    method: str,
    block: Block,
    programs: Mapping[str, Path],
    sampler: Sampler,
    scratch: Path,
) -> BlockFit:
    """Take each part through its steps. The arguments and the result can all be pickled."""
    figures: Draws = {}
    parameters: Draws = {}
    tables, sample_stats, earlier = [], [], None
    for number, part in enumerate(block.parts, start=block.number):
        seed = np.random.SeedSequence([sampler.seed, zlib.crc32(model.encode()), number])
        random = np.random.default_rng(seed)
        executable, tuning = programs[part.program], part.tuning(sampler.warmup)
        for attempt in attempts(
            executable, part.data(), sampler.chains, sampler.draws, tuning, seed, scratch
        ):
            posterior = part.derive(attempt.output, earlier, random)
            posterior = part.benchmark(posterior, earlier, random)
            diagnosis = diagnose(posterior, block.domains, attempt.health)
            if diagnosis.passed:
                break
        reported = part.reported(posterior, earlier)
        labels = figure_labels(reported, block.domains)
        summaries = diagnosis.summaries.join(
            labels, on=labels.columns, how="semi", maintain_order="left"
        )
        call = {
            "program": part.program,
            "attempts": attempt.number,
            "warmup": attempt.tuning.warmup,
            "iterations": sampler.draws * attempt.tuning.thin,
            "passed": diagnosis.passed,
        }
        shared = {
            "posteriors": summaries,
            "diagnostics": diagnosis.checks.with_columns(call=pl.lit(number)),
            "calls": pl.DataFrame([{"call": number, **call}]),
        }
        identity = {"model": pl.lit(model), "method": pl.lit(method)}
        shared = {name: table.with_columns(**identity) for name, table in shared.items()}
        shared["estimates"] = shared["posteriors"].select(
            *labels.columns, "method", estimate="mean", se="sd", lower="q2.5", upper="q97.5"
        )
        of_parameters = diagnosis.summaries.head(len(posterior.parameters))
        fit = Fit(posterior, reported, shared["estimates"], of_parameters)
        tables.append(Fits(shared | part.assess(fit, random)))
        figures |= {name: draws.astype(np.float32) for name, draws in reported.items()}
        parameters |= posterior.parameters
        sample_stats.append(attempt.sample_stats)
        earlier = posterior
    return BlockFit(Fits.join(tables).tables, figures, parameters, sample_stats)


def _with_progress(fits: Iterable[BlockFit], count: int) -> Iterator[BlockFit]:
    for done, fit in enumerate(fits, start=1):
        if done % BLOCKS_PER_PROGRESS_LINE == 0:
            log.info("  %d of %d calls to Stan", done, count)
        yield fit


def _gather_plan(plan: Plan, fits: Iterator[BlockFit], keep: KeepDraws) -> Fits:
    parts = [Fits(plan.tables)]
    for model in plan.models:
        parts.append(Fits(model.tables))
        if model.blocks:
            parts.append(_gather(model, islice(fits, len(model.blocks)), keep))
    return Fits.join(parts)


def _gather(model: Model, fits: Iterable[BlockFit], keep: KeepDraws) -> Fits:
    """Draws are moved out as they come, since the memory of many small arrays is not returned."""
    domains = pl.concat(block.domains for block in model.blocks)
    figures: Draws = {}
    parameters: Draws = {}
    tables, sample_stats, start = [], [], 0
    for block, fit in zip(model.blocks, fits, strict=True):
        for name, values in fit.figures.items():
            if name not in figures:
                figures[name] = np.empty((domains.height, *values.shape[1:]), np.float32)
            figures[name][start : start + len(values)] = values
        start += block.domains.height
        tables.append(Fits(fit.tables))
        parameters |= fit.parameters
        sample_stats += fit.sample_stats
    keep(model.name, posterior_groups(domains, figures, parameters, sample_stats))
    return Fits.join(tables)
