"""Another library's model, as a scorer and as imported vectors."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.testing import check_recommender
from tests.models import films

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/implicit_als.py"

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")


@pytest.fixture(scope="module")
def als():
    return runpy.run_path(str(EXAMPLE))["ImplicitALS"](factors=8, iterations=5)


def test_the_manuals_wrapper_passes_the_suite(als):
    assert EXAMPLE.read_text().split("\n", 2)[2] in (ROOT / "docs/own-model.md").read_text()
    check_recommender(als)


def test_its_lists_are_those_that_implicit_gives(als):
    from scipy.sparse import csr_matrix

    model = rw.CustomRecommender(als).fit(films()[0].likes())
    likes, theirs = (
        csr_matrix(model.pipeline_.stage.histories.like_matrix()),
        model.pipeline_.stage.scorer.scorer.als,
    )
    items, _ = theirs.recommend(np.arange(likes.shape[0]), likes, N=5, recalculate_user=True)
    assert (model.rank(n=5).item == items.ravel()).mean() > 0.999


def test_it_gets_diversity_and_forecasts(als):
    data, items = films()
    plain = rw.CustomRecommender(als)
    varied = rw.Diversified(plain, gain=0.05, n=10)
    forecaster = rw.Forecaster(varied, "ndcg@10", method_settings={"trees": 5})
    forecaster.fit(data, items=items)
    runs = {"plain": plain.fit(data).rank(n=10), "varied": forecaster.rank()}
    ild = rw.evaluate(None, runs, "ild@10", items=items)
    assert ild["varied", "ild@10"] - ild["plain", "ild@10"] == pytest.approx(0.05, abs=0.005)
    assert forecaster.predict()["forecast"].n_unique() > 10


def test_a_stack_learns_to_trust_a_source_that_knows_more():
    """The source knows the whole log, by a route that only a test would take."""
    train, test = films()[0].split()
    whole = rw.Histories.of(films()[0])

    class Oracle:
        def fit(self, histories, items):
            self.columns = whole.items.find(histories.items)

        def score(self, histories, items):
            rows = whole.users.find(histories.users)
            return whole.like_matrix().toarray()[rows][:, self.columns[items]]

    settings = {"factors": 8, "iterations": 4, "candidates": 25, "trees": 20}
    runs = {
        "alone": rw.Stack(**settings).fit(train).rank(),
        "told": rw.Stack(**settings, sources=[Oracle()]).fit(train).rank(),
    }
    found = rw.evaluate(test, runs, "ndcg@20")
    assert found["alone", "ndcg@20"] < 0.6 < 0.9 < found["told", "ndcg@20"]


def test_imported_vectors_give_the_inner_products_lists_saved_and_served(cli):
    rng = np.random.default_rng(0)
    # Small whole numbers multiply exactly, and the last place breaks every tie.
    users = np.column_stack([rng.integers(-9, 10, (40, 6)), np.ones(40)])
    items = np.column_stack([rng.integers(-9, 10, (70, 6)), np.arange(70) / 128])
    user_ids, item_ids = rng.permutation(40) + 100, np.array([f"sku{i}" for i in range(70)])
    Path("theirs").mkdir()
    pl.DataFrame({"id": user_ids, "vector": users}).write_parquet("theirs/users.parquet")
    pl.DataFrame({"id": item_ids, "vector": items}).write_parquet("theirs/items.parquet")
    user, item = rng.integers(35, size=200), rng.integers(60, size=200)  # some are in no row
    pl.DataFrame({"user": user_ids[user], "item": item_ids[item]}).write_csv("log.csv")
    scores = users @ items.T
    scores[user, item] = -np.inf
    best = np.argsort(-scores, axis=1)[:, :20]

    cli("train", "log.csv", "--model", "vectors:theirs", "--out", "m.rw")
    Path("theirs").rename("gone")
    lists, served = cli("rank", "m.rw").table, TestClient(rw.create_app(rw.load("m.rw")))
    for row, name in enumerate(user_ids):
        own = lists.filter(query=name)
        assert own["item"].to_list() == item_ids[best[row]].tolist()
        np.testing.assert_allclose(own["score"], scores[row, best[row]], rtol=1e-6)
        answer = served.get("/recommend", params={"user": name}).json()
        assert [entry["item"] for entry in answer["items"]] == own["item"].to_list()
