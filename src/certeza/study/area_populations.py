"""Populations of small areas with known values, and surveys drawn from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy import special

from certeza.config import Config
from certeza.errors import InputError
from certeza.prepare.areas import read_areas
from certeza.prepare.loading import prepare
from certeza.prepare.prepared import EMPLOYED, INACTIVE, UNEMPLOYED
from certeza.study.samples import ranges

PSUS_PER_AREA, HOUSEHOLDS_PER_PSU = 40, 12
AREAS_PER_REGION = 10
POVERTY_LINE, EXTREME_LINE = 5200, 2800
EXTREMELY_POOR, POOR, NOT_POOR = 1, 2, 3
# The sd between areas of log income, and of the logits of participation and unemployment.
AREA_SD = np.array([0.2, 0.15, 0.35])
# A real area with fewer PSUs is too small to stand for a population.
LEAST_REAL_PSUS = 5
# An area's sample has from 2 to 30 PSUs, evenly on the log scale, or none.
FEWEST_PSUS, MOST_PSUS, UNSAMPLED_SHARE = 2, 30, 0.1
# Where a survey has no clusters, this many rows are drawn in place of each PSU.
ROWS_FOR_A_PSU = 10


def true_table(
    people: pl.DataFrame, values: Mapping[str, pl.Expr], groups: Sequence[pl.Expr] = ()
) -> pl.DataFrame:
    """Each indicator's `truth` in each area and under each code of `groups`, and its `nation`."""
    codes = [pl.col("area").cast(pl.String), *groups]
    nation = people.select(**values).unpivot(variable_name="indicator", value_name="nation")
    areas = pl.concat(people.group_by(code=code).agg(**values) for code in codes)
    long = areas.unpivot(index="code", variable_name="indicator", value_name="truth")
    return long.join(nation, "indicator").sort("indicator", "code")


@dataclass(frozen=True)
class AreaPopulation:
    # Sorted by `area`, from 0, and `psu`; with `weight` and any of `income`, `poverty`, `status`.
    people: pl.DataFrame
    # A row for each area, with its benchmark `region`, if any, and its covariates.
    areas: pl.DataFrame

    def truth(self) -> pl.DataFrame:
        """Each area's values and the nation's, worked out apart from the estimators."""
        poverty, status, weight = pl.col("poverty"), pl.col("status"), pl.col("weight")
        values = {
            "income_mean": pl.col("income"),
            "poverty_rate": poverty != NOT_POOR,
            "extreme_poverty_rate": poverty == EXTREMELY_POOR,
            "participation_rate": status != INACTIVE,
            "unemployment_rate": pl.when(status != INACTIVE).then(status == UNEMPLOYED),
        }
        means = {
            name: (value * weight).sum() / (value.is_not_null() * weight).sum()
            for name, value in values.items()
            if value.meta.root_names()[0] in self.people.columns
        }
        return true_table(self.people, means).drop_nans()

    def write_survey(self, folder: Path, random: Generator, most_psus: int = MOST_PSUS) -> Path:
        """Draw each area's PSUs with replacement. Returns the path of the configuration."""
        psus = self.people.group_by("area", "psu", maintain_order=True).len()
        rows, available = psus["len"].to_numpy().astype(int), np.bincount(psus["area"])
        count = np.exp(random.uniform(np.log(FEWEST_PSUS), np.log(most_psus), available.size))
        count = (count * (ROWS_FOR_A_PSU if rows.max() == 1 else 1)).round().astype(int)
        count[random.choice(count.size, int(UNSAMPLED_SHARE * count.size), replace=False)] = 0
        area = np.repeat(np.arange(count.size), count)
        chosen = (np.cumsum(available) - available)[area] + random.integers(available[area])
        psu = np.repeat(np.arange(chosen.size), rows[chosen])
        taken = ranges((np.cumsum(rows) - rows)[chosen], rows[chosen])
        expansion = pl.Series((available[area] / count[area])[psu])
        sample = self.people[taken].with_columns(psu=psu, weight=pl.col("weight") * expansion)
        sample.write_parquet(folder / "survey.parquet")

        people = np.bincount(self.people["area"], self.people["weight"])
        table = self.areas.with_columns(area=pl.int_range(people.size), population=people)
        table.write_csv(folder / "areas.csv")
        extreme = (
            [EXTREMELY_POOR] if EXTREMELY_POOR in sample.get_column("poverty", default=[]) else []
        )
        topics = {
            "income": "income = { column = 'income' }",
            "poverty": f"poverty = {{ column = 'poverty', extremely_poor = {extreme}, "
            f"poor = [{POOR}], not_poor = [{NOT_POOR}] }}",
            "status": f"labour = {{ column = 'status', employed = [{EMPLOYED}], "
            f"unemployed = [{UNEMPLOYED}], inactive = [{INACTIVE}] }}",
        }
        settings = [
            'survey = { name = "study", path = "survey.parquet" }',
            'design = { weight = "weight", psu = "psu", strata = "area" }',
            'domains = { region = "area" }',
            *(text for column, text in topics.items() if column in sample.columns),
            '[small_area]\nareas = "areas.csv"\npopulation = "population"',
            f"covariates = {[name for name in table.columns if name.startswith('x')]}",
            'benchmark = "region"\n' if "region" in table.columns else "",
        ]
        (folder / "survey.toml").write_text("\n".join(settings))
        return folder / "survey.toml"


@dataclass(frozen=True)
class Recipe:
    areas: int = 60
    # The share of the variance between areas that the covariate explains.
    explained: float = 0.3
    # The degrees of freedom of the areas' Student-t effects.
    tails: float = 1000
    # How many times richer the first area is than it would have been.
    enclave: float = 1
    # The share of households whose income is multiplied by a Pareto(2.2) factor from 3 up.
    rich: float = 0
    # Whether every area is a copy of the first.
    identical: bool = False
    benchmarks_regions: bool = False

    def population(self, random: Generator) -> AreaPopulation:
        """People do not follow the area models: poverty comes from incomes, and PSUs differ."""
        covariate = random.standard_normal(self.areas)
        own = random.standard_t(self.tails, (3, self.areas)) * np.sqrt(1 - 2 / self.tails)
        scores = np.sqrt(self.explained) * covariate + np.sqrt(1 - self.explained) * own
        wealth, activity, jobs = AREA_SD[:, None] * scores
        wealth[0] += np.log(self.enclave)
        area = np.repeat(np.arange(self.areas), PSUS_PER_AREA)
        home = np.repeat(np.arange(area.size), HOUSEHOLDS_PER_PSU)
        income = random.lognormal(random.normal(9.1 + wealth[area], 0.25)[home], 0.7)
        windfall = 3 * (1 + random.pareto(2.2, home.size))
        income *= np.where(random.random(home.size) < self.rich, windfall, 1)
        person = np.repeat(np.arange(home.size), 1 + random.poisson(2.3, home.size))
        psu, income = home[person], income[person]
        active, jobless = (
            random.random(psu.size) < special.expit(random.normal(mean[area], sd))[psu]
            for mean, sd in [(0.3 + activity, 0.25), (-2.6 - jobs, 0.4)]
        )
        size = random.lognormal(3, 0.7, self.areas)
        columns = {
            "area": area[psu],
            "psu": psu,
            "weight": (size[area] * random.lognormal(0, 0.3, area.size))[psu],
            "income": income,
            "poverty": EXTREMELY_POOR + np.digitize(income, [EXTREME_LINE, POVERTY_LINE]),
            "status": np.select([~active, jobless], [INACTIVE, UNEMPLOYED], EMPLOYED),
        }
        is_child = pl.Series(random.random(psu.size) < 0.2)
        people = pl.DataFrame(columns).with_columns(pl.when(~is_child).then("status"))
        if self.identical:
            first = people.filter(area=0)
            people = pl.concat(first.with_columns(area=at) for at in range(self.areas))
        table = pl.DataFrame({"x": covariate})
        if self.benchmarks_regions:
            table = table.with_columns(region=pl.int_range(self.areas) // AREAS_PER_REGION)
        return AreaPopulation(people, table)


RECIPES = {
    "useful": Recipe(explained=0.7, benchmarks_regions=True),
    "weak": Recipe(explained=0.03),
    "heavy": Recipe(tails=3, rich=0.02, benchmarks_regions=True),
    "enclave": Recipe(enclave=3),
    "identical": Recipe(areas=30, rich=0.02, identical=True),
}


def real_population(config: Config) -> AreaPopulation:
    """A survey's PSUs as the population of its regions, with its covariates and benchmarks."""
    prepared = prepare(config)
    areas, design, frame = (
        read_areas(prepared, config),
        prepared.survey.design,
        prepared.survey.frame,
    )
    regions = areas.breakdown if areas else prepared.regions
    if regions is None:
        raise InputError(
            "The study of small areas needs areas. Set domains.region to their column."
        )
    extreme = pl.col("extremely_poor") if "extremely_poor" in frame.columns else 0
    topics = {
        "income": pl.col("income"),
        "poverty": (NOT_POOR - pl.col("poor") - extreme).cast(pl.Int64),
        "status": pl.col("labour_status"),
    }
    people = (
        frame.select(
            **{k: v for k, v in topics.items() if v.meta.root_names()[0] in frame.columns},
            area=pl.Series(regions.index),
            psu=pl.Series(design.psu),
            weight=pl.Series(design.weights),
        )
        .filter(pl.col("area") >= 0, pl.col("psu").n_unique().over("area") >= LEAST_REAL_PSUS)
        .sort("area", "psu", maintain_order=True)
    )
    table: dict[str, np.ndarray] = {}
    if areas:
        table = {f"x{at}": areas.columns[name] for at, name in enumerate(areas.settings.covariates)}
        table |= {"region": areas.region} if areas.settings.benchmark else {}
    kept = people["area"].unique().to_numpy()
    return AreaPopulation(
        people.with_columns(area=pl.col("area").rle_id()),
        pl.DataFrame({"area": kept} | {name: values[kept] for name, values in table.items()}),
    )
