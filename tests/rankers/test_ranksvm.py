from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.svm import LinearSVC

import rankwise as rw
from rankwise.rankers.hinge import PairwiseHinge
from rankwise.rankers.pairs import Pairs
from tests.rankers.samples import ndcg, planted


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def ragged(request):
    """Queries of many sizes, with tied values, many grades, and one query with no pair."""
    rng = np.random.default_rng(0)
    query = np.repeat(np.arange(6), [1, 2, 30, 7, 4, 15])
    grade = rng.integers(0, 5, len(query)) * (query != 4) / 2
    documents = rw.Documents.from_arrays(rng.integers(-2, 3, (len(query), 3)), query, grade)
    return replace(documents, weight=rng.uniform(0.5, 3, len(query)) if request.param else None)


def listed_pairs(documents):
    """Return every pair's better row, worse row and weight."""
    spans = map(range, documents.offsets[:-1], documents.offsets[1:])
    grade = documents.grade
    queries = [[(i, j) for i in rows for j in rows if grade[i] > grade[j]] for rows in spans]
    queries = [pairs for pairs in queries if pairs]
    own, query = (
        documents.weights(),
        np.repeat(np.arange(len(documents)), np.diff(documents.offsets)),
    )
    means = [own[query == query[pairs[0][0]]].mean() for pairs in queries]
    weighed = []
    for pairs, mean in zip(queries, means, strict=True):
        total = sum(own[i] * own[j] for i, j in pairs)
        weighed += [(i, j, own[i] * own[j] / total * mean / sum(means)) for i, j in pairs]
    return map(np.array, zip(*weighed, strict=True))


@pytest.mark.parametrize("w", [[0, 0, 0], [1, 0, -1], [0.3, -0.21, 0.07], [40, 3, -9]])
def test_the_sorted_hinge_equals_the_list_of_pairs(ragged, w):
    better, worse, weight = listed_pairs(ragged)
    gaps, w = ragged.values[better] - ragged.values[worse], np.array(w, float)

    def plain(w):
        return weight @ np.maximum(1 - gaps @ w, 0) ** 2

    loss, gradient = PairwiseHinge(ragged, ragged.values, None)(w)
    assert loss == pytest.approx(plain(w), rel=1e-12)
    np.testing.assert_allclose(gradient, approx_fprime(w, plain, 1e-7), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("c", [0.1, 100])
def test_the_weights_equal_liblinears_on_the_list_of_pairs(c):
    data = planted(queries=10)
    model = rw.RankSVM(c=c).fit(data)
    better, worse, weight = listed_pairs(data)
    scaled = (data.values - data.values.mean(0)) / data.values.std(0)
    sign = (-1) ** np.arange(len(weight))
    svm = LinearSVC(C=c, fit_intercept=False, dual=False, tol=1e-10)
    svm.fit((scaled[better] - scaled[worse]) * sign[:, None], sign, sample_weight=weight)
    np.testing.assert_allclose(model.weights_, svm.coef_[0], atol=1e-3)


def test_c_is_the_best_on_the_validation_data():
    train, valid = planted(queries=5, features=30), planted(features=30, seed=1)
    by_hand = {c: ndcg(rw.RankSVM(c=c).fit(train), valid) for c in [0.1, 1, 10, 100, 1000]}
    assert len(set(by_hand.values())) > 1
    assert rw.RankSVM().fit(train, valid=valid).c_ == max(by_hand, key=by_hand.get)


def test_a_log_scale_is_taken_only_where_it_helps():
    def with_heavy(column):
        values = data.values.copy()
        values[:, column] = np.exp(3 * values[:, column])
        return rw.RankSVM().fit(replace(data, values=values)).summary()["on a log scale"]

    data = planted()
    assert (with_heavy(0), with_heavy(3)) == ("1", "")


def test_a_query_with_billions_of_pairs_trains():
    model = rw.RankSVM().fit(planted(queries=1, length=100_000))
    assert model.weights_[1] / model.weights_[0] == pytest.approx(-0.7, abs=0.02)


def test_pairs_are_drawn_as_often_as_they_weigh(ragged):
    better, worse, weight = listed_pairs(ragged)
    size, draws = len(ragged.item), 200_000
    counts = np.zeros((size, size))
    np.add.at(counts, Pairs(ragged).draw(draws, np.random.default_rng(0)), 1)
    assert counts[better, worse].sum() == draws
    assert (np.abs(counts[better, worse] - draws * weight) < 5 * np.sqrt(draws * weight)).all()
