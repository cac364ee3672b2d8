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
