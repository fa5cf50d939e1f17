"""Numbers and curves as short text for the charts. static/plots.js unpacks them."""

import polars as pl

GAP = 255


def numbers(*columns: str | pl.Expr) -> pl.Expr:
    """In single precision, separated by spaces."""
    values = [pl.col(each) if isinstance(each, str) else each for each in columns]
    return pl.concat_str(
        [value.cast(pl.Float32).fill_null(float("nan")) for value in values], separator=" "
    )


def curve(column: str) -> pl.Expr:
    return _pack(pl.lit(1), pl.col(column)).alias(column)


def curves(column: str) -> pl.Expr:
    """For a column with several curves to a row, such as one for each chain."""
    joined = pl.col(column).list.eval(pl.element().explode())
    return _pack(pl.col(column).list.len(), joined).alias(column)


def _pack(count: pl.Expr, values: pl.Expr) -> pl.Expr:
    """The count of curves, their range, and a byte for each point: finer than a chart's pixels."""
    low, high = values.list.min(), values.list.max()
    levels = (values - low) * ((GAP - 1) / (high - low)).replace(float("inf"), 0) + 0.5
    levels = levels.cast(pl.List(pl.UInt8), strict=False).list.eval(pl.element().fill_null(GAP))
    encoded = levels.cast(pl.Binary).bin.encode("base64")
    return pl.concat_str(count, numbers(low, high), encoded, separator=" ")
