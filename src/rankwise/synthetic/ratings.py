"""Invented ratings of invented films."""

import numpy as np
import polars as pl

from rankwise.core.errors import SettingError
from rankwise.core.types import Array, Doubles, Mask, Positions

_GENRES = ["Drama", "Comedy", "Action", "Thriller", "Romance", "Adventure", "Crime", "Sci-Fi"]
_GENRES += ["Horror", "Fantasy", "Animation", "Documentary", "Mystery", "Western"]
_FIRST = ["Quiet", "Last", "Paper", "Copper", "Hollow", "Second", "Winter", "Borrowed", "Crooked"]
_FIRST += ["Distant", "Velvet", "Salt", "Patient", "Midnight", "Amber", "Narrow", "Tin", "Wild"]
_LAST = ["Harbour", "Orbit", "Orchard", "Engine", "Letter", "Lantern", "Valley", "Signal", "Ferry"]
_LAST += ["Garden", "Witness", "Parade", "Compass", "Kitchen", "Summit", "Tide", "Atlas", "Choir"]
_STUDIOS = ["Bluegate", "Northlight", "Red Kite", "Millpond", "Oxbow", "Tallgrass", "Foxglove"]
_STUDIOS += ["Ironwood", "Low Moon", "Pier Nine", "Saltmarsh", "Thimble"]

_FACTORS = 8
_STYLES = 6  # latent communities within a genre, which tags cannot show


def generate_ratings(
    users: int = 1000, items: int = 600, ratings: int = 40_000, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return ratings (user, item, rating, timestamp) and films (item, title, genres, studio).

    Popularity and activity are long-tailed. Each user mostly watches two genres, in one latent
    style, and rates by latent factors. No pair repeats, and about 1% of films are untagged.

    >>> ratings, films = generate_ratings(users=50, items=40, ratings=500)
    >>> ratings.shape, films.columns
    ((500, 4), ['item', 'title', 'genres', 'studio'])
    """
    if min(users, items) < 1 or not users <= ratings <= users * items // 2:
        raise SettingError("Ask for at least one rating a user, and for at most half of all pairs.")
    rng = np.random.default_rng(seed)
    share = _long_tail(len(_GENRES), 4)
    genre, style = rng.choice(len(_GENRES), items, p=share), rng.integers(_STYLES, size=items)
    tastes = rng.choice(len(_GENRES), (users, 2), p=share)
    user_style = rng.integers(_STYLES, size=users)
    popularity = rng.permutation(_long_tail(items, 5 + items / 500))
    shelf = genre * _STYLES + style
    user, item = _viewings(rng, ratings, tastes, user_style, shelf, popularity)

    genre_at, style_at = (rng.normal(size=(n, _FACTORS)) for n in (len(_GENRES), _STYLES))
    item_at = genre_at[genre] + style_at[style] + rng.normal(size=(items, _FACTORS))
    user_at = genre_at[tastes[:, 0]] + style_at[user_style] + rng.normal(size=(users, _FACTORS))
    liking = sum(user_at[user, k] * item_at[item, k] for k in range(_FACTORS)) / 14
    liking += rng.normal(0, 0.4, items)[item] + rng.normal(0, 0.6, ratings)
    frame = pl.DataFrame(
        {
            "user": user + 1,
            "item": item + 1,
            "rating": np.clip(np.round(3.7 + liking - np.mean(liking)), 1, 5).astype(np.int64),
            "timestamp": 1_600_000_000 + rng.integers(100_000_000, size=ratings),
        }
    )
    return frame, _films(rng, genre)


def _long_tail(count: int, head: float) -> Doubles:
    weights = 1 / (np.arange(count) + head)
    return np.asarray(weights / weights.sum())


def _viewings(
    rng: np.random.Generator,
    count: int,
    tastes: Array,
    user_style: Array,
    shelf: Array,
    popularity: Doubles,
) -> tuple[Positions, Positions]:
    """Draw distinct pairs: from a liked genre and style, from a liked genre, or from anywhere."""
    users, items = len(tastes), len(shelf)
    order = np.argsort(shelf, kind="stable")
    mass = np.r_[0, np.cumsum(popularity[order])]
    edges = mass[np.searchsorted(shelf[order], np.arange(len(_GENRES) * _STYLES + 1))]
    activity = rng.lognormal(0, 0.9, users)
    pairs, user = np.zeros(0, np.int64), np.arange(users)
    while len(pairs) < count:
        first = tastes[user, (rng.random(len(user)) < 0.25).astype(np.int64)] * _STYLES
        reach = rng.random(len(user))
        narrow = reach < 0.5
        low = edges[np.where(narrow, first + user_style[user], first)]
        high = edges[np.where(narrow, first + user_style[user] + 1, first + _STYLES)]
        anywhere = (reach > 0.88) | (low == high)
        low, high = np.where(anywhere, 0, low), np.where(anywhere, mass[-1], high)
        at = np.searchsorted(mass, rng.uniform(low, high), side="right").clip(1, items) - 1
        drawn = pl.Series(np.r_[pairs, user * items + order[at]])
        pairs = drawn.unique(maintain_order=True).head(count).to_numpy()
        user = rng.choice(users, 2 * (count - len(pairs)) + 100, p=activity / activity.sum())
    return np.divmod(np.sort(pairs), items)


def _films(rng: np.random.Generator, genre: Array) -> pl.DataFrame:
    count, names = len(genre), pl.Series(_GENRES)
    has: Mask = rng.random((count, len(_GENRES))) < 0.04
    has[np.arange(count), genre] = True
    has[np.arange(count), (genre + 3) % len(_GENRES)] |= rng.random(count) < 0.35
    has[rng.permutation(count)[: -(-count // 100)]] = False
    marks = pl.DataFrame(has, schema=_GENRES, orient="row")
    joined = pl.concat_str(
        [pl.when(name).then(pl.lit(name)) for name in names], separator="|", ignore_nulls=True
    )
    first, last = (
        pl.Series(words).gather(rng.integers(len(words), size=count)) for words in (_FIRST, _LAST)
    )
    year = pl.Series(rng.integers(1970, 2025, count)).cast(pl.String)
    studio = rng.choice(len(_STUDIOS), count, p=_long_tail(len(_STUDIOS), 2))
    return pl.DataFrame(
        {
            "item": np.arange(1, count + 1),
            "title": "The " + first + " " + last + " (" + year + ")",
            "genres": marks.select(joined.replace("", "(no genres listed)")).to_series(),
            "studio": pl.Series(_STUDIOS).gather(studio),
        }
    )
