"""A simulated log, with the truth that it came from."""

from functools import cache

import numpy as np

from rankwise.synthetic.clicks import generate_clicks
from tests.rankers.samples import planted

NAMES = ["good", "bad", "noise", "served"]
LOOKS = 1 / np.arange(1, 13) ** 1.5


def documents(seed=0):
    return planted(60, names=NAMES, seed=seed)


@cache
def log(searches=60, shuffle=0.7, seed=0):
    """The ranker in use follows a feature that says nothing, so raw clicks favour that one."""
    data = documents()
    options = {"searches": searches, "shuffle": shuffle, "seed": seed}
    return generate_clicks(data, data.values[:, 3], LOOKS, **options)


def features():
    return documents().to_frame().drop("grade")


def with_features(rows):
    return rows.join(features(), ["query", "item"], maintain_order="left")
