"""Explanations come from the model's own arithmetic."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.pipeline.request import Request
from tests.recommenders.described import MODELS, films, fitted, new_ids

ADDITIVE = [name for name in MODELS if "stack" not in name]


def parts_and_scores(model, data=None, **rules):
    stage = model.pipeline_.stage
    users = None if data else np.unique(films()[0]["user"])[:25]
    run = model.rank(data, n=10, users=users, **rules)
    parts = stage.contributions(
        stage.histories_for(Request(data, users=users)), run.offsets, run.item
    )
    return list(parts), run.own_score


@pytest.mark.parametrize("name", ADDITIVE)
def test_contributions_add_up_to_the_score(name):
    visit = {"user": ["visitor"] * 3, "item": [1, 2, new_ids()[0]]}
    for request in ({}, {"only": new_ids()}, {"data": visit}, {"keep_seen": True}):
        parts, scores = parts_and_scores(fitted(name), **request)
        totals = np.concatenate([part.total for part in parts])
        assert totals == pytest.approx(scores, rel=2e-3, abs=2e-4)


@pytest.mark.parametrize("model", [rw.EASE(), rw.IALS(factors=16)])
def test_the_likes_alone_add_up_with_weights(model):
    log = films()[0].with_columns(plays=pl.col("time") % 4 + 1)
    parts, scores = parts_and_scores(model.fit(rw.Interactions.from_frame(log, weight="plays")))
    totals = np.concatenate([part.likes.sum(axis=1) for part in parts])
    assert totals == pytest.approx(scores, abs=1e-4)


def test_ials_agrees_with_implicit():
    als = pytest.importorskip("implicit.cpu.als")
    from scipy.sparse import csr_matrix

    model = rw.IALS(factors=8, alpha=4, regularisation=6).fit(films()[0])
    theirs = als.AlternatingLeastSquares(factors=8, regularization=6, alpha=5)
    theirs.item_factors, likes = (
        model.item_factors_,
        csr_matrix(model.pipeline_.stage.histories.like_matrix()),
    )
    expected = dict(theirs.explain(0, likes, 3, N=1000)[1])
    user = model.pipeline_.stage.histories.take(np.array([0]))
    [parts] = model.pipeline_.stage.contributions(user, np.array([0, 1]), np.array([3], np.int32))
    assert parts.likes[0] == pytest.approx([expected[item] for item in user.likes.item], abs=1e-5)


def test_the_titles_are_those_of_the_likes_whose_loss_costs_most():
    model, titles = fitted("ease"), dict(films()[1].select("item", "title").iter_rows())
    liked = [1, 2, 3, 4, 6, 7, 8]
    [(item, because)] = (
        model.rank({"user": ["v"] * 7, "item": liked}, n=1, explain=True)
        .to_frame()
        .select("item", "because")
        .rows()
    )

    def score_without(left_out):
        events = {"user": ["v"] * 6, "item": [each for each in liked if each != left_out]}
        return model.score({"user": ["v"], "item": [item]}, events)[0]

    named = [titles[each] for each in sorted(liked, key=score_without)[:3]]
    assert because.endswith("liked: " + " | ".join(named))


def test_a_scorer_of_ones_own_is_explained_by_leaving_likes_out():
    class Together:
        def fit(self, histories, items):
            likes = histories.like_matrix()
            self.counts = (likes.T @ likes).toarray()

        def score(self, histories, items):
            return histories.like_matrix() @ self.counts[:, items]

    parts, scores = parts_and_scores(rw.CustomRecommender(Together()).fit(films()[0]))
    assert np.concatenate([part.total for part in parts]) == pytest.approx(scores)


@pytest.mark.parametrize("name", MODELS)
def test_every_entry_has_a_reason_and_the_lists_stay_the_same(name):
    model, users = fitted(name), np.unique(films()[0]["user"])[:40]
    table = model.rank(users=users, n=10, explain=True).to_frame()
    assert table.drop("because").equals(model.rank(users=users, n=10).to_frame())
    usual = {"popular": "popular", "trending": "trending", "again": "bought before"}
    usual["timed stack"] = "liked: |trending|bought before"
    assert table["because"].str.contains(usual.get(name, "liked: ")).mean() > 0.8


def test_the_true_cause_is_named():
    user = films()[0]["user"].min()
    plain = fitted("ials").rank(users=[user], n=30)[user]
    rules = {"pin": {new_ids()[0]: 2}, "boost": {plain[25]: 4}}
    run = fitted("ials").rank(users=[user], n=10, explain=True, **rules)
    because = dict(zip(run[user], run.because, strict=True))
    assert because[new_ids()[0]] == "pinned"
    assert because[plain[25]].startswith("boosted; ")
    only_new = fitted("ials").rank(users=[user], n=1, only=new_ids(), explain=True)
    assert only_new.because[0].startswith("new item; liked: ")
    with pytest.warns(UserWarning, match="trending list"):
        assert set(fitted("sequence").rank(users=["stranger"], explain=True).because) == {
            "trending"
        }


@pytest.mark.parametrize("name", ["msd", "tilt"])
def test_variety_is_named_for_just_the_items_that_the_plain_list_lacks(name):
    table = fitted(name).rank(n=10, explain=True).to_frame()
    plain = fitted("ials").rank(n=10).to_frame().select("query", "item", plain=True)
    table = table.join(plain, on=["query", "item"], how="left")
    varied = table["because"].str.starts_with("chosen for variety")
    assert varied.any() and varied.equals(table["plain"].is_null(), check_names=False)


def test_a_title_stays_one_line_of_text():
    items = {"item": [1, 2], "title": ["=SUM(A1)\r\n\x1b[2J" + "x" * 500, None], "tags": ["a", "a"]}
    model = rw.Content().fit({"user": [1, 2], "item": [1, 2]}, items=items)
    first, second = model.rank(explain=True).because
    assert first.startswith("liked: =SUM(A1) [2Jxx") and len(first) < 100
    assert second == "liked: 2"
