"""What the default forecaster costs: a fit on Yahoo's shape, and a forecast for one served list."""

import numpy as np

import rankwise as rw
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


def one_list(name, call):
    seconds = timed(lambda: [call() for _ in range(CALLS)]).seconds
    return {"one list of": name, "ms": 1000 * seconds / CALLS}


def measure():
    log = generate_shop(users=1500)[0]
    model = rw.Forecaster(rw.Again(horizon="14d", repeats=True), "ndcg@20").fit(log)
    user = model.model_.pipeline_.stage.histories.take(np.array([0]))
    for n in (20, 5):
        run = model.rank(n=n, users=user.users)
        yield one_list(f"{n} items, for a horizon", lambda run=run: model.predict_ranked(run, user))
    documents = generate_documents(500, 50)[0]
    search, query = rw.Forecaster(rw.RankSVM()).fit(documents), documents.take(np.array([0]))
    score = search.model_.score(query)
    yield one_list("30 documents with 50 features", lambda: search.predict_scored(query, score))

    for queries, length in [(9_972, 30), (19_944, 24), (19_944, 30)]:
        seconds, peak = in_a_process(queries, length, code=FIT)
        shape = {"queries": queries, "documents each": length}
        features = round(queries * length * 700 * 4 / 1e6)
        yield shape | {"seconds": seconds, "peak, MB": peak, "of which features, MB": features}
