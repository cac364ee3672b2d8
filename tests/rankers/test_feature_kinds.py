"""Categorical and monotone features, row weights and infinite values."""

import builtins
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError, SettingError
from rankwise.rankers.boosting import import_lightgbm
from tests.rankers.samples import ndcg, planted, with_kinds

RANKERS = [rw.RankSVM(), rw.LambdaMART(trees=40), rw.RankNet(epochs=6, learning_rate=0.01)]
rankers = pytest.mark.parametrize("ranker", RANKERS, ids=lambda ranker: ranker.kind)


def categorical(frame):
    return rw.Documents.from_frame(frame, categorical="kind")


@rankers
def test_a_category_is_learned_whatever_its_code_in_new_data(ranker, tmp_path):
    ranker.clone().fit(categorical(with_kinds()), valid=with_kinds(2)).save(tmp_path / "m.rw")
    model, test = rw.load(tmp_path / "m.rw"), with_kinds(1)
    assert ndcg(model, categorical(test)) > 0.98
    assert model.importance()["feature"][0] == "kind"
    assert np.array_equal(model.score(test[:12]), model.score(test)[:12])
    unseen, blank = (test.with_columns(kind=pl.lit(kind, pl.String)) for kind in ("new", None))
    assert np.array_equal(model.score(unseen), model.score(blank))


def test_categories_survive_joining_and_writing():
    first, second = with_kinds()[:24], with_kinds(1, unseen=True)[24:48]
    joined = rw.Documents.concat([categorical(first), categorical(second)])
    assert joined.to_frame()["kind"].to_list() == [*first["kind"], *second["kind"]]


def test_numbers_as_categories_match_across_files_and_forms(cli):
    table = with_kinds().with_columns(pl.col("kind").str.slice(5).cast(pl.Int64))
    table.write_csv("train.csv")
    table.with_columns(pl.col("kind").cast(pl.Float64)).write_csv("floats.csv")
    rw.write(rw.Documents.from_frame(table), "train.txt")
    cli("train", "train.csv", "--model", "ranksvm", "--categorical", "kind", "--out", "table.rw")
    cli("train", "train.txt", "--model", "ranksvm", "--categorical", "2", "--out", "letor.rw")
    expected = np.sort(rw.load("table.rw").score(rw.read_documents("train.csv")))
    assert ndcg(rw.load("table.rw"), rw.read_documents("train.csv")) > 0.98
    for model, data in [("table.rw", "floats.csv"), ("letor.rw", "train.txt")]:
        np.testing.assert_allclose(np.sort(cli("rank", model, data).table["score"]), expected)


def test_leading_zeros_keep_categories_apart(tmp_path):
    (tmp_path / "a.csv").write_text("query,item,zip\n1,a,007\n1,b,7\n1,c,7\n")
    documents = rw.read_documents(tmp_path / "a.csv", categorical=["zip"])
    assert documents.features.categories == {"zip": ["7", "007"]}


def test_text_that_was_not_declared_names_the_flag():
    with pytest.raises(InputError, match="--categorical kind"):
        rw.RankSVM().fit(with_kinds())


@pytest.mark.parametrize("ranker", RANKERS[:2], ids=lambda ranker: ranker.kind)
def test_a_monotone_feature_moves_the_score_one_way_against_the_data(ranker):
    data = planted(names=["a", "b", "c", "d"])

    def steps(model, column):
        grid = np.repeat(data.values[:40], 12, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 12), 40)
        return np.diff(model.score(replace(data, values=grid)).reshape(40, 12))

    assert steps(ranker.clone().fit(data), 1).min() < 0
    model = ranker.clone(monotone={"a": "up", "b": "up", "3": "down"}).fit(data)
    assert steps(model, 0).min() >= 0 and steps(model, 0).max() > 0
    assert steps(model, 1).min() >= 0 and steps(model, 2).max() <= 0


def test_monotone_flags_that_mean_nothing_are_refused(cli):
    with_kinds().write_csv("train.csv")
    for model, flag, cause in [
        ("lambdamart", "bm25", "NAME=up"),
        ("lambdamart", "bm25=sideways", "one of up, down"),
        ("lambdamart", "age=up", "no feature 'age'"),
        ("ranksvm", "kind=up", "categorical"),
        ("ranknet", "bm25=up", "lambdamart"),
        ("ials", "bm25=up", "no use"),
    ]:
        flags = ["--model", model, "--categorical", "kind", "--monotone", flag, "--out", "m.rw"]
        assert cause in cli("train", "train.csv", *flags, status=2).err
    with pytest.raises(SettingError, match="no order"):
        rw.ColumnRanker(column="kind").fit(categorical(with_kinds()))


@rankers
def test_heavy_rows_decide_between_two_tastes(ranker):
    data = planted(queries=80)
    contrary = np.arange(960) >= 320
    mixed = replace(data, grade=np.where(contrary, 2 - data.grade, data.grade))
    assert ndcg(ranker.clone().fit(mixed), data) < 0.5
    weighted = replace(mixed, weight=np.where(contrary, 0.05, 2.0))
    assert ndcg(ranker.clone().fit(weighted), data) > 0.85


def test_an_infinite_value_counts_as_the_end_of_the_range():
    table = planted(names=["a", "b", "c", "d"]).to_frame()
    lowest = pl.when(pl.col("a") < -1.5).then(-np.inf).otherwise("a")
    model = rw.RankSVM().fit(table.with_columns(a=lowest))
    assert ndcg(model, planted(seed=1, names=["a", "b", "c", "d"])) > 0.9
    ends = [table[:1].with_columns(a=value) for value in (np.inf, table["a"].max())]
    assert model.score(ends[0]) == model.score(ends[1])


def test_a_missing_openmp_gives_one_line_with_the_remedy(monkeypatch):
    def fail(name, *_):
        raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: libomp.dylib\n  Reason: …")

    with monkeypatch.context() as patch, pytest.raises(rw.RankwiseError) as caught:
        patch.setattr("sys.platform", "darwin")
        patch.setattr(builtins, "__import__", fail)
        import_lightgbm()
    assert "brew install libomp" in str(caught.value) and "\n" not in str(caught.value)
