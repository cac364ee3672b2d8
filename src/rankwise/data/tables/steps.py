"""Baskets and step numbers as times. Models take a user's rows with equal times as one step."""

from collections.abc import Mapping, Sequence
from datetime import time as time_of_day
from datetime import timedelta

import polars as pl

from rankwise.core.types import Codes
from rankwise.data.ids import typed_ids
from rankwise.data.log.clock import Clock
from rankwise.data.tables.orders import baskets
from rankwise.data.tables.table import Table, stacked

# Lines of one order are stamped seconds apart. A cart that lives for days is several steps.
_LONGEST_STEP = timedelta(hours=1)


def stepped(
    tables: Sequence[Table], time: pl.Series | None, user: Codes, trained: Mapping[str, str]
) -> pl.Series | None:
    """Let baskets or step numbers order the rows, as far as their times do not.

    `trained` has a model's columns, if these are its new events. Without times they happen now,
    unless their numbers are on the model's own clock.
    """
    role = next((r for r in ("basket", "step") if all(r in table for table in tables)), None)
    if role is None or not len(user):
        return time
    parts = [baskets(table) if role == "basket" else table[role] for table in tables]
    found = [part.to_frame("step") for part in parts if part is not None]
    if len(found) < len(tables):
        return time
    labels = stacked(found).to_series()
    if time is not None:
        return _in_steps(time, user, labels)
    time = None if trained.get("time") else _ordinals(labels)
    if time is None and not trained and labels.count():
        time = _by_first_appearance(labels)
    if time is not None:
        tables[0].note(f"{tables[0].roles[role]} gives the order of events")
    return time


def _ordinals(labels: pl.Series) -> pl.Series | None:
    """Return the labels as numbers, or None unless they all are."""
    numbers = typed_ids(labels) if labels.dtype == pl.String else labels
    return numbers if numbers.dtype.is_numeric() and numbers.count() else None


def _by_first_appearance(labels: pl.Series) -> pl.Series:
    """
    >>> _by_first_appearance(pl.Series(["b", "a", "b", None])).to_list()
    [1, 2, 1, None]
    """
    label = pl.col("label")
    first = pl.when(label.is_not_null()).then(pl.col("row").min().over(label))
    return labels.to_frame("label").with_row_index("row").select(first.rank("dense"))["row"]


def _in_steps(time: pl.Series, user: Codes, labels: pl.Series) -> pl.Series:
    """Give the rows of a basket one time, or order the baskets of a user's day by their labels."""
    numbers = _ordinals(labels)
    step = _by_first_appearance(labels) if numbers is None else numbers
    rows = pl.DataFrame({"time": time, "user": user, "step": step})
    at, is_labelled = pl.col("time"), pl.col("step").is_not_null()
    per_second = Clock.of(time).per_second
    if per_second is None:
        return time
    is_dated = time.dtype.is_temporal()
    if time.dtype == pl.Date or (is_dated and (time.dt.time() == time_of_day()).all()):
        place = pl.col("step").rank("dense").over("user", "time").fill_null(1) - 1
        later = rows.select(pl.duration(milliseconds=place)).to_series()
        if (later.to_physical() == 0).all():
            return time
        return (time.cast(pl.Datetime("us")) if time.dtype == pl.Date else time) + later
    longest = _LONGEST_STEP if is_dated else _LONGEST_STEP.seconds * per_second
    start = at.min().over("user", "step")
    shared = pl.when(is_labelled & (at - start <= longest)).then(start).otherwise(at)
    return rows.select(shared)["time"]
