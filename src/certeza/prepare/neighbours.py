"""Which areas of the map touch."""

from collections.abc import Sequence

import numpy as np

from certeza import limits
from certeza.arrays import Integers
from certeza.codes import keys_of
from certeza.config.report import Map
from certeza.errors import InputError

# Boundaries that were simplified one by one leave gaps, up to this share of an area's width.
GAP = 0.01
MOST_PAIRS = 500_000
# Shapes looked up at a time, so that a map past the limit is refused early.
AT_ONCE = 16


def touching(settings: Map) -> dict[str, set[str]]:
    """Each key of the map, with the keys of the areas that share a border or a corner with it."""
    import shapely

    from certeza.inputs.boundaries import read_boundaries

    written, shapes = read_boundaries(settings)
    keys = [key or "" for key in keys_of(written)]
    gaps = GAP * np.sqrt(shapely.area(shapes))
    shapes = shapely.simplify(shapes, gaps.min() / 4)
    tree, parts, count = shapely.STRtree(shapes), [], 0
    for start in range(0, len(shapes), AT_ONCE):
        some = slice(start, start + AT_ONCE)
        parts.append(tree.query(shapes[some], "dwithin", gaps[some]) + np.array([[start], [0]]))
        count += int(np.less(*parts[-1]).sum())
        what = f"or more pairs of touching shapes in {settings.path.name}"
        limits.enforce(count, MOST_PAIRS, what, "Remove the shapes that overlap others.")
    first, second = np.hstack(parts)
    # A large area's allowance must not reach across a small one.
    near = gaps[first] <= gaps[second]
    found: dict[str, set[str]] = {key: set() for key in keys}
    for one, other in zip(first[near], second[near], strict=True):
        found[keys[one]].add(keys[other])
        found[keys[other]].add(keys[one])
    return found


def neighbour_pairs(found: dict[str, set[str]], codes: Sequence[str]) -> Integers:
    """(pairs, 2) positions in `codes`, each pair once."""
    place = {key: at for at, key in enumerate(keys_of(codes))}
    if absent := [codes[at] for key, at in place.items() if key not in found]:
        raise InputError(
            f'The map has no shape for {len(absent):,} of the areas, such as "{absent[0]}". '
            "Spatial effects need them all. Correct report.map, or remove small_area.spatial."
        )
    pairs = sorted(
        (at, place[other])
        for key, at in place.items()
        for other in found[key]
        if place.get(other, -1) > at
    )
    if not pairs:
        raise InputError(
            "No two areas of the map touch. Give their boundaries, or remove small_area.spatial."
        )
    return np.array(pairs)
