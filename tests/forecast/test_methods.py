import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw
from rankwise.forecast import skill
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods import METHODS, method_class, method_named
from rankwise.forecast.methods.kernel_ridge import KernelRidge, kernel_of
from rankwise.forecast.methods.pooling import Pooling
from rankwise.forecast.methods.tuning import SearchLimits, tuned
from rankwise.forecast.predictors.predictor import fit_and_check
from rankwise.forecast.signals.scores import SCORE_SIGNALS, score_signals
from rankwise.forecast.target import TargetMeasures
from rankwise.research.forecast_study.work import judged_lists
from rankwise.research.thesis import NETWORKS, THESIS, neural
from rankwise.research.thesis.robustness import cluster_table
from rankwise.synthetic.documents import generate_documents
from tests.models import fitted, queries

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")

NO_SKILL = 0.01
QUICK = {"blend": {"trees": 30, "draws": 16}, "lightgbm": {"documents": 5}}


@cache
def planted(count, seed):
    documents, difficulty = generate_documents(count, seed=seed)
    score = documents.values[:, 0].astype(float)
    return judged_lists(documents, score, TargetMeasures(["ndcg@10"], "default", 4.0)), difficulty


@pytest.mark.parametrize("name", ["blend", *THESIS])
def test_the_defaults_learn_a_planted_difficulty(name):
    (train, _), (test, difficulty) = planted(400, 0), planted(200, 1)
    forecast = method_named(name, None, {"threads": 1}).fit(train).predict(test.lists)[:, 0]
    assert np.corrcoef(forecast, difficulty)[0, 1] < -0.8


def skill_on_shuffled_targets(name):
    """The blend's expected measure learns from the grades, which stay, and must get no weight."""
    train = planted(600, 0)[0]
    shuffled = replace(train, target=np.random.default_rng(0).permutation(train.target))
    settings = QUICK.get(name, {"epochs": 4, "documents": 5})
    checked, forecast = fit_and_check(method_named(name, None, settings), shuffled)
    return skill.r2(forecast[:, 0], checked.target[:, 0])


@pytest.mark.parametrize("name", ["blend", *THESIS])
def test_shuffled_targets_give_no_skill(name):
    assert skill_on_shuffled_targets(name) < NO_SKILL


@pytest.mark.parametrize("name", ["blend", "lightgbm"])
def test_the_shuffled_targets_do_show_a_planted_leak(name, monkeypatch):
    plain_take = JudgedLists.take

    def leaking(self, lists):
        """Every second held-out list slips into the four fifths that train."""
        if lists.dtype == bool and lists.mean() > 0.5:
            lists = lists | (np.arange(len(lists)) % 2 == 0)
        return plain_take(self, lists)

    monkeypatch.setattr(JudgedLists, "take", leaking)
    assert skill_on_shuffled_targets(name) > NO_SKILL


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


def test_the_shifted_predictors_equal_their_definitions():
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


@pytest.mark.parametrize("offset", [10, -10, 0])
def test_the_published_predictors_read_raw_scores_of_one_sign(offset):
    s = np.sort(np.random.default_rng(0).normal(size=300))[::-1] + offset
    top, c = s[:100], s.mean()
    found = dict(zip(SCORE_SIGNALS, score_signals(s, np.array([0, 300]))[0], strict=True))
    assert found["WIG"] == pytest.approx(s[:5].mean() - c)
    assert found["spread of the top 100 scores"] == pytest.approx(top.std())
    if offset:
        assert found["NQC"] == pytest.approx(top.std() / abs(c))
        assert found["SMV"] == pytest.approx(np.abs(top * np.log(top / top.mean())).mean() / abs(c))
    else:
        assert np.isnan([found["NQC"], found["SMV"]]).all()


def test_pooling_equals_its_plain_twin():
    documents = generate_documents(6, 5, length=12)[0]
    documents.values[:, 1] = documents.values[:, 1].round()
    documents.values[::5, 2] = np.nan
    rows, score = np.arange(len(documents.item)), documents.values[:, 0].astype(float)
    rows[3] = -1
    lists = RankedLists.of(documents.offsets, score).with_features(documents, rows)
    pooling = Pooling.of(lists)
    for row, found in enumerate(pooling.apply(lists)):
        entries = np.arange(*lists.offsets[row : row + 2])
        x = (lists.features_of(entries) - pooling.scale.center) * pooling.scale.factor
        x, s = np.nan_to_num(x).clip(-4, 4), score[entries]
        z = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-3)
        top, first = x[:10], (x[:5] - x[:5].mean(axis=0)) / (x[:5].std(axis=0) + 1e-3)
        expected = [
            x.mean(axis=0),
            x.std(axis=0),
            np.average(top, axis=0, weights=1 / np.arange(1, len(top) + 1)),
            x[:5].std(axis=0),
            (s - s.mean()) / s.std() @ z / len(x),
            (x == x.min(axis=0)).mean(axis=0),
            [1 - len(set(column)) / len(x) for column in x.T],
            (z.T @ z / len(x))[np.triu_indices(5, 1)],
            (first.T @ first / 5)[np.triu_indices(5, 1)],
        ]
        np.testing.assert_allclose(found[len(SCORE_SIGNALS) :], np.concatenate(expected), atol=1e-4)


def test_the_ridge_is_the_same_in_any_blocks_and_solves_its_normal_equations():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(80, 6)).astype(np.float32)
    target = rows[:, :1] + rng.normal(size=(80, 1)) / 2

    def fitted_values(parts):
        blocks = [kernel_of(part, rows, 2.0) for part in np.array_split(rows, parts)]
        ridge = KernelRidge.fit(rows, 2.0, blocks, target)
        return ridge.predict(rows), ridge.coefficients

    (whole, coefficients), (pieces, _) = fitted_values(1), fitted_values(7)
    np.testing.assert_allclose(whole, pieces, atol=1e-4)
    # In an exact kernel ridge, each residual is the penalty times that row's coefficient.
    assert np.corrcoef((target - whole).ravel(), coefficients.ravel())[0, 1] > 0.999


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


def test_research_is_imported_only_for_a_method_of_the_thesis():
    assert set(THESIS) < set(METHODS) and method_class("gru") is neural.GRU
    code = "import sys, rankwise; rankwise.Forecaster(); print('rankwise.research' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["blend", "feedforward", "transformer"])
def test_a_search_of_settings_forecasts_its_held_out_fifth_no_worse_than_the_defaults(name):
    method = method_named(name, None, QUICK.get(name, {"epochs": 2, "documents": 5}))
    examples = planted(200, 1)[0]
    train, valid = examples.split(method.seed + 1)

    def error(model):
        return np.mean((model.clone().fit(train).predict(valid.lists) - valid.target) ** 2)

    assert error(tuned(method, examples, SearchLimits(trials=3), ["trees"])) <= error(method)
