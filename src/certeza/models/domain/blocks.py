"""From a part that covers every domain to a model: its blocks, and what needs no draws."""

from dataclasses import replace

import numpy as np
import polars as pl

from certeza.models.domain.conflict import in_conflict
from certeza.models.domain.part import WEIGHTED, DomainPart
from certeza.models.model import Block, Model

# Domains in a call. Larger calls take smaller steps, and smaller ones start more processes.
BLOCK_SIZE = 40


@np.errstate(divide="ignore", invalid="ignore")
def in_blocks(part: DomainPart) -> Model:
    tables = {"estimates": _empty_estimates(part), "evidence": _evidence(part)}
    if part.method == WEIGHTED:
        tables["priors"] = _priors(part)
        part = replace(part, conflict=in_conflict(part.factors))
    fitted = np.flatnonzero(np.any([factor.rule == "" for factor in part.factors], axis=0))
    cuts = np.array_split(fitted, -(-fitted.size // BLOCK_SIZE)) if fitted.size else []
    blocks = [
        Block(piece.domains, [piece], number) for number, piece in enumerate(map(part.at, cuts), 1)
    ]
    return Model(part.name, part.method, blocks, tables, portable=True)


def _empty_estimates(part: DomainPart) -> pl.DataFrame:
    """A row, with its rule, for each figure that the model leaves empty."""
    own_rule = {factor.name: factor.rule for factor in part.factors}
    rules = list(own_rule.values())
    first_rule = np.select([rule != "" for rule in rules], rules, "")
    withheld = part.withheld
    frames = [
        part.domains.with_columns(
            indicator=pl.lit(name),
            method=pl.lit(part.method),
            rule=np.where(unfitted, own_rule.get(name, first_rule), withheld.get(name, "")),
        )
        for name, unfitted in part.unfitted.items()
    ]
    # A domain that is "not_modelled" here has its figure from another model.
    return pl.concat(frames).filter(~pl.col("rule").is_in(["", "not_modelled"]))


def _evidence(part: DomainPart) -> pl.DataFrame:
    """A domain that cannot be fitted this round keeps what earlier rounds knew of it."""
    return pl.concat(
        part.domains.with_columns(
            model=pl.lit(part.name),
            statistic=pl.lit(f"{factor.name}:{name}"),
            value=np.where(factor.rule == "", total, factor.earlier[name]),
        )
        for factor in part.factors
        for name, total in factor.total.items()
    )


def _priors(part: DomainPart) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "model": part.name,
            "indicator": parameter.name,
            "kind": parameter.prior.kind,
            "distribution": parameter.prior.describe(),
            "justification": parameter.prior.justification,
        }
        for _, parameter in part.parameters
    )
