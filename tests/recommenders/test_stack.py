import numpy as np
import pytest

import rankwise as rw
from rankwise.recommenders.stack.scorer import Scorer
from tests.models import films, fitted
from tests.twins import random_items, random_likes


def test_the_signals_equal_dense_sums():
    (data, x), (items, distance) = random_likes(50, 70), random_items(70)
    model = rw.Stack(factors=5, candidates=20).fit(data, items=items)
    audience = model.audience()
    found = model._candidates(audience, 1, model.no_rules.barred(audience.histories))
    signals = model._signals_of(found, audience.histories.likes, 0, 50)
    user, item = np.repeat(np.arange(50), np.diff(found.offsets)), found.item

    ials, weights = model.ials_.user_factors_ @ model.ials_.item_factors_.T, model.ease_.weights_
    unseen = [np.where(x > 0, -np.inf, scores) for scores in (ials, x @ weights)]
    mean = sum(s / -np.sort(-s)[:, :20].mean(axis=1, keepdims=True) for s in unseen) / 2
    tops = [set(a) | set(b) for a, b in zip(*(np.argsort(-s)[:, :20] for s in unseen), strict=True)]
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

    assert model.scorer_ is None  # too few likes to learn from
    np.testing.assert_allclose(model.rank(n=1).score, mean.max(axis=1), atol=1e-4)


@pytest.mark.parametrize("curved", [False, True])
def test_trees_are_kept_only_where_a_line_is_not_enough(curved):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 40_000))
    chance = 1 / (1 + np.exp(2 - a - curved * 1.5 * (np.abs(b) > 1)))
    signals, aside = {"a": a, "b": b}, np.arange(len(a)) % 4 == 0
    scorer = Scorer.fit(signals, rng.random(len(a)) < chance, aside, rounds=300, seed=0, threads=1)
    assert (scorer.trees is not None) == curved
    assert np.abs(scorer.chances(signals) - chance).mean() < 0.02


def test_a_filter_changes_no_score():
    model = fitted("stack")
    assert model.scorer_ is not None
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
