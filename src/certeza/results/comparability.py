"""Whether two runs measure the same things."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from certeza.config import Config
from certeza.config.preparation import paired
from certeza.config.topics import exact
from certeza.expressions import parse
from certeza.results.run import Run

# Settings that say how a quantity is weighted, modelled or named, and not what it is.
INCIDENTAL = {"weight", "label", "definition", "currency", "model", "sd", "excluded"}
# The ends of the keys that hold SQL.
CONDITIONS = (".where", ".deprived", ".head", ".informal", ".wants_hours", ".potential")
# A run that leaves one of these out says nothing against a run that has it.
OPTIONAL = {"poverty_line", "extreme_poverty_line", "currency", "no_codes"}
OPTIONAL |= {
    "informal",
    "hours",
    "wants_hours",
    "full_time_hours",
    "potential",
    "earnings",
    "income",
}


def differences_in_meaning(run: Run, config: Config, domains: pl.DataFrame) -> list[str]:
    """What sets a stored run apart from a second, given its domain, code and label columns."""
    a, b = _definitions(run.config), _definitions(config)
    return [
        f"The runs define {key} differently: {a[key]} in the first and {b[key]} in the second. "
        "Run both rounds with the same definition."
        for key in a
        if key in b and _meaning(key, a[key]) != _meaning(key, b[key])
    ] + _recoded(run.estimates, domains)


def behind(columns: Iterable[str], config: Config) -> dict[str, str | None]:
    """These columns and all that they are derived from, in lower case, with the SQL of each."""
    derived = {name.casefold(): sql for name, sql in config.derive.items()}
    found: dict[str, str | None] = {}
    waiting = list(columns)
    while waiting:
        if (name := waiting.pop().casefold()) not in found:
            sql = found[name] = derived.get(name)
            waiting += parse(sql).meta.root_names() if sql else []
    return found


def _definitions(configured: Config) -> dict[str, str]:
    """The settings that say what is measured, by their keys in the configuration."""
    config = configured.model_dump(mode="json")
    topics = ("income", "poverty", "labour", "work", "households")
    sections = {name: config[name] for name in topics if config[name]}
    for name, line in config["income"]["lines"].items() if config["income"] else ():
        sections[f"income.lines.{name}"] = line
    if index := configured.deprivation:
        weights = {name: round(weight, 9) for name, weight in index.weights.items()}
        sections["deprivation"] = {"cutoff": float(exact(index.cutoff)), "weights": weights}
        for name, each in index.indicators.items():
            sections[f"deprivation.indicators.{name}"] = {"deprived": each.deprived}
    sections |= {f"indicators.{name}": each for name, each in config["indicators"].items()}
    sections |= {f"domains.bands.{name}": each for name, each in config["domains"]["bands"].items()}
    settings = {
        f"{name}.{key}": value
        for name, section in sections.items()
        for key, value in section.items()
        if key not in INCIDENTAL and key != "lines"
    }
    used = behind(_columns(settings, configured), configured)
    settings |= {f"derive.{name}": sql for name, sql in used.items() if sql}
    for join in config["survey"]["join"]:
        for name, source in _names(join["columns"] or []).items():
            if name in used:
                settings[f"the joined column {name}"] = {"from": source, "on": _names(join["on"])}
    settings["report.currency"] = config["report"]["currency"]
    if region := config["domains"]["region"]:
        settings["domains.region"] = region
    if config["poverty"] or settings.get("income.poverty_line") is not None:
        settings["poverty"] = "a category in the file" if config["poverty"] else "income and a line"
    return {
        key: "nothing" if value is None else json.dumps(_ordered(value), ensure_ascii=False)
        for key, value in settings.items()
        if value is not None or key.rpartition(".")[2] not in OPTIONAL
    }


def _columns(settings: dict[str, Any], config: Config) -> list[str]:
    """Every name in the settings that may be a column's."""
    names = [name for parts in config.domains.splits for name in parts]
    for key, value in settings.items():
        if key.endswith(CONDITIONS) and value:
            names += parse(value).meta.root_names() if isinstance(value, str) else list(value)
        elif isinstance(value, str):
            names.append(value)
    return names


def _names(given: str | list[str] | dict[str, str]) -> dict[str, str]:
    """Columns by their name in the survey, with their name in a joined file."""
    return {name.casefold(): source for name, source in paired(given).items()}


def _meaning(key: str, definition: str) -> str:
    """Letter case means nothing, and nor does space in SQL, except within its quoted text."""
    if not (definition.startswith('"') and (key.startswith("derive.") or key.endswith(CONDITIONS))):
        return definition.casefold()
    parts = json.loads(definition).split("'")
    return "'".join(
        text if at % 2 else "".join(text.casefold().split()) for at, text in enumerate(parts)
    )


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
