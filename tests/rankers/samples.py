"""Documents for the tests of rankers, tuning, formats and the server."""

from functools import cache

import numpy as np
import polars as pl

import rankwise as rw


def planted(queries=40, length=12, features=4, seed=0, names=None):
    """Grades 0 to 2, which rise with the first feature and fall with the second."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(queries * length, features))
    merit = values[:, 0] - 0.7 * values[:, 1] + 0.3 * rng.normal(size=len(values))
    query = np.repeat(np.arange(queries) + 1000 * seed, length)
    grade = np.digitize(merit, [0.3, 1.3])
    return rw.Documents.from_arrays(values, query, grade, feature_names=names)


@cache
def first_fold(shared):
    """MQ2008's training, validation and test documents."""
    parts = [rw.read_letor(shared / f"data/MQ2008/S{number}.txt.gz") for number in range(1, 6)]
    return rw.Documents.concat(parts[:3]), parts[3], parts[4]


def ndcg(model, documents):
    return rw.evaluate(documents, model.rank(documents), ["ndcg@10"])["ndcg@10"]


def with_kinds(seed=0, unseen=False):
    """A table in which a category of text decides the grade, in no order of name or count."""
    rng = np.random.default_rng(seed)
    code = rng.integers(40, size=1200)
    kind = [f"kind {number}" for number in code]
    if unseen:
        kind[::7], kind[1::7] = ["new"] * len(kind[::7]), [None] * len(kind[1::7])
    keys = {"query": np.arange(1200) // 12, "item": np.arange(1200), "grade": code * 7 % 3}
    return pl.DataFrame(keys | {"bm25": rng.random(1200), "kind": kind})
