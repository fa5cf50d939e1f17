"""One indicator's model over all areas and periods.

It makes the draws. Each period's own part then benchmarks, labels and checks its share of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from certeza.arrays import Floats
from certeza.design.periods import Span
from certeza.mcmc.sampling import Tuning
from certeza.models.area.comparison import against_nation
from certeza.models.area.part import METHOD, AreaPart, AreaPosterior
from certeza.models.family import LOGNORMAL
from certeza.models.model import Draws, Fit, Part, Posterior, Tables
from certeza.models.time.by_period import OF_SPAN
from certeza.models.time.effects import SeriesFit
from certeza.models.time.regression import SeriesRegression
from certeza.results.fits import Fits

KIND = "time"


@dataclass(frozen=True)
class TimePosterior(Posterior):
    """`figures` has the spans one after another."""

    # By code.
    spans: dict[str, AreaPosterior] = field(default_factory=dict)


@dataclass(frozen=True)
class TimePart(Part[TimePosterior]):
    # The periods between two breaks, and then their averages.
    spans: Sequence[Span]
    # By span's code: the part that would model it alone, and its areas' domain and code.
    parts: Mapping[str, AreaPart]
    areas: Mapping[str, pl.DataFrame]
    regression: SeriesRegression

    @property
    def program(self) -> str:
        return "area_time"

    @property
    def periods(self) -> list[str]:
        return [span.code for span in self.spans if not span.is_average]

    @property
    def _first(self) -> AreaPart:
        return self.parts[self.spans[0].code]

    @cached_property
    def rough(self) -> SeriesFit:
        guess = np.column_stack([self.parts[code].rough.eta for code in self.periods])
        return SeriesFit.of(self.regression, guess)

    def data(self) -> Mapping[str, Any]:
        return self.rough.series.stan_data(self.rough.mode)

    def tuning(self, warmup: int) -> Tuning:
        return Tuning(warmup, acceptance=0.9, adapt_metric=False)

    def derive(
        self, output: Mapping[str, Floats], earlier: TimePosterior | None, random: Generator
    ) -> TimePosterior:
        beta, (sigma,), (share,) = output["beta"], output["sigma"], output["share"]
        eta = self.rough.draw(beta.reshape(len(beta), -1), sigma.ravel(), share.ravel(), random)
        name, family = self._first.name, self.regression.likelihood.family
        intercept, *others = (f"{name}.{term}" for term in self._first.terms)
        shared = dict(zip(others, [*beta[len(self.periods) :], sigma], strict=True))
        spans = {}
        for span in self.spans:
            members = [self.periods.index(code) for code in span.members]
            figures = family.figure(eta[:, members[-1]]).reshape(-1, *sigma.shape)
            spans[span.code] = AreaPosterior(
                {} if span.is_average else {name: figures},
                parameters={intercept: beta[members].mean(axis=0), **shared},
            )
        own = {
            f"{intercept}{OF_SPAN}{code}": of.parameters[intercept] for code, of in spans.items()
        }
        return TimePosterior({}, spans, parameters=own | shared | {f"{name}.share": share})

    def benchmark(
        self, posterior: TimePosterior, earlier: TimePosterior | None, random: Generator
    ) -> TimePosterior:
        """An average is the mean of its periods' draws, made to meet its own benchmarks."""
        name, spans = self._first.name, dict[str, AreaPosterior]()
        for span in self.spans:
            own = posterior.spans[span.code]
            if span.is_average:
                total = sum(spans[code].figures[name] for code in span.members)
                own = replace(own, figures={name: np.divide(total, len(span.members))})
            before = earlier.spans[span.code] if earlier else None
            spans[span.code] = self.parts[span.code].benchmark(own, before, random)
        figures = _stacked([each.figures for each in spans.values()])
        # The spans keep views of the stacked draws, so that these are held once.
        spans = {
            code: replace(each, figures=self._of_span(figures, at))
            for at, (code, each) in enumerate(spans.items())
        }
        return TimePosterior(figures, spans, parameters=posterior.parameters)

    def reported(self, posterior: TimePosterior, earlier: TimePosterior | None) -> Draws:
        spans = [
            self.parts[code].reported(own, earlier.spans[code] if earlier else None)
            for code, own in posterior.spans.items()
        ]
        as_they_were = spans[0] is posterior.spans[self.spans[0].code].figures
        return posterior.figures if as_they_were else _stacked(spans)

    def assess(self, fit: Fit[TimePosterior], random: Generator) -> Tables:
        estimates = fit.estimates.partition_by("period", as_dict=True, include_key=False)
        assessed = []
        for at, span in enumerate(self.spans):
            code, count = span.code, len(self.spans)
            parameters = fit.parameters[[at, *range(count, fit.parameters.height - 1)]]
            own = Fit(
                fit.posterior.spans[code],
                self._of_span(fit.reported, at),
                estimates[code,],
                parameters,
            )
            tables = self.parts[code].assess(own, random)
            tables["estimates"] = tables["estimates"].with_columns(model=pl.lit(KIND))
            tables["area_fits"] = self._with_shrinkage(tables["area_fits"], span)
            assessed.append(
                Fits({k: v.with_columns(period=pl.lit(code)) for k, v in tables.items()})
            )
        changes = [
            Fits({"changes": self._changes(fit.posterior, before, span.code)})
            for span in self.spans
            for before in dict.fromkeys(span.earlier.values())
            if before in self.parts
        ]
        return Fits.join([*assessed, *changes]).tables

    def _with_shrinkage(self, fits: pl.DataFrame, span: Span) -> pl.DataFrame:
        members = [self.periods.index(code) for code in span.members]
        shrinkage = pl.lit(self.rough.shrinkage[:, members].mean(axis=1))
        return fits.with_columns(
            shrinkage=pl.when(pl.col("shrinkage").is_not_null()).then(shrinkage)
        )

    def _changes(self, posterior: TimePosterior, before: str, after: str) -> pl.DataFrame:
        tables = []
        for name, draws in posterior.spans[after].figures.items():
            new, old = (
                each.reshape(len(each), -1)
                for each in (draws, posterior.spans[before].figures[name])
            )
            # A count of people that comes from a rate has no logit.
            is_total = any(name in each.totals for each in self._first.outcomes)
            family = LOGNORMAL if is_total else self.regression.likelihood.family
            tested = against_nation(family, new, old)
            lower, upper = np.quantile(new - old, [0.025, 0.975], axis=1)
            tables.append(
                self.areas[after]
                .hstack(tested.rename({"difference": "change"}))
                .with_columns(lower=lower, upper=upper, indicator=pl.lit(name))
            )
        between = {"method": METHOD, "from": before, "to": after}
        return pl.concat(tables).with_columns(**{k: pl.lit(v) for k, v in between.items()})

    def _of_span(self, stacked: Draws, at: int) -> Draws:
        areas = len(self.regression.covariates)
        return {name: draws[at * areas : (at + 1) * areas] for name, draws in stacked.items()}


def _stacked(spans: Sequence[Draws]) -> Draws:
    return {name: np.concatenate([each[name] for each in spans]) for name in spans[0]}
