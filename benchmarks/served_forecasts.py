"""Forecasts of search lists as they are served: filtered, diverse, or short of candidates.

Each figure pools five test folds of the queries. The documents' tags are clusters of their
features, since neither collection has any.
"""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

import rankwise as rw
from benchmarks import real
from rankwise.core.ragged import keep_entries, place_in_row
from rankwise.forecast import skill
from rankwise.forecast.predictors.floors import threshold_for
from rankwise.tasks import JudgedQueries

MEASURES = ["ndcg@10", "p@5"]
DRAWS = 5  # of each random filter
FLOORS = {"MQ2008": 0.4, "ohsumed": 0.55}


def collections(data, scale):
    """Yield each collection's name, and its folds' training and test documents."""
    folds = real.mq2008_folds(data, scale)
    yield "MQ2008", [(rw.Documents.concat([train, valid]), test) for train, valid, test in folds]
    ohsumed = rw.read_letor(data / "ohsumed" / "all.txt.gz")
    folds = [(fold.known, fold.asked) for fold in JudgedQueries().folds(ohsumed)]
    yield "ohsumed", real.some(folds, scale)


def with_own_ids(train, test):
    """Give each row an id of its own, and tag it by its cluster."""
    parts = []
    both = np.vstack([train.values, test.values])
    standard = (both - both.mean(axis=0)) / (both.std(axis=0) + 1e-9)
    topic = KMeans(8, n_init=1, random_state=0).fit_predict(standard)
    items = rw.Items.from_frame({"item": np.arange(len(both)), "tags": [f"t{t}" for t in topic]})
    for part, first in [(train, 0), (test, len(train.item))]:
        codes = np.arange(len(part.item), dtype=np.int32)
        parts.append(replace(part, items=items.ids.take(first + codes), item=codes))
    return *parts, items


def half_missing(documents, rng):
    kept = (rng.random(len(documents.item)) < 0.5) | (place_in_row(documents.offsets) == 0)
    rows = {name: getattr(documents, name)[kept] for name in ("item", "values", "grade")}
    return replace(documents, offsets=keep_entries(documents.offsets, kept), left_out=None, **rows)


def judged(model, documents, truth, floor=None, strength=None, **request):
    ranker = model.model_
    if strength is not None:
        ranker = rw.Diversified.around(ranker, "msd", request["items"], strength=strength, n=10)
    scores = rw.evaluate(truth, ranker.rank(documents, **request), MEASURES).per_query()
    said = model.predict(documents, floor=floor, strength=strength, **request)
    marks = said.get_column("unfamiliar", default=pl.repeat(False, len(said), eager=True))
    return scores.join(said.with_columns(unfamiliar=marks), ["query", "measure"])


def cases(train, test, floor, ranker, rng):
    train, test, items = with_own_ids(train, test)
    model, ids = rw.Forecaster(ranker, MEASURES).fit(train), test.items.values
    yield "usual", judged(model, test, test, floor)
    for share in (0.5, 0.2) * DRAWS:
        only = ids.filter(rng.random(len(ids)) < share)
        yield f"only {share:.0%} of the documents", judged(model, test, test, only=only)
    tags = {"exclude_tags": ["t0", "t1", "t2"], "items": items}
    yield "3 of 8 tags excluded", judged(model, test, test, **tags)
    yield "the top 3 alone", judged(model, test, test, n=3)
    yield "msd at 0.4, by request", judged(model, test, test, strength=0.4, n=10, items=items)
    low, high = train.values.min(axis=0), train.values.max(axis=0)
    noise = rng.uniform(low, high, test.values.shape).astype(np.float32)
    for name, values in [
        ("random features", noise),
        ("features in another order", test.values[:, rng.permutation(len(low))]),
        ("features × 10", test.values * 10),
    ]:
        yield name, judged(model, replace(test, values=values), test)

    diverse = rw.Diversified(ranker, gain=0.1, n=10)
    model = rw.Forecaster(diverse, MEASURES).fit(train, items=items)
    yield "trained with --gain 0.1", judged(model, test, test)
    only = ids.filter(rng.random(len(ids)) < 0.5)
    yield "that, and only 50%", judged(model, test, test, only=only)

    found = half_missing(test, rng)
    model = rw.Forecaster(ranker, MEASURES).fit(half_missing(train, rng), truth=train)
    yield "half missing, with --truth", judged(model, found, test)
    only = found.items.values.filter(rng.random(len(found.items)) < 0.5)
    yield "that, and only 50% of the rest", judged(model, found, test, only=only)


def row_for(tables):
    row = {}
    for table in pl.concat(tables).partition_by("measure"):
        said, truth, name = table["forecast"], table["value"], table["measure"][0]
        row |= {
            f"{name}: real": truth.mean(),
            f"{name}: bias": said.mean() - truth.mean(),
            f"{name}: R²": skill.r2(said.to_numpy(), truth.to_numpy()),
            f"{name}: covered": f"{truth.is_between(table['low'], table['high']).mean():.1%}",
        }
    return row | {"unfamiliar": f"{table['unfamiliar'].mean():.1%}"}


def floor_row(tables, floor):
    """Each fold's own threshold, and then thresholds from half of the queries on the other half."""
    table, rng, met = pl.concat(tables).filter(measure="p@5"), np.random.default_rng(0), []
    for _ in range(1000):
        halves = [table[rows] for rows in np.array_split(rng.permutation(len(table)), 2)]
        known = halves[0].sort("forecast", descending=True)
        least = threshold_for(known["forecast"].to_numpy(), known["value"].to_numpy(), floor, 0.9)
        answered = halves[1].filter(pl.col("forecast") >= least.threshold)["value"]
        met.append(answered.is_empty() or answered.mean() >= floor)
    return {
        "all queries": table["value"].mean(),
        "held back": f"{table['held_back'].mean():.1%}",
        "the rest": table.filter(~pl.col("held_back"))["value"].mean(),
        "halves that meet it": f"{np.mean(met):.1%}",
    }


def measure(data, scale=1.0):
    warnings.simplefilter("ignore", rw.RankwiseWarning)
    for name, folds in real.some(list(collections(data, scale)), scale):
        rng, tables = np.random.default_rng(0), {}
        for train, test in folds:
            for case, table in cases(train, test, FLOORS[name], rw.RankSVM(c=1), rng):
                tables.setdefault(case, []).append(table)
        for case, parts in tables.items():
            yield {name: case} | row_for(parts)
        yield {name: f"a floor of {FLOORS[name]} for P@5"} | floor_row(
            tables["usual"], FLOORS[name]
        )
