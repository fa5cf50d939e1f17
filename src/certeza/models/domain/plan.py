"""Which domain models a run needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial

import numpy as np
import polars as pl

from certeza.config import Config
from certeza.design.domains import Role
from certeza.errors import InputError
from certeza.models.domain.blocks import in_blocks
from certeza.models.domain.inputs import Inputs
from certeza.models.domain.likelihoods import binomial, multinomial, normal, normal_mean, poisson
from certeza.models.domain.part import UNWEIGHTED, WEIGHTED, DomainPart
from certeza.models.domain.sequential import carry_forward
from certeza.models.model import Plan
from certeza.prepare.indicators import POVERTY, category_names
from certeza.prepare.prepared import Prepared

LOG_INCOME = ("log_income_mean", "log_income_variance", "log_income_sd")

# From the inputs, a model's name and a method.
Builder = Callable[[Inputs, str, str], DomainPart]


def plan_models(
    prepared: Prepared, direct: pl.DataFrame, config: Config, input_hashes: Mapping[str, str]
) -> Plan:
    parts = domain_parts(prepared, direct, config)
    parts, sources = carry_forward(parts, prepared, direct, config, input_hashes["survey"])
    return Plan([in_blocks(part) for part in parts], sources)


@np.errstate(divide="ignore", invalid="ignore")
def domain_parts(prepared: Prepared, direct: pl.DataFrame, config: Config) -> list[DomainPart]:
    """Each model over all of its domains, from this round alone."""
    breakdowns = [
        each for each in prepared.breakdowns if config.sampler.breakdowns or each.role != Role.GROUP
    ]
    least = config.confidentiality.minimum_rows
    inputs = Inputs(prepared.survey, prepared.indicators, breakdowns, config.priors, least, direct)
    parts = list(_parts(inputs, config))
    _refuse_unused_priors(inputs, parts)
    return parts


def builder(
    inputs: Inputs, model: str, name: str, shares: Sequence[str], sd: float | None
) -> Builder:
    """For a user's indicator, by the name of its model."""
    if model == "multinomial":
        return partial(multinomial.multinomial, indicator=name, shares=shares)
    if model == "binomial":
        return partial(binomial.proportions, indicators=[name])
    if model == "poisson":
        return partial(poisson.count, indicator=inputs.indicators[name])
    if sd is not None:
        return partial(normal_mean.known_sd, indicator=inputs.indicators[name], sd=sd)
    return partial(normal.unknown_variance, names=(name, f"{name}.variance", f"{name}.sd"))


def _parts(inputs: Inputs, config: Config) -> Iterator[DomainPart]:
    def both_ways(name: str, build: Builder) -> list[DomainPart]:
        return [build(inputs, name, WEIGHTED), build(inputs, f"{name}_unweighted", UNWEIGHTED)]

    if config.income:
        yield from both_ways("income", partial(normal.unknown_variance, names=LOG_INCOME))
        yield from normal_mean.mean_income(inputs)
    if rates := [rate for rate in POVERTY if rate in inputs.indicators]:
        yield binomial.proportions(inputs, "poverty", WEIGHTED, rates)
    if config.labour:
        yield from both_ways("labour", multinomial.labour)
    for name, settings in config.indicators.items():
        if settings.model:
            shares = category_names(name, settings)
            build = builder(inputs, settings.model, name, shares, settings.sd)
            # The prefix keeps a user's name from taking that of a built-in model.
            yield from both_ways(f"user-{name}", build)


def _refuse_unused_priors(inputs: Inputs, parts: Sequence[DomainPart]) -> None:
    # The factors of a multinomial, such as education[2], share the prior of its indicator.
    known = sorted({each.name.partition("[")[0] for part in parts for _, each in part.parameters})
    known += ["labour"] if any(part.name == "labour" for part in parts) else []
    problems = [
        f"[priors.{name}] is not a parameter of any model in this run. "
        f"Use one of: {', '.join(get_close_matches(name, known, n=1) or known)}."
        for name in inputs.priors
        if name not in known
    ]
    if problems:
        raise InputError(*problems)
