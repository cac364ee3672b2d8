"""How the time of ILD, EILD and EPD grows with the length of 500 lists, by cosine distance."""

from functools import partial

import numpy as np

import rankwise as rw
from benchmarks.timing import timed
from rankwise.measures.catalogue import random_run
from rankwise.measures.diversity import per_list
from rankwise.synthetic.ratings import generate_ratings

USERS, LENGTHS = 500, [50, 500, 5000]


def measure(scale=1.0):
    users = max(round(USERS * scale), 20)
    ratings, films = generate_ratings(users, 20 * users, 100 * users)
    history, tags = rw.Interactions.from_frame(ratings, min_rating=0), rw.Items.from_frame(films)
    vectors = rw.Items.from_vectors(np.random.default_rng(0).normal(size=(len(tags), 64)), tags.ids)
    runs = {n: random_run(history.users, tags.ids, min(n, len(tags))) for n in LENGTHS}
    for form, items in {"tags": tags, "64 dimensions": vectors}.items():
        for name in ("ild", "eild", "epd"):
            row = {"measure": name, "items": form}
            for length, run in runs.items():
                job = partial(per_list, name, run, items, history)
                row[f"lists of {length:,}, s"] = timed(job, repeats=1).seconds
            yield row
