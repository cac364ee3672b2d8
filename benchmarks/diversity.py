"""Accuracy at equal diversity, beside implicit and pyversity, over several 80/20 splits.

rankwise runs on its defaults. implicit is tuned on a fifth of each split's training likes. Each
pyversity strategy is set to the same gain in ILD, on raw scores and on scaled ones, and the best
of these on the test likes is shown, which favours it. Intervals are 95%, paired over users.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import peers, real
from rankwise.data.catalogue.distance_products import unit_features
from rankwise.data.catalogue.distances import space_of
from rankwise.measures.distance import ild

GAIN = 0.1
MEASURES = ["ndcg@20", "ild@20", "ild@5", "eild@20"]
STRATEGIES = ["msd", "mmr", "dpp", "ssd", "cover"]


def implicit_lists(train, settings):
    matrix, (factors, confidence, ridge) = peers.matrix_of(train), settings
    model = peers.fit_implicit(matrix, factors, 15, confidence, ridge)
    rows = np.arange(len(train.users))
    return peers.run_of(train, rows, model.user_factors, model.item_factors, matrix)


def tuned_implicit(train):
    inner, valid = train.split(0.2, by="random")
    steps = [(1, 1, 1.6), (1, 2, 1.6), (1, 2, 1), (2, 1, 1)]
    moves = [
        lambda at, f=f**way, c=c**way, r=r**way: (
            min(int(at[0] * f), 512),
            round(at[1] * c, 3),
            round(at[2] * r, 3),
        )
        for f, c, r in steps + steps[:1]
        for way in (1, -1)
    ]
    best = peers.climb(
        (128, 8, 50),
        moves,
        lambda at: rw.evaluate(valid, implicit_lists(inner, at), "ndcg@20")["ndcg@20"],
    )
    return implicit_lists(train, best)


def mean_ild(run, items):
    return np.nanmean(ild(run, items, 20))


def with_pyversity(run, items, strategy, scaled):
    """Return its lists at the gain, or None if it cannot get there."""
    import pyversity

    vectors = unit_features(space_of(items, run.items)).toarray().astype(np.float32)

    def lists(some, strength):
        members, scores = some.item.reshape(-1, 100), some.score.reshape(-1, 100)
        scores = scores / scores[:, :20].mean(axis=1, keepdims=True) if scaled else scores
        picks = [
            own[pyversity.diversify(vectors[own], score, 20, strategy, strength).indices]
            for own, score in zip(members, scores, strict=True)
        ]
        return replace(some.top(20), item=np.concatenate(picks))

    def gain(some, strength):
        return mean_ild(lists(some, strength), items) - mean_ild(some, items)

    sample, low, high = run.take(np.arange(0, len(run), max(len(run) // 600, 1))), 0.0, 1.0
    for _ in range(11):
        middle = (low + high) / 2
        low, high = (middle, high) if gain(sample, middle) < GAIN else (low, middle)
    if high == 1:
        return None
    # The sample only comes near. On all the lists, follow its slope to the gain.
    step = high * (1 - high) / 10
    slope = (gain(sample, high + step) - gain(sample, high - step)) / (2 * step)
    for _ in range(4):
        found = lists(run, high)
        short = GAIN - mean_ild(found, items) + mean_ild(run, items)
        if abs(short) < 0.0005:
            return found
        high = float(np.clip(high + short / max(slope, 1e-3), 0, 1))
    return None


def from_the_vectors(model, train):
    users, items = (frame["vector"].to_numpy() for frame in model.vectors())
    return peers.run_of(train, np.arange(len(users)), users, items, peers.matrix_of(train))


def one_split(train, test, items, scale):
    stack, peer = rw.Stack().fit(train, items=items), tuned_implicit(train)
    ials = rw.IALS().fit(train, items=items)
    candidates = ials.rank(n=100, users=test.to_judgments().queries)
    around = partial(rw.Diversified.around, items=items)

    def at_the_gain(model, method, over, **settings):
        """A model sets its gain on all users, and only the judged ones are compared."""

        def spread(run):
            return rw.evaluate(test, run, "ild@20", items=items)["ild@20"]

        aim = spread(over) + GAIN
        gain = aim - spread(model.rank())
        missed = aim - spread(around(model, method, gain=gain, **settings).rank())
        return around(model, method, gain=gain + missed, **settings)

    runs = {
        "implicit, tuned": peer,
        "`ials`": ials.rank(),
        "`ease`": rw.EASE().fit(train).rank(),
        "`stack`": stack.rank(),
        "`stack` + `msd`": at_the_gain(stack, "msd", peer).rank(),
        "`msd`": at_the_gain(ials, "msd", candidates).rank(),
        "`dpp`": at_the_gain(ials, "dpp", candidates).rank(),
        "`tilt`, from the vectors": from_the_vectors(at_the_gain(ials, "tilt", candidates), train),
        "`mmr`, 40 candidates": at_the_gain(ials, "mmr", candidates, candidates=40).rank(),
    }
    for strategy in real.some(STRATEGIES, scale):
        for scaled in (False, True):
            if lists := with_pyversity(candidates, items, strategy, scaled):
                runs[f"pyversity {strategy}, {'scaled' if scaled else 'raw'}"] = lists
    return rw.evaluate(test, runs, MEASURES, items=items).per_query()


def change(values, run, baseline):
    """Each user's values are first averaged over the splits, which share users."""
    ndcg = values.filter(measure="ndcg@20").group_by("run", "query").agg(pl.mean("value"))
    both = ndcg.filter(run=run).join(ndcg.filter(run=baseline), "query")
    relative = (both["value"] - both["value_right"]) / both["value_right"].mean()
    return f"{relative.mean():+.1%} ± {1.96 * relative.std() / len(relative) ** 0.5:.1%}"


def rows_for(name, values, runs, baseline):
    for run in runs:
        means = {m: f"{values.filter(run=run, measure=m)['value'].mean():.4f}" for m in MEASURES}
        against = "" if run == baseline else change(values, run, baseline)
        yield {name: run} | means | {f"nDCG against {baseline}": against}


def measure(data, scale=1.0):
    for name in real.some(real.SPLITS, scale):
        parts = [one_split(*split, scale) for split in real.splits(data, name, scale)]
        values, runs = pl.concat(parts), parts[0]["run"].unique(maintain_order=True).to_list()
        others = [run for run in runs[9:] if all(run in part["run"] for part in parts)]
        best = max(
            others, key=lambda run: values.filter(run=run, measure="ndcg@20")["value"].mean()
        )
        yield from rows_for(name, values, runs[:5], runs[0])
        yield from rows_for(name, values, [runs[1], *runs[5:9], best], runs[1])
        yield {name: f"`msd` against {best}", "nDCG": change(values, "`msd`", best)}
