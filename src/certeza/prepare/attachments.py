"""The logo and the map's shapes, checked before any fit and stored with the run."""

import json
from pathlib import Path
from xml.etree import ElementTree

from certeza import limits
from certeza.codes import keys_of
from certeza.config import Config
from certeza.config.report import Map
from certeza.design.domains import Breakdown
from certeza.errors import InputError
from certeza.prepare.predictors import predictor_names
from certeza.prepare.prepared import Prepared
from certeza.suggestions import first_few, nearest

MAP = "map.json"
LOGOS = {"logo.png": "image/png", "logo.jpg": "image/jpeg", "logo.svg": "image/svg+xml"}
LOGO_BYTES = 500_000
LISTED = 50


def read_attachments(config: Config, prepared: Prepared) -> dict[str, bytes]:
    """The files that pages need. Anything in [report] that does not fit the survey is refused."""
    settings = config.report
    if problems := _unknown_headlines(config, prepared) + _unknown_labels(config):
        raise InputError(*problems)
    attachments = _read_logo(settings.logo) if settings.logo else {}
    if settings.map:
        if prepared.regions is None:
            raise InputError("A map needs regions. Set domains.region, or remove [report.map].")
        attachments[MAP] = _read_map(settings.map, prepared.regions)
    return attachments


def _unknown_headlines(config: Config, prepared: Prepared) -> list[str]:
    known = prepared.publishable
    return [
        f'report.headline names "{name}", which this run does not publish.{nearest(name, known)} '
        f"Choose among {_listed(known)}."
        for name in config.report.headline
        if name not in known
    ]


def _unknown_labels(config: Config) -> list[str]:
    known = [column for columns in config.domains.splits for column in columns]
    if areas := config.small_area:
        known += filter(None, [areas.benchmark, *areas.covariates, *predictor_names(config)])
        known += [name for names in areas.candidates.values() for name in names]
    return [
        f"report.labels.{name} names no column of [domains] or [small_area].{nearest(name, known)} "
        "Correct or remove it."
        for name in config.report.labels
        if name not in known
    ]


def _read_logo(path: Path) -> dict[str, bytes]:
    limits.enforce(path.stat().st_size, LOGO_BYTES, f"bytes in {path}", "Save a smaller logo.")
    image = path.read_bytes()
    if image.startswith(b"\x89PNG\r\n\x1a\n"):
        return {"logo.png": image}
    if image.startswith(b"\xff\xd8\xff"):
        return {"logo.jpg": image}
    if _is_svg(image):
        return {"logo.svg": image}
    raise InputError(f"{path} is not a PNG, JPEG or SVG image. Save report.logo as one of these.")


def _is_svg(image: bytes) -> bool:
    try:
        return ElementTree.fromstring(image).tag == "{http://www.w3.org/2000/svg}svg"
    except (ElementTree.ParseError, LookupError, ValueError):
        return False


def _read_map(settings: Map, regions: Breakdown) -> bytes:
    from certeza.inputs.boundaries import read_boundaries
    from certeza.inputs.outlines import draw_outlines

    written, areas = read_boundaries(settings)
    keys = [key or "" for key in keys_of(written)]
    drawn = set(keys)
    surveyed = dict(zip(keys_of(regions.codes), regions.codes, strict=True))
    if missing := [code for key, code in surveyed.items() if key not in drawn]:
        spare = [text for key, text in zip(keys, written, strict=True) if key not in surveyed]
        raise InputError(
            f'The keys in field "{settings.key}" of {settings.path} do not match the codes of '
            f'"{regions.name}". Regions with no shape: {_listed(missing)}. Shapes with no region: '
            f"{_listed(spare) or 'none'}. Correct report.map.key or report.map.encoding, or give a "
            "map of these regions."
        )
    return json.dumps(draw_outlines(keys, areas), separators=(",", ":")).encode()


def _listed(names: list[str]) -> str:
    return first_few((f'"{name}"' for name in dict.fromkeys(names)), LISTED)
