import gzip
import warnings
from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import ModelFileError, SettingError
from rankwise.data.search.features import Features
from rankwise.io.letor import parse_letor
from tests.rankers.samples import first_fold, planted

pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")

STUMP = """<ensemble>
 <tree id="1" weight="0.5"><split><feature> 7 </feature><threshold> 0.1 </threshold>
  <split pos="left"><output> {} </output></split><split pos="right"><output> 8 </output></split>
 </split></tree>
</ensemble>
"""
ROWS = "0 qid:1 2:1 7:0.1\n0 qid:1 2:3 7:0.10000001\n0 qid:1 2:5 7:nan\n"


def loaded(text, folder):
    (folder / "model.txt").write_text(text)
    return rw.load(folder / "model.txt")


def booster_for(data, parameters=None, **options):
    settings = {"objective": "lambdarank", "verbosity": -1, "num_threads": 1} | (parameters or {})
    examples = lightgbm.Dataset(data.values, data.grade, group=np.diff(data.offsets), **options)
    return lightgbm.train(settings, examples, 8)


def test_ranklibs_trees_give_its_stored_scores(shared):
    model = rw.load(shared / "data/ranklib/mymodel.txt")
    stored = np.loadtxt(shared / "data/ranklib/myscorefile.txt")[:, 2]
    np.testing.assert_allclose(model.score(first_fold(shared)[2]), stored, rtol=0, atol=5e-6)


def test_ranklibs_linear_model_gives_its_stored_ndcg(shared):
    test = first_fold(shared)[2]
    run = rw.load(shared / "data/ranklib/f1.ca").rank(test)
    values = rw.evaluate(test, run, ["ndcg@10"], convention="ranklib").per_query()["value"]
    stored = np.loadtxt(shared / "data/ranklib/f1.ca.ndcg.txt", usecols=2)[:-1]
    np.testing.assert_allclose(values, stored, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## MART\n## No. of trees = 1\n\n" + STUMP.format(2), [1, 4, 1]),
        ("## Random Forests\n" + STUMP.format(2) + STUMP.format(4), [1.5, 4, 1.5]),
        ("## Coordinate Ascent\r\n2:2.0 7:1E1", [3, 7, 10]),
        ("## AdaRank\n2:1.0 7:10 2:1.0", [3, 7, 10]),
        ("## Linear Regression\n## Lambda = 1.0E-10\n0:-1 2:2.0 7:10", [2, 6, 9]),
    ],
)
def test_each_kind_of_ranklib_model_scores_saves_and_loads(text, expected, tmp_path):
    loaded(text, tmp_path).save(tmp_path / "m.rw")
    scores = rw.load(tmp_path / "m.rw").score(parse_letor(ROWS))
    np.testing.assert_allclose(scores, expected, atol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"objective": "regression"}, {"boosting": "dart"}, {"use_missing": False}],
)
def test_a_lightgbm_model_gives_lightgbms_scores(parameters, tmp_path):
    train, test = planted(), planted(seed=1)
    train.values[::7, 0] = test.values[::3, :2] = np.nan
    test.values[1::5] = 0
    booster = booster_for(train, parameters)
    scores = loaded(booster.model_to_string(), tmp_path).score(test)
    np.testing.assert_allclose(scores, booster.predict(test.values), atol=1e-12)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("constant_first_column", [False, True])
def test_nameless_columns_find_their_letor_features(first, constant_first_column, tmp_path):
    data = replace(planted(), features=Features.numbered(list(range(first, first + 4))))
    data.values[:, 0] *= not constant_first_column
    booster = booster_for(data)
    scores = loaded(booster.model_to_string(), tmp_path).score(data)
    np.testing.assert_allclose(scores, booster.predict(data.values), atol=1e-12)


def test_a_model_that_lightgbm_trained_from_the_file_itself(tmp_path):
    data = planted()
    rows = [" ".join(f"{n}:{float(x)!r}" for n, x in enumerate(row, 1)) for row in data.values]
    lines = [f"{grade:g} {row}\n" for grade, row in zip(data.grade, rows, strict=True)]
    (tmp_path / "train.svm").write_text("".join(lines))
    quiet = {"verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(quiet, lightgbm.Dataset(tmp_path / "train.svm", params=quiet), 8)
    scores = loaded(booster.model_to_string(), tmp_path).score(data)
    np.testing.assert_allclose(scores, booster.predict(tmp_path / "train.svm"), atol=1e-12)


def test_a_table_matches_lightgbms_names_or_else_its_numbers(tmp_path):
    names = ["bm25", "page rank", "age", "clicks"]
    data = planted(names=names)
    table, booster = data.to_frame(), booster_for(data, feature_name=names)
    expected = booster.predict(data.values)
    named = loaded(booster.model_to_string(), tmp_path)
    np.testing.assert_allclose(named.score(table[table.columns[::-1]]), expected, atol=1e-12)
    nameless = loaded(booster_for(data).model_to_string(), tmp_path)
    with pytest.raises(rw.RankwiseError, match="needs features that the data lacks"):
        nameless.score(table)
    numbered = planted(names=["f1", "f2", "f3", "f4"]).to_frame()
    shuffled = numbered[numbered.columns[::-1]]
    np.testing.assert_allclose(nameless.score(shuffled), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("parameters", "options", "cause"),
    [
        ({"objective": "multiclass", "num_class": 3}, {}, "each class"),
        ({"objective": "regression", "linear_tree": True}, {}, "linear_tree"),
        ({"zero_as_missing": True}, {}, "zero_as_missing"),
        ({"min_data_per_group": 5}, {"categorical_feature": [0]}, "categorical"),
    ],
)
def test_lightgbm_models_that_would_score_wrongly_are_refused(parameters, options, cause, tmp_path):
    data = planted()
    data.values[:, 0] = data.grade
    text = booster_for(data, parameters, **options).model_to_string()
    with pytest.raises(ModelFileError, match=cause):
        loaded(text, tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a model file"),
        ("user,item\n1,2\n", "not a model file"),
        ("\0\1\2", "not a model file"),
        ("## RankNet\n1 2 3\n", "its kind is 'RankNet'"),
        ("## LambdaMART\n", "no trees"),
        ("## LambdaMART\n" + STUMP.format("nan"), "NaN"),
        ("## LambdaMART\n" + STUMP.format(1).replace("7", "0"), "below 1"),
        ('## LambdaMART\n<!DOCTYPE a [<!ENTITY b "1">]>' + STUMP.format("&b;"), "damaged"),
        ("## Coordinate Ascent\n", "no weights"),
        ("## Coordinate Ascent\n1:0.5 2", "damaged"),
    ],
)
def test_other_files_are_refused_by_name(text, cause, tmp_path):
    with pytest.raises(ModelFileError, match=rf"model\.txt.*{cause}"):
        loaded(text, tmp_path)


def test_trees_that_are_cut_off_anywhere_are_refused(tmp_path):
    text = booster_for(planted()).model_to_string()
    for whole in [text[: text.index("end of trees") + 12], "## MART\n" + STUMP.format(1).strip()]:
        for end in range(0, len(whole), len(whole) // 40):
            with pytest.raises(ModelFileError):
                loaded(whole[:end], tmp_path)


def test_an_import_can_be_forecast_for_but_not_trained(tmp_path):
    (tmp_path / "m.gz").write_bytes(gzip.compress(b"## Coordinate Ascent\n1:1 2:-0.5"))
    model, data = rw.load(tmp_path / "m.gz"), planted()
    with warnings.catch_warnings(action="ignore"):
        rw.Forecaster(model, method="nqc", prefit=True).fit(data).save(tmp_path / "f.rw")
        assert len(rw.load(tmp_path / "f.rw").predict(data)) == len(data)
    with pytest.raises(SettingError, match="cannot be trained"):
        model.fit(data)
