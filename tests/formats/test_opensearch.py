"""One export gives the model's scores in every version, where features do not match too."""

import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from rankwise.formats import elasticsearch
from tests.formats import engines
from tests.rankers.samples import planted

NAMES = ["title", "body", "anchor", "url"]
VERSIONS = [(3, 1), (3, 5), (3, 8)]
pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")


def matching(seed=0):
    """Scores of queries, each of which fails to match half of the documents and is logged as 0."""
    data = planted(names=NAMES, seed=seed)
    return replace(data, values=np.maximum(data.values, 0))


def served(path, values, version):
    rows = [dict(zip(NAMES, row, strict=True)) for row in values]
    return engines.opensearch(path.read_text(), rows, version).astype(np.float64)


def unmatched(values):
    return np.where(values == 0, np.nan, values)


@pytest.mark.parametrize("ranker", [rw.LambdaMART(trees=15, leaves=12), rw.RankSVM()])
@pytest.mark.parametrize("to", ["opensearch", "elasticsearch"])
def test_a_feature_that_does_not_match_scores_as_0_in_every_version(ranker, to, tmp_path):
    model, test = ranker.clone().fit(matching()), matching(1)
    rw.export(model, tmp_path / "m.json", to=to)
    for version in VERSIONS:
        theirs = served(tmp_path / "m.json", unmatched(test.values), version)
        assert np.ptp(theirs - model.score(test)) < 1e-5 and theirs.min() >= 0


def test_trees_for_3_8_alone_would_be_wrong_in_3_5(tmp_path):
    model, test = rw.LambdaMART(trees=15).fit(matching()), matching(1)
    rw.export(model, tmp_path / "m.json", to="opensearch", engine_version="3.8.0")
    errors = [
        np.ptp(served(tmp_path / "m.json", unmatched(test.values), version) - model.score(test))
        for version in VERSIONS
    ]
    assert errors[0] < 1e-5 and errors[1] > 0.5 and errors[2] < 1e-5


def test_a_learned_way_for_missing_values_holds_from_3_2_and_is_warned_of(tmp_path):
    data = planted(names=NAMES)
    data.values[data.grade == 2, 2] = data.values[data.grade == 0, 3] = np.nan
    model = rw.LambdaMART(trees=10).fit(data)
    with pytest.warns(rw.RankwiseWarning, match="up to 3.1.*anchor"):
        rw.export(model, tmp_path / "m.json", to="opensearch")
    data.values[np.random.default_rng(0).random(data.values.shape) < 0.3] = np.nan
    for version in VERSIONS[1:]:
        assert np.ptp(served(tmp_path / "m.json", data.values, version) - model.score(data)) < 1e-5


def test_a_linear_score_stays_positive_when_a_feature_that_always_matched_does_not(tmp_path):
    data = planted(names=NAMES)
    rw.export(
        rw.RankSVM().fit(replace(data, values=data.values + 8)), tmp_path / "m", to="opensearch"
    )
    assert served(tmp_path / "m", [[np.nan, 9, 8, 8]], (3, 5))[0] >= 0


@pytest.mark.parametrize("most_nodes", [300_000, 10], ids=["xgboost", "ranklib"])
def test_many_trees_keep_five_decimals_in_single_precision(most_nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(elasticsearch, "_MOST_NODES", most_nodes)
    model, test = rw.LambdaMART(trees=600, leaves=8).fit(matching()), matching(1).take(np.arange(8))
    with pytest.warns(match="model/ranklib") if most_nodes == 10 else nullcontext():
        rw.export(model, tmp_path / "m.json", to="opensearch", engine_version="3.5")
    errors = served(tmp_path / "m.json", unmatched(test.values), (3, 5)) - model.score(test)
    assert np.abs(errors - np.median(errors)).max() < 1e-5


@pytest.mark.parametrize("trees", [1, 2, 300])
def test_the_lowest_leaf_of_every_tree_adds_up_to_0(trees, tmp_path):
    rw.export(rw.LambdaMART(trees=trees).fit(matching()), tmp_path / "m.json", to="opensearch")
    body = json.loads((tmp_path / "m.json").read_text())

    def lowest(node):
        return np.float32(node["leaf"]) if "leaf" in node else min(map(lowest, node["children"]))

    assert sum(map(lowest, json.loads(body["model"]["model"]["definition"])), np.float32(0)) == 0


@pytest.mark.parametrize("engine", ["OpenSearch", "Elasticsearch"])
def test_a_linear_model_trained_with_empty_cells_is_refused_for_the_engine_asked_for(
    engine, tmp_path
):
    data = planted(names=NAMES)
    data.values[::3, 2] = np.nan
    with pytest.raises(SettingError, match=f"{engine} reads a missing value as 0.*anchor"):
        rw.export(rw.RankSVM().fit(data), tmp_path / "m.json", to=engine.lower())


def test_trees_too_large_for_one_form_ask_for_the_version(tmp_path, monkeypatch):
    monkeypatch.setattr(elasticsearch, "_MOST_NODES", 10)
    model, test, path = rw.LambdaMART(trees=10).fit(matching()), matching(1), tmp_path / "m.json"
    with pytest.raises(SettingError, match="--engine-version"):
        rw.export(model, path, to="opensearch")
    with pytest.warns(rw.RankwiseWarning, match="in this order: title, body, anchor, url"):
        rw.export(model, path, to="opensearch", engine_version="3.5")
    assert json.loads(path.read_text())["model"]["model"]["type"] == "model/ranklib"
    theirs = served(path, unmatched(test.values), (3, 5))
    assert np.ptp(theirs - model.score(test)) < 1e-5 and theirs.min() >= 0
    with pytest.warns(rw.RankwiseWarning, match="ltr.caches.max_mem"):
        rw.export(model, path, to="elasticsearch")
    assert np.ptp(served(path, unmatched(test.values), (3, 8)) - model.score(test)) < 1e-5


@pytest.mark.parametrize(("to", "version"), [("solr", "9.2"), ("opensearch", "latest")])
def test_a_version_that_means_nothing_is_refused(to, version, tmp_path):
    with pytest.raises(SettingError, match="--engine-version"):
        rw.export(rw.RankSVM().fit(matching()), tmp_path / "m", to=to, engine_version=version)
