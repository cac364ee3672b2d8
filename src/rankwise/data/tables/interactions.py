"""From tables to `Events`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Array, Doubles, Mask, Positions, Singles
from rankwise.data.ids import Ids, id_text
from rankwise.data.log.events import Events
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import MAX_WEIGHT, Reading
from rankwise.data.log.survey import inferred_reading
from rankwise.data.log.vocabulary import SHOWN, TAKEN_BACK, UNDO, UNUSED, event_type
from rankwise.data.tables.columns import INTERACTIONS, Columns, Kind, parse_columns
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import finite_numbers, numbers, present_text
from rankwise.data.tables.orders import drop_empty_lines, signed_quantities
from rankwise.data.tables.steps import stepped
from rankwise.data.tables.table import Table, blanks, by_table, joined_ids, spread
from rankwise.data.tables.times import UnclearTimesError, in_one_unit, times

_SUMMER_TIME = 60  # minutes
_MARKS = dict.fromkeys(["true", "t", "yes", "y", "like", "liked", "up", "positive"], 1.0)
_MARKS |= dict.fromkeys(["false", "f", "no", "n", "dislike", "disliked", "down", "negative"], 0.0)
_MARKS |= {
    f"thumbs{gap}{way}": _MARKS[way] for gap in ("", " ", "_", "-") for way in ("up", "down")
}


def with_weight(columns: Columns, weight: str | None) -> dict[str, str]:
    """Return the named columns, with the one that `weight` names."""
    return parse_columns(columns) | ({} if weight in (None, "count") else {"weight": str(weight)})


def new_events_kind(reading: Reading) -> Kind:
    """Return the kind of table whose usual columns are first of all those of training."""
    usual = dict(INTERACTIONS.usual)
    if reading.weight not in (None, "count"):
        usual["weight"] = ["weight"]
    for role, name in reading.columns.items():
        if role in usual and plain(name):
            usual[role] = [plain(name), *usual[role]]
        elif role in usual and not name:
            usual[role] = []
    return replace(INTERACTIONS, usual=usual)


def build_events(tables: Sequence[Table], reading: Reading) -> Events:
    """Return a log to train on, which must have every column that the reading needs."""
    events, reading = surveyed_events(tables, reading)
    reading = inferred_reading(events, reading)
    meant, kept = events.with_meaning(reading)
    if kept is not None:
        _drop_what_is_not_kept(tables, events, reading, kept)
    return meant


def surveyed_events(tables: Sequence[Table], reading: Reading) -> tuple[Events, Reading]:
    """Return some of a log's rows as they are, and the reading with the columns that it found."""
    for table in tables:
        _require_columns(table, reading)
    events, roles = raw_events(tables, reading), tables[0].roles
    if reading.min_rating is not None and events.rating is not None and "event" not in roles:
        events = replace(events, liked=events.is_like & ~np.isnan(events.rating))
    weight = reading.weight or (None if events.weight is None else roles["weight"])
    declined = [role for role, name in tables[0].asked.items() if not name]
    columns = dict.fromkeys(sorted(declined), "") | roles
    return events, replace(reading, weight=weight, columns=columns)


def raw_events(tables: Sequence[Table], reading: Reading) -> Events:
    """Return one event for each row that the tables keep, with no threshold or weighting."""
    for table in tables:
        _doubt_types(table, reading)
        _drop_rows_with_no_pair(table)
        drop_empty_lines(table)
    liked = np.concatenate([_marked_as_liked(table) for table in tables])
    skipped = _skipped(tables, liked)
    if skipped is not None:
        kept = _drop_views_after_clicks(tables, skipped)
        liked, skipped = liked[kept], skipped[kept]
    users, user = Ids.encode(joined_ids(tables, "user"), sort=True)
    items, item = Ids.encode(joined_ids(tables, "item"), sort=True)
    rating = weight = None
    if any("rating" in table for table in tables):
        rating = np.concatenate([*map(_ratings, tables)]) if tables[1:] else _ratings(tables[0])
    if all("weight" in table for table in tables):
        weight = np.concatenate([_weights(table) for table in tables])
    event, quantity = _types_and_quantities(tables, liked)
    time, time_problem = _times(tables)
    if time_problem is None:
        time = stepped(tables, time, user, reading.columns)
    marks = None if liked.all() else liked
    events = Events(users, items, user, item, rating, time, weight, marks, event)
    events = replace(events, skipped=skipped, quantity=quantity, time_problem=time_problem)
    return events if time is None else replace(events, utc_offset=_utc_offsets(tables))


def _drop_what_is_not_kept(
    tables: Sequence[Table], events: Events, reading: Reading, kept: Mask
) -> None:
    """Keep the tables' rows in step with the events, and say why each row went."""
    first = tables[0]
    guests = np.isin(events.user, events.users.find(reading.guests or []))
    dropped = ~guests & np.isin(events.item, events.items.find(reading.drop_items))
    first.count("left out as guests", guests.sum())
    first.count("left out by --drop-items", dropped.sum())
    rest = ~kept & ~guests & ~dropped
    first.count("left out for their type, or as returns of a part", rest.sum())
    if first.form == "frame" and guests.any():
        warn(f"Of the frame's rows, {guests.sum():,} were left out as guests. See guests=.")
    for table, own in by_table(tables, kept):
        table.keep(own)


def _doubt_types(table: Table, reading: Reading) -> None:
    """A column that is called only `type` may well hold the kind of item, such as Movie."""
    if "event" not in table:
        return
    name, asked = table.roles["event"], reading.events is not None or reading.hide is not None
    if table["event"].dtype.is_nested():
        del table.roles["event"]
    elif plain(name) == "type" and not asked and "event" not in {*table.named, *reading.columns}:
        types = table["event"].cast(pl.String).drop_nulls()
        if 2 * _rows_meaning(types, UNUSED).sum() >= len(types):
            table.note(f"{table.roles.pop('event')} holds no event types")


def _rows_meaning(types: pl.Series, meaning: str) -> pl.Series:
    names = [name for name in types.drop_nulls().unique() if event_type(name).meaning == meaning]
    return types.is_in(names).fill_null(False)


def _drop_rows_with_no_pair(table: Table) -> None:
    """Guests are not one person, and some events, such as a page's view, concern no item."""
    guests = blanks(table["user"])
    if not guests.all():
        table.drop(guests, "left out as guests (no user)")
    if "event" in table or "status" in table:
        no_item = blanks(table["item"])
        if table["item"].dtype == pl.String:
            no_item |= (table["item"] == "(not set)").fill_null(False)
        if not no_item.all():
            table.drop(no_item, "left out with no item")


def _types_and_quantities(
    tables: Sequence[Table], liked: Mask
) -> tuple[pl.Series | None, Singles | None]:
    """A return gets a type of its own. An impression that is labelled as clicked loses its type."""
    is_typed = any("event" in table for table in tables)
    quantity = None
    if any("quantity" in table or "status" in table for table in tables):
        quantity = np.concatenate([signed_quantities(table) for table in tables])
    if not is_typed and (quantity is None or not (quantity < 0).any()):
        return None, None
    untyped = pl.Series(dtype=pl.String)
    parts = [id_text(t["event"]) if "event" in t else untyped.clear(len(t)) for t in tables]
    event = pl.concat(parts)
    if quantity is not None and (returns := pl.Series(quantity < 0)).any():
        tables[0].count("returns or cancellations", int(returns.sum()))
        event = event.set(returns & ~_rows_meaning(event, UNDO), TAKEN_BACK)
    if all("liked" in table for table in tables):
        event = event.set(_rows_meaning(event, SHOWN) & pl.Series(liked), None)
    return event, quantity


def _drop_views_after_clicks(tables: Sequence[Table], skipped: Mask) -> Mask:
    """Drop them from the tables, and return which rows were kept."""
    time = None
    user, item = (Ids.encode(joined_ids(tables, role))[1] for role in ("user", "item"))
    with suppress(UnclearTimesError):
        time = _joined_times(tables) if all("time" in table for table in tables) else None
    views = views_after_clicks(pair_keys(user, item), ~skipped, time).to_numpy()
    for table, own in by_table(tables, views):
        table.drop(own, "left out as views after a click")
    return ~views


def _skipped(tables: Sequence[Table], liked: Mask) -> Mask | None:
    """Mark the rows whose label says that nothing was done, as against that it was not liked."""
    if liked.all():
        return None
    has_clicks = ["like" not in plain(table.roles.get("liked", "")) for table in tables]
    skipped = ~liked & np.repeat(has_clicks, [len(table) for table in tables])
    return skipped if skipped.any() else None


def views_after_clicks(pair: Positions, clicked: Mask, time: pl.Series | None) -> pl.Series:
    """A pair's latest row decides, but being shown an item again does not undo a click on it."""
    rows = pl.DataFrame({"pair": pair, "clicked": clicked, "time": 0 if time is None else time})
    ever = pl.col("clicked").cum_max().over("pair", order_by=["time", pl.int_range(pl.len())])
    return rows.select(ever & ~pl.col("clicked")).to_series()


def _require_columns(table: Table, reading: Reading) -> None:
    if reading.weight not in (None, "count") and "weight" not in table:
        raise InputError(
            f"{table.source} has no column {reading.weight!r} to weigh by. "
            "Add the column, or train with another --weight: a column's name, or count."
        )
    if reading.min_rating is not None:
        table.require("rating", "--min-rating")
    if reading.events is not None or reading.hide is not None:
        table.require("event", "--hide" if reading.events is None else "--events")


def _ratings(table: Table) -> Doubles:
    if "rating" not in table:
        return np.full(len(table), np.nan)
    if table["rating"].dtype == pl.String and (thumbs := _thumbs(table["rating"])) is not None:
        return thumbs
    remedy = "Correct it, or leave the ratings out with --columns rating=."
    if not table.headed:
        remedy = (
            "With no header, the columns are user, item, rating and time. "
            "If these are interactions, add a header, or give positions: --columns user=1,item=2."
        )
    values = numbers(table, table.roles["rating"], remedy)
    table.refuse(np.isinf(values), table["rating"], "the rating {} is not finite.")
    return values


def _thumbs(cells: pl.Series) -> Doubles | None:
    """Return ratings that are all words, such as up and down, as 1 and -1."""
    if cells.head(100).cast(pl.Float64, strict=False).is_finite().any():
        return None
    text = present_text(cells).str.to_lowercase()
    marks = text.replace_strict(_MARKS, default=None, return_dtype=pl.Float64)
    return (2 * marks - 1).to_numpy() if marks.count() == text.count() else None


def _times(tables: Sequence[Table]) -> tuple[pl.Series | None, str | None]:
    """Return the times, or else the reason why they cannot be used."""
    if not any("time" in table for table in tables):
        return None, None
    try:
        time = _joined_times(tables)
    except UnclearTimesError as error:
        warn(f"The times are not used. {error}")
        return None, str(error)
    return (None if time.null_count() == len(time) > 0 else time), None


def _joined_times(tables: Sequence[Table]) -> pl.Series:
    """The rows of a table with no times have none."""
    time = in_one_unit([times(table) for table in tables if "time" in table])
    is_timed = np.repeat(["time" in table for table in tables], [len(table) for table in tables])
    return spread(time, pl.Series(is_timed))


def _utc_offsets(tables: Sequence[Table]) -> Array | None:
    """Return each row's offset in minutes, or None unless the log keeps to one zone."""
    offsets = [table.utc_offset for table in tables if table.utc_offset is not None]
    if len(offsets) < len(tables):
        return None
    minutes = pl.concat(offsets).dt.total_minutes().fill_null(strategy="forward")
    found = minutes.fill_null(strategy="backward").fill_null(0).cast(pl.Int16).to_numpy()
    return found if found.any() and np.ptp(found) <= _SUMMER_TIME else None


def _weights(table: Table) -> Singles:
    column = table.roles["weight"]
    values = numbers(table, column) if "event" in table else finite_numbers(table, "weight")
    if column == table.roles.get("rating"):
        values = np.maximum(values, 0)  # a dislike
    elif column == table.roles.get("quantity"):
        values = np.where(values == 0, np.nan, np.abs(values))  # a view, or a return
    wrong = (values < 0) | (values > MAX_WEIGHT)
    table.refuse(wrong, table["weight"], "the weight {} is negative or too large. Correct it.")
    return values.astype(np.float32)


def _marked_as_liked(table: Table) -> Mask:
    """Read labels, as numbers or words. Beside ratings, only a column called liked counts."""
    column, named = table.roles.pop("liked", None), "liked" in table.named
    outranked = "rating" in table and not named and plain(column or "") != "liked"
    if column is None or outranked or table.frame[column].dtype.is_nested():
        return np.ones(len(table), np.bool_)
    text = marks = table.frame[column]
    if not marks.dtype.is_numeric():
        text = present_text(text).str.to_lowercase()
        words = text.replace_strict(_MARKS, default=None, return_dtype=pl.Float64)
        marks = text.cast(pl.Float64, strict=False).fill_null(words)
    if not named and 2 * marks.count() <= text.count():
        table.note(f"{column} holds no feedback")
        return np.ones(len(table), np.bool_)
    problem = "the label {} is not a number, yes or no. Correct it, or give --columns liked=."
    table.refuse(marks.is_null() & text.is_not_null(), text, problem)
    table.roles["liked"] = column
    return (marks.cast(pl.Float64).fill_nan(None) > 0).fill_null(False).to_numpy()
