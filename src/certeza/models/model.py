"""The interface that every model has.

A plan holds models. A model's domains are cut into blocks, which are fitted independently. A block
has parts, each of which is one call to Stan. A block can be pickled, so it can be fitted in another
process.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import polars as pl
from numpy.random import Generator

from certeza.arrays import Floats
from certeza.design.domains import domain_name
from certeza.mcmc.sampling import Tuning
from certeza.results.fits import Fits

Draws = dict[str, Floats]
Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Posterior:
    """A part's draws. A part that needs more between its steps subclasses this."""

    # By indicator, (the block's domains, chain, draw). A domain with no figure has NaN.
    figures: Draws
    # What belongs to no domain, such as a regression coefficient, each (chain, draw).
    parameters: Draws = field(default_factory=dict, kw_only=True)
    # For a figure that only rises or only falls with another, that other. It takes that other's
    # checks: exactly where they rest on ranks, and nearly for the folded R-hat and the MCSE.
    transforms: Mapping[str, str] = field(default_factory=dict, kw_only=True)


P = TypeVar("P", bound=Posterior)


@dataclass(frozen=True)
class Fit(Generic[P]):
    """A part's posterior, once it has been diagnosed and summarised."""

    posterior: P
    # The draws that are stored, from `Part.reported`.
    reported: Draws
    # The rows of the estimates table.
    estimates: pl.DataFrame
    # A row for each of `posterior.parameters`, in order, with the posteriors table's columns.
    parameters: pl.DataFrame


class Part(ABC, Generic[P]):
    """One call to Stan, as pure steps. `runner.fit_block` takes them in this order.

    It samples between `data` and `derive`, and diagnoses every figure and parameter after
    `benchmark`. If a check fails, it samples again by the rule in `mcmc.call`. `earlier` is the
    posterior of the part before this one in its block.
    """

    @property
    @abstractmethod
    def program(self) -> str:
        """The name of a file in stan/."""

    @abstractmethod
    def data(self) -> Mapping[str, Any]:
        """The program's data block."""

    @abstractmethod
    def tuning(self, warmup: int) -> Tuning:
        """How the first attempt is sampled."""

    @abstractmethod
    def derive(self, output: Mapping[str, Floats], earlier: P | None, random: Generator) -> P:
        """The figures, from Stan's outputs, each (size, chain, draw)."""

    def benchmark(self, posterior: P, earlier: P | None, random: Generator) -> P:
        """The figures, made to agree with figures from outside the model."""
        return posterior

    def reported(self, posterior: P, earlier: P | None) -> Draws:
        """The draws to store. A figure that is NaN here was diagnosed, but gets no estimate."""
        return posterior.figures

    def assess(self, fit: Fit[P], random: Generator) -> Tables:
        """The model's own tables, such as predictive checks. One may replace "estimates"."""
        return {}


@dataclass(frozen=True)
class Block:
    # The key columns, with a row for each domain in the order of the parts' arrays.
    domains: pl.DataFrame
    parts: Sequence[Part[Any]]
    # That of the first part's call, within the model. It seeds the call, so a block's draws do
    # not depend on which other blocks are fitted.
    number: int = 1


@dataclass(frozen=True)
class Model:
    name: str
    method: str
    blocks: Sequence[Block]
    # The tables that need no draws.
    tables: Tables = field(default_factory=dict)
    # Whether its blocks may go to a cluster. An area's direct figure can be one household's.
    portable: bool = False


@dataclass(frozen=True)
class Plan:
    models: Sequence[Model]
    # The tables that belong to no one model.
    tables: Tables = field(default_factory=dict)

    @classmethod
    def join(cls, plans: Iterable[Self]) -> Self:
        plans = list(plans)
        tables = Fits.join([Fits(plan.tables) for plan in plans]).tables
        return cls([model for plan in plans for model in plan.models], tables)

    def involving(self, domains: Collection[str]) -> Self:
        """With only the blocks that hold one of these domains, named as "<domain>=<code>"."""
        holds_one = domain_name.is_in(list(domains)).any()

        def narrowed(model: Model) -> Model:
            blocks = [block for block in model.blocks if block.domains.select(holds_one).item()]
            return replace(model, blocks=blocks)

        return replace(self, models=[narrowed(model) for model in self.models])
