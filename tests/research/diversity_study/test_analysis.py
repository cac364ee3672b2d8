import numpy as np
import pytest

from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import space_of
from rankwise.research.diversity_study import analysis
from tests.twins import FORMS, random_items


@pytest.mark.parametrize("count", [40, 260])
@pytest.mark.parametrize("form", FORMS)
def test_extreme_eigenvalues_equal_those_of_the_dense_matrices(form, count):
    items, distance = random_items(count, form, untagged=0)
    products = DistanceProducts(space_of(items))
    laplacian = np.diag(distance.sum(axis=1)) - distance
    for times, dense in [(products.distance, distance), (products.laplacian, laplacian)]:
        expected = np.linalg.eigvalsh(dense)[[0, -1]]
        assert analysis.extreme_eigenvalues(times, count) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("sign", [-1, 1])
def test_descent_ends_at_the_extreme_eigenvector_without_growing(sign, monkeypatch):
    monkeypatch.setattr(analysis, "STEPS", 5000)
    distance = random_items(30, untagged=0)[1]
    values, vectors = np.linalg.eigh(distance)
    rng = np.random.default_rng(0)
    users, start = rng.normal(size=(50, 3)), rng.normal(size=(30, 3))
    found, _ = analysis.descend(distance.dot, values[[0, -1]], sign, start, users.T @ users)
    wanted = vectors[:, 0 if sign == 1 else -1]
    assert found == pytest.approx(np.outer(wanted, wanted @ start), abs=1e-4)


def test_the_greedy_sets_equal_a_plain_loop(monkeypatch):
    monkeypatch.setattr(analysis, "_BLOCK_CELLS", 60)
    items, distance = random_items(30, "vectors", tags=20, untagged=0)
    found = analysis.most_diverse(DistanceProducts(space_of(items)), np.array([3, 7, 11]), 6)
    for listed in found:
        for place in range(1, 6):
            totals = distance[listed[:place]].sum(axis=0)
            totals[listed[:place]] = -1
            assert totals[listed[place]] == pytest.approx(totals.max(), abs=1e-5)


def test_random_sets_have_the_mean_distance_and_greedy_ones_more():
    items, distance = random_items(120)
    found = analysis.analyse(items, seed=0)
    np.fill_diagonal(distance, np.nan)
    assert found["random"] == pytest.approx(np.nanmean(distance), abs=0.01)
    assert found["greedy"] > found["random"] + 0.05
    assert len(found["regularisers"]) == 8
