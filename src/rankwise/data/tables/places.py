"""From the positions that a click log gives to places in a list, counted from 1."""

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables.table import Table, counted

# Rows at 0 for each row at 1. Counting from 0 gives 1 or more, and a few faulty rows give nearly 0.
_ALL_FROM_0, _MOST_FROM_0, _STRAYS = 0.95, 0.8, 0.1


def from_1(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Count positions from 1, also where only some lists count from 0. Stray zeros are dropped."""
    position = pl.col("position")
    zeros, ones = (int((rows["position"] == place).sum()) for place in (0, 1))
    if not zeros:
        return rows
    has_lists = "list" in rows and 2 * rows["list"].n_unique() <= rows.height
    if zeros >= (_ALL_FROM_0 if has_lists else _MOST_FROM_0) * ones:
        table.note("positions counted from 0")
        return rows.with_columns(position + 1)
    are_few = zeros == 1 or zeros <= _STRAYS * ones
    if has_lists:
        has_0, has_1 = ((position == place).any().over("list") for place in (0, 1))
        ends_early = position.max().over("list") < position.max()
        # A list of 0, 2, 3 has only its first place wrong.
        shifted = has_0 & (position == 0 if are_few else True) & ~has_1
        shifted |= has_0 & has_1 & (ends_early if are_few else True)
        if lists := rows.filter(shifted)["list"].n_unique():
            table.note(f"positions counted from 0 in {counted(lists, 'list')}")
        rows = rows.with_columns(position + shifted)
    elif not are_few:
        raise InputError(
            f"{table.source} has {zeros:,} rows at position 0 and {ones:,} at 1, so only some of "
            "its lists count from 0. Count all alike, or name lists with --columns session=NAME."
        )
    table.count("left out at a stray position 0", int((rows["position"] == 0).sum()))
    return rows.filter(position > 0)


def across_pages(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Where positions start again on each page, add the places of the pages before."""
    if "page" not in rows or rows["page"].count() == 0:
        return rows
    before = (pl.col("page") - pl.col("page").min().clip(upper_bound=1)).fill_null(0)
    if not rows.select(((before > 0) & (pl.col("position") == 1)).any()).item():
        return rows
    table.note(f"positions start again on each page of {rows['position'].to_numpy().max():g}")
    return rows.with_columns(pl.col("position") + before * pl.col("position").max())
