"""What fitting any set of models yields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import polars as pl

if TYPE_CHECKING:
    from xarray import Dataset

# ArviZ's "posterior", whose `domain` coordinates read "<domain>=<code>", and "sample_stats".
# They are not yet a DataTree, whose links back to its root would keep large arrays alive.
Groups = dict[str, "Dataset"]
# Takes a model's name and draws as soon as it is fitted, since all models' would fill the memory.
KeepDraws = Callable[[str, Groups], None]


def discard_draws(_model: str, _draws: Groups) -> None:
    """For studies, which need only the tables."""


@dataclass(frozen=True)
class Fits:
    """`tables` holds "estimates", "diagnostics" and some of the run's other tables.

    Its estimates have domain, code, indicator, method, estimate, se, lower, upper and rule, which
    says why a figure is empty. Those of `small_area` also have `synthetic`, and a `label` for
    areas with no sample. `small_area` tables cover every area, whichever regions were asked for.
    """

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = dict.fromkeys(name for part in parts for name in part.tables)
        tables = {
            name: pl.concat(
                [part.tables[name] for part in parts if name in part.tables], how="diagonal_relaxed"
            )
            for name in names
        }
        return cls(tables)
