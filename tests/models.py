"""A small example of every kind of model, and data to train it on."""

from functools import cache

import rankwise as rw
from rankwise.diversity import REGULARISERS, RERANKERS
from rankwise.forecast.methods import METHODS
from rankwise.research.thesis import NETWORKS
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings

_FACTORS = {"factors": 8, "iterations": 4}
_SMALL_NETWORK = {"epochs": 2, "documents": 4, "width": 4, "width2": 4, "width3": 4}

RECOMMENDERS = {
    "popular": rw.Popular(),
    "rankals": rw.RankALS(**_FACTORS),
    "ials": rw.IALS(factors=40, iterations=3),
    "ease": rw.EASE(),
    "itemknn": rw.ItemKNN(),
    "content": rw.Content(),
    "stack with new items": rw.Stack(candidates=25, new_items=True, **_FACTORS),
    "stack": rw.Stack(candidates=25, **_FACTORS),
    "stack without ease": rw.Stack(candidates=25, max_memory=1e-9, **_FACTORS),
    "tilt": rw.Diversified(rw.IALS(**_FACTORS), "tilt", gain=0.03, n=10),
    **{m: rw.Diversified(rw.IALS(**_FACTORS), m, strength=0.4, n=10) for m in RERANKERS},
    **{m: rw.Diversified(rw.RankALS(**_FACTORS), m, strength=1e-4, n=10) for m in REGULARISERS},
    "stack with msd": rw.Diversified(rw.Stack(candidates=25, **_FACTORS), gain=0.03, n=10),
}
RANKERS = {
    "ranksvm": rw.RankSVM(),
    "lambdamart": rw.LambdaMART(trees=10),
    "ranknet": rw.RankNet(epochs=2, width=8),
    "column": rw.ColumnRanker(column=1),
    "ranksvm with msd": rw.Diversified(rw.RankSVM(c=1), gain=0.03, gain_of="eild@4", n=4),
}
FORECASTERS = {
    name: rw.Forecaster(
        rw.RankSVM(c=1),
        ["ndcg@10", "p@5"],
        method=name,
        method_settings=_SMALL_NETWORK
        if name in NETWORKS
        else {"trees": 5}
        if name == "blend"
        else None,
        folds=2,
    )
    for name in METHODS
}
USER_FORECASTER = rw.Forecaster(
    rw.IALS(**_FACTORS), "ndcg@10", folds=2, method_settings={"trees": 5}
)


@cache
def films(users=400, items=120, ratings=9000):
    """Return ratings with no times, and items. Ratings under 3 are seen but not liked."""
    rows, table = generate_ratings(users, items, ratings)
    likes = rw.Interactions.from_frame(rows.drop("timestamp"), min_rating=3)
    return likes, rw.Items.from_frame(table, group="studio")


@cache
def queries(seed=0):
    return generate_documents(queries=60, features=4, seed=seed, length=9)[0]


def fit(model, **changes):
    model = model.clone(**changes)
    inner = model.model if isinstance(model, rw.Forecaster) else model
    if isinstance(model, rw.DiversifiedRanker):
        ids = queries().items.to_list()
        tags = [f"topic {at % 3}" for at in range(len(ids))]
        return model.fit(queries(), items={"item": ids, "tags": tags})
    if inner.kind in RANKERS:
        return model.fit(queries())
    return model.fit(films()[0], items=films()[1])


@cache
def fitted(name):
    return fit((RECOMMENDERS | RANKERS | FORECASTERS | {"users": USER_FORECASTER})[name])
