"""From a TOML file to a checked configuration."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from certeza.config.explanations import explain
from certeza.config.settings import Config
from certeza.errors import InputError

MOST_BYTES = 10**6
# The built-in indicators and topics, and the dimensions of a posterior.
RESERVED_NAMES = {
    *("income_mean", "income_median", "log_income_mean", "log_income_variance", "log_income_sd"),
    *("gini", "quintile_ratio", "relative_poverty_rate", "poverty_rate", "extreme_poverty_rate"),
    *("poverty_gap", "poverty_severity", "poor_total", "population_total"),
    *("employed_share", "unemployed_share", "inactive_share", "employed_total"),
    *("unemployed_total", "participation_rate", "unemployment_rate"),
    *("design", "domains", "income", "poverty", "extreme_poverty", "labour"),
    *("chain", "draw", "domain"),
}


def load_config(path: Path, data: Path | None = None) -> Config:
    """Read a configuration. `data` replaces `survey.path`."""
    settings = _read_toml(path)
    if data and isinstance(settings.get("survey"), dict):
        settings["survey"]["path"] = data.absolute()
    try:
        config = Config.model_validate(settings, context={"folder": path.parent})
        problems = _conflicts(config)
    except ValidationError as error:
        problems = explain(error, settings)
    if problems:
        raise InputError(*(f"{path.name}: {problem}" for problem in problems))
    return config


def _read_toml(path: Path) -> dict[str, Any]:
    remedy = 'Give a TOML configuration; "certeza init FILE" writes one for a survey file.'
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES:,} bytes long. {remedy}")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        problem = f"Cannot open the configuration {path}: {error.strerror}. {remedy}"
    except UnicodeError:
        problem = f"{path.name} is not text in UTF-8. {remedy} If it is one, save it as UTF-8."
    except tomllib.TOMLDecodeError as error:
        problem = f"{path.name} is not valid TOML: {error}. {_toml_remedy(text, str(error))}"
    raise InputError(problem)


def _toml_remedy(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if "\\" in line:
        return "Write a Windows path with forward slashes, or in single quotes: 'C:\\data\\a.sav'."
    if re.search("[“”‘’\u00a0]", line):
        return "Replace curly quotes and non-breaking spaces with plain ones."
    if "twice" in error or "overwrite" in error:
        return "State each section and key once."
    return 'Write key = "text", key = 1234.5, key = [1, 2] or key = false, under a [section].'


def _conflicts(config: Config) -> list[str]:
    """The problems that lie between sections."""
    problems = [
        f'indicators.{name} needs another name: up to 60 lower-case letters, digits and "_", '
        "starting with a letter, and not that of a built-in indicator or topic."
        for name in config.indicators
        if name in RESERVED_NAMES or not re.fullmatch("[a-z][a-z0-9_]{0,59}", name)
    ]
    income = config.income
    if config.poverty and income and (income.poverty_line or income.extreme_poverty_line):
        problems.append("Both [poverty] and the lines of [income] define poverty. Keep one.")
    domains = {name.casefold() for parts in config.domains.splits for name in parts}
    if income and income.column.casefold() in domains - set(config.domains.bands):
        problems.append("Incomes cannot be published as domains. Group them with domains.bands.")
    topics = {"income": income, "poverty": config.poverty, "labour": config.labour} | {
        f"indicators.{name}": indicator for name, indicator in config.indicators.items()
    }
    problems += [
        f"{name}.weight cannot be used with design.replicates, which stand in for design.weight "
        "alone. Give that topic a configuration of its own."
        for name, topic in topics.items()
        if topic and topic.weight and config.design.replicates
    ]
    return problems
