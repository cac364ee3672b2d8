"""An invented shop's log, with times, repeats, event types, new customers and new products."""

import numpy as np
import polars as pl

from rankwise.core.errors import SettingError
from rankwise.core.ragged import offsets_of, place_in_row
from rankwise.core.types import Array, Positions

_AISLES = ["Tea", "Coffee", "Jam", "Honey", "Soap", "Candle", "Paper", "Seeds", "Spice", "Wool"]
_STYLES = ["Plain", "Smoked", "Wild", "Winter", "Garden", "Golden"]
_BRANDS = ["Alder", "Brook", "Cairn", "Dune", "Elm", "Fell", "Glen", "Heath"]
_TYPES = {"view": 0.5, "cart": 0.15, "purchase": 0.35}

_FIRST_DAY = np.datetime64("2024-01-01", "s")
_PER_VISIT = 4
_GLANCES = 30  # products that catch the eye before each choice
_LATE_SHARE = 0.4  # of customers and products, which arrive after the first day
_REPEAT_SHARE = 0.25


def generate_shop(
    users: int = 600, items: int = 300, events: int = 20_000, days: int = 180, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a log (user, item, time, event), oldest first, and a table of its products.

    Each customer favours two aisles and a style, and goes back to what they had before. Each
    product has a season. Some of both arrive as time goes on.

    >>> log, products = generate_shop(users=20, items=30, events=400)
    >>> log.shape, products.columns
    ((400, 4), ['item', 'title', 'tags', 'brand'])
    """
    if min(users, items, events, days) < 1:
        raise SettingError("Ask for at least one user, item, event and day.")
    rng = np.random.default_rng(seed)
    user, day = _visits(rng, users, events, days)
    aisle, style = rng.integers(len(_AISLES), size=items), rng.integers(len(_STYLES), size=items)
    launch, season = _arrivals(rng, items, days), rng.uniform(0, days, items)
    favourite = rng.integers(len(_AISLES), size=(2, users))[:, user, None]
    taste = rng.integers(len(_STYLES), size=users)[user, None]

    glanced = rng.integers(items, size=(events, _GLANCES))
    glanced[:, 0] = rng.choice(np.flatnonzero(launch == 0), events)
    appeal = rng.normal(0, 0.7, items)[glanced] + rng.gumbel(size=glanced.shape)
    appeal += 2.5 * (aisle[glanced] == favourite).any(axis=0) + 1.5 * (style[glanced] == taste)
    appeal += 3 * np.exp(-(((day[:, None] - season[glanced]) / (0.15 * days)) ** 2))
    appeal[launch[glanced] > day[:, None]] = -np.inf
    item = glanced[np.arange(events), appeal.argmax(axis=1)]

    log = pl.DataFrame(
        {
            "user": user + 1,
            "item": _with_repeats(rng, user, item) + 1,
            "time": (_FIRST_DAY + (day * 86_400).astype("timedelta64[s]")).astype("datetime64[us]"),
            "event": rng.choice(list(_TYPES), events, p=list(_TYPES.values())),
        }
    )
    return log.sort("time", maintain_order=True), _products(rng, aisle, style)


def _arrivals(rng: np.random.Generator, count: int, days: int) -> Array:
    day = np.where(rng.random(count) < _LATE_SHARE, rng.uniform(0, days, count), 0)
    day[0] = 0
    return day


def _visits(rng: np.random.Generator, users: int, events: int, days: int) -> tuple[Array, Array]:
    """Return each event's user and day, in order of both. A visit's events are a minute apart."""
    joined = _arrivals(rng, users, days)
    activity = rng.lognormal(0, 0.7, users) * (days - joined)
    visitor = rng.choice(users, -(-events // _PER_VISIT), p=activity / activity.sum())
    visit, minute = np.divmod(np.arange(events), _PER_VISIT)
    user, day = visitor[visit], rng.uniform(joined[visitor], days)[visit] + minute / 1440
    order = np.lexsort((day, user))
    return user[order], day[order]


def _with_repeats(rng: np.random.Generator, user: Array, item: Positions) -> Positions:
    """Turn some choices into one that the same user made earlier."""
    earlier = place_in_row(offsets_of(np.bincount(user)))
    back = np.ceil(rng.random(len(user)) * earlier).astype(np.int64)
    source = np.arange(len(user)) - back * (rng.random(len(user)) < _REPEAT_SHARE)
    while (source != source[source]).any():
        source = source[source]
    return np.asarray(item[source])


def _products(rng: np.random.Generator, aisle: Array, style: Array) -> pl.DataFrame:
    aisles, styles = pl.Series(_AISLES).gather(aisle), pl.Series(_STYLES).gather(style)
    brands = pl.Series(_BRANDS).gather(rng.integers(len(_BRANDS), size=len(aisle)))
    return pl.DataFrame(
        {
            "item": np.arange(1, len(aisle) + 1),
            "title": brands + " " + styles + " " + aisles,
            "tags": aisles + "|" + styles,
            "brand": brands,
        }
    )
