"""The real data sets, in the folder given as --data."""

import math

import numpy as np

import rankwise as rw

SPLITS = {"ml-latest-small": 5, "anime": 3}
_FILES = {
    "ml-latest-small": ("ratings.csv", "movies.csv", 4),
    "anime": ("anime_history.dat", "anime_info.dat", None),
}


def splits(data, name, scale=1.0):
    """Yield training likes, the test likes of their users, and the items."""
    ratings, items, min_rating = _FILES[name]
    likes = rw.read_interactions(data / name / ratings, min_rating=min_rating)
    likes = fewer_users(likes, scale, fewest=2000)
    for seed in some(range(SPLITS[name]), scale):
        train, test = likes.split(0.2, by="random", seed=seed)
        known = train.users.find(test.users)[test.user] >= 0
        yield train, test.keep(known), rw.read_items(data / name / items)


def some(steps, scale):
    """Return the first of the steps, in proportion to the scale."""
    return list(steps)[: math.ceil(len(steps) * scale)]


def fewer_users(log, scale, fewest=8000):
    """Return the rows of some users, in proportion to the scale, from a frame or interactions."""
    every = len(log) // max(round(len(log) * scale), fewest)
    if every <= 1:
        return log
    if isinstance(log, rw.Interactions):
        return log.keep(log.user % every == 0)
    return log.filter(log["user"].rank("dense") % every == 0)


def some_queries(documents, scale, fewest=20):
    """Return the first queries, in proportion to the scale."""
    count = max(round(len(documents) * scale), fewest)
    return documents.take(np.arange(min(count, len(documents))))


def mq2008_folds(data, scale=1.0):
    """Yield each fold's training, validation and test documents."""
    parts = [rw.read_letor(data / "MQ2008" / f"S{number}.txt.gz") for number in range(1, 6)]
    parts = [some_queries(part, scale) for part in parts]
    for first in some(range(5), scale):
        *train, valid, test = parts[first:] + parts[:first]
        yield rw.Documents.concat(train), valid, test
