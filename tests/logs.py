"""Small logs with times and repeats."""

import numpy as np
import polars as pl


def random_log(seed, rows=600, users=30, items=12, lowest_rating=3):
    """Return rows in no order over 40 days, with tied times, ratings and event types."""
    rng = np.random.default_rng(seed)
    hours = rng.integers(0, 40 * 24, rows).astype("timedelta64[h]")
    return pl.DataFrame(
        {
            "user": rng.integers(1, users + 1, rows),
            "item": rng.integers(1, items + 1, rows),
            "rating": np.maximum(rng.integers(1, 6, rows), lowest_rating).astype(float),
            "time": (np.datetime64("2024-01-01") + hours).astype("datetime64[us]"),
            "event": rng.choice(["view", "view", "cart", "purchase"], rows),
        }
    )


def dated(user, item, days):
    """Return a log whose times are so many days, with fractions, after a Monday's midnight."""
    time = np.datetime64("2024-01-01", "us") + (np.asarray(days) * 86_400e6).astype("m8[us]")
    return pl.DataFrame({"user": user, "item": item, "time": time}).sort(
        "time", maintain_order=True
    )


def shoppers(seed=0, users=400, visits=8, repeat=0.5, days=280):
    """Return baskets of three from a catalogue that lasts. A share are the user's staples."""
    rng = np.random.default_rng(seed)
    user = np.arange(users).repeat(visits * 3)
    own = (user * 7 + np.tile([0, 1, 2], users * visits)) % 500
    anything = (
        500 + rng.zipf(1.1, len(user)) % 3000 if repeat else rng.integers(3000, size=len(user))
    )
    item = np.where(rng.random(len(user)) < repeat, own, anything)
    return dated(user, item, rng.uniform(0, days, users * visits).repeat(3))


def readers(seed=0, users=1500, visits=3, days=8):
    """Return visits of two clicks on articles that last for hours, and are read in pairs."""
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, days, users * visits)
    first = 2 * (start * 12 - rng.exponential(2, len(start))).clip(0).astype(int)
    item, days = np.c_[first, first + 1].ravel(), np.c_[start, start + 0.002].ravel()
    return dated(np.arange(users).repeat(2 * visits), item, days)
