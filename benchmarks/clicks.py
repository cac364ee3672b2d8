"""Learning from simulated clicks, beside LightGBM given the same log and its positions.

In each of five folds, a ranker of one feature serves the training queries, users click by the
position-based model, and every model is scored on the test queries' true grades. All have their
default settings and no validation data. The looks' error is the worst of the first five places.
"""

import warnings

import numpy as np

import rankwise as rw
from benchmarks import real
from benchmarks.timing import THREADS
from rankwise.rankers.boosting import import_lightgbm
from rankwise.synthetic.clicks import generate_clicks

PLACES = np.arange(1, 11)
FOLD_AND_TAIL = np.array([1, 0.85, 0.7, 0.3, 0.27, 0.24, 0.2, 0.17, 0.15, 0.14])
SIMULATIONS = {
    "looks 1/k, 100 searches a query": (1 / PLACES, {"searches": 100}),
    "looks 1/k, 20 searches a query": (1 / PLACES, {"searches": 20}),
    "a step after place 3, 50 searches": (FOLD_AND_TAIL, {"searches": 50, "shuffle": 1.0}),
    "looks 1/k, nothing moves": (1 / PLACES, {"searches": 20, "shuffle": 0.0}),
}
SERVED_BY = {"MQ2008": [41, 16, 25, 42, 1], "ohsumed": [5, 11, 21, 12, 3]}  # in each fold


def parts_of(data, scale):
    mq2008 = [rw.read_letor(data / f"MQ2008/S{number}.txt.gz") for number in range(1, 6)]
    whole = rw.read_letor(data / "ohsumed/all.txt.gz")
    ohsumed = [whole.take(np.arange(first, len(whole), 5)) for first in range(5)]
    found = {"MQ2008": mq2008, "ohsumed": ohsumed}
    return {name: [real.some_queries(part, scale, 5) for part in found[name]] for name in found}


def lightgbm_scores(log, train, test):
    """Train on one list for each session, as LightGBM's manual says."""
    lightgbm, table = import_lightgbm(), train.to_frame()
    rows = log.join(table, ["query", "item"], maintain_order="left")
    dataset = lightgbm.Dataset(
        rows.select(train.features.names).to_numpy(),
        rows["click"].to_numpy(),
        group=np.bincount(rows["session"]),
        position=rows["position"].to_numpy() - 1,
    )
    settings = {"objective": "lambdarank", "verbosity": -1, "num_threads": THREADS}
    return lightgbm.train(settings, dataset).predict(test.values)


def one_fold(train, test, feature, looks, options, seed):
    served = rw.ColumnRanker(column=feature).fit(train)
    log = generate_clicks(train, served.score(train), looks, seed=seed, **options)
    with warnings.catch_warnings(action="ignore"):
        clicks = rw.ClickLog.from_frame(log)
    documents = clicks.to_documents(train)
    scores = {
        "ranker in use": served.score(test),
        "LightGBM, positions": lightgbm_scores(log, train, test),
        "lambdamart": rw.LambdaMART().fit(documents).score(test),
        "ranksvm": rw.RankSVM().fit(documents).score(test),
    }
    found = {
        name: rw.evaluate(test, test.ranked_by(score), "ndcg@10")["ndcg@10"]
        for name, score in scores.items()
    }
    return found | {"error": np.abs(clicks.looks.chance[:5] / looks[:5] - 1).max()}


def measure(data, scale=1.0):
    for name, parts in parts_of(data, scale).items():
        for simulation, (looks, options) in real.some(SIMULATIONS.items(), scale):
            folds = []
            for fold, feature in enumerate(real.some(SERVED_BY[name], scale)):
                train = rw.Documents.concat([parts[(fold + step) % 5] for step in range(3)])
                folds.append(one_fold(train, parts[(fold + 4) % 5], feature, looks, options, fold))
            means = {key: float(np.mean([fold[key] for fold in folds])) for key in folds[0]}
            errors = f"{means.pop('error'):.1%}, {max(fold['error'] for fold in folds):.1%}"
            lead = f"{means['lambdamart'] / means['LightGBM, positions'] - 1:+.1%}"
            keys = {"data": name, "simulation": simulation}
            yield keys | means | {"lead": lead, "looks' error: mean, worst fold": errors}
