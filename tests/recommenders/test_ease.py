import numpy as np
import pytest

import rankwise as rw
from tests.twins import random_likes


@pytest.mark.parametrize(("users", "items"), [(400, 300), (60, 300)])
def test_each_column_is_a_ridge_regression_on_the_other_items(users, items):
    data, x = random_likes(users, items, 0.1, weights=True)
    model = rw.EASE(regularisation=30).fit(data)
    for item in (0, 255, 256, 299):
        others = np.delete(x, item, axis=1)
        fit = np.linalg.solve(others.T @ others + 30 * np.eye(items - 1), others.T @ x[:, item])
        np.testing.assert_allclose(model.weights_[:, item], np.insert(fit, item, 0), atol=1e-4)
    scores = np.where(x > 0, -np.inf, x @ model.weights_)
    np.testing.assert_allclose(model.rank(n=3).score, -np.sort(-scores)[:, :3].ravel(), atol=1e-4)


def test_a_catalogue_that_will_not_fit_is_refused_with_the_alternative():
    many = {"user": np.arange(100_000) % 50, "item": np.arange(100_000)}
    with pytest.raises(rw.RankwiseError, match=r"37\.3 GiB for 100,000 items.*ials or stack"):
        rw.EASE().fit(many)


@pytest.mark.parametrize("model", [rw.EASE(regularisation=7), rw.IALS(regularisation=7)])
def test_a_given_setting_switches_the_search_off(model, monkeypatch):
    monkeypatch.setattr(
        "rankwise.recommenders.holdout.HoldOut.of", lambda *_: pytest.fail("searched")
    )
    assert model.clone().fit(random_likes()[0]).summary()["chosen"]["regularisation"] == 7
