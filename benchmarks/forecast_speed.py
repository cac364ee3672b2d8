"""What the default forecaster costs: a fit on Yahoo's shape, and a forecast for one served list."""

import numpy as np

import rankwise as rw
from benchmarks import real
from benchmarks.timing import in_a_process, timed
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.shop import generate_shop

FIT = """
import rankwise as rw
from rankwise.synthetic.documents import generate_documents
documents = generate_documents(int(sys.argv[1]), 700, length=int(sys.argv[2]))[0]
rw.Forecaster(rw.ColumnRanker(column=1)).fit(documents)
"""
CALLS = 200


def one_list(name, call, calls):
    seconds = timed(lambda: [call() for _ in range(calls)]).seconds
    return {"one list of": name, "ms": 1000 * seconds / calls}


def measure(scale=1.0):
    calls = max(round(CALLS * scale), 1)
    log = generate_shop(users=max(round(1500 * scale), 150))[0]
    model = rw.Forecaster(rw.Again(horizon="14d", repeats=True), "ndcg@20").fit(log)
    user = model.model_.pipeline_.stage.histories.take(np.array([0]))
    for n in (20, 5):
        run = model.rank(n=n, users=user.users)
        yield one_list(
            f"{n} items, for a horizon", lambda run=run: model.predict_ranked(run, user), calls
        )
    documents = generate_documents(max(round(500 * scale), 30), 50)[0]
    search, query = rw.Forecaster(rw.RankSVM()).fit(documents), documents.take(np.array([0]))
    score = search.model_.score(query)
    yield one_list(
        "30 documents with 50 features", lambda: search.predict_scored(query, score), calls
    )

    for queries, length in real.some([(9_972, 30), (19_944, 24), (19_944, 30)], scale):
        queries = max(round(queries * scale), 20)
        seconds, peak = in_a_process(queries, length, code=FIT)
        shape = {"queries": queries, "documents each": length}
        features = round(queries * length * 700 * 4 / 1e6)
        yield shape | {"seconds": seconds, "peak, MB": peak, "of which features, MB": features}
