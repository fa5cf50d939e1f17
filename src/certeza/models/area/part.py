"""One call to Stan over all areas, from its draws of β and σ to the benchmarked figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from certeza.arrays import Floats
from certeza.mcmc.sampling import Tuning
from certeza.models.area.assessment import CHECKED_DRAWS, predictive_checks, prior_sensitivity
from certeza.models.area.benchmarking import total
from certeza.models.area.comparison import against_nation
from certeza.models.area.effects import draw_areas
from certeza.models.area.level import AreaLevel
from certeza.models.area.ordering import in_order_of
from certeza.models.area.outcome import Outcome
from certeza.models.area.regression import Approximation
from certeza.models.labour import LABOUR_SHARES, labour_shares
from certeza.models.model import Draws, Fit, Part, Posterior, Tables
from certeza.results.area_tables import LARGE_FACTOR
from certeza.results.fits import Fits

METHOD = "small_area"
# With log σ known this well, the posterior has no neck that calls for short steps.
WELL_KNOWN_SIGMA = 0.1


@dataclass(frozen=True)
class AreaPosterior(Posterior):
    """Benchmarking fills in the dicts, by indicator, and adds any groups after the areas."""

    # (areas,) the posterior means before benchmarking.
    unbenchmarked: Draws = field(default_factory=dict)
    # (draws,) the nation's direct figure, drawn along with the areas'.
    nation: Draws = field(default_factory=dict)
    # (areas,) each area's mean weight within its benchmark.
    denominators: Draws = field(default_factory=dict)
    # (patterns, draws) the weights of the spatial patterns.
    patterns: Floats | None = None


@dataclass(frozen=True)
class AreaPart(Part[AreaPosterior]):
    model: AreaLevel
    outcomes: Sequence[Outcome]

    @property
    def name(self) -> str:
        return self.outcomes[0].name

    @property
    def rough(self) -> Approximation:
        return self.model.rough

    @property
    def program(self) -> str:
        return self.model.program

    @property
    def terms(self) -> list[str]:
        return ["intercept", *(f"beta.{name}" for name in self.model.columns), *self.model.scalars]

    @property
    def domains(self) -> pl.DataFrame:
        """The areas, then the groups within them."""
        groups = next((each.groups for each in self.outcomes if each.groups), [])
        frames = [self.outcomes[0].areas, *(each.domains for each in groups)]
        return pl.concat(each.select("domain", "code") for each in frames)

    def data(self) -> Mapping[str, Any]:
        return self.model.data()

    def tuning(self, warmup: int) -> Tuning:
        is_near_normal = not self.rough.patterns and self.rough.spread[0] < WELL_KNOWN_SIGMA
        return Tuning(warmup, acceptance=0.8 if is_near_normal else 0.9, adapt_metric=False)

    def derive(
        self, output: Mapping[str, Floats], earlier: AreaPosterior | None, random: Generator
    ) -> AreaPosterior:
        values = [*output["beta"], *(output[name][0] for name in self.model.scalars)]
        parameters = {f"{self.name}.{k}": v for k, v in zip(self.terms, values, strict=True)}
        patterns = self.rough.field_weights(_flat(output["field"])) if "field" in output else None
        beta, sigma = self._regression(parameters, patterns)
        eta = draw_areas(self.rough, beta, sigma, random, self.model.wide_share)
        figures = self.model.figures(eta, beta, random)
        return AreaPosterior(
            {each.name: figures[each.name].reshape(-1, *values[0].shape) for each in self.outcomes},
            patterns=patterns,
            parameters=parameters,
        )

    def benchmark(
        self, posterior: AreaPosterior, earlier: AreaPosterior | None, random: Generator
    ) -> AreaPosterior:
        earlier = earlier or AreaPosterior({})
        count, *shape = posterior.figures[self.name].shape
        figures = {name: _flat(draws) for name, draws in earlier.figures.items()}
        means, nation, weights = dict(earlier.unbenchmarked), dict(earlier.nation), {}
        for each in self.outcomes:
            name, denominators = each.name, each.people[:, None]
            if each.denominator:
                denominators = denominators * figures[each.denominator][:count]
            ceiling, modelled = figures.get(each.ceiling or ""), _flat(posterior.figures[name])
            own = each.benchmarked(modelled, denominators, ceiling, random)
            figures[name] = each.with_groups(own, ceiling, random)
            means[name], weights[name] = modelled.mean(axis=1), denominators.mean(axis=1)
            nation[name] = each.nation_draws(total(own, denominators), random)
            if each.denominator:
                for values in (means, nation):
                    values |= labour_shares(values[each.denominator], values[name])
                # In the precision in which draws are stored, to save memory.
                rates: Any = (figures[n].astype(np.float32) for n in (each.denominator, name))
                figures |= labour_shares(*rates)
            for of_total, (source, people) in each.totals.items():
                figures[of_total] = figures[source][:count] * people[:, None]
                means[of_total] = means[source] * people
                nation.pop(of_total, None)
        rows = self.domains.height
        own_figures = {
            name: _padded(draws, rows).reshape(rows, *shape)
            for name, draws in figures.items()
            if name not in earlier.figures
        }
        return AreaPosterior(
            own_figures, means, nation, weights, posterior.patterns, parameters=posterior.parameters
        )

    def reported(self, posterior: AreaPosterior, earlier: AreaPosterior | None) -> Draws:
        if not any(each.ceiling for each in self.outcomes):
            return posterior.figures
        draws = (earlier.figures if earlier else {}) | posterior.figures
        for each in self.outcomes:
            if each.ceiling:
                own = draws[each.name]
                paired = in_order_of(_flat(draws[each.ceiling]), _flat(own))
                draws[each.name] = paired.reshape(own.shape)
        return {name: draws[name] for name in posterior.figures}

    def assess(self, fit: Fit[AreaPosterior], random: Generator) -> Tables:
        posterior = fit.posterior
        beta, sigma = self._regression(posterior.parameters, posterior.patterns)
        some = slice(None, None, max(1, sigma.size // CHECKED_DRAWS))
        # The checks are of the model as Stan fitted it: with normal effects, and no benchmark.
        eta = draw_areas(self.rough, beta[:, some], sigma[some], random, wide_share=0)
        fitted = self.model.figures(eta, beta[:, some], random)
        coefficients = fit.parameters.select(
            term=pl.Series(self.terms), mean="mean", sd="sd", lower="q2.5", upper="q97.5"
        )
        parts = [
            Fits({"area_coefficients": coefficients.with_columns(part=pl.lit(self.name))}),
            *(self._tables(each, posterior, fitted[each.name], random) for each in self.outcomes),
            Fits({"estimates": self._estimates(fit)}),
        ]
        return {name: table.fill_nan(None) for name, table in Fits.join(parts).tables.items()}

    def _regression(self, parameters: Draws, patterns: Floats | None) -> tuple[Floats, Floats]:
        """The draws of all the design's coefficients, and of the sd of the areas' own effects."""
        values = np.reshape([*parameters.values()], (len(self.terms), -1))
        beta, sigma = values[: self.rough.fixed], values[self.rough.fixed]
        if patterns is None:
            return beta, sigma
        return np.vstack([beta, patterns]), sigma * np.sqrt(1 - values[self.terms.index("rho")])

    def _tables(
        self, outcome: Outcome, posterior: AreaPosterior, fitted: Floats, random: Generator
    ) -> Fits:
        name, areas = outcome.name, outcome.areas
        own = _flat(posterior.figures[name][: areas.height])
        estimate, sigma = own.mean(axis=1), posterior.parameters[f"{self.name}.sigma"].ravel()
        # A total is modelled per person, and shown as a total.
        people = outcome.totals[name][1] if name in outcome.totals else np.ones(areas.height)
        of_part = {
            "area_fits": areas.drop("label", "synthetic", "misfit", "no_cases").with_columns(
                pl.col("direct", "smoothed_se", "predicted") * people,
                method=pl.lit(METHOD),
                estimate=estimate,
                denominator=posterior.denominators[name],
                factor=estimate / posterior.unbenchmarked[name],
            ),
            "area_checks": predictive_checks(outcome, fitted, people.mean(), random),
            "area_sensitivity": prior_sensitivity(self.rough, sigma, own),
        }
        if outcome.benchmarks:
            of_part["area_benchmarks"] = _benchmarks(outcome, posterior, people)
        if outcome.groups:
            groups = pl.concat(each.domains for each in outcome.groups)
            of_part["area_groups"] = groups.select(
                "domain",
                "code",
                method=pl.lit(METHOD),
                benchmark=areas["benchmark"][groups["area"]],
            )
        tables = {k: v.with_columns(part=pl.lit(name)) for k, v in of_part.items()}
        compared = [
            areas.select("domain", "code", indicator=pl.lit(each), method=pl.lit(METHOD)).hstack(
                against_nation(
                    outcome.family,
                    _flat(posterior.figures[each][: areas.height]),
                    posterior.nation[each],
                )
            )
            for each in _given_by(outcome)
            if each in posterior.nation
        ]
        return Fits(tables | ({"area_differences": pl.concat(compared)} if compared else {}))

    def _estimates(self, fit: Fit[AreaPosterior]) -> pl.DataFrame:
        frames = []
        for outcome in self.outcomes:
            for name in _given_by(outcome):
                means = fit.posterior.figures[name][: outcome.areas.height].mean(axis=(1, 2))
                # A logit never reaches zero, but a sample with no case cannot rule zero out.
                counts_cases = name not in {*LABOUR_SHARES, "employed_total"} - {"unemployed_share"}
                about = outcome.areas.select(
                    *("domain", "code", "label", "synthetic", "misfit"),
                    no_cases=pl.col("no_cases") & counts_cases,
                    moved=np.abs(np.log(means / fit.posterior.unbenchmarked[name]))
                    > np.log(LARGE_FACTOR),
                    model=pl.lit(self.model.kind),
                )
                within = [
                    each.domains.drop("area").hstack(
                        about[each.domains["area"]].select("misfit", "no_cases", "moved", "model")
                    )
                    for each in outcome.groups
                ]
                frames.append(pl.concat([about, *within]).with_columns(indicator=pl.lit(name)))
        cell = ["domain", "code", "indicator"]
        return (
            fit.estimates.join(pl.concat(frames), cell, maintain_order="left")
            .with_columns(lower=pl.when("no_cases").then(0.0).otherwise("lower"))
            .drop("no_cases")
        )


def _given_by(outcome: Outcome) -> list[str]:
    shares = LABOUR_SHARES if outcome.denominator else ()
    return list(dict.fromkeys([outcome.name, *shares, *outcome.totals]))


def _benchmarks(outcome: Outcome, posterior: AreaPosterior, people: Floats) -> pl.DataFrame:
    before = posterior.unbenchmarked[outcome.name] / people
    weights, rows = posterior.denominators[outcome.name], []
    for code, (members, target) in outcome.benchmarks.items():
        figures = {
            "direct": target.value,
            "se": target.sd * outcome.family.slope(target.value),
            "modelled": np.average(before[members], weights=weights[members]),
        }
        scale = people[members].sum() if outcome.name in outcome.totals else 1
        about = {"benchmark": code, "areas": members.size, "skipped": target.skipped}
        rows.append(about | {name: value * scale for name, value in figures.items()})
    table = pl.DataFrame(rows, schema_overrides={"skipped": pl.String})
    return table.with_columns(factor=pl.col("direct") / pl.col("modelled"))


def _flat(draws: Floats) -> Floats:
    """With the chains end to end."""
    return draws.reshape(len(draws), -1)


def _padded(draws: Floats, rows: int) -> Floats:
    if len(draws) == rows:
        return draws
    return np.pad(draws, [(0, rows - len(draws)), (0, 0)], constant_values=np.nan)
