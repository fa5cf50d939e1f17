"""The part of the sample behind one figure in each domain."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from certeza.arrays import Flags, Floats, Integers, run_lengths, run_starts
from certeza.design.design import Design
from certeza.design.domains import Breakdown, number_pairs
from certeza.design.weighting.adjustment import Adjustment
from certeza.design.weighting.sums import DENSE_ENTRIES, cross_sums


class Subsample:
    """The rows in an indicator's denominator, by domain.

    A piece is a domain's part of one PSU, and a layer is its part of one stratum.
    """

    def __init__(
        self, design: Design, breakdown: Breakdown, weights: Floats, present: Flags
    ) -> None:
        self.design, self.breakdown = design, breakdown
        self.domains = len(breakdown.domains)
        self.included = present & (breakdown.index >= 0)
        self.rows = slice(None) if self.included.all() else np.flatnonzero(self.included)
        self.weights = weights[self.rows]
        domain, psu = breakdown.index[self.rows], design.psu[self.rows]
        self._runs = _run_starts(domain, psu)
        heads = slice(None) if self._runs is None else self._runs
        self._head_domain = domain[heads].astype(np.intp)
        self._piece, self.piece_domain, self.piece_psu = number_pairs(
            self._head_domain, psu[heads], self.domains, design.psus
        )
        self.piece_layer, self.layer_domain, self.layer_stratum = number_pairs(
            self.piece_domain,
            design.stratum_of_psu[self.piece_psu],
            self.domains,
            design.strata,
        )
        self.piece_weights = self.piece_totals(self.weights)
        self._lengths = None if self._runs is None else run_lengths(self._runs, psu.size)
        self.population = self.sum_pieces(self.piece_weights)

    @cached_property
    def domain(self) -> Integers:
        """(rows,)"""
        return self.on_rows(np.arange(self.domains))

    @cached_property
    def n(self) -> Integers:
        if self.design.merged:
            return self.count(np.ones(self.weights.size, dtype=bool))
        return np.bincount(self._head_domain, self._lengths, self.domains).astype(int)

    def count(self, chosen: Flags) -> Integers:
        """(domains,) the sample's rows that are chosen."""
        merged = self.design.merged
        return self.sum_rows(chosen * merged.rows[self.rows] if merged else chosen).astype(int)

    def piece_totals(self, values: Floats | Flags) -> Floats:
        """(pieces,) sums of a value on each row."""
        if self._runs is not None:
            values = np.add.reduceat(values, self._runs, dtype=float)
        return np.bincount(self._piece, values).astype(float)

    def on_rows(self, values: np.ndarray) -> np.ndarray:
        """(rows,) each row's domain's value, in a new array."""
        of_heads = values[self._head_domain]
        return of_heads if self._lengths is None else np.repeat(of_heads, self._lengths)

    def sum_rows(self, values: Floats | Flags) -> Floats:
        return self.sum_pieces(self.piece_totals(values))

    def sum_pieces(self, values: Floats) -> Floats:
        return np.bincount(self.piece_domain, values, self.domains).astype(float)

    def sum_layers(self, values: Floats | Flags | Integers) -> Floats:
        return np.bincount(self.layer_domain, values, self.domains).astype(float)

    def total(self, values: Floats | Flags) -> Floats:
        """(domains,) Σ w·y."""
        return self.sum_rows(self.weights * values)

    def replicate_totals(self, *values: Floats) -> Floats:
        """(values, domains, replicates) Σ wᵣ·y, in one pass over the replicates' factors."""
        from scipy.sparse import csc_array

        assert self.design.replicates
        factors, count = self.design.replicates.factors, len(values)
        scale, (pair, pattern, domain) = self._by_pattern
        sums = np.column_stack([np.bincount(pair, scale * each) for each in values]).astype(float)
        places = domain[:, None] + self.domains * np.arange(count)
        starts = count * np.append(0, np.cumsum(np.bincount(pattern, minlength=len(factors))))
        shape = (count * self.domains, len(factors))
        totals = csc_array((sums.ravel(), places.ravel(), starts), shape) @ factors
        return totals.reshape(count, self.domains, -1)

    @cached_property
    def _by_pattern(self) -> tuple[Floats, tuple[Integers, Integers, Integers]]:
        replicates = self.design.replicates
        assert replicates
        pattern, patterns = replicates.pattern[self.rows], len(replicates.factors)
        return replicates.scale[self.rows], number_pairs(
            pattern, self.domain, patterns, self.domains
        )

    def by_profile(self, step: Adjustment, values: Floats) -> Any:
        """Sums of a value on each row, as a (domains, profiles) matrix: sparse, if it is large."""
        shape, profile = (self.domains, step.x.shape[0]), step.profile[self.rows]
        if np.prod(shape) > DENSE_ENTRIES:
            return cross_sums(values, self.domain, profile, shape)
        return np.bincount(self.domain * shape[1] + profile, values, np.prod(shape)).reshape(shape)

    def by_term(self, step: Adjustment, values: Floats) -> Floats:
        """(domains, terms) Σ y · x."""
        sums = self.by_profile(step, values) @ step.x
        return sums if isinstance(sums, np.ndarray) else sums.toarray()

    def by_psu(self, values: Floats) -> Any:
        """A value on each piece, as a (domains, psus) matrix: sparse, if it is large."""
        shape = (self.domains, self.design.psus)
        if np.prod(shape) > DENSE_ENTRIES:
            return cross_sums(values, self.piece_domain, self.piece_psu, shape)
        matrix = np.zeros(shape)
        matrix[self.piece_domain, self.piece_psu] = values
        return matrix

    @cached_property
    def periods(self) -> list[Self]:
        """For an average of periods: each period's rows, under its own design and weights."""
        weights = np.zeros(self.included.size)
        weights[self.rows] = self.weights * len(self.design.periods)
        ends = np.cumsum([each.psu.size for each in self.design.periods])[:-1]
        parts = (np.split(each, ends) for each in (self.breakdown.index, weights, self.included))
        return [
            type(self)(design, replace(self.breakdown, index=index), own, included)
            for design, index, own, included in zip(self.design.periods, *parts, strict=True)
        ]

    @cached_property
    def psus(self) -> Integers:
        return np.bincount(self.piece_domain, minlength=self.domains)

    @cached_property
    def df(self) -> Integers:
        """The PSUs that hold a domain's rows, minus the strata that do.

        With replicate weights, it is at most the rank of the domain's own, minus one.
        """
        df = self.psus - np.bincount(self.layer_domain, minlength=self.domains)
        if self.design.units and self.design.periods and self.design.periods[0].replicates:
            # Periods that share their replicates share their degrees of freedom.
            each = np.array([part.df for part in self.periods])
            shared = self.design.units.sources.size == self.design.periods[0].replicates.count
            return np.minimum(df, each.max(axis=0) if shared else each.sum(axis=0))
        if replicates := self.design.replicates:
            return np.minimum(df, replicates.df(self.rows, self.domain, self.domains))
        return df

    @cached_property
    def concentration(self) -> Floats:
        """Σh², where h is a PSU's share of the domain's weight."""
        return self.sum_pieces((self.piece_weights / self.population[self.piece_domain]) ** 2)

    @cached_property
    def row_concentration(self) -> Floats:
        """Σr², where r is a row's share of the domain's weight."""
        merged = self.design.merged
        squares = merged.squared_weights[self.rows] if merged else self.weights**2
        return self.sum_rows(squares) / self.population**2


@dataclass(frozen=True)
class Variable:
    """The values of one column over a subsample's rows."""

    subsample: Subsample
    values: Floats

    @cached_property
    def order(self) -> Integers:
        """The rows by domain, and by value within it."""
        rows = self.subsample
        # NumPy sorts 16-bit keys by radix, in linear time.
        domain = rows.on_rows(np.arange(rows.domains, dtype=np.min_scalar_type(rows.domains)))
        order = np.argsort(domain, kind="stable")
        # One domain at a time, whose values stay in the cache.
        for part in np.split(order, np.cumsum(rows.n)[:-1]):
            part[:] = part[self.values[part].argsort()]
        return order

    @cached_property
    def cumulative_share(self) -> Floats:
        """Along `order`, the running sum of each row's share of its domain's weight."""
        rows = self.subsample
        return np.cumsum((rows.weights / rows.on_rows(rows.population))[self.order])


def _run_starts(domain: Integers, psu: Integers) -> Integers | None:
    """Where each run of rows of one piece starts, if the runs are long.

    Files usually come sorted by PSU, and summing a run is five times faster than binning its rows.
    """
    starts = run_starts(domain, psu)
    return starts if 8 * starts.size < psu.size else None
