from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from rankwise.data.catalogue.distances import space_of
from rankwise.data.ids import Ids
from rankwise.pipeline.candidates import exclusions_of
from rankwise.stack import examples, plan
from rankwise.stack.pointwise import Pointwise
from rankwise.stack.signals.likes import _mean_distances
from rankwise.synthetic.shop import generate_shop
from tests.models import films, fitted
from tests.twins import random_items, random_likes


@pytest.mark.parametrize("fewest_weighed", [70, 1])
def test_the_signals_equal_dense_sums(fewest_weighed, monkeypatch):
    monkeypatch.setattr(plan, "_FEWEST_WEIGHED", fewest_weighed)
    monkeypatch.setattr(rw.ItemKNN, "for_stack", lambda _: None)
    (data, x), (items, distance) = random_likes(50, 70), random_items(70)
    model = rw.Stack(factors=5, candidates=20).fit(data, items=items)
    stack, histories = model.pipeline_.stage.scorer, model.pipeline_.stage.histories
    exclusions = exclusions_of(histories, repeats=False)
    found, sources = stack.first.candidates(histories, exclusions), stack.first.sources
    signals = stack.first.signals(histories, found.offsets, found.item)
    user, item = np.repeat(np.arange(50), np.diff(found.offsets)), found.item

    ials, weights = (
        sources["ials"].user_factors @ sources["ials"].item_factors.T,
        np.zeros((70, 70)),
    )
    head = sources["ease"].table.item
    assert (len(head) < 70) == (fewest_weighed < 70)
    weights[np.ix_(head, head)] = sources["ease"].weights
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
        "ease, strongest like": votes.max(axis=1),
        "log number of likes": np.log1p(x.sum(axis=1))[user],
        "distance to the likes": apart[user, item],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(signals[name], values, atol=1e-4, err_msg=name)

    assert stack.combiner.signals == ["mean"]  # too few likes to learn from
    np.testing.assert_allclose(model.rank(n=1).score, mean.max(axis=1), atol=1e-4)


@pytest.mark.parametrize("curved", [False, True])
def test_trees_are_kept_only_where_a_line_is_not_enough(curved):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 40_000))
    chance = 1 / (1 + np.exp(2 - a - curved * 1.5 * (np.abs(b) > 1)))
    values, query = np.c_[a, b], np.arange(len(a)) // 100
    documents = rw.Documents.from_arrays(values, query, rng.random(len(a)) < chance)
    documents = replace(documents, weight=np.ones(len(a)))
    ranker = Pointwise().learn(*documents.split(0.25))
    assert (ranker.trees_ is not None) == curved
    assert np.abs(1 / (1 + np.exp(-ranker.score(documents))) - chance).mean() < 0.02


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
    monkeypatch.setattr(examples, "_FEW_CANDIDATES", 10**9)
    whole = model.fit(data).rank().score.mean()
    monkeypatch.setattr(examples, "_FEW_CANDIDATES", 30_000)
    sampled = model.fit(data).rank().score.mean()
    assert sampled != whole and sampled == pytest.approx(whole, rel=0.05)


def test_a_filter_changes_no_score():
    model = fitted("stack")
    assert model.pipeline_.stage.scorer.combiner.ranker is not None
    plain = model.rank(n=10).to_frame()
    filtered = model.rank(n=10, exclude=plain["item"].mode()).to_frame()
    both = plain.join(filtered, ["query", "item"])
    assert both.height > 0.8 * plain.height
    np.testing.assert_array_equal(both["score"], both["score_right"])


def test_it_is_better_than_either_of_its_parts():
    data, items = films(1500, 400, 50_000)
    train, test = data.split()
    model = rw.Stack(factors=32).fit(train, items=items)
    runs = {"stack": model.rank()}
    runs |= {part.kind: part.fit(train).rank() for part in (rw.IALS(factors=32), rw.EASE())}
    found = rw.evaluate(test, runs, "ndcg@20")
    assert found["stack", "ndcg@20"] > max(found["ials", "ndcg@20"], found["ease", "ndcg@20"])


@pytest.mark.parametrize("combiner", ["ranksvm", rw.LambdaMART(trees=30), rw.RankNet(epochs=2)])
def test_any_ranker_can_be_the_second_stage(combiner, tmp_path):
    log, products = generate_shop(users=400, items=150, events=12_000)
    train, test = rw.Interactions.from_frame(log).split(horizon="28d")
    task = {"horizon": "28d", "repeats": True}
    model = rw.Stack(combiner=combiner, candidates=20, **task).fit(train, items=products)
    model.save(tmp_path / "m.rw")
    runs = {
        "stack": rw.load(tmp_path / "m.rw").rank(),
        "trend": rw.Trending(**task).fit(train).rank(),
    }
    found = rw.evaluate(test, runs, "ndcg@20")
    assert getattr(combiner, "kind", combiner) in model.summary()["chosen"]["second stage"]
    assert found["stack", "ndcg@20"] > found["trend", "ndcg@20"]
    assert 0 < runs["stack"].score.min() < runs["stack"].score.max() < 1


def test_a_source_is_given_by_name_and_a_wrong_one_is_refused():
    model = rw.Stack(factors=4, sources="itemknn").fit(films()[0])
    assert "scaled source 1" in model.pipeline_.stage.scorer.own_scores
    for wrong in [{"sources": "knn"}, {"combiner": "ials"}, {"combiner": rw.IALS()}]:
        with pytest.raises(rw.RankwiseError, match=r"source|combiner"):
            rw.Stack(**wrong)


def test_item_neighbours_equal_dense_sums():
    data, x = random_likes(50, 70)
    shared = (x / np.sqrt(x.sum(axis=1, keepdims=True))).T @ x
    weights = shared / x.sum(axis=0)[:, None] ** 0.7 / x.sum(axis=0) ** 0.3
    np.fill_diagonal(weights, 0)
    model = rw.ItemKNN(discount=0.3).fit(data)
    scores = model.pipeline_.stage.scorer.score_all(model.pipeline_.stage.histories)
    np.testing.assert_allclose(scores, x @ weights, atol=1e-4)
