"""Films of which some have no likes, and a model of every kind that can list those."""

from functools import cache

import numpy as np
import polars as pl

import rankwise as rw
from rankwise.synthetic.ratings import generate_ratings

_FACTORS = {"factors": 8, "iterations": 4, "new_items": True}
_TIMED = {"horizon": "next", "new_items": True}

MODELS = {
    "content": rw.Content(),
    "popular": rw.Popular(new_items=True),
    "ials": rw.IALS(**_FACTORS),
    "wide ials": rw.IALS(factors=72, iterations=3, new_items=True),
    "rankals": rw.RankALS(**_FACTORS),
    "ease": rw.EASE(regularisation=50, new_items=True),
    "itemknn": rw.ItemKNN(new_items=True),
    "stack": rw.Stack(candidates=25, **_FACTORS),
    "timed stack": rw.Stack(candidates=25, factors=8, trees=30, repeats=True, **_TIMED),
    "trending": rw.Trending(**_TIMED),
    "again": rw.Again(**_TIMED),
    "sequence": rw.Sequential(**_TIMED),
    "msd": rw.Diversified(rw.IALS(**_FACTORS), "msd", strength=0.4, n=10),
    "tilt": rw.Diversified(rw.IALS(**_FACTORS), "tilt", strength=1.5, n=10),
    "lapdq-min": rw.Diversified(rw.RankALS(**_FACTORS), "lapdq-min", strength=1e-4, n=10),
}


@cache
def films():
    """Return the log, all the films, and the likes of the new ones, which the log lacks."""
    rows, table = generate_ratings(500, 150, 14_000)
    user, item = rows.columns[:2]
    rows = rows.rename({user: "user", item: "item"}).filter(pl.col("rating") >= 3)
    rows = rows.select("user", "item", time=np.random.default_rng(0).permutation(len(rows)))
    table = table.rename({table.columns[0]: "item"})
    is_new = pl.col("item") % 5 == 0
    return rows.filter(~is_new), table, rows.filter(is_new)


def new_ids():
    return films()[1].filter(pl.col("item") % 5 == 0)["item"].to_list()


@cache
def fitted(name):
    """Return the model, trained with all the films in its catalogue."""
    return MODELS[name].clone().fit(films()[0], items=films()[1])


@cache
def fitted_before(name):
    """Return the model, trained before anyone knew of the new films."""
    log, table, _ = films()
    return MODELS[name].clone().fit(log, items=table.filter(pl.col("item") % 5 != 0))
