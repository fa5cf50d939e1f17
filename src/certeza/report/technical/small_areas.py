"""The small-area models: what they gain, and how far each can be trusted."""

from collections.abc import Collection, Iterable
from typing import Any

import polars as pl

from certeza.models.labour import LABOUR_SHARES
from certeza.release.frames import CELL
from certeza.report.technical.page import (
    LONGEST_LIST,
    ByDomain,
    Page,
    Report,
    Row,
    Section,
    Verdict,
    grouped,
    rows,
)
from certeza.results.area_tables import CLEAR_LEAD, LARGE_FACTOR, LARGE_RESIDUAL

# A prior that moves a figure by more than this many of its sds deserves a remark.
LARGE_SHIFT = 0.25
MOST_NAMED = 8
RESTS_ON = {share: ["participation_rate", "unemployment_rate"] for share in LABOUR_SHARES}

strain = pl.max_horizontal("factor", 1 / pl.col("factor"))

# A chart's x and y, each a column and its unit (None for the indicator's), and its reference line.
CHARTS = {
    "against_direct": (("direct", None), ("estimate", None), "diagonal"),
    "precision": (("smoothed_se", None), ("se", None), "diagonal"),
    "shrinkage": (("n", "number"), ("shrinkage", "rate"), None),
    "residuals": (("predicted", None), ("residual", "number"), "band"),
    "variances": (("fitted_variance", "number"), ("relative_variance", "number"), "diagonal"),
}


class SmallAreas(Section):
    name, title = "small_areas", "small_area.title"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        estimates = self.run.estimates
        direct = estimates.filter(method="direct").select(
            *CELL, direct_se="se", direct_quality="quality"
        )
        self.figures = (
            report.in_order(estimates.filter(method="small_area"))
            .select(*CELL, "label", "n", "se", "quality", "synthetic", "model")
            .join(direct, CELL, "left", maintain_order="left")
        )
        # Each labour share rests on both labour models.
        parts = pl.col("indicator").replace_strict(RESTS_ON, default=pl.concat_list("indicator"))
        published = (
            estimates.filter("published", method="small_area")
            .select("domain", "code", indicator=parts, published=True)
            .explode("indicator")
            .unique()
        )
        # A run that did not store each area's own factor has that of its benchmark region.
        regions = self.run.tables["area_benchmarks"].select("part", "benchmark", shared="factor")
        self.fits = (
            self.run.tables["area_fits"]
            .join(regions, ["part", "benchmark"], "left", maintain_order="left")
            .rename({"part": "indicator"})
            .join(self.figures, CELL, maintain_order="left")
            .join(published, CELL, "left", maintain_order="left")
            .with_columns(factor=pl.coalesce("factor", "shared"))
            .with_columns(
                misfit=pl.col("residual").abs() > LARGE_RESIDUAL, moved=strain > LARGE_FACTOR
            )
        )
        checks = self.run.tables["area_checks"]
        self.misfitting = set(checks.filter(pl.col("verdict") != "fits")["part"])
        self.own_fits = ByDomain(self.fits)

    def content(self, page: Page) -> dict[str, Any] | None:
        if self.fits.is_empty():
            return None
        if not page.is_first:
            own = self.own_fits[page.key]
            return {"own": own, "verdict": self._own_verdict(own), "name_of": self._benchmark_name}
        names = ["coefficients", "models", "comparison", "checks", "sensitivity"]
        tables = {name: grouped(rows(self.run.tables[f"area_{name}"]), "part") for name in names}
        parts = [
            self._part(about, {name: table.get(about.part, []) for name, table in tables.items()})
            for about in rows(self.run.tables["area_parts"])
        ]
        text = self.say("small_area.all_sound")
        if doubted := [part["name"] for part in parts if part["remarks"]]:
            text = self.say("small_area.some_remarks", names=self.say.listed(doubted))
        statuses, census = {part["status"] for part in parts}, self._census()
        if census["doubted"]:
            text += " " + self.say("small_area.census_differs", names=self._some(census["doubted"]))
            statuses.add("note")
        verdict = self._verdict(statuses, text)
        return {
            "census": census,
            "gains": self._gains(),
            "parts": parts,
            "verdict": verdict,
            "name_of": self._benchmark_name,
        }

    def _census(self) -> dict[str, Any]:
        table = self.run.tables["census_predictors"]
        areas, compared = (
            table.filter(statistic="area"),
            table.filter(pl.col("statistic") != "area"),
        )
        doubted = compared.filter(pl.col("verdict") != "agrees")["predictor"]
        unsampled = [
            f"{self.say.domain(row.predictor, row.category)} ({self.say.number(row.people)})"
            for row in rows(areas.drop_nulls("category"))
        ]
        return {
            "rows": rows(compared),
            "doubted": [self.say.column(name) for name in doubted.unique(maintain_order=True)],
            "unsampled": "; ".join(unsampled),
            "strays": areas.filter(pl.col("category").is_null())["people"].sum(),
        }

    def _verdict(self, statuses: Collection[str], text: str) -> Verdict:
        worst: Any = next((each for each in ("caution", "note") if each in statuses), "good")
        return Verdict(self.say("small_area.title"), worst, text)

    def _own_remarks(self, fit: Row) -> list[str]:
        found = {
            "model_misfit": fit.indicator in self.misfitting,
            "misfit": fit.misfit,
            "moved": fit.moved,
        }
        numbers = {
            "residual": self.say.number(fit.residual, 1),
            "factor": self.say.number(fit.factor, 2),
        }
        return [
            self.say(f"small_area.own_{key}", **numbers) for key, is_so in found.items() if is_so
        ]

    def _own_verdict(self, own: list[Row]) -> Verdict:
        """Only the models behind the figures that this area publishes are a cause for caution."""
        remarks = {row.indicator: self._own_remarks(row) for row in own}
        published = {row.indicator for row in own if row.published}
        sentences = [
            f"{self.say.names[name]}: {'; '.join(found)}."
            for name, found in remarks.items()
            if found and name in published
        ]
        if sentences:
            return self._verdict(["caution"], " ".join(sentences))
        if doubted := [name for name, found in remarks.items() if found]:
            text = self.say("small_area.own_unpublished", names=self.say.listed(doubted))
            return self._verdict(["note"], text)
        return self._verdict([], self.say("small_area.own_sound"))

    def _gains(self) -> list[Row]:
        ratio = (pl.col("se") / pl.col("direct_se")).filter(pl.col("direct_se") > 0)
        smoothed = self.fits.group_by("indicator", "domain").agg(
            smoothed_ratio=(pl.col("se") / pl.col("smoothed_se")).median()
        )
        return rows(
            self.figures.group_by("indicator", "domain", maintain_order=True)
            .agg(
                model=pl.first("model"),
                areas=pl.len(),
                synthetic=pl.col("synthetic").sum(),
                direct=(pl.col("direct_quality") != "unreliable").sum(),
                modelled=(pl.col("quality") != "unreliable").sum(),
                ratio=ratio.median(),
            )
            .join(smoothed, ["indicator", "domain"], "left", maintain_order="left")
        )

    def _part(self, about: Row, tables: dict[str, list[Row]]) -> dict[str, Any]:
        fits, unit = self.fits.filter(indicator=about.part), self.say.indicators[about.part]["unit"]
        charts = {}
        for name, ((x, x_unit), (y, y_unit), line) in CHARTS.items():
            points = fits.select(pl.col(x, y).cast(pl.Float64).round_sig_figs(4), "label")
            if (points := points.drop_nulls()).height > 1:
                units = [x_unit or unit, y_unit or unit]
                charts[name] = {"points": points.rows(), "units": units, "line": line}
        benchmarks = (
            self.run.tables["area_benchmarks"]
            .filter(part=about.part)
            .with_columns(strained=strain > LARGE_FACTOR)
        )
        listed = benchmarks
        if benchmarks.height > LONGEST_LIST:
            listed = benchmarks.sort(strain, descending=True, nulls_last=True).head(LONGEST_LIST)
        remarks = self._remarks(tables, benchmarks, fits)
        # A doubt about one area needs no caution here if the figure's label already shows it.
        unmarked = (pl.col("misfit") | pl.col("moved")) & (pl.col("quality") == "reliable")
        doubted = unmarked | (about.part in self.misfitting)
        affects = not fits.filter("published", doubted).is_empty()
        return tables | {
            "name": about.part,
            "about": about,
            "charts": charts,
            "scale": "unit" if about.power is not None else "logit" if unit == "rate" else "log",
            "benchmarks": rows(listed),
            "regions": benchmarks.height,
            "remarks": remarks,
            "status": "caution" if affects else "note" if remarks else "good",
        }

    def _remarks(
        self, tables: dict[str, list[Row]], benchmarks: pl.DataFrame, fits: pl.DataFrame
    ) -> list[str]:
        say = self.say
        named: dict[str, Iterable[str]] = {
            "misfit": [
                say(f"predictive.{row.statistic}")
                for row in tables["checks"]
                if row.verdict != "fits"
            ],
            "unlike": fits.filter("misfit")["label"],
            "strained": map(self._benchmark_name, benchmarks.filter("strained")["benchmark"]),
            "moved": fits.filter("moved")["label"],
            "unbenchmarked": map(
                self._benchmark_name, benchmarks.drop_nulls("skipped")["benchmark"]
            ),
            "outscored": [
                row.candidate or say("small_area.no_covariates")
                for row in tables["comparison"]
                if row.difference > CLEAR_LEAD * row.se
            ],
        }
        named["outdone"] = [
            say(f"small_area.kind_{row.kind}")
            for row in tables["models"]
            if row.difference > CLEAR_LEAD * row.se
        ]
        limits = {"factor": say.number(LARGE_FACTOR, 2), "residual": say.number(LARGE_RESIDUAL)}
        remarks = [
            say(f"small_area.remark_{key}", names=self._some(names), **limits)
            for key, found in named.items()
            if (names := list(found))
        ]
        shifts = [row.largest_shift for row in tables["sensitivity"]]
        if any(shift is None or shift > LARGE_SHIFT for shift in shifts):
            remarks.append(say("small_area.remark_sensitive", shift=say.number(LARGE_SHIFT, 2)))
        return remarks

    def _some(self, names: list[str]) -> str:
        first, more = "; ".join(names[:MOST_NAMED]), len(names) - MOST_NAMED
        return (
            self.say("small_area.and_more", names=first, count=self.say.number(more))
            if more > 0
            else first
        )

    def _benchmark_name(self, code: str) -> str:
        settings = self.report.config.small_area
        if settings and settings.benchmark:
            return self.say.code_label(settings.benchmark, code)
        return self.say("indicator.nation")
