"""Generated likes with the shapes of well-known data sets, long-tailed on both sides."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

import rankwise as rw


class Shape(NamedTuple):
    users: int
    items: int
    likes: int

    def scaled(self, factor: float) -> "Shape":
        """Change the users and likes, and keep the catalogue unless it would outnumber them."""
        factor = max(factor, _FEWEST_USERS / self.users)
        users = round(self.users * factor)
        items = self.items if factor >= 0.1 else min(self.items, users)
        return Shape(users, items, round(self.likes * factor))


MOVIELENS_20M = Shape(131_839, 14_474, 2_318_928)
NETFLIX = Shape(457_107, 9_315, 14_143_088)
MILLION_ITEMS = Shape(100_000, 1_000_000, 3_000_000)
LARGE_SHOP = Shape(100_000, 100_000, 2_000_000)
FIRST_DAY = datetime(2024, 1, 1)

_TOPICS, _GENRES, _FEWEST_USERS = 60, 19, 400


def generate(shape: Shape, seed: int = 0, crowd: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return likes and items. Each user mixes three planted topics, and each topic has a genre.

    Each `crowd` is other users, with the next ids, who choose among the same items.
    """
    rng = np.random.default_rng(seed)
    popularity = rng.permutation((np.arange(shape.items) + 40.0) ** -1.35)
    activity = rng.lognormal(0, 1.15, shape.users)
    topic = rng.integers(_TOPICS, size=shape.items)
    if crowd:
        rng = np.random.default_rng([seed, crowd])
    tastes = rng.integers(_TOPICS, size=(shape.users, 3))
    by_topic = np.argsort(topic, kind="stable")
    mass = np.r_[0, np.cumsum(popularity[by_topic])]
    edges = mass[np.searchsorted(topic[by_topic], np.arange(_TOPICS + 1))]

    def draw(user: np.ndarray) -> np.ndarray:
        chosen = tastes[user, rng.integers(3, size=len(user))]
        anywhere = rng.random(len(user)) < 0.4
        low = np.where(anywhere, 0, edges[chosen])
        high = np.where(anywhere, mass[-1], edges[chosen + 1])
        place = np.searchsorted(mass, rng.uniform(low, high), side="right") - 1
        return user * shape.items + by_topic[place.clip(0, shape.items - 1)]

    every_item = rng.integers(shape.users, size=shape.items) * shape.items + np.arange(shape.items)
    pairs = np.unique(np.r_[draw(np.arange(shape.users)), every_item])
    while (missing := shape.likes - len(pairs)) > 0:
        counts = rng.multinomial(missing, activity / activity.sum())
        more = draw(np.repeat(np.arange(shape.users), counts))
        pairs = pl.Series(np.r_[pairs, more]).sort().unique(maintain_order=True).to_numpy()

    user, item = np.divmod(pairs, shape.items)
    genres = np.column_stack([topic % _GENRES, rng.zipf(1.6, (shape.items, 2)) % _GENRES])
    tags = pl.Series(genres).arr.to_list().cast(pl.List(pl.String)).list.join("|g")
    items = pl.DataFrame({"item": np.arange(shape.items), "genres": "g" + tags})
    return pl.DataFrame({"user": user + crowd * shape.users, "item": item}), items


def at_random_times(likes: pl.DataFrame, days: int, seed: int = 0) -> pl.DataFrame:
    """Give each like a time in so many days, and return them oldest first."""
    seconds = np.random.default_rng(seed).integers(days * 86_400, size=len(likes))
    time = np.datetime64(FIRST_DAY, "ms") + seconds.astype("timedelta64[s]")
    return likes.with_columns(time=pl.Series(time)).sort("time", maintain_order=True)


def nouns(shape: Shape) -> tuple[rw.Interactions, rw.Items]:
    likes, items = generate(shape)
    return rw.Interactions.from_frame(likes), rw.Items.from_frame(items)
