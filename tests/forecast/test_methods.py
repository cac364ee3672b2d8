from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw
from rankwise.forecast import skill
from rankwise.forecast.lists import Aim
from rankwise.forecast.methods import NETWORKS, THESIS, method_named
from rankwise.forecast.robustness import cluster_table
from rankwise.forecast.signals import score_signals
from rankwise.forecast.sources.queries import examples_of
from rankwise.io.generated import generate_documents
from tests.models import fitted, queries

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")


@cache
def planted(count, seed):
    documents, difficulty = generate_documents(count, seed=seed)
    score = documents.values[:, 0].astype(float)
    return examples_of(documents, score, Aim(["ndcg@10"], "default", 4.0)), difficulty


@pytest.mark.parametrize("name", ["blend", *THESIS])
def test_the_defaults_learn_a_planted_difficulty(name):
    (train, _), (test, difficulty) = planted(1500, 0), planted(500, 1)
    forecast = method_named(name, None, {"threads": 1}).fit(train).predict(test.lists)[:, 0]
    assert np.corrcoef(forecast, difficulty)[0, 1] < -0.8


@pytest.mark.parametrize("name", ["blend", *THESIS])
def test_shuffled_targets_give_no_skill(name):
    train, test = planted(1500, 0)[0], planted(500, 1)[0]
    shuffled = replace(train, target=np.random.default_rng(0).permutation(train.target))
    forecast = method_named(name, None, {"threads": 1}).fit(shuffled).predict(test.lists)[:, 0]
    # The blend's expected measure learns from the grades, and must be given no weight.
    assert skill.r2(forecast, test.target[:, 0]) < 0.15


@pytest.mark.parametrize("name", ["blend", *THESIS])
def test_a_forecast_does_not_depend_on_the_lists_beside_it(name):
    long, short = queries(1), generate_documents(3, 4, seed=2, length=2)[0].take(np.array([0]))
    short = replace(short, queries=type(short.queries).of([999]))
    together = fitted(name).predict(rw.Documents.concat([long, short])).filter(query=999)
    assert_frame_equal(together, fitted(name).predict(short), abs_tol=1e-5)


@pytest.mark.parametrize("name", NETWORKS)
def test_what_lies_in_the_padding_changes_no_output(name):
    import torch

    method = fitted(name).predictors_[0].method
    network = method.network.eval()
    values = torch.randn(3, 4, len(method.scale_), generator=torch.Generator().manual_seed(0))
    listed = torch.arange(4) < torch.tensor([[1], [3], [4]])
    noisy = torch.where(listed[..., None], values, 50.0)
    with torch.no_grad():
        torch.testing.assert_close(
            network(values * listed[..., None], listed), network(noisy, listed)
        )


def test_the_score_predictors_equal_their_definitions():
    scores = np.sort(np.random.default_rng(0).normal(size=25))[::-1]
    s = scores - scores.min()
    top, whole = s[:10], s.mean()
    expected = [
        scores[0],
        top.std() / whole,
        top.mean() - whole,
        np.mean(top * np.abs(np.log(top / top.mean()))) / whole,
        max(top[:k].std() for k in range(1, 11)),
    ]
    np.testing.assert_allclose(score_signals(scores, np.array([0, 25]))[0, :5], expected)


def test_clusters_are_measured_as_scikit_learn_would():
    from sklearn import metrics

    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(5), 20)
    forecast, truth = group / 5 + rng.random(100) / 50, rng.random(100)
    row = cluster_table(forecast, truth).row(3, named=True)
    own = truth[group == 3], forecast[group == 3]
    assert (row["queries"], row["truth_mean"]) == (20, pytest.approx(own[0].mean()))
    assert row["r2"] == pytest.approx(metrics.r2_score(*own))
    assert row["rmse"] == pytest.approx(metrics.root_mean_squared_error(*own))
    assert row["mae"] == pytest.approx(metrics.mean_absolute_error(*own))
    [remark] = cluster_table(np.full(100, 0.4), truth)["remark"]
    assert "one cluster" in remark
