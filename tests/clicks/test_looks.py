import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import OneHotEncoder

import rankwise as rw
from rankwise.synthetic.clicks import generate_clicks
from tests.clicks import simulated
from tests.rankers.samples import first_fold, planted

pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")

CURVES = {
    "1/k": 1 / np.arange(1, 11),
    "a step": np.array([1, 0.9, 0.8, 0.3, 0.28, 0.25, 0.22, 0.2, 0.2, 0.2]),
    "flat": np.ones(10),
}


@pytest.mark.parametrize("curve", CURVES)
def test_true_looks_are_recovered_under_a_ranker_that_is_good(curve, shared):
    train, looks = first_fold(shared)[0], CURVES[curve]
    log = generate_clicks(train, train.values[:, 38], looks, searches=60)
    found = rw.ClickLog.from_frame(log).curve()
    np.testing.assert_allclose(found["look"][:5], looks[:5], rtol=0.1)
    naive = found["clicks"] / found["impressions"]
    assert naive[4] / naive[0] < 0.85 * looks[4]


def test_looks_equal_a_poisson_regression_with_a_term_for_each_document():
    data = planted(10, length=4)
    log = generate_clicks(data, data.values[:, 0], CURVES["a step"][:4], searches=3000, shuffle=2)
    cells = log.group_by("query", "item", "position").agg(pl.len(), pl.mean("click"))
    terms = np.c_[cells["position"], cells["query"] * 4 + cells["item"]]
    design = OneHotEncoder(drop="first", sparse_output=False).fit_transform(terms)
    fit = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-9)
    fit.fit(design, cells["click"], sample_weight=cells["len"])
    found = rw.ClickLog.from_frame(log).looks.chance
    np.testing.assert_allclose(found[1:], np.exp(fit.coef_[:3]), rtol=0.01)


def test_intervals_cover_the_truth_when_documents_are_shown_only_a_few_times():
    data, looks, covered = planted(800, length=5), CURVES["a step"][:5], []
    for seed in range(15):
        log = generate_clicks(data, data.values[:, 0], looks, searches=3, shuffle=1, seed=seed)
        curve = rw.ClickLog.from_frame(log).curve()[1:]
        covered += list((curve["low"] < looks[1:]) & (curve["high"] > looks[1:]))
        assert (curve["high"] / curve["low"]).max() < 2
    assert np.mean(covered) >= 0.9


def test_a_log_in_which_nothing_moves_says_so_and_claims_no_interval():
    with pytest.warns(rw.RankwiseWarning, match="position can't be told from relevance"):
        curve = rw.ClickLog.from_frame(simulated.log(shuffle=0)).curve()
    assert curve["low"].null_count() == curve.height
    np.testing.assert_allclose(curve["look"], 1 / curve["position"])


def test_places_that_no_document_links_to_the_top_are_named():
    data = planted(30, length=4)
    log = generate_clicks(data, data.values[:, 0], np.ones(4), searches=80, shuffle=0)
    swapped = (pl.col("session") % 2 == 0) & (pl.col("position") <= 2)
    log = log.with_columns(
        position=pl.when(swapped).then(3 - pl.col("position")).otherwise("position")
    )
    with pytest.warns(rw.RankwiseWarning, match="at positions 3, 4,"):
        curve = rw.ClickLog.from_frame(log).curve()
    assert curve["low"].is_null().to_list() == [False, False, True, True]


def test_sogou_gives_a_falling_curve_and_judgments_for_any_tool(cli, shared):
    curve = cli("clicks", shared / "data/sogou/clicks.csv.gz", "--out", "sogou.qrels").table
    assert curve["impressions"].sum() == 70_180 and curve["look"].is_sorted(descending=True)
    assert curve["low"].null_count() == 0
    grades = rw.read_judgments("sogou.qrels").grade
    assert len(grades) == 35_384 and set(grades) == {0, 1, 2, 3, 4}
