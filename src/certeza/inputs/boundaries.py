"""The polygons of a shapefile or a GeoJSON file, each with its key."""

import json
import re
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import shapefile
import shapely
from shapely.geometry import shape

from certeza import limits
from certeza.codes import code_text
from certeza.config.report import Map
from certeza.errors import InputError
from certeza.suggestions import fold, nearest

MAP_BYTES = 200 * 10**6
MOST_SHAPES = 100_000
SMALLER = "Simplify the boundaries in a GIS program first."
# What the two readers raise on a file that is cut short or holds something else.
DAMAGE = (
    shapefile.ShapefileException,
    shapely.errors.ShapelyError,
    struct.error,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def read_boundaries(settings: Map) -> tuple[list[str], np.ndarray]:
    """The key ("" where empty) and the geometry of each feature that has an area."""
    path = settings.path
    reader = {".shp": _shapefile, ".geojson": _geojson, ".json": _geojson}.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is not a map. Set report.map.path to a .shp or .geojson file.")
    limits.enforce(path.stat().st_size, MAP_BYTES, f"bytes in {path}", SMALLER)
    try:
        outlines = reader(settings)
        limits.enforce(len(outlines), MOST_SHAPES, f"shapes in {path}", "Merge each area's parts.")
        features = [(key, _polygons(shape(outline))) for key, outline in outlines]
    except InputError:
        raise
    except DAMAGE:
        raise InputError(
            f"{path} is damaged, or is not a shapefile or a GeoJSON feature collection. "
            "Export it again from a GIS program."
        ) from None
    areas = [(key, area) for key, area in features if 0 < area.area < np.inf]
    if not areas:
        raise InputError(
            f"{path} holds no polygon. Give the regions as areas, not points or lines."
        )
    keys = ["" if key is None else code_text(key) for key, _ in areas]
    return keys, np.array([area for _, area in areas])


def _shapefile(settings: Map) -> list[tuple[Any, Any]]:
    path = settings.path
    beside = {file.suffix.lower(): file for file in path.parent.iterdir() if file.stem == path.stem}
    if ".dbf" not in beside:
        raise InputError(
            f"{path.with_suffix('.dbf')} is missing. It holds the shapefile's keys, so copy it "
            f"beside {path.name}."
        )
    with ExitStack() as stack:
        parts = {
            part: stack.enter_context(beside[f".{part}"].open("rb"))
            for part in ("shp", "shx", "dbf")
            if f".{part}" in beside
        }
        encoding = settings.encoding or _code_page(beside.get(".cpg"))
        _decode(b"a", encoding, path)
        reader = shapefile.Reader(encoding=encoding, encodingErrors="replace", **parts)
        key = _key_field(settings, [field.name for field in reader.fields[1:]])
        # Deleted records stay as None, so that the others keep their shapes.
        records = reader.iterRecords(fields=[key], deleted_as_None=True)
        features = [
            (record[0], outline)
            for record, outline in zip(records, reader.iterShapes(), strict=True)
            if record and outline and outline.shapeType != shapefile.NULL
        ]
    if any("\ufffd" in str(key) for key, _ in features):
        raise _wrong_encoding(encoding, path)
    return features


def _code_page(file: Path | None) -> str:
    """Python's name for what a .cpg holds, such as "ANSI 1252", "OEM 850", "88591" or "UTF-8"."""
    stated = file.read_text("utf-8-sig").strip() if file else ""
    if number := re.fullmatch(r"(?i)(?:ansi|oem)?\s*(?:8859-?(\d+)|(\d+))", stated):
        return f"iso8859-{number[1]}" if number[1] else f"cp{number[2]}"
    return stated or "utf-8"


def _geojson(settings: Map) -> list[tuple[Any, Any]]:
    text = _decode(settings.path.read_bytes(), settings.encoding or "utf-8", settings.path)
    collection = json.loads(text.removeprefix("\ufeff"))
    features = [feature for feature in collection["features"] if feature["geometry"]]
    attributes = [
        ({"id": feature["id"]} if "id" in feature else {}) | (feature.get("properties") or {})
        for feature in features
    ]
    key = _key_field(settings, list(dict.fromkeys(name for row in attributes for name in row)))
    return [
        (row.get(key), each["geometry"]) for row, each in zip(attributes, features, strict=True)
    ]


def _polygons(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """Twice split, since a collection may hold multi-part areas beside stray lines."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def _key_field(settings: Map, fields: list[str]) -> str:
    for field in sorted(fields, key=lambda field: field != settings.key):
        if fold(field) == fold(settings.key):
            return field
    raise InputError(
        f'{settings.path} has no field "{settings.key}".{nearest(settings.key, fields)} '
        f"Set report.map.key to one of its fields: {', '.join(fields[:50]) or 'it has none'}."
    )


def _decode(text: bytes, encoding: str, path: Path) -> str:
    try:
        return text.decode(encoding)
    except (LookupError, UnicodeError):
        raise _wrong_encoding(encoding, path) from None


def _wrong_encoding(encoding: str, path: Path) -> InputError:
    return InputError(
        f'The text in {path} cannot be read as "{encoding}". Set report.map.encoding to the one '
        'it was saved in, such as "latin-1" or "utf-8".'
    )
