"""The steps that domain models share. Each domain has parameters of its own, and none is pooled."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.random import Generator

from certeza.arrays import Flags, Floats, Integers
from certeza.mcmc.guesses import Guess
from certeza.mcmc.sampling import Tuning
from certeza.models.diagnosis import figure_labels
from certeza.models.domain.conflict import is_blended
from certeza.models.domain.factor import Factor, Parameter
from certeza.models.domain.predictive import Check, Histogram
from certeza.models.domain.sensitivity import prior_curves, sensitivity
from certeza.models.model import Draws, Fit, Part, Posterior, Tables

# The method that carries the design. The other, "bayes_unweighted", is the textbook's.
WEIGHTED = "bayes"
UNWEIGHTED = "bayes_unweighted"


@dataclass(frozen=True)
class DomainPart(Part[Posterior]):
    """A subclass for each Stan program says what goes into it and what comes out."""

    name: str
    method: str
    domains: pl.DataFrame
    factors: Sequence[Factor]
    checks: Sequence[Check] = field(default=(), kw_only=True)
    histograms: Sequence[Histogram] = field(default=(), kw_only=True)
    # Where the data contradict a prior or an earlier round; see conflict.py.
    conflict: Flags | None = field(default=None, kw_only=True)

    @abstractmethod
    def statistics(self) -> dict[str, Any]:
        """The program's data, other than N and its parameters' bounds."""

    @abstractmethod
    def guesses(self) -> dict[str, Guess]:
        """For each of the program's parameters. Its bounds go to Stan as <name>_min and _max."""

    @abstractmethod
    def figures(self, output: Mapping[str, Floats]) -> Draws:
        """Each indicator's draws, from Stan's outputs."""

    def indicators(self, parameters: Draws) -> Draws:
        """Each indicator as a function of the factors' parameters, for what needs no draws."""
        return parameters

    @property
    def transforms(self) -> dict[str, str]:
        """See `Posterior`."""
        return {}

    def data(self) -> dict[str, Any]:
        data = {"N": self.domains.height, **self.statistics()}
        for name, guess in self.guesses().items():
            data |= {f"{name}_min": guess.lower, f"{name}_max": guess.upper}
        return data

    def tuning(self, warmup: int) -> Tuning:
        if all(parameter.prior.is_vague for _, parameter in self.parameters):
            return Tuning(warmup, guesses=self.guesses())
        # A bound or a strong prior can leave the guess far from the posterior.
        return Tuning(max(warmup, 500), acceptance=0.9, guesses=self.guesses())

    def derive(
        self, output: Mapping[str, Floats], earlier: Posterior | None, random: Generator
    ) -> Posterior:
        return Posterior(_emptied(self.figures(output), self.unfitted), transforms=self.transforms)

    def reported(self, posterior: Posterior, earlier: Posterior | None) -> Draws:
        return _emptied(posterior.figures, {k: rule != "" for k, rule in self.withheld.items()})

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def assess(self, fit: Fit[Posterior], random: Generator) -> Tables:
        if self.method != WEIGHTED:
            return {}
        flat = {name: each.reshape(len(each), -1) for name, each in fit.posterior.figures.items()}
        predictive = {
            "predictive_checks": [check.table(flat, random) for check in self.checks],
            "predictive_densities": [each.table(flat, random) for each in self.histograms],
        }
        tables = {
            name: pl.concat(rows).with_columns(model=pl.lit(self.name))
            for name, rows in predictive.items()
            if rows
        }
        tables["prior_curves"] = pl.concat(map(prior_curves, self.factors))
        tables["sensitivity"] = sensitivity(self.factors, self.indicators, fit.reported)
        tables = {
            name: self.domains[table["position"]].hstack(table.drop("position"))
            for name, table in tables.items()
        }
        labels = figure_labels(fit.reported, self.domains)
        tables["prior_curves"] = tables["prior_curves"].join(
            labels, on=labels.columns, how="semi", maintain_order="left"
        )
        return tables | {"estimates": self._with_blending(fit.estimates)}

    def at(self, positions: Integers) -> Self:
        return replace(
            self,
            domains=self.domains[positions],
            factors=[factor.at(positions) for factor in self.factors],
            checks=[check.at(positions) for check in self.checks],
            histograms=[histogram.at(positions) for histogram in self.histograms],
            conflict=None if self.conflict is None else self.conflict[positions],
        )

    @property
    def parameters(self) -> list[tuple[Factor, Parameter]]:
        return [(factor, each) for factor in self.factors for each in factor.parameters()]

    @cached_property
    def unfitted(self) -> dict[str, Flags]:
        """For each indicator, the domains in which a factor that it needs has no figure."""
        return self._spread({each.name: factor.rule != "" for factor, each in self.parameters})

    @property
    def withheld(self) -> dict[str, np.ndarray]:
        return {name: rule for factor in self.factors for name, rule in factor.withheld().items()}

    def _spread(self, flags: Mapping[str, Flags]) -> dict[str, Flags]:
        """From flags on parameters to flags on every indicator that depends on them."""
        marked = {name: np.where(flagged, np.nan, 0.5) for name, flagged in flags.items()}
        return {name: np.isnan(values) for name, values in self.indicators(marked).items()}

    def _with_blending(self, estimates: pl.DataFrame) -> pl.DataFrame:
        blended = self._spread({each.name: is_blended(factor) for factor, each in self.parameters})
        conflict = np.zeros(self.domains.height, bool) if self.conflict is None else self.conflict
        flags = pl.concat(
            self.domains.with_columns(indicator=pl.lit(name), blended=where, conflict=conflict)
            for name, where in blended.items()
        )
        return estimates.join(flags, [*self.domains.columns, "indicator"], maintain_order="left")


def _emptied(figures: Draws, where: Mapping[str, Flags]) -> Draws:
    return figures | {
        name: np.where(flags[:, None, None], np.nan, figures[name])
        for name, flags in where.items()
        if flags.any()
    }
