"""Models go to and come from LightGBM and XGBoost, which are the judges here."""

import json
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest

import rankwise as rw
from rankwise.core.errors import InputError, ModelFileError, SettingError
from rankwise.data.search.features import Features
from rankwise.io.letor import parse_letor
from tests.rankers.samples import planted, with_kinds

NAMES = ["bm25", "page rank", "größe", "a[0]"]
pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")


@pytest.fixture(scope="module")
def xgboost():
    return pytest.importorskip("xgboost")


def gappy(seed=0, names=None):
    data = planted(seed=seed, names=names)
    data.values[data.grade == 2, 2] = data.values[::5, 0] = np.nan
    return data


def on_edges(trees):
    """Documents whose values are thresholds, the floats beside them, 0 or missing."""
    edges = trees.threshold[trees.is_split & np.isfinite(trees.threshold)]
    beside = [np.nextafter(edges, np.float32(way)) for way in (-9, 9)]
    pool = np.concatenate([edges, *beside, np.tile(np.float32([0, np.nan]), len(edges) // 2)])
    return np.random.default_rng(0).choice(pool, (480, 4))


def their_scores(tool, path, values, request):
    if tool == "lightgbm":
        return lightgbm.Booster(model_file=path).predict(values, num_threads=1)
    xgboost = request.getfixturevalue("xgboost")
    booster = xgboost.Booster({"nthread": 1}, model_file=path)
    return booster.predict(xgboost.DMatrix(values, feature_names=booster.feature_names))


def trained(xgboost, data, settings=None, **options):
    matrix = xgboost.DMatrix(data.values, data.grade, group=np.diff(data.offsets), **options)
    return xgboost.train({"objective": "rank:ndcg", "nthread": 1} | (settings or {}), matrix, 8)


@pytest.mark.parametrize("tool", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("names", [None, ["bm25", "age", "größe", "clicks"]])
def test_exported_trees_score_alike_there_and_back_here(tool, names, tmp_path, request):
    model, path = rw.LambdaMART(trees=20).fit(gappy(names=names)), tmp_path / "m.json"
    rw.export(model, path, to=tool)
    test = replace(planted(names=names), values=on_edges(model.trees_))
    ours = model.score(test)
    np.testing.assert_allclose(their_scores(tool, path, test.values, request), ours, atol=1e-5)
    np.testing.assert_allclose(rw.load(path).score(test), ours, atol=1e-5)


@pytest.mark.parametrize("tool", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("ranker", [rw.RankSVM(), rw.LambdaMART(trees=5)])
@pytest.mark.parametrize("features", [Features(NAMES), Features.numbered([1, 2, 5, 6])])
def test_odd_names_and_gaps_in_the_numbers_export(tool, ranker, features, tmp_path, request):
    data = planted()
    data = replace(data, values=data.values * 3 + 5, features=features)
    model = ranker.clone().fit(data)
    rw.export(model, tmp_path / "m.json", to=tool)
    values = np.insert(data.values, [2, 2], 0, axis=1) if features.numbers else data.values
    theirs = their_scores(tool, tmp_path / "m.json", values, request)
    np.testing.assert_allclose(theirs, model.score(data), atol=1e-5)


def test_lightgbm_reads_a_linear_models_missing_values_as_the_model_does(tmp_path, request):
    model = rw.RankSVM().fit(gappy())
    rw.export(model, tmp_path / "m.txt", to="lightgbm")
    theirs = their_scores("lightgbm", tmp_path / "m.txt", gappy(1).values, request)
    np.testing.assert_allclose(theirs, model.score(gappy(1)), atol=1e-5)


def test_lightgbm_sends_doubles_the_way_that_their_singles_go(tmp_path, request):
    model = rw.LambdaMART(trees=10).fit(planted())
    rw.export(model, tmp_path / "m.txt", to="lightgbm")
    doubles = on_edges(model.trees_).astype(np.float64) * (1 + 1e-9)
    theirs = their_scores("lightgbm", tmp_path / "m.txt", doubles, request)
    np.testing.assert_allclose(theirs, model.trees_.predict(doubles), atol=1e-9)


def test_categories_go_to_lightgbm_and_come_back_and_other_formats_refuse(tmp_path):
    train, test = with_kinds(), with_kinds(seed=1, unseen=True)
    documents = rw.Documents.from_frame(train, categorical=["kind"])
    model = rw.LambdaMART(trees=10).fit(documents)
    rw.export(model, tmp_path / "m.txt", to="lightgbm")
    frame = test.select("bm25", "kind").to_pandas().astype({"kind": "category"})
    theirs = lightgbm.Booster(model_file=tmp_path / "m.txt").predict(frame, num_threads=1)
    assert model.trees_.category is not None
    np.testing.assert_allclose(theirs, model.score(test), atol=1e-9)
    np.testing.assert_allclose(rw.load(tmp_path / "m.txt").score(test), theirs, atol=1e-9)
    for to in ["xgboost", "solr", "opensearch", "elasticsearch", "ranklib"]:
        with pytest.raises(SettingError, match=r"categorical features \(kind\)"):
            rw.export(model, tmp_path / "out", to=to)
    with pytest.raises(SettingError, match="categorical"):
        rw.export(rw.RankSVM().fit(documents), tmp_path / "out", to="lightgbm")


def test_lightgbms_own_categories_are_read(tmp_path):
    train, test = with_kinds(), with_kinds(seed=1, unseen=True)
    known, new = (
        part.select("kind", "bm25").to_pandas().astype({"kind": "category"})
        for part in (train, test)
    )
    settings = {"verbosity": -1, "num_threads": 1, "min_data_per_group": 5}
    booster = lightgbm.train(settings, lightgbm.Dataset(known, train["grade"].to_numpy()), 8)
    booster.save_model(tmp_path / "m.txt")
    np.testing.assert_allclose(rw.load(tmp_path / "m.txt").score(test), booster.predict(new))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "reg:squarederror", "tree_method": "exact", "gamma": 2},
        {"objective": "count:poisson", "num_parallel_tree": 2},
        {"booster": "dart", "rate_drop": 0.5},
        {"booster": "gblinear"},
    ],
)
def test_an_xgboost_model_gives_xgboosts_scores(settings, xgboost, tmp_path):
    booster = trained(xgboost, gappy(), settings)
    booster.save_model(tmp_path / "m.json")
    model, test = rw.load(tmp_path / "m.json"), gappy(1)
    if hasattr(model, "trees_"):
        test = replace(test, values=on_edges(model.trees_))
    expected = booster.predict(xgboost.DMatrix(test.values), output_margin=True)
    np.testing.assert_allclose(model.score(test), expected, atol=1e-5)


@pytest.mark.parametrize("names", [None, ["bm25", "page rank", "age", "clicks"]])
def test_a_dump_and_a_table_of_xgboosts_names_are_read(names, xgboost, tmp_path):
    booster = trained(xgboost, gappy(), feature_names=names)
    booster.dump_model(str(tmp_path / "dump.json"), dump_format="json")
    test = gappy(1, names or ["f0", "f1", "f2", "f3"])
    expected = booster.predict(xgboost.DMatrix(test.values, feature_names=names))
    assert np.ptp(rw.load(tmp_path / "dump.json").score(test.to_frame()) - expected) < 1e-5


def test_a_ranker_that_stopped_early_scores_with_its_best_round(xgboost, tmp_path, cli):
    train, valid = planted(), planted(seed=1)
    qid = np.arange(480) // 12
    ranker = xgboost.XGBRanker(n_estimators=60, early_stopping_rounds=3, n_jobs=1)
    held = {"eval_set": [(valid.values, valid.grade)], "eval_qid": [qid], "verbose": False}
    ranker.fit(train.values, train.grade, qid=qid, **held).save_model("m.json")
    assert ranker.best_iteration + 1 < ranker.get_booster().num_boosted_rounds()
    rw.write(valid, "valid.txt")
    scores = np.sort(cli("rank", "m.json", "valid.txt").table["score"])
    np.testing.assert_allclose(scores, np.sort(ranker.predict(valid.values)), atol=1e-5)


def test_xgboost_files_that_would_score_wrongly_are_refused(xgboost, tmp_path):
    data = planted()
    data.values[:, 0] = data.grade
    kinds = {"feature_types": ["c", "q", "q", "q"], "enable_categorical": True}
    plain = trained(xgboost, data)
    looping = json.loads(plain.save_raw("json"))
    looping["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][0] = 0
    classes = {"objective": "multi:softprob", "num_class": 3}
    for content, cause in [
        (trained(xgboost, data, classes).save_raw("json"), "each class"),
        (trained(xgboost, data, **kinds).save_raw("json"), "enable_categorical"),
        (plain.save_raw("ubj"), "ends in .json"),
        (plain.save_raw("json")[:-50], "cut off"),
        (json.dumps(looping).encode(), "do not join up"),
    ]:
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(ModelFileError, match=cause):
            rw.load(tmp_path / "m")


@pytest.mark.parametrize("trained_sparse", [True, False])
def test_what_a_letor_row_leaves_out_is_what_xgboost_was_given(trained_sparse, xgboost, tmp_path):
    def sparse(seed, without):
        data, lines = planted(seed=seed), []
        given = np.random.default_rng(seed).random(data.values.shape) < 0.6
        given[:, without], given[:, 3] = False, True
        data.values[::9] = 0  # a 0 that is written out is not missing
        for row, (values, own) in enumerate(zip(data.values, given, strict=True)):
            cells = " ".join(f"{at + 1}:{float(values[at])!r}" for at in np.flatnonzero(own))
            lines.append(f"0 qid:{row % 40} {cells} # docid = {row}")
        gaps = np.where(given, data.values, np.nan if trained_sparse else 0)
        return replace(data, values=gaps), parse_letor("\n".join(lines))

    booster = trained(xgboost, sparse(0, [])[0])
    booster.save_model(tmp_path / "m.json")
    for without in ([], [1]):
        matrix, letor = sparse(1, without)
        letor = rw.Documents.concat(letor.split(0.5))
        expected = booster.predict(xgboost.DMatrix(matrix.values))[letor.items.decode(letor.item)]
        np.testing.assert_allclose(rw.load(tmp_path / "m.json").score(letor), expected, atol=1e-5)


def imported_from_lightgbm(table, target, tmp_path):
    settings = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 5}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, target), 10)
    booster.save_model(tmp_path / "m.txt")
    return booster, rw.load(tmp_path / "m.txt")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_decimals_on_lightgbms_thresholds_go_its_way(dtype, tmp_path):
    rng = np.random.default_rng(0)
    odd, every = (rng.choice(np.arange(1, 200, step), (2000, 2)) / 100 for step in (2, 1))
    known, new = (pd.DataFrame(rows.astype(dtype), columns=["a", "b"]) for rows in (odd, every))
    booster, model = imported_from_lightgbm(known, np.sin(9 * odd).sum(axis=1), tmp_path)
    np.testing.assert_allclose(model.score(new.assign(query=1)), booster.predict(new), atol=1e-12)


def test_lightgbm_thresholds_that_singles_cannot_part_are_refused(tmp_path):
    seconds = pd.DataFrame({"time": 1.7e9 + np.arange(200)})
    with pytest.raises(ModelFileError, match="values of time that single precision cannot"):
        imported_from_lightgbm(seconds, np.sin(np.arange(200) / 9), tmp_path)


@pytest.mark.parametrize("sizes", [["small", "medium", "large"], [30, 10, 20]])
def test_pandas_ordered_categories_are_read_by_value(sizes, tmp_path):
    rng = np.random.default_rng(0)
    size, colour, flag = rng.integers([3, 4, 2], size=(600, 3)).T
    table = pd.DataFrame({"constant": 1, "price": rng.random(600)})
    table["size"] = pd.Categorical.from_codes(size, sizes, ordered=True)
    table["colour"] = pd.Categorical.from_codes(colour, list("rgby"))
    table["flag"] = flag
    booster, model = imported_from_lightgbm(table, size * (colour % 2) + flag, tmp_path)
    np.testing.assert_allclose(model.score(table.assign(query=1)), booster.predict(table))

    beside = table[["flag", "size"]]  # either column could hold the codes
    if isinstance(sizes[0], str):
        assert imported_from_lightgbm(beside, size, tmp_path)[1].features_.categorical == ["size"]
    else:
        with pytest.raises(ModelFileError, match="which value each code stands for"):
            imported_from_lightgbm(beside, size, tmp_path)


def test_darts_weights_are_read_where_xgboost_3_4_keeps_them(xgboost, tmp_path):
    booster = trained(xgboost, planted(), {"booster": "dart", "rate_drop": 0.5})
    saved = json.loads(booster.save_raw("json"))
    dart = saved["learner"]["gradient_booster"]
    if "gbtree" in dart:
        dart["gbtree"]["model"]["weight_drop"] = dart["weight_drop"]
        saved["learner"]["gradient_booster"] = dart["gbtree"]
    (tmp_path / "m.json").write_text(json.dumps(saved))
    expected = booster.predict(xgboost.DMatrix(planted().values))
    np.testing.assert_allclose(rw.load(tmp_path / "m.json").score(planted()), expected, atol=1e-5)


def test_exact_trees_from_a_dense_matrix_read_what_is_left_out_as_0(xgboost, tmp_path):
    booster = trained(xgboost, planted(), {"tree_method": "exact"})
    booster.save_model(tmp_path / "m.json")
    scores = rw.load(tmp_path / "m.json").score(parse_letor("0 qid:1 1:1\n0 qid:1 2:1 3:1 4:1"))
    expected = booster.predict(xgboost.DMatrix(np.array([[1, 0, 0, 0], [0, 1, 1, 1]])))
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_model_trained_with_zero_for_missing_is_refused_until_it_says_so(xgboost, tmp_path):
    data = replace(gappy(), values=np.nan_to_num(gappy().values))
    booster = trained(xgboost, data, missing=0)
    booster.save_model(tmp_path / "m.json")
    with pytest.raises(InputError, match="set_attr"):
        rw.load(tmp_path / "m.json").score(data)
    booster.set_attr(missing="0")
    booster.save_model(tmp_path / "m.json")
    expected = booster.predict(xgboost.DMatrix(data.values, missing=0))
    np.testing.assert_allclose(rw.load(tmp_path / "m.json").score(data), expected, atol=1e-5)
