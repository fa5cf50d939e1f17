"""A census set beside one round of the survey: their common terms, and where they disagree."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Floats, Integers, group_sizes
from certeza.codes import keys_of, number_codes
from certeza.design.domains import Breakdown
from certeza.design.estimator import Estimator
from certeza.design.indicators import Indicator
from certeza.errors import InputError
from certeza.prepare.census import AREA, CODE, PEOPLE, Census
from certeza.prepare.inspection import FREQUENT
from certeza.prepare.predictors import PREFIX
from certeza.prepare.prepared import Prepared
from certeza.results.area_tables import AREA_TABLES
from certeza.suggestions import first_few

log = logging.getLogger("certeza")

MOST_TERMS = 100
# The two disagree if they are further apart than both of these.
APART_IN_ERRORS, APART_IN_SDS = 3, 0.1
# With more of a file's people in categories that the other lacks, the two are coded differently.
MOST_UNMATCHED = 0.25
QUARTILES = {"q25": 0.25, "q50": 0.5, "q75": 0.75}
WARNINGS = {
    "differs": "{what} is {survey:.3g} in the survey and {census:.3g} in the census.",
    "survey_only": "{what} is only in the survey, with {rows:,} rows.",
    "census_only": "{what} is only in the census, with {people:,.0f} people.",
}


class Term(NamedTuple):
    """A column of the regression, centred at the survey's mean."""

    name: str
    predictor: str
    # For a category: 1 in it and 0 in the predictor's other `known` ones. Else the number itself.
    category: str | None
    known: tuple[str, ...]
    centre: float
    scale: float

    def values(self, cells: pl.Series) -> Floats:
        """A missing number, or a category that the survey hardly has, counts as the average."""
        if self.category is None:
            return ((cells - self.centre) / self.scale).fill_null(0).to_numpy()
        known = cells.is_in(self.known).to_numpy()
        return ((cells == self.category).to_numpy() - self.centre) * known


@dataclass(frozen=True)
class Matched:
    cells: pl.DataFrame = field(repr=False)
    # Each area's position, by its key.
    places: Mapping[str, int]
    # (areas,)
    people: Floats
    terms: list[Term]
    # The table "census_predictors".
    comparison: pl.DataFrame

    def design(self, rows: pl.DataFrame, prefix: str = "") -> Floats:
        """(rows, terms), in single precision, since a census has many cells."""
        design = np.empty((rows.height, len(self.terms)), np.float32, order="F")
        for at, term in enumerate(self.terms):
            design[:, at] = term.values(rows[prefix + term.predictor])
        return design

    def areas(self) -> Integers:
        """Each cell's area."""
        return self.cells[AREA].replace_strict(self.places, return_dtype=pl.Int64).to_numpy()


def categorical_predictors(prepared: Prepared) -> dict[str, bool]:
    return {
        name.removeprefix(PREFIX): kind == pl.String
        for name, kind in prepared.survey.frame.schema.items()
        if name.startswith(PREFIX)
    }


def match_census(
    census: Census, prepared: Prepared, areas: Breakdown, minimum_rows: int
) -> Matched:
    places = {key: at for at, key in enumerate(keys_of(areas.codes))}
    _require_counted(census, areas)
    listed = pl.col(AREA).is_in(list(places))
    unlisted, cells = census.areas.filter(~listed), census.cells
    if (large := unlisted.filter(pl.col(PEOPLE) >= minimum_rows)).height:
        named = first_few(
            f'"{code}" ({n:,.0f} people)' for code, n in large.select(CODE, PEOPLE).rows()
        )
        raise InputError(
            f"{census.name} has areas that small_area.areas lacks: {named}. Add a row for each."
        )
    if unlisted.height:
        cells = cells.filter(listed)
    people = np.array([*map(dict(census.areas.select(AREA, PEOPLE).rows()).get, places)])
    sides = _Sides(Estimator(prepared.survey), cells, max(minimum_rows, FREQUENT))
    terms: list[Term] = []
    rows = _unsampled(areas, people, float(unlisted[PEOPLE].sum()))
    for name in categorical_predictors(prepared):
        if name in census.categories:
            own, compared = sides.categories(name, census.categories[name], census.name)
        else:
            own, compared = sides.numbers(name)
        terms += own
        rows += [{"predictor": name} | row for row in compared]
    if not terms:
        raise InputError("No predictor of the census varies in the survey. Choose other columns.")
    limits.enforce(len(terms), MOST_TERMS, "coefficients of the census's predictors", "Use fewer.")
    comparison = pl.DataFrame(rows, AREA_TABLES["census_predictors"])
    return Matched(cells, places, people, terms, comparison)


def table_of_areas(census: Census, surveyed: Breakdown, minimum_rows: int) -> pl.DataFrame:
    """A code that the survey lacks and very few people have is a slip, and no area to publish."""
    _require_counted(census, surveyed)
    is_large = pl.col(PEOPLE) >= minimum_rows
    is_area = pl.col(AREA).is_in(keys_of(surveyed.codes)) | is_large
    return census.areas.filter(is_area).rename({CODE: surveyed.name})


def _require_counted(census: Census, areas: Breakdown) -> None:
    counted, rows = set(census.areas[AREA]), group_sizes(areas.index, len(areas.codes))
    absent = [at for at, key in enumerate(keys_of(areas.codes)) if key not in counted]
    if absent:
        named = first_few(f'"{areas.codes[at]}" ({rows[at]:,} rows in the survey)' for at in absent)
        raise InputError(
            f"{census.name} has nobody in these areas: {named}. Give both files the same codes; "
            "an area that was split or merged since the census can be recoded with [derive]."
        )


def _unsampled(areas: Breakdown, people: Floats, strays: float) -> list[dict[str, Any]]:
    rows = group_sizes(areas.index, len(areas.codes))
    counts = [(areas.codes[at], people[at]) for at in np.flatnonzero(rows == 0)]
    about = {"predictor": areas.name, "statistic": "area", "verdict": "census_only", "rows": 0}
    return [
        about | {"category": code, "people": float(count)}
        for code, count in [*counts, (None, strays)]
        if count
    ]


def warn_of_disagreement(comparison: pl.DataFrame) -> None:
    areas = comparison.filter(statistic="area")
    if counts := areas.drop_nulls("category").select("category", "people").rows():
        named = first_few(f'"{code}" ({people:,.0f} people)' for code, people in counts)
        log.info("Areas of the census with no sample: %s.", named)
    if strays := areas.filter(pl.col("category").is_null())["people"].sum():
        log.warning("People of the census left out, for a rare and unknown area code: %d.", strays)
    doubted = comparison.filter(pl.col("verdict") != "agrees", pl.col("statistic") != "area")
    # One difference is enough to name a predictor; the report has the rest.
    first = pl.struct("predictor", "verdict").is_first_distinct() | (pl.col("verdict") != "differs")
    for row in doubted.filter(first).iter_rows(named=True):
        what = {
            "category": f'category "{row.get("category")}"',
            "rare": "a set of rare categories",
            "missing": "the share with no value",
            "mean": "the mean",
        }.get(row["statistic"], "the share up to one of the survey's quartiles")
        warning = WARNINGS[row["verdict"]].format(what=what, **row)
        log.warning('Predictor "%s": %s', row["predictor"], warning)


@dataclass(frozen=True)
class _Sides:
    estimator: Estimator
    cells: pl.DataFrame
    # A term needs this many of the survey's rows, or its coefficient would tell about a few.
    least: int

    def numbers(self, name: str) -> tuple[list[Term], list[dict[str, Any]]]:
        own, weights = self.estimator.frame[PREFIX + name], self.estimator.design.weights
        present = own.is_not_null().to_numpy() & (weights > 0)
        values, weights = own.to_numpy()[present], weights[present]
        if self.cells[name].count() == 0:
            raise InputError(f'Predictor "{name}" is empty in the census. Leave it out.')
        if values.size < self.least or np.sum(values != np.median(values)) < self.least:
            log.warning('Predictor "%s" hardly varies in the survey, and is left out.', name)
            return [], []
        centre = np.average(values, weights=weights)
        scale = np.sqrt(np.average((values - centre) ** 2, weights=weights))
        cuts = np.quantile(values, list(QUARTILES.values()), method="inverted_cdf", weights=weights)
        rows = [self._compared("mean", name, lambda x: x, scale)]
        if abs(rows[0]["census"] - centre) > 3 * scale:
            raise InputError(
                f'Predictor "{name}" has means in the survey and in the census that are over three '
                "standard deviations apart. Give it in the same unit in both."
            )
        # Where the quartiles coincide, as they do at zero, one comparison says it all.
        for cut, statistic in dict(zip(cuts.tolist(), QUARTILES, strict=True)).items():
            rows.append(self._compared(statistic, name, lambda x, cut=cut: x <= cut))
        if own.has_nulls() or self.cells[name].has_nulls():
            rows.append(self._compared("missing", name, pl.Expr.is_null))
        return [Term(name, name, None, (), float(centre), float(scale))], rows

    def categories(
        self, name: str, people: Mapping[str, float], file: str
    ) -> tuple[list[Term], list[dict[str, Any]]]:
        own, weights = self.estimator.frame[PREFIX + name], self.estimator.design.weights
        counts = dict(own.filter(weights > 0).value_counts().iter_rows())
        keys = [*number_codes(pl.Series([*counts, *people]))[0], ""]
        rows = list(
            self._shares(name, [k for k in keys if k in counts or k in people], counts, people)
        )
        for side in ("survey", "census"):
            alone = [row for row in rows if row["verdict"] == f"{side}_only"]
            if sum(row[side] for row in alone) > MOST_UNMATCHED:
                named = first_few(
                    f'"{row.get("category") or row["statistic"]}" '
                    f"({row['rows'] or row['people']:,.0f})"
                    for row in alone
                )
                raise InputError(
                    f'Predictor "{name}" is coded differently in the survey and in {file}. Only '
                    f"the {side} has {named}. Recode it with [derive], in either file."
                )
        known = tuple(key for key in keys if counts.get(key, 0) >= self.least)
        totals = {key: weights[(own == key).to_numpy()].sum() for key in known}
        reference = max(known, key=totals.__getitem__, default=None)
        return [
            Term(f"{name}={key}", name, key, known, totals[key] / sum(totals.values()), 1)
            for key in known
            if key != reference
        ], rows

    def _shares(
        self, name: str, keys: list[str], counts: Mapping[str, int], people: Mapping[str, float]
    ) -> Iterator[dict[str, Any]]:
        """A rare category could be one person's own answer, so only a short code is named."""
        pooled: dict[tuple, list[str]] = {}
        for key in keys:
            frequent = max(counts.get(key, 0), people.get(key, 0)) >= self.least
            named = key if len(key) <= 3 or frequent else None
            pooled.setdefault((named, key in counts, key in people), []).append(key)
        for (named, in_survey, in_census), members in pooled.items():
            statistic = {None: "rare", "": "missing"}.get(named, "category")
            row = self._compared(statistic, name, lambda x, members=members: x.is_in(members))
            row |= {
                "category": named or None,
                "rows": sum(counts.get(key, 0) for key in members),
                "people": float(sum(people.get(key, 0) for key in members)),
            }
            if not (in_survey and in_census):
                row["verdict"] = "survey_only" if in_survey else "census_only"
            if 0 < row["rows"] < self.least:
                # The share would give away a few respondents' weights.
                row |= {"survey": round(row["survey"], 2), "se": None}
            yield row

    def _compared(
        self, statistic: str, name: str, of: Any, sd: float | None = None
    ) -> dict[str, Any]:
        """The mean of `of(column)` on both sides. With no `sd`, it is a share."""
        indicator = Indicator(name, "user", "mean", "number", of(pl.col(PREFIX + name)))
        estimate = self.estimator.estimate(indicator, self.estimator.nation)
        survey, se = float(estimate.value[0]), float(np.nan_to_num(estimate.se[0]))
        value, people = of(pl.col(name)).cast(pl.Float64), pl.col(PEOPLE)
        census = self.cells.select(people.dot(value) / people.dot(value.is_not_null())).item()
        middle = (survey + census) / 2
        sd = sd or max(middle * (1 - middle), 0) ** 0.5
        differs = abs(survey - census) > max(APART_IN_ERRORS * se, APART_IN_SDS * sd, 1e-9)
        figures = {"survey": survey, "se": se, "census": census}
        return {k: float(f"{v:.4g}") for k, v in figures.items()} | {
            "statistic": statistic,
            "verdict": "differs" if differs else "agrees",
        }
