import numpy as np
import pytest

import rankwise as rw
from rankwise.sources.ease import most_liked, train_ease
from tests.logs import shoppers
from tests.twins import random_likes


@pytest.mark.parametrize(("users", "items"), [(400, 300), (60, 300)])
def test_each_column_is_a_ridge_regression_on_the_other_items(users, items):
    data, x = random_likes(users, items, 0.1, weights=True)
    model = rw.EASE(regularisation=30).fit(data)
    for item in (0, 255, 256, 299):
        others = np.delete(x, item, axis=1)
        fit = np.linalg.solve(others.T @ others + 30 * np.eye(items - 1), others.T @ x[:, item])
        np.testing.assert_allclose(
            model.scorer_.weights[:, item], np.insert(fit, item, 0), atol=1e-4
        )
    scores = np.where(x > 0, -np.inf, x @ model.scorer_.weights)
    np.testing.assert_allclose(model.rank(n=3).score, -np.sort(-scores)[:, :3].ravel(), atol=1e-4)


def test_a_catalogue_that_will_not_fit_is_refused_with_the_alternative():
    many = {"user": np.arange(100_000) % 50, "item": np.arange(100_000)}
    with pytest.raises(rw.RankwiseError, match=r"37\.3 GiB for 100,000 items.*ials or stack"):
        rw.EASE().fit(many)


@pytest.mark.parametrize("model", [rw.EASE(regularisation=7), rw.IALS(regularisation=7)])
def test_a_given_setting_switches_the_search_off(model, monkeypatch):
    monkeypatch.setattr("rankwise.sources.validation.Validation.scores", lambda *_: 1 / 0)
    log = shoppers().drop("time")
    assert model.clone().fit(log).summary()["chosen"]["regularisation"] == 7
    with pytest.raises(ZeroDivisionError):
        model.clone(regularisation=None).fit(log)


def test_among_a_head_it_is_ease_on_those_items_alone():
    data, x = random_likes(60, 40)
    training = rw.EASE().training_set(data, None)
    head = most_liked(training.histories, share=0.6, fewest=1)
    counts = x.sum(axis=0)
    assert counts[head].sum() - counts[head].min() < 0.6 * x.sum() <= counts[head].sum()
    assert counts[head].min() >= np.delete(counts, head).max()
    inverse = np.linalg.inv(x[:, head].T @ x[:, head] + 5 * np.eye(len(head)))
    weights, every = np.zeros((40, 40)), np.arange(40, dtype=np.int32)
    weights[np.ix_(head, head)] = np.eye(len(head)) - inverse / inverse.diagonal()
    scorer = train_ease(training, 5, head)
    np.testing.assert_allclose(scorer.score_all(training.histories), x @ weights, atol=1e-5)
    np.testing.assert_allclose(scorer.between(every, every), weights.T, atol=1e-5)
