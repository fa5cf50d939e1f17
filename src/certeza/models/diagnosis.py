"""A posterior's convergence checks and summaries, as rows of the stored tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from certeza.arrays import Floats
from certeza.mcmc.diagnostics import convergence, judge
from certeza.mcmc.summaries import summarise
from certeza.models.model import Draws, Posterior
from certeza.results.columns import curves

# Quantities measured at a time: few enough to stay in the processor's cache.
AT_ONCE = 12

# A figure and its domain's position, or a parameter and None.
Quantity = tuple[str, int | None]


@dataclass(frozen=True)
class Diagnosis:
    # A row for each check of the call and of each quantity.
    checks: pl.DataFrame
    # A row for each parameter, then for each figure.
    summaries: pl.DataFrame

    @property
    def passed(self) -> bool:
        return not (self.checks["verdict"] == "fail").any()


def diagnose(
    posterior: Posterior, domains: pl.DataFrame, health: Mapping[str, Floats]
) -> Diagnosis:
    """`health` holds the checks of the call as a whole."""
    names = pl.Series(list(posterior.parameters), dtype=pl.String)
    of_parameters = domains.clear(len(names)).with_columns(indicator=names)
    labels = pl.concat([of_parameters, figure_labels(posterior.figures, domains)])
    quantities: dict[Quantity, Floats] = {(k, None): v for k, v in posterior.parameters.items()}
    for name, draws in posterior.figures.items():
        quantities |= {(name, at): draws[at] for at in _with_draws(draws).tolist()}
    checked = _convergence(quantities, posterior.transforms)
    summary = _in_batches(summarise, list(quantities.values()))
    summary |= checked | {"mcse": checked["mcse"] * summary["sd"]}
    columns = {name: each if each.ndim == 1 else curves(each) for name, each in summary.items()}
    checks = pl.concat([judge(labels.clear(1), health), judge(labels, checked)])
    return Diagnosis(checks, labels.hstack(pl.DataFrame(columns)))


def figure_labels(figures: Draws, domains: pl.DataFrame) -> pl.DataFrame:
    """The domain and indicator of each figure that has draws."""
    found = [_with_draws(draws) for draws in figures.values()]
    indicators = np.repeat(list(figures), [each.size for each in found]).tolist()
    return domains[np.concatenate(found)].with_columns(
        indicator=pl.Series(indicators, dtype=pl.String)
    )


def _with_draws(draws: Floats) -> np.ndarray:
    return np.flatnonzero(~np.isnan(draws[:, 0, 0]))


def _convergence(
    quantities: Mapping[Quantity, Floats], transforms: Mapping[str, str]
) -> dict[str, Floats]:
    sources = [
        source if (source := (transforms.get(name, name), at)) in quantities else (name, at)
        for name, at in quantities
    ]
    place = {source: at for at, source in enumerate(dict.fromkeys(sources))}
    checked = _in_batches(convergence, [quantities[source] for source in place])
    return {name: values[[place[each] for each in sources]] for name, values in checked.items()}


def _in_batches(
    measure: Callable[[Floats], dict[str, Floats]], quantities: Sequence[Floats]
) -> dict[str, Floats]:
    parts = [
        measure(np.array(quantities[start : start + AT_ONCE], dtype=float))
        for start in range(0, len(quantities), AT_ONCE)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
