import numpy as np
import pytest

import rankwise as rw
from rankwise.data.catalogue.distances import space_of
from rankwise.data.ids import Ids
from rankwise.pipeline.candidates import exclusions_of
from rankwise.stack import timeless
from rankwise.stack.second_stage import SecondStage
from rankwise.stack.signals import _mean_distances
from tests.models import films, fitted
from tests.twins import random_items, random_likes


@pytest.mark.parametrize("fewest_weighed", [70, 1])
def test_the_signals_equal_dense_sums(fewest_weighed, monkeypatch):
    monkeypatch.setattr(timeless, "_FEWEST_WEIGHED", fewest_weighed)
    (data, x), (items, distance) = random_likes(50, 70), random_items(70)
    model = rw.Stack(factors=5, candidates=20).fit(data, items=items)
    stack, histories = model.pipeline_.stage.scorer, model.pipeline_.stage.histories
    exclusions = exclusions_of(histories, repeats=False)
    found, _ = stack.nominate(histories, 1, exclusions, None)
    signals = stack.signals(found)
    user, item = np.repeat(np.arange(50), np.diff(found.offsets)), found.item

    ials, weights = model.ials_.user_factors_ @ model.ials_.item_factors_.T, np.zeros((70, 70))
    head = stack.ease.table.item
    assert (len(head) < 70) == (fewest_weighed < 70)
    weights[np.ix_(head, head)] = model.ease_.weights_
    unseen = [np.where(x > 0, -np.inf, scores) for scores in (ials, x @ weights)]
    mean = sum(s / -np.sort(-s)[:, :20].mean(axis=1, keepdims=True) for s in unseen) / 2
    tops = [
        set(a) | set(b)
        for a, b in zip(*(np.argsort(-s, stable=True)[:, :20] for s in unseen), strict=True)
    ]
    assert [set(item[user == u]) for u in range(50)] == tops
    votes = x[user] * weights[:, item].T
    with np.errstate(invalid="ignore"):
        apart = (x @ np.nan_to_num(distance)) / (x @ ~np.isnan(distance))
    expected = {
        "mean": mean[user, item],
        "strongest like": votes.max(axis=1),
        "log number of likes": np.log1p(x.sum(axis=1))[user],
        "distance to the likes": apart[user, item],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(signals[name], values, atol=1e-4, err_msg=name)

    assert model.pipeline_.stage.scorer.second is None  # too few likes to learn from
    np.testing.assert_allclose(model.rank(n=1).score, mean.max(axis=1), atol=1e-4)


@pytest.mark.parametrize("curved", [False, True])
def test_trees_are_kept_only_where_a_line_is_not_enough(curved):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 40_000))
    chance = 1 / (1 + np.exp(2 - a - curved * 1.5 * (np.abs(b) > 1)))
    signals, aside = {"a": a, "b": b}, np.arange(len(a)) % 4 == 0
    scorer = SecondStage.fit(
        signals, rng.random(len(a)) < chance, aside, rounds=300, seed=0, threads=1
    )
    assert (scorer.trees is not None) == curved
    assert np.abs(scorer.chances(signals) - chance).mean() < 0.02


def test_distances_are_the_same_from_either_side():
    items, distance = random_items(300)
    space, item = space_of(items, Ids.of(np.arange(300))), np.arange(300, dtype=np.int32)
    liked, offsets = np.r_[item[:5], item[:200]], np.array([0, 50, 100])
    found = _mean_distances(space, np.array([0, 5, 205]), liked, offsets, item[200:])
    for own, likes in [(slice(0, 50), 5), (slice(50, 100), 200)]:
        expected = np.ma.masked_invalid(distance[200:][own, :likes]).mean(axis=1).filled(np.nan)
        np.testing.assert_allclose(found[own], expected, atol=1e-6)


def test_a_sample_of_the_misses_leaves_the_chances_as_they_were(monkeypatch):
    data, model = films(1500, 400, 50_000)[0], rw.Stack(factors=8, ease_regularisation=100, trees=0)
    whole = model.fit(data).rank().score.mean()
    monkeypatch.setattr(timeless, "_MOST_MISSES", 30_000)
    sampled = model.fit(data).rank().score.mean()
    assert sampled != whole and sampled == pytest.approx(whole, rel=0.05)


def test_a_filter_changes_no_score():
    model = fitted("stack")
    assert model.pipeline_.stage.scorer.second is not None
    plain = model.rank(n=10).to_frame()
    filtered = model.rank(n=10, exclude=plain["item"].mode()).to_frame()
    both = plain.join(filtered, ["query", "item"])
    assert both.height > 0.8 * plain.height
    np.testing.assert_array_equal(both["score"], both["score_right"])


def test_it_is_better_than_either_of_its_parts():
    data, items = films(1500, 400, 50_000)
    train, test = data.split()
    model = rw.Stack(factors=32).fit(train, items=items)
    runs = {"stack": model.rank(), "ials": model.ials_.rank(), "ease": model.ease_.rank()}
    found = rw.evaluate(test, runs, "ndcg@20")
    assert found["stack", "ndcg@20"] > max(found["ials", "ndcg@20"], found["ease", "ndcg@20"])
