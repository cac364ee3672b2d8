"""`lambdamart` beside LightGBM called directly, with the same parameters."""

import numpy as np

import rankwise as rw
from benchmarks.timing import THREADS, alternately, race
from rankwise.rankers.trees import Trees
from rankwise.synthetic.documents import generate_documents

TREES = 100


def measure(scale=1.0):
    import lightgbm

    train, test = generate_documents(max(round(1250 * scale), 20), 136, length=100)[0].split()
    model, rows = rw.LambdaMART(trees=TREES), len(train.item)
    given = model.lightgbm_parameters(rows) | {"label_gain": [0, 1, 2, 3, 4], "verbosity": -1}

    def directly():
        data = lightgbm.Dataset(train.values, train.grade, group=np.diff(train.offsets))
        return lightgbm.train(given | {"num_threads": THREADS}, data, TREES)

    ours, theirs = alternately(lambda: model.fit(train), directly, repeats=3)
    runs = {
        "ours": model.rank(test),
        "theirs": test.ranked_by(theirs.result.predict(test.values)),
    }
    found = [rw.evaluate(test, run, "ndcg@10")["ndcg@10"] for run in runs.values()]
    assert found[0] > found[1] - 0.005 or scale < 1  # a few test queries differ by chance
    job = f"`lambdamart`, {rows:,} rows, 136 features, {TREES} trees"
    yield race(
        job, "LightGBM", ours.seconds, theirs.seconds, "nDCG@10 {:.4f} and {:.4f}".format(*found)
    )

    booster = theirs.result
    trees, values = Trees.from_lightgbm(booster), test.values
    ours, theirs = alternately(
        lambda: trees.predict(values, THREADS), lambda: booster.predict(values, num_threads=THREADS)
    )
    gap = np.abs(ours.result - theirs.result).max()
    assert gap < 1e-9
    job = f"Scoring {len(values):,} rows with those trees"
    yield race(job, "LightGBM", ours.seconds, theirs.seconds, f"scores within {gap:.0e}")
