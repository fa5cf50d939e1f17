"""The measures of a table's figures that quality rules look at, and the rule that each row gets."""

from functools import cached_property

import numpy as np
import polars as pl

from certeza.arrays import Flags, Floats
from certeza.design.kinds import SHARES


@np.errstate(divide="ignore", invalid="ignore")
def stored_cv(estimate: Floats, se: Floats) -> Floats:
    return np.where(estimate != 0, se / np.abs(estimate), np.nan)


class Measures:
    """Arrays with an element for each row. An empty cell is NaN, and so breaks no limit."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.estimate, self.se = self["estimate"], self["se"]
        kinds = rows["kind"].to_list()
        self.is_share = np.array([kind in SHARES for kind in kinds], dtype=bool)
        self.is_total = np.array([kind == "total" for kind in kinds], dtype=bool)
        # A share's distance from the nearer of 0 and 1.
        self.q = np.minimum(self.estimate, 1 - self.estimate)

    def __getitem__(self, column: str) -> Floats:
        return self.rows[column].cast(pl.Float64).to_numpy()

    def flagged(self, column: str) -> Flags:
        return self[column] == 1

    @cached_property
    def cv(self) -> Floats:
        return self.se / np.abs(self.estimate)

    @cached_property
    def log_cv(self) -> Floats:
        return np.where(self.is_share, self.se / (-self.q * np.log(self.q)), np.nan)

    def first_match(self, breaks: dict[str, Flags], otherwise: str) -> pl.Series:
        """An empty figure keeps the rule that says why."""
        names = [*breaks, otherwise]
        first = np.argmax([*breaks.values(), np.ones(self.rows.height, dtype=bool)], axis=0)
        pairs = zip(self.rows["rule"].to_list(), first.tolist(), strict=True)
        return pl.Series("rule", [given or names[at] for given, at in pairs], pl.String)
