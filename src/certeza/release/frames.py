"""What the release rules' tables share."""

import polars as pl

# A cell has a row for each method, and at most one published figure.
CELL = ["domain", "code", "indicator"]


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The schema's columns in its order and types, empty where the table lacks them."""
    filled = pl.concat([schema.to_frame(), table], how="diagonal_relaxed")
    return filled.select(schema.names()).cast(schema)
