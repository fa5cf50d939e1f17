"""Whether two runs measure the same things."""

import json
from typing import Any

import polars as pl

from certeza.config import Config
from certeza.results.run import Run

# Settings that say how a quantity is weighted, modelled or named, and not what it is.
INCIDENTAL = {"weight", "label", "definition", "currency", "model", "sd", "excluded"}
# Leaving one of these out only leaves out the figures that need it.
OPTIONAL = {"income.poverty_line", "income.extreme_poverty_line", "report.currency"}


def differences_in_meaning(run: Run, config: Config, domains: pl.DataFrame) -> list[str]:
    """What sets a stored run apart from a second, given its domain, code and label columns."""
    a, b = _definitions(run.config), _definitions(config)
    return [
        f"The runs define {key} differently: {a[key]} in the first and {b[key]} in the second. "
        "Run both rounds with the same definition."
        for key in a
        if key in b and a[key].casefold() != b[key].casefold()
    ] + _recoded(run.estimates, domains)


def _definitions(configured: Config) -> dict[str, str]:
    """The settings that say what is measured, by their keys in the configuration."""
    config = configured.model_dump(mode="json")
    sections = {name: config[name] for name in ("income", "poverty", "labour") if config[name]}
    sections |= {f"indicators.{name}": each for name, each in config["indicators"].items()}
    sections |= {f"domains.bands.{name}": each for name, each in config["domains"]["bands"].items()}
    settings = {
        f"{name}.{key}": value
        for name, section in sections.items()
        for key, value in section.items()
        if key not in INCIDENTAL
    }
    settings["report.currency"] = config["report"]["currency"]
    if region := config["domains"]["region"]:
        settings["domains.region"] = region
    if config["poverty"] or settings.get("income.poverty_line") is not None:
        settings["poverty"] = "a category in the file" if config["poverty"] else "income and a line"
    return {
        key: "nothing" if value is None else json.dumps(_ordered(value), ensure_ascii=False)
        for key, value in settings.items()
        if value is not None or key not in OPTIONAL
    }


def _ordered(value: Any) -> Any:
    """The order of codes and of keys means nothing, and nor does 1.0 against 1."""
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return sorted(map(_ordered, value), key=str)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _recoded(first: pl.DataFrame, second: pl.DataFrame) -> list[str]:
    """A domain may be renamed, but a name that moved to another code means that codes changed."""
    a, b = (
        domains.select("domain", "code", "label")
        .unique(maintain_order=True)
        .filter(pl.struct("domain", "label").is_unique())
        for domains in (first, second)
    )
    moved = a.join(b, ["domain", "label"], maintain_order="left").filter(
        pl.col("code") != pl.col("code_right")
    )
    return [
        f'The runs code {domain} differently: "{label}" is {old} in the first and {new} in the '
        "second. Give both files the same codes."
        for domain, old, label, new in moved.unique("domain", keep="first").sort("domain").rows()
    ]
