import numpy as np
import pytest

import rankwise as rw
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import space_of
from rankwise.diversity import REGULARISERS
from rankwise.diversity.regularisers import DistancePenalty
from rankwise.measures.distance import ild
from tests.models import films
from tests.recommenders import als_twins as twin
from tests.twins import FORMS, random_items, random_likes


def dense_term(name, distance):
    d = np.nan_to_num(distance)
    laplacian, sign = np.diag(d.sum(axis=1)) - d, 1 if name.endswith("min") else -1
    return {
        "lapdq": lambda p, q: sign * np.trace(q.T @ laplacian @ q),
        "dq": lambda p, q: sign * np.trace(q.T @ d @ q),
        "plapdq": lambda p, q: sign * np.trace(p @ q.T @ laplacian @ q @ p.T),
    }[name.partition("-")[0]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", REGULARISERS)
def test_each_push_is_half_the_gradient_by_finite_differences(name, form):
    rng, (items, distance) = np.random.default_rng(0), random_items(14, form)
    p, q, term = rng.normal(size=(5, 3)), rng.normal(size=(14, 3)), dense_term(name, distance)
    push = DistancePenalty(REGULARISERS[name], DistanceProducts(space_of(items)), 0.3).gradient(q)
    by_items = twin.finite_difference(lambda x: 0.3 * term(p, x), q)
    np.testing.assert_allclose(-2 * push.on_items(p.T @ p), by_items, atol=1e-4)
    pull, by_users = push.pull, twin.finite_difference(lambda x: 0.3 * term(x, q), p)
    np.testing.assert_allclose(0 * p if pull is None else -2 * p @ pull, by_users, atol=1e-4)


@pytest.mark.parametrize("name", ["lapdq-min", "dq-max"])
def test_a_regularised_fit_equals_its_twin(name):
    (data, r), (items, distance) = random_likes(90, 50), random_items(50)
    plain = rw.RankALS(factors=4, iterations=3, regularisation=1.0, importance=0)
    model = rw.Diversified(plain, name, strength=0.02).fit(data, items=items).model_
    q, s, term = (
        model.scorer_.plan.start(model.pipeline_.stage.histories).astype(float),
        np.full(50, 1 / 50),
        dense_term(name, distance),
    )
    for _ in range(3):
        p = twin.solve(twin.rank_user_systems(q, r, s, 1.0))
        push = -0.01 * twin.finite_difference(lambda x: term(None, x), q)
        q = twin.solve(twin.rank_item_systems(p, q, r, s, 1.0), push)
    expected = twin.solve(twin.rank_user_systems(q, r, s, 1.0)) @ q.T
    np.testing.assert_allclose(model.user_factors_ @ model.item_factors_.T, expected, atol=2e-3)
    plain.fit(data)
    assert np.abs(plain.user_factors_ @ plain.item_factors_.T - expected).max() > 0.05


@pytest.mark.filterwarnings("ignore:.*get the popular list")
@pytest.mark.parametrize("base", [rw.RankALS(), rw.IALS(factors=16)])
@pytest.mark.parametrize("name", ["lapdq-min", "lapdq-max"])
def test_the_strength_that_is_reported_gives_the_gain_again(name, base):
    data, items = films(1500, 1000, 40_000)
    model = rw.Diversified(base, name, gain=0.03).fit(data, items=items)
    plain = np.nanmean(ild(base.clone().fit(data).rank(), items))
    assert np.nanmean(ild(model.rank(), items)) - plain == pytest.approx(0.03, abs=0.005)
    again = rw.Diversified(base, name, strength=model.strength_).fit(data, items=items)
    assert again.rank().to_frame().equals(model.rank().to_frame())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", REGULARISERS)
def test_divergence_is_an_error_that_names_the_remedy(name):
    with pytest.raises(rw.RankwiseError, match=r"(?i)diverge.*lower --strength"):
        rw.Diversified(rw.RankALS(), name, strength=1e5).fit(films()[0], items=films()[1])


@pytest.mark.parametrize("name", ["lapdq-min", "tilt", "msd"])
def test_a_budget_holds_on_the_data_that_it_is_spent_on(name):
    data, items = films(1500, 1000, 40_000)
    train, valid = data.split()
    model = rw.Diversified(rw.RankALS(), name, budget=0.05).fit(train, items=items, valid=valid)
    runs = {"plain": rw.RankALS().fit(train).rank(), "varied": model.rank()}
    found = rw.evaluate(valid, runs, "ndcg@20")
    assert found["varied", "ndcg@20"] >= 0.95 * found["plain", "ndcg@20"]
    assert model.gain_ > 0


def test_a_larger_budget_buys_more_on_an_inner_hold_out():
    data, items = films()
    small, large = (
        rw.Diversified(rw.RankALS(), budget=b).fit(data, items=items) for b in (0.01, 0.1)
    )
    assert 0 < small.gain_ < large.gain_
