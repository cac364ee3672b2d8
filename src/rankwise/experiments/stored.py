"""The latest experiment in a server's store, as a table of outcomes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.log.vocabulary import PURCHASE, RETURN, event_type
from rankwise.data.tables.table import Table, counted
from rankwise.experiments.outcomes import OUTCOMES, Metric, Outcomes
from rankwise.experiments.promises import Promise, promises_of
from rankwise.store.frames import events_frame, lists_frame
from rankwise.store.records import GUEST
from rankwise.store.store import Store

_DEEDS = ["clicks", "conversions", "revenue"]
_DIVERSITY = Metric("diversity", "ild", "lists_with_ild")
_EARLIER_SECONDS = 28 * 86_400  # whole weeks, and recent enough to be like the present
_ENTRIES = pl.List(
    pl.Struct({"item": pl.String, "team": pl.String, "ild": pl.Float64, "forecast": pl.Float64})
)


@dataclass(frozen=True)
class Served:
    """What only a server's store tells of each arm.

    Attributes:
        store: That store, without any password.
        shares: Those that the server gave the arms.
        models: Its model's file, and any other strength.
        promises: What that model led one to expect.
        coverage: Its share of the items that any arm served.
    """

    store: str | None = None
    shares: dict[str, float] = field(default_factory=dict)
    models: dict[str, tuple[str | None, float | None]] = field(default_factory=dict)
    promises: dict[str, Promise] = field(default_factory=dict)
    coverage: dict[str, float] = field(default_factory=dict)


def read_experiment(
    store: Store, named: Sequence[str], before: Sequence[str]
) -> tuple[Outcomes, Served]:
    """Read the latest experiment, from when its shares last changed until it was taken down.

    With no `named` metrics or columns from `before`, it takes all that a store has.
    """
    every, events = lists_frame(store), events_frame(store, store.head().position)
    if every["experiment"].null_count() == len(every):
        raise InputError(
            f"{store.location} holds no list of an experiment. Serve with --arm, and give a "
            "user or a session in each request."
        )
    lists, setup, began = _latest(every)
    remarks = [f"Read the experiment {setup['name']}: {counted(len(lists), 'list')}."]
    if began < lists["time"][0]:
        remarks.append("Its shares changed, which moves users, so only the time since then counts.")
    deeds = _deeds(events, lists)
    ended = every.filter(
        pl.col("arm").is_null(),
        pl.col("route").is_in(lists["route"].unique().implode()),
        pl.col("time") > lists["time"][-1],
    )
    if len(ended):
        deeds = deeds.filter(pl.col("time") < ended["time"][0])
    usual, shares, coverage = {name: Metric(name, name) for name in _DEEDS}, setup["shares"], {}
    if setup["interleaved"]:
        rows = _credited(lists, deeds, next(iter(shares)))
        remarks.append("They were interleaved, so a difference is a preference, and not a gain.")
    else:
        rows = _by_arm(lists, deeds).join(_earlier(deeds, began), "user", how="left")
        before = before or [f"{name}_before" for name in _DEEDS]
        coverage = {} if named else _coverage(lists)
        usual |= {_DIVERSITY.name: _DIVERSITY} if rows["lists_with_ild"].any() else {}
    rows = rows.fill_null(0).with_columns(time=pl.from_epoch(pl.col("time") * 1e6, "us"))
    table = Table.of(rows, OUTCOMES, source=str(store.location))
    metrics = [usual.get(text) or Metric.parse(text, rows.columns) for text in named or usual]
    outcomes = Outcomes.of(table, metrics, before, list(shares))
    models, promises = setup.get("served", {}), promises_of(lists, setup)
    served = Served(str(store.location), shares, models, promises, coverage)
    return replace(outcomes, interleaved=setup["interleaved"], remarks=remarks), served


def _latest(every: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any], float]:
    """Return the lists since the last change, the last one's setup, and when the name began."""
    lists = every.drop_nulls("experiment")
    setups = {text: json.loads(text) for text in lists["experiment"].unique()}
    last = setups[lists["experiment"][-1]]

    def agreeing(*keys: str) -> pl.Expr:
        texts = [text for text, own in setups.items() if all(own[k] == last[k] for k in keys)]
        return pl.col("experiment").is_in(texts)

    began = lists.filter(agreeing("name"))["time"][0]
    since = lists.filter(agreeing("name", "shares", "interleaved").cum_min(reverse=True))
    entries = pl.col("entries").str.json_decode(_ENTRIES)
    return since.with_columns(entries, user="person"), last, began


def _deeds(events: pl.DataFrame, lists: pl.DataFrame) -> pl.DataFrame:
    """Return each event's user, and what it counts for, at the time when the server got it.

    A guest's events pass to their user when they sign in. They still count for the guest, who
    was the one assigned.
    """
    kinds = {name: event_type(name) for name in events["event"].drop_nulls().unique()}

    def is_one_of(*wanted: str) -> pl.Expr:
        names = [name for name, kind in kinds.items() if {kind.name, kind.meaning} & set(wanted)]
        return pl.col("event").is_in(names).fill_null(False)

    guest, value = GUEST + pl.col("session"), pl.col("value").fill_null(0)
    assigned_guest = pl.when(guest.is_in(lists["user"].unique().implode())).then(guest)
    return events.join(lists.select("session", "user"), "session", how="left").select(
        "item",
        "session",
        user=pl.coalesce("user", assigned_guest, "person"),
        time="received",
        clicks=(is_one_of("click", "view") | pl.col("event").is_null()).cast(pl.Int32),
        conversions=is_one_of(PURCHASE).cast(pl.Int32),
        revenue=value * is_one_of(PURCHASE) - value.abs() * is_one_of(RETURN),
    )


def _by_arm(lists: pl.DataFrame, deeds: pl.DataFrame) -> pl.DataFrame:
    """All that a user did after their first list counts, whether or not it was listed."""
    ild = pl.col("entries").list.first().struct.field("ild")
    served = lists.select("user", "arm", "time", lists=1, ild=ild, lists_with_ild=ild.is_not_null())
    first = lists.unique("user", keep="first").select("user", "arm", since="time")
    later = deeds.join(first, "user").filter(pl.col("time") >= pl.col("since"))
    rows = pl.concat([served, later.select("user", "arm", "time", *_DEEDS)], how="diagonal")
    return rows.with_columns(pl.col("lists_with_ild").fill_null(False))


def _earlier(deeds: pl.DataFrame, began: float) -> pl.DataFrame:
    recent = deeds.filter(pl.col("time").is_between(began - _EARLIER_SECONDS, began, "left"))
    return recent.group_by("user").agg(pl.sum(*_DEEDS).name.suffix("_before"))


def _credited(lists: pl.DataFrame, deeds: pl.DataFrame, any_arm: str) -> pl.DataFrame:
    """Credit an event by the list that it names, or else by the last that held its item."""
    shown = _entries(lists, "session", "user", "time").select(
        "session", "user", "time", "item", "team"
    )
    keys = ["session", "item"]
    named = deeds.join(shown.select(*keys, "team"), keys)
    others = deeds.join(shown, keys, how="anti").sort("time")
    latest = others.join_asof(
        shown.drop("session"), on="time", by=["user", "item"], check_sortedness=False
    )
    credited = [part.select("user", "time", *_DEEDS, arm="team") for part in (named, latest)]
    served = lists.select("user", "time", arm=pl.lit(any_arm))
    return pl.concat([served, *credited], how="diagonal").drop_nulls("arm")


def _coverage(lists: pl.DataFrame) -> dict[str, float]:
    """More users see more items, so every arm is cut to as many as the smallest has."""
    users = lists.unique("user", keep="first", maintain_order=True).select("user", "arm")
    fewest = users["arm"].value_counts()["count"].min()
    kept = users.filter(pl.int_range(pl.len()).over("arm") < fewest)
    shown = _entries(lists.join(kept, "user", how="semi"), "arm")
    counts = shown.group_by("arm").agg(pl.col("item").n_unique() / shown["item"].n_unique())
    return dict(counts.sort("arm").iter_rows())


def _entries(lists: pl.DataFrame, *columns: str) -> pl.DataFrame:
    filled = lists.filter(pl.col("entries").list.len() > 0)
    return filled.select(*columns, "entries").explode("entries").unnest("entries")
