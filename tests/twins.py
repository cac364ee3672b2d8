"""Small inputs and slow, obviously right versions that several packages' tests share."""

import numpy as np
import polars as pl

from rankwise.core.ragged import offsets_of
from rankwise.data.catalogue.items import Items, Tags
from rankwise.data.ids import Ids
from rankwise.data.log.interactions import Interactions

FORMS = ["cosine", "jaccard", "vectors", "matrix"]


def random_items(count, form="cosine", seed=0, tags=7, untagged=0.1):
    """Return items 0..count-1 and their dense distances, with NaN for an untagged item."""
    rng = np.random.default_rng(seed)
    has = rng.random((count, tags)) < 2 / tags
    has[np.arange(count), rng.integers(tags, size=count)] = True
    has[rng.random(count) < untagged] = False
    rows = has * (rng.normal(size=has.shape) if form == "vectors" else 1.0)
    shared, own = rows @ rows.T, (rows**2).sum(axis=1)
    with np.errstate(invalid="ignore"):
        union = own[:, None] + own - shared if form == "jaccard" else np.sqrt(np.outer(own, own))
        distance = 1 - shared / union
    distance[own == 0] = distance[:, own == 0] = np.nan
    distance[np.abs(distance) < 1e-12] = 0
    ids = Ids(pl.Series(np.arange(count)))
    names = Ids.of([f"t{tag:03}" for tag in range(tags)])
    listed = Tags(names, offsets_of(has.sum(axis=1)), has.nonzero()[1].astype(np.int32))
    if form == "vectors":
        return Items(ids, listed, vectors=rows.astype(np.float32)), distance
    if form == "matrix":
        return Items(ids, listed, matrix=distance.astype(np.float32)), distance
    return Items(ids, listed, distance=form), distance


def plain_ild(members, distance):
    pairs = [distance[a, b] for a in members for b in members if a != b]
    pairs = [pair for pair in pairs if not np.isnan(pair)]
    return np.mean(pairs) if pairs else np.nan


def random_likes(users=60, items=40, density=0.2, seed=0, weights=False):
    """Return interactions in which every user and item has a like, and their dense matrix."""
    rng = np.random.default_rng(seed)
    taste = rng.normal(size=(users, 3)) @ rng.normal(size=(3, items)) + rng.normal(size=items)
    taste += rng.normal(size=taste.shape)
    dense = (taste > np.quantile(taste, 1 - density)).astype(float)
    dense[np.arange(users), rng.integers(items, size=users)] = 1
    dense[rng.integers(users, size=items), np.arange(items)] = 1
    if weights:
        dense *= rng.integers(1, 5, dense.shape)
    user, item = dense.nonzero()
    frame = pl.DataFrame({"user": user, "item": item, "plays": dense[user, item]})
    return Interactions.from_frame(frame, weight="plays" if weights else None), dense
