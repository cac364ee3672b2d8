"""The content scorer, against scikit-learn's ridge on scikit-learn's TF-IDF."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import rankwise as rw
from rankwise.core.errors import InputError

ITEMS, KNOWN, USERS = 600, 500, 40


def shop(words):
    """Return each item's title and vector, and [users, known items] weights."""
    rng = np.random.default_rng(0)
    chance = 1 / np.arange(1, words + 1)
    drawn = rng.choice(words, (ITEMS, 6), p=chance / chance.sum())
    likes = (rng.random((USERS, KNOWN)) < 0.05) * rng.integers(1, 3, (USERS, KNOWN))
    likes[np.arange(KNOWN) % USERS, np.arange(KNOWN)] = 1
    return [" ".join(f"w{k}" for k in row) for row in drawn], rng.normal(size=(ITEMS, 5)), likes


def fitted(likes, items, model=None):
    user, item = likes.nonzero()
    log = rw.Interactions.from_frame(
        {"user": user, "item": item, "w": likes[user, item]}, weight="w"
    )
    return (model or rw.Content(regularisation=3)).fit(log, items=items)


def all_scores(model):
    user, item = np.indices((USERS, ITEMS)).reshape(2, -1)
    return model.score({"user": user, "item": item}).reshape(USERS, ITEMS)


def ridge(features, targets, alpha=3):
    return Ridge(alpha, fit_intercept=False).fit(features[:KNOWN], targets).predict(features)


def tf_idf(titles):
    return TfidfVectorizer().fit(titles[:KNOWN]).transform(titles).toarray()


def titled(titles, **more):
    return rw.Items.from_frame({"item": range(ITEMS), "title": titles, **more}, text="title")


@pytest.mark.parametrize("kinds", ["words", "vectors", "both"])
def test_scores_are_those_of_a_ridge(kinds):
    titles, vectors, likes = shop(words=60)
    items, features = {
        "words": (titled(titles), tf_idf(titles)),
        "vectors": (rw.Items.from_vectors(vectors), normalize(vectors)),
        "both": (
            titled(titles, vector=vectors.tolist()),
            np.hstack([tf_idf(titles), normalize(vectors)]) / np.sqrt(2),
        ),
    }[kinds]
    assert all_scores(fitted(likes, items)) == pytest.approx(ridge(features, likes.T).T, abs=2e-5)


def test_a_large_vocabulary_stays_near_the_exact_ridge():
    titles, _, likes = shop(words=3000)
    assert tf_idf(titles).shape[1] > 2 * 256
    expected = ridge(tf_idf(titles), likes.T).T
    error = all_scores(fitted(likes, titled(titles))) - expected
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(expected)


def test_a_new_items_factors_are_a_ridge_from_its_features():
    titles, _, likes = shop(words=60)
    factors = fitted(likes, titled(titles), rw.IALS(factors=4, new_items=True)).item_factors_
    mean = factors[:KNOWN].mean(axis=0)
    expected = mean + ridge(tf_idf(titles), factors[:KNOWN] - mean, alpha=10)
    assert factors[KNOWN:] == pytest.approx(expected[KNOWN:], abs=1e-5)


def test_similar_items_have_the_greatest_cosines():
    titles, _, likes = shop(words=3000)
    rows = TfidfVectorizer().fit_transform(titles).toarray()
    cosines = np.delete(rows @ rows[-1], -1)
    run = fitted(likes, titled(titles)).similar([ITEMS - 1], n=5)
    assert run.score == pytest.approx(np.sort(cosines)[::-1][:5], abs=1e-5)


def test_a_user_who_likes_only_undescribed_items_gets_the_popular_list():
    items = {"item": ["a", "b"], "tags": ["red", "red"]}
    model = rw.Content().fit({"user": [1, 2, 3, 3], "item": ["x", "b", "b", "a"]}, items=items)
    with pytest.warns(UserWarning, match="popular list"):
        assert model.rank(users=[1])[1] == ["b", "a"]


@pytest.mark.parametrize("items", [None, {"item": ["z"], "tags": ["red"]}])
def test_it_needs_the_liked_items_described(items):
    with pytest.raises(InputError, match="--items"):
        rw.Content().fit({"user": [1], "item": ["a"]}, items=items)


@pytest.mark.parametrize(("words", "with_vectors"), [(3, False), (400, False), (3, True)])
def test_lists_are_the_best_scores_with_ties_in_the_items_order(words, with_vectors):
    titles, vectors, likes = shop(words)
    items = titled(titles, vector=vectors.tolist()) if with_vectors else titled(titles)
    model = fitted(likes, items, rw.Content(regularisation=3, length_power=0.1))
    scores = all_scores(model)
    scores[:, :KNOWN][likes > 0], scores[:, ::7] = -np.inf, -np.inf
    run = model.rank(n=15, exclude=list(range(0, ITEMS, 7)))
    listed = np.array([run[user] for user in range(USERS)])
    assert np.array_equal(listed, np.argsort(-scores, axis=1, kind="stable")[:, :15])
    assert np.array_equal(run.score, np.take_along_axis(scores, listed, 1).ravel())
    assert model.rank(n=4, users=[9], exclude=list(range(0, ITEMS, 7)))[9] == run[9][:4]
