"""A simulated experiment on spending, which is heavy-tailed and bunched in a few users."""

import numpy as np
import polars as pl

from rankwise.core.types import Array


def generate_spending(
    users: int, *, lift: float = 0.0, share: float = 0.5, days: int = 14, seed: int = 0
) -> pl.DataFrame:
    """Return a row for each visit: user, arm, date, visits, spend, and the user's spend_before.

    Users arrive evenly over the days and come back at their own rates. A visit ends in an order
    with chance 0.3, and its size is log-normal around the user's own usual one.

    Args:
        users: How many there are in the arms "control" and "new" together.
        lift: How much more the users of "new" spend, as a share.
        share: The chance that a user is in "new".
        days: How long it ran.
        seed: Fixes the draws.

    >>> generate_spending(100)["user"].n_unique()
    100
    """
    rng = np.random.default_rng(seed)
    is_new, arrival = rng.random(users) < share, rng.integers(days, size=users)
    rate, usual = rng.gamma(2, 0.25, users), rng.lognormal(3, 0.5, users)

    def spending(user: Array) -> Array:
        return usual[user] * rng.lognormal(0, 0.6, len(user)) * (rng.random(len(user)) < 0.3)

    everyone = np.arange(users)
    earlier = np.repeat(everyone, rng.poisson(rate * 2 * days))
    before = np.bincount(earlier, spending(earlier), users)
    again = np.repeat(everyone, rng.poisson(rate * (days - arrival)))
    user = np.concatenate([everyone, again])
    day = np.concatenate([arrival, rng.integers(arrival[again], days)])
    rows = {
        "user": user,
        "arm": pl.Series(["control", "new"]).gather(is_new[user].astype(np.int8)),
        "date": np.datetime64("2024-03-04") + day,
        "visits": np.ones(len(user), np.int8),
        "spend": (spending(user) * (1 + lift * is_new[user])).round(2),
        "spend_before": before[user].round(2),
    }
    return pl.DataFrame(rows).sort("date", maintain_order=True)
