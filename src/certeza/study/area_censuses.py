"""Populations with a census and a map, for the study of the models that use them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy import special

from certeza.arrays import Floats
from certeza.study.area_populations import true_table

PSUS_PER_AREA, HOUSEHOLDS_PER_PSU, HOUSEHOLDS_TAKEN = 60, 50, 10
# An area's sample has this many PSUs, evenly on the log scale, or none.
FEWEST_PSUS, MOST_PSUS, UNSAMPLED_SHARE = 2, 10, 0.2
POVERTY_LINE = 5500
SETTINGS = """
survey = {{ name = "study", path = "survey.parquet" }}
design = {{ weight = "weight", psu = "psu", strata = "area", household = "household" }}
domains = {{ region = "area", breakdowns = {breakdowns} }}
income = {{ column = "income", poverty_line = {line} }}
indicators.informal = {{ column = "informal", kind = "proportion", codes = [1] }}
report.map = {{ path = "map.geojson", key = "area" }}

[small_area]
spatial = {spatial}
models = {models}
indicators = {indicators}

[small_area.census]
path = "census.parquet"
predictors = ["urban", "schooling", "assets", "members", "head"]
categorical = ["urban", "schooling", "head"]
"""
OF_INCOME = (
    *("income_mean", "income_median", "gini"),
    *("poverty_rate", "poverty_gap", "poverty_severity"),
)


@dataclass(frozen=True)
class CensusPopulation:
    # A row for each household, sorted by `area` and `psu`. The areas are the squares of a grid.
    people: pl.DataFrame
    # (PSUs,) to which a PSU's chance of selection is proportional.
    sizes: Floats
    recipe: "CensusRecipe"

    def truth(self) -> pl.DataFrame:
        """Each area's values, its groups' and the nation's, apart from the estimators."""
        income = pl.col("income")
        gap, ranks = (1 - income / POVERTY_LINE).clip(0), 2 * income.rank() - pl.len() - 1
        gini = (ranks * income).sum() / pl.len() / income.sum()
        values = [
            income.mean(),
            income.median(),
            gini,
            (gap > 0).mean(),
            gap.mean(),
            gap.pow(2).mean(),
        ]
        means = dict(zip(OF_INCOME, values, strict=True)) | {"informal": pl.mean("informal")}
        groups = [pl.concat_str("area", "head", separator=":")] * self.recipe.groups
        return true_table(self.people, means, groups)

    def sample(self, random: Generator) -> pl.DataFrame:
        """Poorer PSUs, and poorer households within them, are more likely to be drawn."""
        areas = self.sizes.size // PSUS_PER_AREA
        count = np.exp(random.uniform(np.log(FEWEST_PSUS), np.log(MOST_PSUS), areas)).round()
        count[random.choice(areas, int(UNSAMPLED_SHARE * areas), replace=False)] = 0
        taken, of_psu = _systematic(self.sizes.reshape(areas, -1), count[:, None], random)
        low = (self.people["income"] < 1.3 * POVERTY_LINE).to_numpy().reshape(self.sizes.size, -1)
        within, chance = _systematic(1.0 + low, HOUSEHOLDS_TAKEN, random)
        chance = (of_psu.reshape(-1, 1) * chance).ravel()
        return self.people.with_columns(weight=1 / pl.lit(pl.Series(chance))).filter(
            (taken.reshape(-1, 1) & within).ravel()
        )

    def write_survey(self, folder: Path, random: Generator) -> Path:
        """With the census and the map. Returns the path of the configuration."""
        recipe = self.recipe
        self.sample(random).write_parquet(folder / "survey.parquet")
        self.people.drop("income", "informal", "psu").write_parquet(folder / "census.parquet")
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        features = [
            {
                "type": "Feature",
                "properties": {"area": area},
                "geometry": {
                    "type": "Polygon",
                    "coordinates": [(corners + divmod(area, recipe.side)).tolist()],
                },
            }
            for area in range(recipe.side**2)
        ]
        collection = {"type": "FeatureCollection", "features": features}
        (folder / "map.geojson").write_text(json.dumps(collection))
        settings = SETTINGS.format(
            line=POVERTY_LINE,
            breakdowns=[["area", "head"]] * recipe.groups,
            spatial=str(recipe.spatial).lower(),
            models=list(recipe.models),
            indicators=list(recipe.indicators),
        )
        (folder / "survey.toml").write_text(settings)
        return folder / "survey.toml"


@dataclass(frozen=True)
class CensusRecipe:
    # The shape of the households' errors.
    errors: Literal["skewed", "heavy", "mixed"] = "skewed"
    # The share of the variance of the areas' effects that varies smoothly over the map.
    alike: float = 0
    # The sd of those effects in log income, and that of the log of each area's dispersion.
    area_sd: float = 0.12
    dispersion_sd: float = 0.1
    # The share of households with no income.
    zeros: float = 0.01
    side: int = 10
    # What is to be fitted.
    spatial: bool = False
    groups: bool = False
    models: tuple[str, ...] = ("unit", "mrp", "area")
    indicators: tuple[str, ...] = (*OF_INCOME, "informal")

    def population(self, random: Generator) -> CensusPopulation:
        areas = self.side**2
        of_psu = np.repeat(np.arange(areas), PSUS_PER_AREA)
        psu = np.repeat(np.arange(of_psu.size), HOUSEHOLDS_PER_PSU)
        area, count = of_psu[psu], psu.size
        development = random.normal(0, 0.5, areas)[of_psu] + random.normal(0, 0.5, of_psu.size)
        urban = (random.random(of_psu.size) < special.expit(2 * development))[psu]
        schooling = np.digitize(development[psu] + random.normal(size=count), [-0.7, 0.3, 1.3])
        assets = 0.6 * development[psu] + 0.3 * schooling + random.normal(0, 0.8, count)
        members, woman = 1 + random.poisson(2.4, count), random.random(count) < 0.35
        known = 0.15 * urban + np.array([0, 0.1, 0.25, 0.6])[schooling] + 0.2 * assets
        known += -0.35 * np.log(members) - 0.08 * woman
        local = random.normal(0, 0.18, of_psu.size) + 0.04 * development
        spread = np.exp(random.normal(0, self.dispersion_sd, areas))[area]
        noise = spread * (local[psu] + 0.5 * self._errors(count, random))
        income = np.exp(9.1 + known + self.area_sd * self._effects(random)[area] + noise)
        odds = -0.3 - 1.5 * known + 2 * self.area_sd * self._effects(random)[area]
        odds += random.normal(0, 0.4, of_psu.size)[psu]
        odds += woman * random.normal(0.3, 0.2, areas)[area]
        columns = {
            "area": area,
            "psu": psu,
            "household": np.arange(count),
            "urban": urban.astype(int),
            "schooling": schooling,
            "assets": assets.round(1),
            "members": members,
            "head": 1 + woman,
            "income": income * (random.random(count) >= self.zeros),
            "informal": (random.random(count) < special.expit(odds)).astype(int),
        }
        return CensusPopulation(pl.DataFrame(columns), np.exp(-1.5 * local), self)

    def _errors(self, count: int, random: Generator) -> Floats:
        """With a variance near one."""
        if self.errors == "skewed":
            return (random.gamma(6, size=count) - 6) / np.sqrt(6)
        if self.errors == "heavy":
            return (random.standard_t(5, count) * np.sqrt(3 / 5)).clip(-8, 8)
        # Some households fall far below the rest, and a few have a Pareto tail.
        lot, windfall = random.random(count), 1 + random.exponential(0.7, count)
        return random.normal(0, 0.75, count) - 2 * (lot < 0.07) + windfall * (lot > 0.95)

    def _effects(self, random: Generator) -> Floats:
        """A Gaussian process whose correlation halves in about three squares, plus noise."""
        places = np.column_stack(np.divmod(np.arange(self.side**2), self.side))
        distance = np.linalg.norm(places[:, None] - places, axis=-1) / 3
        smooth = (1 + np.sqrt(3) * distance) * np.exp(-np.sqrt(3) * distance)
        covariance = self.alike * smooth + (1 - self.alike) * np.eye(len(places))
        return np.linalg.cholesky(covariance) @ random.standard_normal(len(places))


def _systematic(sizes: Floats, count: Floats | int, random: Generator) -> tuple[np.ndarray, Floats]:
    """In each row, whether each unit is drawn with probability proportional to size, and that."""
    chance = np.minimum(count * sizes / sizes.sum(axis=1, keepdims=True), 1)
    reached = chance.cumsum(axis=1) + random.random((len(sizes), 1))
    return np.floor(reached) > np.floor(reached - chance), chance


_GROUPS = ("poverty_rate", "informal")
_MAPPED = ("income_mean", "poverty_rate")
CENSUS_RECIPES = {
    "census_skewed": CensusRecipe(),
    "census_heavy": CensusRecipe("heavy", zeros=0.03),
    "census_mixed": CensusRecipe("mixed", area_sd=0.15, dispersion_sd=0.05, zeros=0),
    "census_groups": CensusRecipe(groups=True, models=("mrp",), indicators=_GROUPS),
    **{
        f"{name}_{level}{'_spatial' * spatial}": CensusRecipe(
            alike=alike, area_sd=0.2, spatial=spatial, models=(level,), indicators=_MAPPED
        )
        for name, alike in [("alike", 0.9), ("unlike", 0)]
        for level in ("unit", "area")
        for spatial in (False, True)
    },
}
