"""Search from text on scifact's test claims and on five folds of cranfield, with its forecasts.

MiniLM needs the encoder extra, and at first ten minutes of a processor to encode the documents.
"""

import numpy as np
import polars as pl
from scipy.stats import kendalltau

import rankwise as rw

MEASURE = "ndcg@10"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SETTINGS = {
    "words": {"memory": False},
    "words and memory": {},
    "words and MiniLM": {"memory": False, "encoder": MINILM},
}


def scifact(data):
    truth = pl.read_csv(data / "scifact/qrels.csv.gz").rename({"query_id": "query"})
    yield tuple(truth.filter(split=side).drop("split") for side in ("train", "test"))


def cranfield(data):
    truth = rw.read_judgments(data / "cranfield/qrels.txt.gz").to_frame()
    order = np.random.default_rng(0).permutation(truth["query"].unique().sort().to_numpy())
    for held in np.array_split(order, 5):
        is_held = pl.col("query").is_in(held)
        yield truth.filter(~is_held), truth.filter(is_held)


def judged(data, folds, settings, scale=1.0):
    """Return the table's row. With no settings the model is BM25."""
    folder, parts = data / folds.__name__, []
    documents, queries = folder / "documents.csv.gz", rw.read_queries(folder / "queries.csv.gz")
    for train, test in folds(data):
        if scale < 1:
            train = train.filter(pl.col("query").rank("dense") <= max(1000 * scale, 12))
        asked = queries.take(queries.ids.find(test["query"].unique().sort()))
        if settings is None:
            model = rw.train(documents=documents)
        else:
            given = {"queries": queries, "forecast": MEASURE, "card": False} | settings
            model = rw.train(train, documents=documents, **given)
        values = rw.evaluate(test, model.rank(asked, 10), MEASURE).per_query()
        parts.append(values if settings is None else values.join(model.predict(asked), "query"))
    table = pl.concat(parts, how="diagonal")
    row = {"nDCG@10": table["value"].mean(), "τ": "", "covered": ""}
    if settings is not None:
        row["τ"] = kendalltau(table["forecast"], table["value"]).statistic
        row["covered"] = table["value"].is_between(table["low"], table["high"]).mean()
    return row


def measure(data, scale=1.0):
    models = {"BM25": None} | SETTINGS
    if scale < 1:
        yield judged(data, scifact, SETTINGS["words and memory"], scale)
        return
    for folds, names in [(scifact, models), (cranfield, ["BM25", "words and memory"])]:
        for name in names:
            yield {"data": folds.__name__, "model": name} | judged(data, folds, models[name])
