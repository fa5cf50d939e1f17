"""Pydantic's errors, as one sentence of cause and remedy for each key."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from certeza.config.settings import Config
from certeza.suggestions import nearest

Key = tuple[str | int, ...]

UNSTATED = {
    "design.weight": "Name the column of weights, or write weight = false for a self-weighting "
    "sample.",
    "design.psu": "Name the column of primary sampling units, or write psu = false if rows were "
    "sampled one by one. Ignoring clusters makes errors look far too small.",
    "design": "Add a [design] section that states weight and psu.",
}
# By the start of pydantic's type of error.
EXPECTED = {
    "string_type": "text in quotes",
    "string_too_short": "text that is not empty",
    "path": "a path in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list in [brackets]",
    "tuple": "a list in [brackets]",
    "dict": "a table of keys",
    "model": "a table of keys",
}


def explain(error: ValidationError, settings: dict[str, Any]) -> list[str]:
    by_key: dict[Key, list[ErrorDetails]] = {}
    for detail in error.errors():
        by_key.setdefault(_key(detail, settings), []).append(detail)
    # A setting with several forms fails once for each. The failure that went deepest is its cause.
    outer = {key[:length] for key in by_key for length in range(len(key))}
    return [_sentence(key, details) for key, details in by_key.items() if key not in outer]


def _key(detail: ErrorDetails, settings: Any) -> Key:
    """Where an error lies in the file, without the names that pydantic gives to a key's forms."""
    key = []
    for part in detail["loc"]:
        if (isinstance(settings, dict) and part in settings) or (
            isinstance(settings, list) and isinstance(part, int) and part < len(settings)
        ):
            key.append(part)
            settings = settings[part]  # type: ignore[index]
    return (*key, detail["loc"][-1]) if detail["type"] == "missing" else tuple(key)


def _sentence(key: Key, details: list[ErrorDetails]) -> str:
    name = "".join(f" (item {part + 1})" if isinstance(part, int) else f".{part}" for part in key)
    name, kinds = name[1:] or "The configuration", {detail["type"]: detail for detail in details}
    if "missing" in kinds:
        return f"{name} is not stated. {UNSTATED.get(name, 'Add it.')}"
    if "extra_forbidden" in kinds:
        return f"{name} is not a known key.{_suggestion(key)}"
    if "too_long" in kinds:
        most = kinds["too_long"]["ctx"]["max_length"]
        return f"{name} has too many items, and the limit is {most:,}. Remove some."
    if "value_error" in kinds:
        return f"{name}: {kinds['value_error']['msg'].removeprefix('Value error, ').rstrip('.')}."
    # A value of the right type says more than the forms whose type it lacks.
    details = [detail for detail in details if not detail["type"].endswith("_type")] or details
    forms = " or ".join(dict.fromkeys(map(_expectation, details)))
    return f"{name} must be {forms}. {UNSTATED.get(name, 'Correct it.')}"


def _expectation(detail: ErrorDetails) -> str:
    if detail["type"] == "too_short":
        return f"at least {detail['ctx']['min_length']} long"
    for start, text in EXPECTED.items():
        if detail["type"].startswith(start):
            return text
    return detail["msg"].removeprefix("Input should be ").replace("False", "false")


def _suggestion(key: Key) -> str:
    known = _section_at(key[:-1]).model_fields
    if close := nearest(str(key[-1]), known, cutoff=0.8):
        return close
    homes = [
        f"[{name}]"
        for name, field in Config.model_fields.items()
        if name != "indicators"
        and any(key[-1] in section.model_fields for section in _sections(field.annotation))
    ]
    if homes:
        return f" It belongs under {' or '.join(homes)}."
    return nearest(str(key[-1]), known) or f" Use one of: {', '.join(known)}."


def _section_at(key: Key) -> type[BaseModel]:
    section: type[BaseModel] = Config
    for part in key:
        # Any other part is a name that the user chose.
        if field := section.model_fields.get(str(part)):
            section = next(_sections(field.annotation), section)
    return section


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)
