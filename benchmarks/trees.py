"""`lambdamart` beside LightGBM called directly, with the same parameters."""

import statistics

import numpy as np

import rankwise as rw
from benchmarks.timing import THREADS, race, timed
from rankwise.io.generated import generate_documents

TREES = 100


def measure():
    import lightgbm

    train, test = generate_documents(2500, 136, length=100)[0].split()
    model, rows = rw.LambdaMART(trees=TREES), len(train.item)
    given = model.lightgbm_parameters(rows) | {"label_gain": [0, 1, 2, 3, 4], "verbosity": -1}

    def directly():
        data = lightgbm.Dataset(train.values, train.grade, group=np.diff(train.offsets))
        return lightgbm.train(given | {"num_threads": THREADS}, data, TREES)

    pairs = [(timed(lambda: model.fit(train), 1), timed(directly, 1)) for _ in range(3)]
    ours, theirs = (statistics.median(t.seconds for t in own) for own in zip(*pairs, strict=True))
    runs = {
        "ours": model.rank(test),
        "theirs": test.ranked_by(pairs[0][1].result.predict(test.values)),
    }
    found = [rw.evaluate(test, run, "ndcg@10")["ndcg@10"] for run in runs.values()]
    assert found[0] > found[1] - 0.005
    job = f"`lambdamart`, {rows:,} rows, 136 features, {TREES} trees"
    yield race(job, "LightGBM", ours, theirs, "nDCG@10 {:.4f} and {:.4f}".format(*found))
