"""An earlier round's posterior as this round's prior.

Each likelihood is kept as statistics that add up, so the old posterior is the first prior and
the old statistics. Discounting them is the power prior (Ibrahim and Chen 2000), and without a
discount the order of the rounds cannot matter.
"""

import hashlib
from dataclasses import replace

import numpy as np
import polars as pl

from certeza.bayes.inputs import Inputs
from certeza.bayes.model import Factor, Model
from certeza.config import Config
from certeza.errors import InputError
from certeza.results import store
from certeza.results.run import Run


def carry_forward(
    inputs: Inputs, models: list[Model], file_hash: str
) -> tuple[list[Model], pl.DataFrame]:
    """The models with earlier rounds' evidence, and the fingerprints of all the data in them."""
    config = inputs.config
    fingerprints = [file_hash, _content_fingerprint(inputs)]
    sources = pl.DataFrame({"survey": config.survey.name, "fingerprint": fingerprints})
    if config.previous is None:
        return models, sources
    earlier = store.load(config.previous.run)
    _refuse_unfit(earlier, config, fingerprints)
    weight = config.previous.discount * (1 - config.previous.overlap)
    stored = earlier.tables["evidence"].partition_by("model", "statistic", as_dict=True)

    def with_past(model: Model, factor: Factor) -> Factor:
        past = {}
        for name in factor.evidence:
            if (rows := stored.get((model.name, f"{factor.name}:{name}"))) is not None:
                rows = inputs.domains.join(
                    rows, on=["domain", "code"], how="left", maintain_order="left"
                )
                past[name] = weight * rows["value"].fill_null(0).to_numpy()
        return replace(factor, past=past)

    models = [replace(m, factors=[with_past(m, factor) for factor in m.factors]) for m in models]
    if not any(factor.past for model in models for factor in model.factors):
        raise InputError(
            "The run in previous.run has none of this run's models. Name an earlier round of "
            "the same indicators, or remove [previous]."
        )
    return models, pl.concat([earlier.tables["sources"], sources])


def evidence_table(model: Model, domains: pl.DataFrame) -> pl.DataFrame:
    """A domain that cannot be fitted this round keeps what earlier rounds knew of it."""
    return pl.concat(
        domains.with_columns(
            model=pl.lit(model.name),
            statistic=pl.lit(f"{factor.name}:{name}"),
            value=np.where(factor.rule == "", total, factor.past.get(name, 0.0)),
        )
        for factor in model.factors
        for name, total in factor.total.items()
    )


def _content_fingerprint(inputs: Inputs) -> str:
    """The same for the same respondents in another file format or row order."""
    national = inputs.direct.table.filter(pl.col("domain") == inputs.partitions[0].name)
    rows = national.sort("indicator").select("indicator", "n", "estimate").iter_rows()
    # Six digits, so that a copy saved in single precision is recognised too.
    text = ";".join(f"{name},{n},{estimate or 0:.6g}" for name, n, estimate in rows)
    return hashlib.sha256(text.encode()).hexdigest()


def _refuse_unfit(earlier: Run, config: Config, fingerprints: list[str]) -> None:
    if not earlier.passed:
        raise InputError("The run in previous.run failed its diagnostics. Name one that passed.")
    if earlier.manifest["regions"] is not None:
        raise InputError("The run in previous.run holds only some regions. Name a whole run.")
    counted = earlier.tables["sources"].filter(pl.col("fingerprint").is_in(fingerprints))
    if counted.height:
        raise InputError(
            f'This data is already in the posterior of previous.run, as "{counted["survey"][0]}", '
            "and would be counted twice. Name a run of other data, or remove [previous]."
        )
    old, new = _definitions(earlier.config), _definitions(config)
    if differing := [key for key in old if key in new and old[key] != new[key]]:
        raise InputError(
            f"The run in previous.run defines {', '.join(differing)} differently, so its "
            "posterior is about something else. Use the same definitions, or remove [previous]."
        )


def _definitions(config: Config) -> dict[str, object]:
    definitions: dict[str, object] = {
        f"indicators.{name}": settings.model_dump(exclude={"label", "weight"})
        for name, settings in config.indicators.items()
    }
    if config.domains.region:
        definitions["domains.region"] = config.domains.region
    if config.labour:
        definitions["labour.minimum_age"] = config.labour.minimum_age
    return definitions
