"""Replicate weights: their variance formula and their degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from certeza.arrays import CACHED_ROWS, Flags, Floats, Integers, along_runs, run_starts
from certeza.config.survey import Replicates
from certeza.design.domains import number_pairs
from certeza.design.replicate_rank import Rank
from certeza.design.weighting.sums import cross_sums, ratio_or_zero

# Rows copied at a time.
BLOCK = 2048


@dataclass(frozen=True, eq=False, repr=False)
class ReplicateWeights:
    """A row's weights are its `scale` times its pattern's `factors`.

    The rows of a PSU usually share a pattern, so sums are taken by pattern before the replicates.
    """

    settings: Replicates
    # (rows,)
    scale: Floats
    pattern: Integers
    # (patterns, replicates), in C order.
    factors: Floats
    # Weighting makes a PSU's rows differ, but adds no degrees of freedom to those of the sample.
    unadjusted: "ReplicateWeights | None" = None

    @classmethod
    def of(cls, settings: Replicates, columns: Sequence[Floats], scale: Floats | float = 1) -> Self:
        """From a column for each replicate, to be multiplied by each row's scale.

        Rows that are proportional share a pattern, which random projections reveal.
        """
        from scipy.linalg.blas import daxpy

        directions = np.random.default_rng(0).uniform(1, 2, (len(columns), 3))
        size, *projections = sums = np.zeros((3, columns[0].size))
        # The columns are read where they lie, and added in place: copying them into rows would
        # take longer than all the estimates do.
        for start in range(0, size.size, CACHED_ROWS):
            cached = slice(start, start + CACHED_ROWS)
            parts = list(sums[:, cached])
            for column, direction in zip(columns, directions.tolist(), strict=True):
                for part, factor in zip(parts, direction, strict=True):
                    daxpy(column[cached], part, a=factor)
        first, second = (ratio_or_zero(each, size) for each in projections)
        starts = run_starts(first := first.round(13))
        _, earliest, alike = np.unique(first[starts], return_index=True, return_inverse=True)
        # Each row's example is the earliest row that is proportional to it.
        example = along_runs(starts[earliest][alike], starts, size.size)
        # Among many rows, two may agree in one direction by chance.
        rows = np.arange(size.size)
        example = np.where(np.abs(second - second[example]) < 1e-12, example, rows)
        examples = np.flatnonzero(example == rows)
        pattern = (np.cumsum(example == rows) - 1)[example]
        factors = np.empty((examples.size, len(columns)))
        for start in range(0, examples.size, BLOCK):
            some = examples[start : start + BLOCK]
            factors[start : start + BLOCK] = np.array([column[some] for column in columns]).T
        return cls(settings, scale * ratio_or_zero(size, size[example]), pattern, factors)

    @property
    def count(self) -> int:
        return self.factors.shape[1]

    @property
    def weights(self) -> Floats:
        """(rows, replicates) whole weights. They are made anew each time, and may be large."""
        weights = self.factors[self.pattern]
        weights *= self.scale[:, None]
        return weights

    def sums(self, values: Floats | Flags, group: Integers, groups: int) -> Floats:
        """(groups, replicates) Σ wᵣ·y."""
        shape = (len(self.factors), groups)
        return cross_sums(self.scale * values, self.pattern, group, shape).T @ self.factors

    def times(self, scale: Floats | Flags, group: Integers, factors: Floats) -> Self:
        """Each weight times its row's scale and its group's (groups, replicates) factor."""
        pattern, old, new = number_pairs(self.pattern, group, len(self.factors), len(factors))
        product = self.factors[old]
        product *= factors[new]
        return self.replaced(self.scale * scale, pattern, product)

    def replaced(self, scale: Floats, pattern: Integers, factors: Floats) -> Self:
        unadjusted = self.unadjusted or self
        return replace(self, scale=scale, pattern=pattern, factors=factors, unadjusted=unadjusted)

    def deviations(self, changes: Floats) -> Floats:
        """From changes θᵣ − θ to √(scale · rscaleᵣ) · (θᵣ − centre), whose squares sum to V.

        The centre is the replicates' mean, or θ with `mse`.
        """
        settings, count = self.settings, self.count
        usual_scale = {
            "bootstrap": 1 / (count - 1),
            "jackknife": 1 if settings.rscales else (count - 1) / count,
            "brr": 1 / (count * (1 - settings.fay) ** 2),
            "sdr": 4 / count,
        }[settings.method]
        rscales = np.array(settings.rscales or [1.0] * count)
        # As in R, a replicate that leaves the domain empty is dropped.
        usable = np.isfinite(changes) & (rscales > 0)
        changes = np.where(usable, changes, 0)
        if not (settings.method == "sdr" if settings.mse is None else settings.mse):
            changes -= (changes.sum(axis=1) / usable.sum(axis=1))[:, None]
        scaled = usable * np.sqrt((settings.scale or usual_scale) * rscales) * changes
        return np.where(usable.any(axis=1, keepdims=True), scaled, np.nan)

    def df(self, rows: Integers | slice, domain: Integers, domains: int) -> Integers:
        """The rank of each domain's own replicate weights, minus one, as R's degf gives it."""
        if self.unadjusted:
            return self.unadjusted.df(rows, domain, domains)
        _, domain, pattern = number_pairs(domain, self.pattern[rows], domains, len(self.factors))
        parts = np.split(pattern, np.searchsorted(domain, np.arange(1, domains)))
        df = np.array([self._rank.df(part) for part in parts], dtype=int)
        if stated := self.settings.df:
            return np.where(df == self._rank.whole, stated, np.minimum(df, stated))
        return df

    @cached_property
    def _rank(self) -> Rank:
        return Rank(self.factors)
