"""Rates for groups within each area, such as its women.

A group's logit differs from its area's by what the predictors of its people imply, and by an effect
of its own, since the gap between women and men is not the same in every place.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy import sparse
from scipy.special import expit, logit

from certeza.arrays import Flags, Floats, Integers
from certeza.design.coverage.smoothing import variance_function
from certeza.design.domains import Breakdown, number_pairs
from certeza.models.area.effects import draw_areas
from certeza.models.area.likelihood import Likelihood
from certeza.models.area.regression import Approximation, Normal, Regression
from certeza.models.area.variances import FUNCTION_DF
from certeza.models.family import NORMAL
from certeza.models.unit.context import WIDE_SHARE
from certeza.models.unit.rates import Composition, Logits
from certeza.models.unit.sides import Members, Sample
from certeza.prepare.census_groups import Crossing

# The mode of the prior on the sd of the groups' own effects, in logits.
GROUP_SPREAD = 0.25
MOST_STEPS = 30


@dataclass(frozen=True)
class WithinAreas:
    """Arrays are (groups, …)."""

    domains: pl.DataFrame
    # Of its area's people in the denominator.
    share: Floats
    # Where it has enough of them for a figure.
    given: Flags
    # Its logit less its area's, and the derivative of that by the slopes.
    contrast: Composition
    slopes: Normal
    effects: Approximation

    @classmethod
    def of(
        cls, crossing: Crossing, sample: Sample, logits: Logits, cells: Members, least: int
    ) -> Self:
        breakdown: Breakdown = crossing.breakdown
        count, area, slopes = len(breakdown.domains), crossing.area, logits.slopes.mean
        members = cells.regrouped(crossing.of_cells, count)
        own = Composition.of(members, slopes, logits.levels[area])
        whole = Composition.of(cells, slopes, logits.levels)
        rows = sample.areas.regrouped(breakdown.index[sample.rows.rows], count)
        # A kind of group that the rate covers nowhere in the survey, as children, has no figure.
        covered = np.bincount(crossing.kind, rows.total)[crossing.kind] > 0
        share = members.total * covered
        domains = {"code": breakdown.codes, "label": breakdown.labels, "synthetic": rows.total == 0}
        likelihood = _own_effects(sample, rows, area, logits, expit(own.logit))
        return cls(
            pl.DataFrame({"domain": breakdown.name, **domains, "area": area}),
            share / np.bincount(area, share)[area].clip(1e-300),
            share >= least,
            Composition(own.logit - whole.logit[area], own.gradient - whole.gradient[area]),
            logits.slopes,
            Approximation(Regression(likelihood, np.ones((count, 1)), GROUP_SPREAD)),
        )

    def figures(self, of_areas: Floats, random: Generator) -> Floats:
        area, count = self.domains["area"].to_numpy(), of_areas.shape[1]
        shape = len(of_areas), area.size
        mean = sparse.csr_array((self.share, (area, np.arange(area.size))), shape)
        effects = draw_areas(self.effects, *self.effects.draws(count, random), random, WIDE_SHARE)
        # They were measured about their area's mean, so centring them again must not shrink them.
        effects /= np.sqrt(1 - mean @ self.share).clip(0.5)[area, None] ** 0.5
        moved = self.slopes.draws(count, random) - self.slopes.mean[:, None]
        wanted = logit(of_areas.clip(1e-12, 1 - 1e-12))
        eta = wanted[area] + self.contrast.logit[:, None] + self.contrast.gradient @ moved + effects
        for _ in range(MOST_STEPS):
            rates = expit(eta)
            reached = (mean @ rates).clip(1e-12, 1 - 1e-12)
            pace = (mean @ (rates * (1 - rates))).clip(1e-12) / (reached * (1 - reached))
            step = ((wanted - logit(reached)) / pace)[area] * (self.share > 0)[:, None]
            if np.abs(step).max() < 1e-7:
                break
            eta += step.clip(-1, 1)
        rates[~self.given] = np.nan
        return rates


def _own_effects(
    sample: Sample, rows: Members, area: Integers, logits: Logits, rate: Floats
) -> Likelihood:
    """Each group's mean residual less its area's, in logits, with a smoothed variance."""
    areas = sample.areas
    mu = expit(logits.levels[areas.index] + areas.linear(logits.slopes.mean))
    residuals = sample.within_areas(sample.y - mu)
    value = rows.mean(residuals)
    part = rows.total / areas.total[area].clip(1e-300)

    def by_group(values: Floats, unit: Integers) -> Floats:
        """Σ over units of the square of their total of (share of group − share of area) · value."""
        pair, group, of_pair = number_pairs(rows.index, unit, rows.sets, unit.max() + 1)
        own, whole = np.bincount(pair, rows.share * values), np.bincount(unit, areas.share * values)
        area_of_unit = np.zeros(whole.size, int)
        area_of_unit[unit] = areas.index
        squares = np.bincount(area_of_unit, whole**2, areas.sets)[area]
        return squares + np.bincount(group, own * (own - 2 * whole[of_pair]), rows.sets).astype(
            float
        )

    ones, variance = np.ones(mu.size), rate * (1 - rate)
    sums = np.column_stack([by_group(ones, np.arange(mu.size)), by_group(ones, sample.psu)])
    known = (rows.total > 0) & (part < 1 - 1e-9)
    psus = np.bincount(sample.area_of_psu, minlength=areas.sets)[area]
    used = known & (psus > 2)
    function = np.array([1.0, 0])
    if used.any():
        own = by_group(residuals - value[rows.index], sample.psu) * psus / (psus - 1).clip(1)
        weights = variance * psus / (psus + FUNCTION_DF)
        fitted = variance_function(sums[used] + [0, 1e-9], (own / variance)[used], weights[used])
        function = fitted if fitted.any() else function
    size = known * variance / (sums @ function).clip(1e-12)
    return Likelihood(NORMAL, known * value / variance, size)
