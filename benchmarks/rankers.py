"""Each ranker's accuracy over MQ2008's five folds, with its default settings.

A fold trains on three parts, stops or chooses C on the fourth, and is scored once on the fifth.
"""

import numpy as np

import rankwise as rw
from benchmarks.real import mq2008_folds

MEASURES = ["ndcg@10", "map"]
BM25 = 25  # of the whole document
RANKERS = [rw.ColumnRanker(column=BM25), rw.RankSVM(), rw.LambdaMART(), rw.RankNet()]


def measure(data, scale=1.0):
    for ranker in RANKERS:
        found = [
            rw.evaluate(test, ranker.clone().fit(train, valid=valid).rank(test), MEASURES)
            for train, valid, test in mq2008_folds(data, scale)
        ]
        means = {name: f"{np.mean([fold[name] for fold in found]):.4f}" for name in MEASURES}
        yield {"ranker": ranker.kind} | means
