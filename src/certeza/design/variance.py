"""Design variances as R survey gives them: by linearisation, or from replicate weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from certeza.arrays import Floats
from certeza.config.survey import Replicates
from certeza.design.sample import Sample, Subsample
from certeza.design.statistics import Statistic


@dataclass(frozen=True)
class Linearised:
    """A statistic's sampling error, as PSU totals z of its weighted influence.

    V = Σₕ (1 − fₕ) · nₕ / (nₕ − 1) · Σᵢ (zₕᵢ − z̄ₕ)², over strata h and their nₕ PSUs i.
    """

    subsample: Subsample
    # (cells,)
    totals: Floats
    # Parts that reach every PSU of the nation: pairs of a (domains,) factor and (psus,) totals.
    national_parts: tuple[tuple[Floats, Floats], ...] = ()

    def variance(self) -> Floats:
        rows, sample = self.subsample, self.subsample.sample
        factor = _stratum_factor(sample)
        psus = sample.psus_in_stratum[rows.layer_stratum]
        centre = np.bincount(rows.cell_layer, self.totals) * _centring(sample)[rows.layer_stratum]
        squares = np.bincount(rows.cell_layer, (self.totals - centre[rows.cell_layer]) ** 2)
        # The stratum's PSUs that hold no member of the domain have z = 0.
        squares = squares + (psus - np.bincount(rows.cell_layer)) * centre**2
        variance = rows.sum_layers(factor[rows.layer_stratum] * squares)

        stratum = sample.stratum_of_psu
        for scale, totals in self.national_parts:
            centres = np.bincount(stratum, totals) * _centring(sample)
            spread = factor[stratum] * (totals - centres[stratum])
            variance += 2 * scale * rows.sum_cells(self.totals * spread[rows.cell_psu])
            for other_scale, other_totals in self.national_parts:
                variance += scale * other_scale * np.sum(spread * other_totals)

        if sample.settings.lonely_psu == "average":
            lonely = sample.lonely[rows.layer_stratum]
            variance *= 1 + rows.sum_layers(lonely) / rows.sum_layers(~lonely)
        return np.maximum(variance, 0)

    def times(self, scale: Floats) -> Self:
        parts = tuple((scale * own, totals) for own, totals in self.national_parts)
        return type(self)(self.subsample, self.totals * scale[self.subsample.cell_domain], parts)

    def plus(self, scale: Floats, nation: Self) -> Self:
        """The error of this statistic plus `scale` times a national one."""
        totals = np.zeros(self.subsample.sample.stratum_of_psu.size)
        totals[nation.subsample.cell_psu] = nation.totals
        totals += sum(own * part for own, part in nation.national_parts)
        return replace(self, national_parts=(*self.national_parts, (scale, totals)))


@dataclass(frozen=True)
class Replicated:
    """A statistic's sampling error, as its change under each replicate's weights.

    V = scale · Σᵣ rscaleᵣ · (θᵣ − centre)², centred on the replicates' mean, or on θ with `mse`.
    """

    settings: Replicates
    # (domains, replicates) θᵣ − θ
    changes: Floats

    def variance(self) -> Floats:
        settings, count = self.settings, self.changes.shape[1]
        usual_scale = {
            "bootstrap": 1 / (count - 1),
            "jackknife": 1 if settings.rscales else (count - 1) / count,
            "brr": 1 / (count * (1 - settings.fay) ** 2),
            "sdr": 4 / count,
        }[settings.method]
        rscales = np.array(settings.rscales or [1.0] * count)
        # As in R, a replicate that leaves the domain empty is dropped.
        usable = np.isfinite(self.changes) & (rscales > 0)
        changes = np.where(usable, self.changes, 0)
        if not (settings.method == "sdr" if settings.mse is None else settings.mse):
            changes -= (changes.sum(axis=1) / usable.sum(axis=1))[:, None]
        variance = (settings.scale or usual_scale) * np.sum(usable * rscales * changes**2, axis=1)
        return np.where(usable.any(axis=1), variance, np.nan)

    def times(self, scale: Floats) -> Self:
        return replace(self, changes=scale[:, None] * self.changes)

    def plus(self, scale: Floats, nation: Self) -> Self:
        """The error of this statistic plus `scale` times a national one."""
        return replace(self, changes=self.changes + scale[:, None] * nation.changes)


SamplingError = Linearised | Replicated


def sampling_error(statistic: Statistic) -> SamplingError:
    settings = statistic.subsample.sample.settings.replicates
    return _replicate(statistic, settings) if settings else _linearise(statistic)


def simple_random_variance(statistic: Statistic) -> Floats:
    """The variance under simple random sampling with replacement: deff's yardstick."""
    rows = statistic.subsample
    weighted = rows.weights * statistic.influence
    squares = rows.population * rows.sum_rows(weighted * statistic.influence)
    spread = squares - rows.sum_rows(weighted) ** 2
    # A constant leaves rounding error alone, which is no variance.
    return np.where(spread > 1e-9 * squares, spread, 0) / (rows.n - 1)


def psu_totals(statistic: Statistic) -> Floats:
    """(cells,) z = Σ w·u."""
    rows = statistic.subsample
    return rows.cell_totals(rows.weights * statistic.influence)


def _linearise(statistic: Statistic) -> Linearised:
    error = Linearised(statistic.subsample, psu_totals(statistic))
    if statistic.depends_on:
        slope, national = statistic.depends_on
        return error.plus(slope, _linearise(national))
    return error


def _replicate(statistic: Statistic, settings: Replicates) -> Replicated:
    rows = statistic.subsample
    changes = (
        _replicate_totals(rows, statistic.influence) - rows.total(statistic.influence)[:, None]
    )
    if statistic.denominator is not None:
        # For a ratio, θᵣ − θ = Σ wᵣ·u · X / Xᵣ exactly.
        x = statistic.denominator
        changes *= rows.total(x)[:, None] / _replicate_totals(rows, x)
    error = Replicated(settings, changes)
    if statistic.depends_on:
        slope, national = statistic.depends_on
        return error.plus(slope, _replicate(national, settings))
    return error


def _replicate_totals(rows: Subsample, values: Floats) -> Floats:
    """(domains, replicates) Σ wᵣ·y."""
    from scipy.sparse import csc_array

    starts = np.concatenate([[0], np.cumsum(rows.included)])
    shape = (rows.domains, rows.included.size)
    return csc_array((values.copy(), rows.domain, starts), shape) @ rows.sample.replicates


def _stratum_factor(sample: Sample) -> Floats:
    """(1 − fₕ) · nₕ / (nₕ − 1). A lonely PSU adds to the variance only under "adjust"."""
    psus = sample.psus_in_stratum
    lonely_factor = float(sample.settings.lonely_psu == "adjust")
    factor = np.where(psus > 1, psus / np.maximum(psus - 1, 1), lonely_factor)
    return (1 - sample.sampling_fraction) * factor


def _centring(sample: Sample) -> Floats:
    """What turns a stratum's sum into its centre z̄ₕ. A lonely PSU is centred at zero."""
    return np.where(sample.psus_in_stratum > 1, 1 / sample.psus_in_stratum, 0)
