"""From tables to `Interactions`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.types import Doubles, Mask, Singles
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.tables.columns import Columns, parse_columns
from rankwise.data.tables.numbers import finite_numbers, numbers
from rankwise.data.tables.pairs import superseded_rows
from rankwise.data.tables.table import Table, joined_ids
from rankwise.data.tables.times import UnclearTimesError, times


def with_weight(columns: Columns, weight: str | None) -> dict[str, str]:
    """Return the named columns, with the one that `weight` names."""
    return parse_columns(columns) | ({} if weight in (None, "count") else {"weight": str(weight)})


def build_interactions(
    tables: Sequence[Table], min_rating: float | None = None, weight: str | None = None
) -> Interactions:
    return merge_repeats(every_row(tables, min_rating, weight), add_weights=weight == "count")


def every_row(
    tables: Sequence[Table], min_rating: float | None = None, weight: str | None = None
) -> Interactions:
    """Return one interaction for each row of the tables, repeats included."""
    users, user = Ids.encode(joined_ids(tables, "user"), sort=True)
    items, item = Ids.encode(joined_ids(tables, "item"), sort=True)
    rating = None
    if any("rating" in table for table in tables):
        rating = _join([_ratings(table) for table in tables])
    time, time_problem = _times(tables)
    weights = None
    if weight is not None or all("weight" in table for table in tables):
        weights = np.concatenate([_weights(table, weight) for table in tables])
    liked = _likes(tables, rating, min_rating)
    rows = Interactions(users, items, user, item, rating, time, weights, liked)
    weighted_by = weight or (None if weights is None else tables[0].roles["weight"])
    return replace(rows, min_rating=min_rating, weighted_by=weighted_by, time_problem=time_problem)


def merge_repeats(rows: Interactions, *, add_weights: bool = False) -> Interactions:
    """Keep each pair's last row: its latest in time, and among equal times its last in order."""
    dropped, last = superseded_rows(rows.user, rows.item, rows.time)
    if not len(dropped):
        return rows
    if add_weights and rows.weight is not None:
        total = rows.weight.copy()
        np.add.at(total, last, rows.weight[dropped])
        rows = replace(rows, weight=total)
    kept = np.ones(len(rows), np.bool_)
    kept[dropped] = False
    return rows.keep(kept)


def _join(parts: list[Doubles]) -> Doubles:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _ratings(table: Table) -> Doubles:
    if "rating" not in table:
        return np.full(len(table), np.nan)
    remedy = "Correct it, or leave the ratings out with --columns rating=."
    if not table.headed:
        remedy = (
            "With no header, the columns are user, item, rating and time. "
            "If these are interactions, add a header, or give positions: --columns user=1,item=2."
        )
    values = numbers(table, table.roles["rating"], remedy)
    table.refuse(pl.Series(np.isinf(values)), table["rating"], "the rating {} is not finite.")
    return values


def _times(tables: Sequence[Table]) -> tuple[pl.Series | None, str | None]:
    """Return the times, or else the reason why they cannot be used."""
    if not all("time" in table for table in tables):
        return None, None
    try:
        parts = [times(table).alias("time") for table in tables]
        if len({part.dtype.is_temporal() for part in parts}) > 1:
            raise UnclearTimesError("Some files have dates and some have numbers for times.")
    except UnclearTimesError as error:
        warn(f"The times are not used. {error}")
        return None, str(error)
    time = pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()
    for table, part in zip(tables, parts, strict=True):
        if part.has_nulls():
            problem = "the time is blank. Fill it in, or remove the row."
            reason = str(table.error(int(part.is_null().arg_true()[0]), problem))
            warn(f"The times are not used. {reason}")
            return None, reason
    return time, None


def _weights(table: Table, weight: str | None) -> Singles:
    if "weight" not in table:
        if weight == "count":
            return np.ones(len(table), np.float32)
        raise InputError(
            f"{table.source} has no column {weight!r} to weigh by. "
            "Add the column, or train with another --weight: a column's name, or count."
        )
    values = finite_numbers(table, "weight")
    wrong = pl.Series((values < 0) | (values > np.finfo(np.float32).max))
    table.refuse(wrong, table["weight"], "the weight {} is negative or too large. Correct it.")
    return values.astype(np.float32)


def _likes(tables: Sequence[Table], rating: Doubles | None, minimum: float | None) -> Mask | None:
    liked = np.concatenate([_marked_as_liked(table) for table in tables])
    if minimum is not None:
        if math.isnan(minimum):
            raise SettingError("The minimum rating must be a number, not nan.")
        for table in tables:
            if "rating" not in table:
                raise InputError(
                    f"{table.source} has no rating column, which --min-rating needs. "
                    "Name it with --columns rating=NAME, or leave --min-rating out."
                )
        if rating is not None:
            liked &= rating >= minimum
    return None if liked.all() else liked


def _marked_as_liked(table: Table) -> Mask:
    """Read the column that `Interactions.to_frame` writes. Any other of that name is ignored."""
    if "liked" in table and not table["liked"].dtype.is_nested():
        text = table["liked"].cast(pl.String).str.to_lowercase()
        if text.is_in(["true", "false"]).all(ignore_nulls=False):
            return (text == "true").to_numpy()
    return np.ones(len(table), np.bool_)
