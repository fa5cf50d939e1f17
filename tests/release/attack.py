"""A reader who knows every published figure exactly, and which groups hold anyone.

The unknowns are the totals of each finest group of rows. A published total is one linear equation
in them, and so is a published rate: numerator − rate × denominator = 0. A figure is recovered if
its own equation is a combination of the published ones. Nothing here uses the product's sums.
"""

import numpy as np
import polars as pl

LABOUR = ["employed", "unemployed", "inactive"]
FORMULAS = {
    "population_total": (["people"], []),
    "income_mean": (["income"], ["with_income"]),
    "poverty_rate": (["poor"], ["with_income"]),
    "poor_total": (["poor"], []),
    "employed_share": (["employed"], LABOUR),
    "unemployed_share": (["unemployed"], LABOUR),
    "inactive_share": (["inactive"], LABOUR),
    "participation_rate": (LABOUR[:2], LABOUR),
    "unemployment_rate": (["unemployed"], LABOUR[:2]),
    "employed_total": (["employed"], []),
    "unemployed_total": (["unemployed"], []),
}
UNKNOWNS = ["people", "with_income", "income", "poor", *LABOUR]


class Attack:
    def __init__(self, frame, columns):
        income, status = pl.col("income"), pl.col("status")
        values = [1, income.is_not_null(), income / 1000, income < 900]
        values += [status == code for code in (1, 2, 3)]
        covered = [pl.lit(True), *[income.is_not_null().any()] * 3]
        covered += [status.is_not_null().any()] * 3
        groups = frame.group_by(columns, maintain_order=True).agg(
            *((pl.col("w") * v).sum().alias(n) for v, n in zip(values, UNKNOWNS, strict=True)),
            *(each.alias(f"has {name}") for each, name in zip(covered, UNKNOWNS, strict=True)),
        )
        self.codes = {column: groups[column].cast(pl.String).to_numpy() for column in columns}
        self.truth = groups.select(UNKNOWNS).to_numpy()
        self.unknown = groups.select("^has .*$").to_numpy()
        # Where a topic covers everyone, the reader knows that its denominator is the population.
        self.given = [
            np.outer(np.arange(groups.height) == group, _picks(parts) - _picks(["people"])).ravel()
            for parts in (["with_income"], LABOUR)
            if np.allclose(self.truth @ _picks(parts), self.truth[:, 0])
            for group in range(groups.height)
        ]

    def equation(self, domain, code, indicator):
        inside = np.ones(len(self.truth), dtype=bool)
        if domain != "national":
            for column, value in zip(domain.split(":"), code.split(":"), strict=True):
                inside &= self.codes[column] == value
        top, bottom = (
            (np.outer(inside, _picks(parts)) * self.unknown).ravel()
            for parts in FORMULAS[indicator]
        )
        size = bottom @ self.truth.ravel()
        return top - (top @ self.truth.ravel() / size) * bottom if size else top

    def recovers(self, targets, published):
        """Those of the target cells that follow. Both are lists of (domain, code, indicator)."""
        known = self._known(published)
        return [each for each in targets if _lies_in(known, self.equation(*each))]

    def follows(self, equation, published):
        return _lies_in(self._known(published), equation)

    def _known(self, published):
        equations = np.array(self.given + [self.equation(*each) for each in published])
        sizes, directions = np.linalg.eigh(equations.T @ equations)
        return directions[:, sizes > 1e-9]


def _lies_in(known, equation):
    return bool(np.abs(equation - known @ (known.T @ equation)).max() < 1e-6)


def cells(estimates, *conditions):
    rows = estimates.filter(
        pl.col("indicator").is_in(list(FORMULAS)),
        pl.col("method") == "direct",
        pl.col("n") > 0,
        *conditions,
    )
    return rows.select("domain", "code", "indicator").rows()


def _picks(names):
    return np.isin(UNKNOWNS, names).astype(float)
