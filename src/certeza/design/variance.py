"""Design variances as R survey gives them: by linearisation, or from replicate weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from certeza import limits
from certeza.arrays import Floats
from certeza.design.design import Design
from certeza.design.replicates import ReplicateWeights
from certeza.design.statistics import Statistic
from certeza.design.subsample import Subsample
from certeza.design.weighting.sums import DENSE_ENTRIES

MOST_DEVIATIONS = 200_000_000


class Shared(NamedTuple):
    """A part of an error that reaches PSUs outside its domain, as `factors @ totals`.

    It comes from another estimate on which the statistic depends, or from calibration.
    """

    # (domains, terms)
    factors: Floats
    # (terms, psus), dense or sparse.
    totals: Any


@dataclass(frozen=True)
class Linearised:
    """A statistic's sampling error in each domain, as PSU totals z of its weighted influence.

    V = Σₕ (1 − fₕ) · nₕ / (nₕ − 1) · Σᵢ (zₕᵢ − z̄ₕ)², over strata h and their nₕ PSUs i.
    """

    subsample: Subsample
    # (pieces,)
    totals: Floats
    shared: tuple[Shared, ...] = ()

    def variance(self) -> Floats:
        if not self.shared:
            return self._own_variance()
        own = self.subsample.by_psu(self.totals)
        variance = self._own_variance(in_every_stratum=True)
        for factors, cross in self._cross_terms(own, slice(None)):
            variance += np.sum(factors * cross, axis=1)
        return np.maximum(variance, 0)

    def covariance(self, domains: slice) -> Floats:
        """The covariance matrix of some domains' estimates."""
        own = self.subsample.by_psu(self.totals)[domains]
        result = psu_covariance(self.subsample.design, own, own)
        for factors, cross in self._cross_terms(own, domains):
            result += factors @ cross.T
        return (result + result.T) / 2

    def _cross_terms(self, own: Any, domains: slice) -> Iterator[tuple[Floats, Floats]]:
        """For each shared part, its factors and Cov(2 · own + all shared parts, its totals)."""
        design = self.subsample.design
        for factors, totals in self.shared:
            cross = 2 * psu_covariance(design, own, totals)
            for other in self.shared:
                cross += other.factors[domains] @ psu_covariance(design, other.totals, totals)
            yield factors[domains], cross

    def _own_variance(self, in_every_stratum: bool = False) -> Floats:
        """As in R, the rules for lonely PSUs see only the strata that the error reaches."""
        rows, design = self.subsample, self.subsample.design
        psus = design.psus_in_stratum[rows.layer_stratum]
        factor = design.stratum_factor[rows.layer_stratum]
        reached = design.psus if in_every_stratum else rows.sum_layers(psus)
        grand_mean = rows.sum_pieces(self.totals) / reached
        sums = np.bincount(rows.piece_layer, self.totals)
        centre = np.where(psus > 1, sums / psus, grand_mean[rows.layer_domain])
        squares = np.bincount(rows.piece_layer, (self.totals - centre[rows.piece_layer]) ** 2)
        # The stratum's PSUs that hold no member of the domain have z = 0.
        squares = squares + (psus - np.bincount(rows.piece_layer)) * centre**2
        variance = rows.sum_layers(factor * squares)
        lonely = design.lonely[rows.layer_stratum]
        if in_every_stratum:
            elsewhere = design.stratum_factor[design.lonely].sum() - rows.sum_layers(
                factor * lonely
            )
            return (variance + elsewhere * grand_mean**2) * _for_lonely_strata(design)
        if design.lonely_psu == "average":
            variance *= 1 + rows.sum_layers(lonely) / rows.sum_layers(~lonely)
        return variance

    def times(self, scale: Floats) -> Self:
        shared = tuple(Shared(scale[:, None] * factors, totals) for factors, totals in self.shared)
        return type(self)(self.subsample, self.totals * scale[self.subsample.piece_domain], shared)

    def plus(self, scale: Floats, other: Self, domain: int = 0) -> Self:
        """The error of this statistic plus `scale` times another's in one of its domains."""
        part = Shared(scale[:, None], other.of_domain(domain)[None])
        return replace(self, shared=(*self.shared, part))

    def of_domain(self, domain: int) -> Floats:
        """(psus,) z."""
        rows = self.subsample
        totals, inside = np.zeros(rows.design.psus), rows.piece_domain == domain
        totals[rows.piece_psu[inside]] = self.totals[inside]
        return totals + sum(part.factors[domain] @ part.totals for part in self.shared)

    def deviations(self) -> Floats:
        """(domains, psus) √factorₕ · (zₕᵢ − z̄ₕ), whose squares sum to V."""
        rows, design = self.subsample, self.subsample.design
        _limit_deviations(rows.domains, design.psus)
        totals = np.zeros((rows.domains, design.psus))
        totals[rows.piece_domain, rows.piece_psu] = self.totals
        for part in self.shared:
            totals += part.factors @ part.totals
        factor = design.stratum_factor * _for_lonely_strata(design)
        return _centred(design, totals) * np.sqrt(factor)[design.stratum_of_psu]


@dataclass(frozen=True)
class Deviations:
    """The sampling error of an average of periods, as the sum of their `deviations`.

    Each period is centred within its own strata, so periods covary only in the PSUs they share.
    """

    # (domains, sources)
    changes: Floats

    def deviations(self) -> Floats:
        return self.changes

    def variance(self) -> Floats:
        return np.sum(self.deviations() ** 2, axis=1)

    def covariance(self, domains: slice) -> Floats:
        """The covariance matrix of some domains' estimates."""
        deviations = replace(self, changes=self.changes[domains]).deviations()
        return deviations @ deviations.T

    def times(self, scale: Floats) -> Self:
        return replace(self, changes=scale[:, None] * self.changes)

    def plus(self, scale: Floats, other: Self, domain: int = 0) -> Self:
        """The error of this statistic plus `scale` times another's in one of its domains."""
        return replace(self, changes=self.changes + scale[:, None] * other.of_domain(domain))

    def of_domain(self, domain: int) -> Floats:
        return self.changes[domain]


@dataclass(frozen=True)
class Replicated(Deviations):
    """A statistic's sampling error in each domain, as its `changes` θᵣ − θ under replicate weights.

    V = scale · Σᵣ rscaleᵣ · (θᵣ − centre)²
    """

    replicates: ReplicateWeights

    def deviations(self) -> Floats:
        return self.replicates.deviations(self.changes)


SamplingError = Linearised | Deviations


def sampling_error(statistic: Statistic) -> SamplingError:
    design = statistic.subsample.design
    error: Any
    if design.periods:
        error = _sum_periods(statistic)
    else:
        error = (
            _replicate(statistic, design.replicates) if design.replicates else _linearise(statistic)
        )
    if statistic.depends_on:
        slope, national = statistic.depends_on
        return error.plus(slope, sampling_error(national))
    return error


def covariance(design: Design, errors: Sequence[Floats]) -> Floats:
    """The covariance matrix of some estimates, from their errors as `of_domain` gives them."""
    stacked = np.stack(errors)
    if design.replicates or design.periods:
        deviations = design.replicates.deviations(stacked) if design.replicates else stacked
        return deviations @ deviations.T
    return psu_covariance(design, stacked, stacked)


def psu_covariance(design: Design, first: Any, second: Any) -> Floats:
    """Σₕ factorₕ · Σᵢ (aₕᵢ − āₕ)(bₕᵢ − b̄ₕ) for each pair of rows of two (…, psus) matrices."""
    dense = [isinstance(each, np.ndarray) for each in (first, second)]
    if dense[0] and (not dense[1] or len(first) < len(second)):
        return (second @ _weighted_deviations(design, first).T).T
    if dense[1]:
        return first @ _weighted_deviations(design, second).T
    return _sparse_covariance(design, first, second)


def _centred(design: Design, totals: Floats) -> Floats:
    psus = design.psus_in_stratum
    centres = np.add.reduceat(totals, np.cumsum(psus) - psus, axis=1) / psus
    # A lonely PSU is centred on the mean of all PSUs, so every PSU has a part in its term.
    centres[:, design.lonely] = totals.mean(axis=1, keepdims=True)
    return totals - np.repeat(centres, psus, axis=1)


def _weighted_deviations(design: Design, totals: Floats) -> Floats:
    """factorₕ · (bₕᵢ − b̄ₕ), whose product with any other PSU totals is their covariance."""
    psus, deviations = design.psus_in_stratum, _centred(design, totals)
    deviations *= np.repeat(design.stratum_factor * _for_lonely_strata(design), psus)
    if design.lonely.any():
        deviations -= deviations.mean(axis=1, keepdims=True)
    return deviations


def _sparse_covariance(design: Design, first: Any, second: Any) -> Floats:
    """The same, expanded into products of sums so that the matrices stay sparse."""
    from scipy import sparse

    stratum, psus, factor = design.stratum_of_psu, design.psus_in_stratum, design.stratum_factor
    by_stratum = sparse.csr_array((np.ones(design.psus), stratum, np.arange(design.psus + 1)))
    products = (first * factor[stratum]) @ second.T
    centres = ((first @ by_stratum) * (factor * (psus > 1) / psus)) @ (second @ by_stratum).T
    result = (products - centres).toarray()
    lonely = (factor * design.lonely)[stratum]
    if lonely.any():
        a, b = first.sum(axis=1) / design.psus, second.sum(axis=1) / design.psus
        result += np.outer(a, lonely.sum() * b - second @ lonely) - np.outer(first @ lonely, b)
    return result * _for_lonely_strata(design)


def simple_random_variance(statistic: Statistic) -> Floats:
    """The variance under simple random sampling with replacement: deff's yardstick."""
    rows = statistic.subsample
    squares = rows.population * rows.sum_rows(statistic.weighted * statistic.influence)
    spread = squares - rows.sum_pieces(statistic.piece_totals) ** 2
    # A constant leaves rounding error alone, which is no variance.
    return np.where(spread > 1e-9 * squares, spread, 0) / (rows.n - 1)


def psu_totals(statistic: Statistic) -> Floats:
    """(pieces,) z = Σ w·u in a domain's own PSUs, less what weighting takes from it there."""
    error = _linearise(statistic)
    rows, totals = error.subsample, error.totals
    for factors, shared in error.shared:
        if isinstance(shared, np.ndarray) and rows.domains * rows.design.psus <= DENSE_ENTRIES:
            totals = totals + (factors @ shared)[rows.piece_domain, rows.piece_psu]
        else:
            entries = rows.design.linearisation.by_psu[rows.piece_psu].tocoo()
            parts = entries.data * factors[rows.piece_domain[entries.row], entries.col]
            totals = totals + np.bincount(entries.row, parts, totals.size)
    return totals


def _for_lonely_strata(design: Design) -> float:
    """Under "average", each lonely stratum adds as much as the mean of the others."""
    if design.lonely_psu != "average":
        return 1
    return design.strata / np.sum(~design.lonely)


def _linearise(statistic: Statistic) -> Linearised:
    rows = statistic.subsample
    if not rows.design.adjustments:
        return Linearised(rows, statistic.piece_totals)
    weighting = rows.design.linearisation
    coefficients = weighting.coefficients(
        lambda step: rows.by_term(step, step.score[rows.rows] * statistic.weighted)
    )
    return Linearised(rows, statistic.piece_totals, (Shared(-coefficients, weighting.totals),))


def _sum_periods(statistic: Statistic) -> Deviations:
    rows = statistic.subsample
    assert rows.design.units
    sources = rows.design.units.sources
    _limit_deviations(rows.domains, sources.size)
    total = np.zeros((rows.domains, sources.size))
    for part in statistic.by_period():
        units = part.subsample.design.units
        assert units
        total[:, np.searchsorted(sources, units.sources)] += sampling_error(part).deviations()
    return Deviations(total)


def _limit_deviations(domains: int, psus: int) -> None:
    what = "domains times PSUs in one breakdown of a survey with periods"
    limits.enforce(domains * psus, MOST_DEVIATIONS, what, "Ask for coarser domains.")


def _replicate(statistic: Statistic, replicates: ReplicateWeights) -> Replicated:
    rows, u, x = statistic.subsample, statistic.influence, statistic.denominator
    totals = rows.replicate_totals(u) if x is None else rows.replicate_totals(u, x)
    changes = totals[0] - rows.sum_pieces(statistic.piece_totals)[:, None]
    if x is not None:
        # For a ratio, θᵣ − θ = Σ wᵣ·u · X / Xᵣ exactly.
        changes *= rows.total(x)[:, None] / totals[1]
    return Replicated(changes, replicates)
