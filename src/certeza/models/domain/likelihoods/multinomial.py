"""The Dirichlet-multinomial for the shares of categories, and its form under a complex design.

A multinomial is a chain of binomials, in which factor k is the first k categories' share of the
first k + 1. The programs' δ is its complement; see stan/functions/shares.stan.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from certeza.arrays import Floats
from certeza.errors import InputError
from certeza.mcmc.guesses import Guess
from certeza.models.domain.guesses import INSIDE
from certeza.models.domain.inputs import Inputs
from certeza.models.domain.likelihoods.binomial import (
    JEFFREYS,
    Binomial,
    binomial,
    binomial_guess,
    binomial_statistics,
    complement,
    share_checks,
)
from certeza.models.domain.part import DomainPart
from certeza.models.domain.priors import Prior, choose_prior
from certeza.models.family import BINOMIAL
from certeza.models.labour import LABOUR_SHARES, labour_shares
from certeza.models.model import Draws
from certeza.toolkit import Beta, Dirichlet


@dataclass(frozen=True)
class MultinomialPart(DomainPart):
    factors: Sequence[Binomial]
    # The indicator of each category.
    shares: Sequence[str]

    @property
    def deltas(self) -> list[Binomial]:
        return [factor.complement() for factor in self.factors]

    @property
    def is_dirichlet(self) -> bool:
        """Whether each factor's trials, prior and observed, are the failures of the next."""
        found = binomial_statistics(self.deltas)
        chains = [
            (found["trials"], found["trials"] - found["successes"]),
            (found["prior_a"] + found["prior_b"], found["prior_b"]),
        ]
        return not any(factor.prior.bounds for factor in self.factors) and all(
            np.allclose(trials[..., :-1], failures[..., 1:], rtol=1e-9)
            for trials, failures in chains
        )

    @property
    def program(self) -> str:
        return "dirichlet_multinomial" if self.is_dirichlet else "generalised_dirichlet"

    def statistics(self) -> dict[str, Any]:
        found, size = binomial_statistics(self.deltas), {"K": len(self.shares)}
        if not self.is_dirichlet:
            return size | found
        return size | {
            "counts": np.column_stack([self.deltas[0].total["failures"], found["successes"]]),
            "alpha": np.append(found["prior_b"][0], found["prior_a"]),
        }

    def guesses(self) -> dict[str, Guess]:
        guess = binomial_guess(self.deltas)
        if self.is_dirichlet:
            guess = Guess(guess.low, guess.high, *INSIDE[BINOMIAL])
        return {"delta": guess}

    def figures(self, output: Mapping[str, Floats]) -> Draws:
        return dict(zip(self.shares, np.split(output["theta"], len(self.shares)), strict=True))

    def indicators(self, parameters: Draws) -> Draws:
        shares, remaining = {}, np.ones_like(parameters[self.factors[0].name])
        for share, factor in zip(self.shares[:0:-1], self.factors[::-1], strict=True):
            shares[share] = remaining * (1 - parameters[factor.name])
            remaining = remaining * parameters[factor.name]
        return {share: shares.get(share, remaining) for share in self.shares}


@dataclass(frozen=True)
class LabourPart(MultinomialPart):
    """Its factors are indicators too: participation, then unemployment among the active."""

    @property
    def deltas(self) -> list[Binomial]:
        participation, unemployment = self.factors
        return [unemployment, participation.complement()]

    def figures(self, output: Mapping[str, Floats]) -> Draws:
        unemployment, inactivity = np.split(output["delta"], 2)
        rates = {"participation_rate": 1 - inactivity, "unemployment_rate": unemployment}
        return super().figures(output) | rates

    def indicators(self, parameters: Draws) -> Draws:
        return labour_shares(*(parameters[factor.name] for factor in self.factors)) | parameters

    @property
    def transforms(self) -> dict[str, str]:
        return {"inactive_share": "participation_rate"}


def labour(inputs: Inputs, name: str, method: str) -> LabourPart:
    (weak_employment, weak_participation), joint = _dirichlet(inputs, "labour", 3)

    def factor(rate: str, weak: Beta, prior: Prior | None) -> Binomial:
        if prior and rate in inputs.priors:
            raise InputError(
                f"[priors.{rate}] and [priors.labour] set the same prior. Keep one of them."
            )
        prior = prior or choose_prior(rate, inputs.priors, weak)
        return binomial(inputs, method, inputs.indicators[rate], prior, weak)

    factors = [
        factor("participation_rate", weak_participation, joint[1] if joint else None),
        factor("unemployment_rate", weak_employment, complement(joint[0]) if joint else None),
    ]
    checks = share_checks(inputs, method, LABOUR_SHARES)
    return LabourPart(name, method, inputs.domains, factors, LABOUR_SHARES, checks=checks)


def multinomial(
    inputs: Inputs, name: str, method: str, indicator: str, shares: Sequence[str]
) -> MultinomialPart:
    weak, joint = _dirichlet(inputs, indicator, len(shares))
    first = inputs.indicators[shares[0]]
    # Each row's position among the categories.
    category = pl.col(*first.value.meta.root_names())
    factors = [
        binomial(
            inputs,
            method,
            replace(
                first, name=f"{indicator}[{k}]", value=pl.when(category <= k).then(category < k)
            ),
            joint[k - 1] if joint else Prior(beta),
            beta,
        )
        for k, beta in enumerate(weak, start=1)
    ]
    # The shares stand where the first categories are too rare to be a figure themselves.
    factors = [replace(factor, rule=factors[-1].rule) for factor in factors]
    checks = share_checks(inputs, method, shares)
    return MultinomialPart(name, method, inputs.domains, factors, shares, checks=checks)


def _dirichlet(
    inputs: Inputs, name: str, categories: int
) -> tuple[list[Beta], tuple[Prior, ...] | None]:
    """The factors of the default Dirichlet prior, and of the configured one if there is one."""
    weak = Dirichlet((JEFFREYS,) * categories).factors()
    settings = inputs.priors.get(name)
    if settings is None or settings.kind == "weak":
        return weak, None
    concentration = [1.0] * categories if settings.kind == "flat" else settings.parameters or []
    if len(concentration) != categories or min(concentration) <= 0:
        raise InputError(
            f'[priors.{name}] is a Dirichlet prior. Give it kind = "flat" or "weak", or '
            f"{categories} positive parameters, one for each category."
        )
    return weak, tuple(
        Prior(beta, kind=settings.kind, justification=settings.justification)
        for beta in Dirichlet(tuple(concentration)).factors()
    )
