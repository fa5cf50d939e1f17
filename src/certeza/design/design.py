"""A sampling design as arrays: weights, strata, PSUs, households and replicate weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from certeza.arrays import Flags, Floats, Integers
from certeza.design.domains import number_pairs
from certeza.design.replicates import ReplicateWeights
from certeza.design.weighting.adjustment import Adjustment, Linearisation
from certeza.errors import InputError


class Units(NamedTuple):
    """A period's units, numbered over all the survey's periods."""

    # (psus,)
    psu: Integers
    stratum: Integers
    # (rows,)
    household: Integers | None
    # What the columns of an error's deviations stand for: PSUs, or else replicates.
    sources: Integers


class Merged(NamedTuple):
    """For each row of a design in which like rows were added up: what went into it."""

    rows: Floats
    squared_weights: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The whole design. A domain never shrinks it: PSUs without a member count as zeros.

    Strata, PSUs and households are numbered from 0 without gaps, each within the one before.
    """

    # (rows,)
    weights: Floats
    psu: Integers
    # (psus,)
    stratum_of_psu: Integers
    # (strata,)
    sampling_fraction: Floats
    # False where the rows were sampled one by one, or replicate weights stand in for the PSUs.
    clustered: bool
    lonely_psu: str = "adjust"
    # (rows,)
    household: Integers | None = None
    replicates: ReplicateWeights | None = None
    # The columns that name each row's stratum and PSU, or else its household, as the file has them.
    ids: pl.DataFrame | None = None
    # The steps that led from the file's weights to `weights`, in order.
    adjustments: tuple[Adjustment, ...] = ()
    # In a survey with periods.
    units: Units | None = None
    # For an average of periods: their designs, whose rows follow one another.
    periods: tuple[Self, ...] = ()
    merged: Merged | None = None

    def adjusted(self, step: Adjustment) -> Self:
        """This design after one more step of weighting, which each replicate goes through too."""
        replicates = self.replicates
        if replicates:
            replicates, failures = step.repeat(replicates)
            if failures:
                raise InputError(
                    f"{len(failures):,} of the {replicates.count:,} replicate weights cannot go "
                    f"through {step.name}. {next(iter(failures.values()))}"
                )
        steps = (*self.adjustments, step)
        return replace(self, weights=step.after, replicates=replicates, adjustments=steps)

    def merging(self, group: Integers, groups: int) -> tuple[Self, Integers]:
        """A design with one row for each group in each PSU, and those rows' groups.

        A statistic of the groups alone comes out the same from it, and sooner. Replicates,
        adjustments and periods tell rows apart, so a design that has any stays as it is.
        """
        if self.replicates or self.adjustments or self.units:
            return self, group
        row, psu, group = number_pairs(self.psu, group, self.psus, groups)
        weights, *merged = (
            np.bincount(row, each).astype(float)
            for each in (self.weights, self.weights > 0, self.weights**2)
        )
        unnamed = replace(self, household=None, ids=None)
        return replace(unnamed, weights=weights, psu=psu, merged=Merged(*merged)), group

    @cached_property
    def linearisation(self) -> Linearisation:
        return Linearisation(self.adjustments, self.psu, self.psus)

    @property
    def psus(self) -> int:
        return self.stratum_of_psu.size

    @property
    def strata(self) -> int:
        return self.sampling_fraction.size

    @cached_property
    def psus_in_stratum(self) -> Integers:
        return np.bincount(self.stratum_of_psu)

    @cached_property
    def lonely(self) -> Flags:
        """(strata,) whether a stratum has one PSU that was not taken with certainty."""
        return (self.psus_in_stratum == 1) & (self.sampling_fraction < 1)

    @cached_property
    def stratum_factor(self) -> Floats:
        """(1 − fₕ) · nₕ / (nₕ − 1). A lonely PSU adds to the variance only under "adjust"."""
        psus, lonely_factor = self.psus_in_stratum, float(self.lonely_psu == "adjust")
        factor = np.where(psus > 1, psus / np.maximum(psus - 1, 1), lonely_factor)
        return (1 - self.sampling_fraction) * factor
