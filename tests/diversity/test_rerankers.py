import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise as rw
from rankwise.diversity import RERANKERS
from rankwise.measures.distance import ild
from tests.diversity import twins
from tests.models import films, fitted
from tests.twins import FORMS, random_items

BY_DISTANCE = {"msd": twins.msd, "mmr": twins.mmr, "mmr-max": twins.mmr_max, "dpp": twins.dpp}


def random_lists(count=25, items=60):
    """Lists of 1 to 30 items, some with negative scores."""
    rng = np.random.default_rng(0)
    lists = {}
    for query in range(count):
        size = query + 1 if query < 4 else rng.integers(8, 31)
        scores = np.sort(rng.random(size))[::-1] * 10.0 ** rng.integers(-3, 4)
        lists[query] = rng.permutation(items)[:size], scores - scores[0] * (query % 3 == 0) / 2
    rows = [
        (q, int(i), s)
        for q, (members, scores) in lists.items()
        for i, s in zip(members, scores, strict=True)
    ]
    return lists, pl.DataFrame(rows, ["query", "item", "score"], orient="row")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", BY_DISTANCE)
@pytest.mark.parametrize("strength", [0.07, 0.6])
def test_each_method_on_distances_equals_its_twin(method, form, strength):
    (items, distance), (lists, run) = random_items(60, form), random_lists()
    varied = rw.diversify(run, items, 8, method=method, strength=strength)
    scale = np.median([twins.unit(scores, 8) for _, scores in lists.values()])
    shared = {"scale": float(f"{scale:.4g}")} if method == "msd" else {}
    for query, (members, scores) in lists.items():
        apart = distance[np.ix_(members, members)]
        picks = BY_DISTANCE[method](scores, apart, strength, 8, **shared)
        assert varied[query] == members[picks].tolist()


@pytest.mark.parametrize("form", ["cosine", "vectors"])
@pytest.mark.parametrize("method", ["xquad", "calibrated"])
def test_each_method_on_aspects_equals_its_twin(method, form):
    (items, _), (lists, run) = random_items(60, form), random_lists()
    if form == "vectors":
        shares = np.hstack([np.maximum(items.vectors, 0), np.minimum(items.vectors, 0)]) ** 2.0
    else:
        shares = np.array(
            [[f"t{t:03}" in tags for t in range(7)] for tags in items.tags.to_lists()]
        )
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
    liked = {query: np.arange(query, query + 6) for query in lists}
    history = {"user": np.repeat(list(liked), 6), "item": np.concatenate(list(liked.values()))}
    varied = rw.diversify(run, items, 8, method=method, strength=0.85, history=history)
    for query, (members, scores) in lists.items():
        profile = shares[liked[query]].sum(axis=0) / shares[liked[query]].sum()
        picks = getattr(twins, method)(scores, shares[members], profile, 0.85, 8)
        assert varied[query] == members[picks].tolist()


@pytest.mark.parametrize("method", RERANKERS)
@pytest.mark.parametrize("form", ["cosine", "vectors"])
def test_one_list_as_arrays_equals_the_batch(method, form):
    (items, _), (lists, run) = random_items(60, form), random_lists()
    aim = {"method": method, "strength": 0.5, "scale": 3.0 if method == "msd" else None}
    varied, tags = rw.diversify(run, items, 8, **aim), items.tags.to_lists()
    members, scores = (part[::-1] for part in lists[10])
    described = items.vectors[members] if form == "vectors" else [tags[at] for at in members]
    picks = rw.diversify_list(scores, described, 8, **aim)
    assert members[picks].tolist() == varied[10]


@given(
    st.lists(st.tuples(st.floats(-1e30, 1e30), st.sets(st.sampled_from("abcd"))), min_size=1),
    st.sampled_from(list(RERANKERS)),
    st.floats(0, 1),
    st.integers(1, 12),
)
def test_picks_are_a_subset_with_no_repeats(candidates, method, strength, n):
    scores, tags = zip(*candidates, strict=True)
    picks = rw.diversify_list(scores, tags, n, method=method, strength=strength).tolist()
    assert len(set(picks) & set(range(len(scores)))) == len(picks) == min(n, len(scores))


@pytest.mark.parametrize("method", BY_DISTANCE)
def test_an_untagged_item_never_looks_diverse(method):
    scores, tags = [1.0, 0.9, 0.89, 0.88], [["a"], ["a"], [], ["b"]]
    assert rw.diversify_list(scores, tags, 2, method=method, strength=0.9).tolist() == [0, 3]


@pytest.mark.parametrize("method", BY_DISTANCE)
def test_a_gain_is_met(method):
    run, items = fitted("ials").rank(n=60), films()[1]
    before = ild(run, items, 10)
    after = ild(rw.diversify(run, items, 10, method=method, gain=0.08), items)
    assert np.nanmean(after) - np.nanmean(before) == pytest.approx(0.08, abs=0.005)
    assert method != "msd" or not (after < before - 1e-12).any()


def test_a_gain_out_of_reach_gets_the_nearest_and_a_warning():
    run, items = fitted("ials").rank(n=60), films()[1]
    with pytest.warns(rw.RankwiseWarning, match="out of reach"):
        most = rw.diversify(run, items, 10, gain=0.9)
    strongest = rw.diversify(run, items, 10, strength=1000)
    assert np.nanmean(ild(most, items)) > np.nanmean(ild(strongest, items)) - 0.002


def test_a_budget_is_spent_and_not_passed():
    (train, test), items = films()[0].split(), films()[1]
    run = rw.IALS(factors=8).fit(train).rank(n=60)
    varied = rw.diversify(run, items, 10, budget=0.05, truth=test)
    found = rw.evaluate(test, {"plain": run, "varied": varied}, ["ndcg@10", "ild@10"], items=items)
    assert 0.95 <= found["varied", "ndcg@10"] / found["plain", "ndcg@10"] < 0.97
    assert found["varied", "ild@10"] > found["plain", "ild@10"] + 0.03


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "exactly one of"),
        ({"gain": 0.1, "strength": 1}, "exactly one of"),
        ({"budget": 0.1}, "--truth"),
        ({"method": "tilt", "gain": 0.1}, "inside a model"),
        ({"method": "mmr", "strength": 2}, "from 0 to 1"),
        ({"strength": float("nan")}, "strength must be"),
    ],
)
def test_senseless_aims_are_refused(options, cause):
    with pytest.raises(rw.RankwiseError, match=cause):
        rw.diversify(random_lists()[1], random_items(60)[0], **options)
