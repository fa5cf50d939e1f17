"""`certeza calibrate --areas`: whole surveys through the small-area models, against the truth."""

import logging
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.random import Generator

from certeza.config import Config, load_config
from certeza.design.domains import domain_table
from certeza.models.area.plan import plan_areas
from certeza.models.runner import fit_plan
from certeza.pipeline import direct_estimates
from certeza.prepare.areas import read_areas
from certeza.prepare.loading import prepare
from certeza.release.assembly import Results, assemble
from certeza.release.differences import SIGNIFICANCE
from certeza.results.fits import KeepDraws, discard_draws
from certeza.study.area_censuses import CENSUS_RECIPES, CensusPopulation
from certeza.study.area_populations import RECIPES, AreaPopulation, real_population
from certeza.study.options import between, parse, study_parser
from certeza.study.outcomes import DRAWS

log = logging.getLogger("certeza")

CELL = ["code", "indicator"]
# The share of areas at each end that count as extreme.
EXTREME = 1 / 20
MOST_SAMPLES = 1000

Population = AreaPopulation | CensusPopulation


def area_results(config: Config, keep: KeepDraws = discard_draws) -> Results:
    """A job's results without its domain models, which by default publish nothing."""
    prepared = prepare(config)
    areas = read_areas(prepared, config)
    assert areas
    with TemporaryDirectory() as scratch:
        fits = fit_plan(plan_areas(prepared, areas, config), config.sampler, Path(scratch), keep)
    domains = domain_table([*map(areas.completed, prepared.breakdowns)])
    return assemble(prepared, direct_estimates(prepared, config), domains, fits, config, None)


def surveyed(population: Population, random: Generator) -> pl.DataFrame:
    """One survey's direct and modelled figures, each beside its true value."""
    with TemporaryDirectory() as folder:
        config = load_config(population.write_survey(Path(folder), random))
        sampler = config.sampler.model_copy(update={"draws": DRAWS})
        results = area_results(config.model_copy(update={"sampler": sampler}))
    place = (pl.col("truth").rank("ordinal").over("indicator") - 0.5) / pl.len().over("indicator")
    truth = population.truth().with_columns(lowest=place < EXTREME, highest=place > 1 - EXTREME)
    verdicts = results.tables["differences"].select("domain", *CELL, "method", "verdict")
    # Were all areas' modelled figures compared, by Bonferroni's rule: the first step of Holm's.
    differs = pl.col("p_value") * pl.len().over("indicator") < SIGNIFICANCE
    side = pl.when(pl.col("difference") > 0).then(pl.lit("higher")).otherwise(pl.lit("lower"))
    alone = results.tables["area_differences"].select(*CELL, alone=pl.when(differs).then(side))
    return (
        results.estimates.join(truth, CELL)
        .join(verdicts, ["domain", *CELL, "method"], "left")
        .join(alone, CELL, "left")
        .with_columns(pl.coalesce(f"safe_{end}", end).alias(end) for end in ("lower", "upper"))
    )


def study(population: Callable[[Generator], Population], samples: int, seed: int) -> pl.DataFrame:
    """The figures of repeated surveys. A synthetic population is made anew for each."""
    random = np.random.default_rng(seed)
    return pl.concat(
        surveyed(population(random), random).with_columns(sample=at) for at in range(samples)
    )


def scores(figures: pl.DataFrame) -> pl.DataFrame:
    """For the published figures and for all modelled ones, a row an indicator and one for all."""
    truth, nation, estimate = pl.col("truth"), pl.col("nation"), pl.col("estimate")
    method, verdict = pl.col("method"), pl.col("verdict")
    covered, error = truth.is_between("lower", "upper"), (estimate - truth).abs()
    reliable = (pl.col("quality") == "reliable") & (method == "small_area")
    called = verdict.is_in(["higher", "lower"])
    false = called & (truth.is_close(nation) | ((verdict == "higher") != (truth > nation)))
    direct = error.filter(method == "direct").first().over("sample", *CELL)
    # Errors are in units of the nation's figure, so that indicators can be pooled.
    own, of_direct = (
        ((e / nation) ** 2).filter(pl.col("direct").is_not_null())
        for e in (error, pl.col("direct"))
    )
    cells = (method == "small_area").sum().over("indicator")
    figures = figures.with_columns(direct=direct, family=pl.struct("sample", "indicator"))
    figures = pl.concat([figures, figures.with_columns(indicator=pl.lit("all"))])
    figures = figures.with_columns(cells=cells)
    chosen = {
        "published": figures.filter("published"),
        "modelled": figures.filter(method="small_area").with_columns(verdict="alone"),
    }
    return pl.concat(
        rows.group_by("indicator", figures=pl.lit(name), maintain_order=True).agg(
            count=pl.len(),
            share=pl.len() / pl.col("cells").first(),
            coverage=covered.mean(),
            lowest_count=pl.col("lowest").sum(),
            lowest_coverage=covered.filter("lowest").mean(),
            highest_count=pl.col("highest").sum(),
            highest_coverage=covered.filter("highest").mean(),
            reliable_count=reliable.sum(),
            off_by_half=(error >= estimate / 2).filter(reliable).mean(),
            error_ratio=(own.mean() / of_direct.mean()).sqrt(),
            unsampled_error=((error / nation) ** 2).filter("synthetic").mean().sqrt(),
            sampled_error=((error / nation) ** 2).filter(~pl.col("synthetic")).mean().sqrt(),
            verdicts=called.fill_null(False).mean(),
            false_verdicts=pl.col("family").filter(false).n_unique() / pl.col("family").n_unique(),
        )
        for name, rows in chosen.items()
    )


def main(argv: list[str]) -> None:
    makers: dict[str, Callable[[Generator], Population]] = {
        **{name: recipe.population for name, recipe in RECIPES.items()},
        **{name: recipe.population for name, recipe in CENSUS_RECIPES.items()},
    }
    parser = study_parser("certeza calibrate --areas", __doc__, makers, "area-coverage.csv")
    parser.set_defaults(synthetic=list(RECIPES))
    parser.add_argument("--samples", type=between(1, MOST_SAMPLES), default=20)
    options = parse(parser, argv)
    populations = {name: makers[name] for name in options.synthetic}
    for path, *data in options.survey:
        config = load_config(path, *data[:1])
        real = real_population(config)
        populations[config.survey.name] = lambda _, real=real: real  # type: ignore[misc]
    tables = []
    for name, population in populations.items():
        log.info("Drawing %d surveys from %s", options.samples, name)
        table = scores(study(population, options.samples, options.seed))
        tables.append(table.insert_column(0, pl.lit(name).alias("population")))
    pl.concat(tables).write_csv(options.out, float_precision=4)
    print(pl.concat(tables).filter(indicator="all").write_csv(float_precision=3))
    print(f"Each indicator's figures are in {options.out}")
