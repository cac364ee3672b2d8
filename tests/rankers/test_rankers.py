"""What holds for every ranker."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from benchmarks.rankers import measure as five_fold_means
from rankwise.core.errors import InputError, SettingError
from tests.rankers.samples import first_fold, ndcg, planted

RANKERS = [rw.RankSVM(), rw.LambdaMART(), rw.RankNet(epochs=4, learning_rate=0.005)]


@pytest.fixture(params=RANKERS, ids=lambda ranker: ranker.kind)
def ranker(request):
    return request.param.clone()


@pytest.mark.parametrize("kind", [rw.RankSVM, rw.LambdaMART, rw.RankNet])
def test_the_defaults_learn_from_forty_rows(kind):
    model = kind().fit(planted(queries=4, length=10))
    test = planted(seed=1)
    unordered = rw.evaluate(test, test.ranked_by(np.zeros(len(test.item))), ["ndcg@10"])
    assert ndcg(model, test) > 0.85 and unordered["ndcg@10"] < 0.65


@pytest.mark.parametrize("kind", [rw.RankSVM, rw.LambdaMART, rw.RankNet])
def test_the_defaults_on_mq2008s_first_fold(kind, shared):
    train, valid, test = first_fold(shared)
    assert ndcg(kind().fit(train, valid=valid), test) > 0.46


def test_five_folds_match_letors_published_map(shared):
    means = {row["ranker"]: row for row in five_fold_means(shared / "data")}
    assert all(float(means[ranker.kind]["ndcg@10"]) >= 0.49 for ranker in RANKERS)
    assert float(means["ranksvm"]["map"]) == pytest.approx(0.4696, abs=0.01)


def test_mq2008_as_a_table_with_shuffled_columns_gives_the_same_lists(ranker, shared, tmp_path):
    _, train, test = first_fold(shared)
    rng, tables = np.random.default_rng(0), []
    for name, documents in {"train.csv": train, "test.parquet": test}.items():
        frame = documents.to_frame()
        rw.write(frame[rng.permutation(frame.columns).tolist()], tmp_path / name)
        tables.append(rw.read_documents(tmp_path / name))
    from_letor, from_table = ranker.clone().fit(train), ranker.clone().fit(tables[0])
    expected = from_letor.rank(test).to_frame()
    assert from_letor.rank(tables[1]).to_frame().equals(expected)
    assert from_table.rank(tables[1]).to_frame().equals(expected)


def test_raw_columns_with_heavy_tails_and_gaps_just_work(ranker):
    def raw(documents):
        values = documents.values * np.float32([3, 1e6, 1e-9, 0]) + np.float32([0, 1e9, 0, 7])
        values[:, 0] = np.exp(values[:, 0])
        values[::9, 2] = np.nan
        return replace(documents, values=values)

    assert ndcg(ranker.fit(raw(planted())), raw(planted(seed=1))) > 0.9
    assert set(ranker.importance()["feature"][:2]) == {"1", "2"}
    assert ranker.importance()["importance"].sum() == pytest.approx(1)


@pytest.mark.parametrize("grades", [[0, 40, 1e12], [0, 0.25, 0.5]])
def test_any_grades_train(ranker, grades):
    data = planted()
    ranker.fit(replace(data, grade=np.array(grades)[data.grade.astype(int)]))
    assert ndcg(ranker, planted(seed=1)) > 0.85


def test_a_score_depends_on_nothing_but_its_row(ranker, tmp_path):
    train, test = planted(queries=2200), planted(seed=1)  # enough for LightGBM to get 2 threads
    ranker.set_params(threads=1, **({"trees": 10} if ranker.kind == "lambdamart" else {}))
    scores = ranker.fit(train).score(test)
    assert np.array_equal(ranker.clone(threads=2).fit(train).score(test), scores)
    assert np.array_equal(ranker.score(test.take(np.array([3]))), scores[36:48])
    ranker.save(tmp_path / "m.rw")
    assert np.array_equal(rw.load(tmp_path / "m.rw").score(replace(test, grade=None)), scores)


def test_equal_grades_warn_and_tie(ranker):
    data = planted()
    with pytest.warns(rw.RankwiseWarning, match="no order to learn"):
        ranker.fit(replace(data, grade=data.grade * 0))
    assert np.ptp(ranker.score(data)) == 0


def test_useless_validation_data_is_set_aside(ranker):
    data, valid = planted(), planted(seed=1)
    with pytest.warns(rw.RankwiseWarning, match="Ignoring the validation data"):
        ranker.fit(data, valid=replace(valid, grade=valid.grade * 0))
    assert np.array_equal(ranker.score(valid), ranker.clone().fit(data).score(valid))


def test_a_ranker_knows_its_queries_by_their_rows():
    train, valid, other = (planted(seed=seed) for seed in range(3))
    model = rw.RankSVM().fit(train, valid=valid)
    assert model.saw(train).all() and model.saw(replace(valid, queries=other.queries)).all()
    assert not model.saw(replace(other, queries=train.queries)).any()


def test_a_column_ranks_by_name_or_number_with_gaps_last():
    table = {"query": [1, 1, 1], "item": list("abc"), "bm25": [-2, None, 5], "age": [3, 2, 1]}
    with warnings.catch_warnings(action="error"):
        assert rw.ColumnRanker(column="bm25").fit(table).rank(table)[1] == ["c", "a", "b"]
    data = planted(names=list("wxyz"))
    assert np.array_equal(rw.ColumnRanker(column=2).fit(data).score(data), data.values[:, 1])
    with pytest.raises(InputError, match="The data has: w, x, y, z"):
        rw.ColumnRanker(column="bm25").fit(data)
    with pytest.raises(SettingError, match="Name the feature"):
        rw.ColumnRanker().fit(data)
