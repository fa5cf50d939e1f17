"""Figures that would tell about a few respondents even within the office leave no trace."""

import polars as pl

from certeza.design.direct import is_unstored
from certeza.release.frames import CELL, is_small_area
from certeza.results.columns import SchemaError

# These say that a domain or a figure exists, or why it is empty, and hold none of its values.
EXEMPT = {"estimates", "withheld", "domains"}


def emptied(direct: pl.DataFrame) -> pl.DataFrame:
    """The table of direct estimates, with only the size of the sample behind such a figure."""
    of_design = ["population", "concentration", "row_concentration"]
    revealing = (pl.selectors.float() | pl.selectors.by_name("cases")).exclude(of_design)
    return direct.with_columns(pl.when(~is_unstored).then(revealing))


def without_unstored(
    tables: dict[str, pl.DataFrame], direct: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """Drop each row that describes such a figure. Small-area figures are exempt."""
    cells = direct.select(*CELL, unstored=is_unstored)
    gone = cells.filter("unstored").select(CELL)
    of_model = tables["posteriors"].select("model", "indicator").unique()
    models = cells.join(of_model, "indicator").group_by("domain", "code", "model")
    idle = models.agg(pl.col("unstored").all()).filter("unstored").drop("unstored")
    by_column = {"indicator": gone, "part": gone.rename({"indicator": "part"}), "model": idle}

    def kept(name: str, table: pl.DataFrame) -> pl.DataFrame:
        if name in EXEMPT or not {"domain", "code"} <= set(table.columns):
            return table
        about = next((column for column in by_column if column in table.columns), None)
        if about is None:
            raise SchemaError(f"The table {name} does not say which figure each row describes.")
        listed = by_column[about].select(pl.struct("domain", "code", about)).to_series().implode()
        codes = [column for column in ("code", "versus") if column in table.columns]
        drop = pl.any_horizontal(
            pl.struct("domain", pl.col(code).alias("code"), about).is_in(listed) for code in codes
        )
        if "method" in table.columns:
            drop &= ~is_small_area.fill_null(False)
        # A failed check holds no value of the figure, and must not vanish.
        if name == "diagnostics":
            drop &= pl.col("verdict") != "fail"
        return table.filter(~drop)

    return {name: kept(name, table) for name, table in tables.items()}
