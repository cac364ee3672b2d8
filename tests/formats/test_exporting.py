import json
import warnings
from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from rankwise.data.search.features import Features
from rankwise.rankers import ImportedTrees
from rankwise.rankers.tree import Tree
from rankwise.rankers.trees import Trees
from tests.formats import engines
from tests.rankers.samples import first_fold, planted

SYSTEMS = ["ranklib", "elasticsearch", "opensearch", "solr"]
NAMES = ["bm25", 'a "b" <c>\n## d', "größe", "page rank"]
systems = pytest.mark.parametrize("system", SYSTEMS)
pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")


def scored_by(system, model, values, folder):
    rw.export(model, folder / "model.out", to=system)
    features = model.features_
    numbers = features.numbers or range(1, len(features) + 1)
    keys = numbers if system == "ranklib" else features.names
    rows = [dict(zip(keys, row, strict=True)) for row in values]
    return getattr(engines, system)((folder / "model.out").read_text(), rows).astype(np.float64)


def assert_same_but_for_a_constant(theirs, ours):
    assert np.ptp(ours) > 0.1
    assert np.ptp(theirs - ours) < 2e-5


def around_thresholds(trees, values):
    """For each split, a row that reaches it, set to its threshold and to the floats beside it."""
    reaching, rows = dict.fromkeys(trees.offsets[:-1].tolist(), values), []
    for node in np.flatnonzero(trees.is_split):
        here, column, threshold = reaching[node], trees.feature[node], trees.threshold[node]
        left = here[:, column] <= threshold
        reaching[trees.left[node]], reaching[trees.left[node] + 1] = here[left], here[~left]
        for x in [threshold, *np.nextafter(threshold, np.float32([-np.inf, np.inf]))]:
            rows.append(here[0].copy())
            rows[-1][column] = x
    return np.array(rows)


def stumps(thresholds):
    """One tree for each threshold, so that a score counts the thresholds below the value."""
    trees = [Tree(*map(np.array, ([0], [t], [t >= 0], [-1], [-2], [0.0, 1.0]))) for t in thresholds]
    return ImportedTrees.of("a test", Features(["x"], [1]), Trees.of(trees, 1))


@pytest.fixture(scope="module", params=[rw.LambdaMART, rw.RankSVM])
def on_mq2008(request, shared):
    train, valid, _ = first_fold(shared)
    return request.param().fit(train, valid=valid)


@systems
def test_an_export_ranks_mq2008_as_the_model_does(system, on_mq2008, shared, tmp_path):
    test = first_fold(shared)[2]
    theirs = scored_by(system, on_mq2008, test.values, tmp_path)
    assert_same_but_for_a_constant(theirs, on_mq2008.score(test))
    # An engine adds in single precision, so it may tie two documents that the model barely parts.
    in_their_order = on_mq2008.score(test)[test.order_by(theirs, "hash")]
    assert in_their_order == pytest.approx(on_mq2008.rank(test).score, abs=1e-5)
    assert system != "elasticsearch" or theirs.min() >= 0


@systems
def test_values_on_mq2008s_thresholds_take_the_same_way(system, shared, tmp_path):
    train = first_fold(shared)[0]
    model = rw.LambdaMART(trees=25).fit(train)
    values = around_thresholds(model.trees_, train.values)
    if system == "solr":  # its slack hides LightGBM's 1e-35, which stands for 0
        values[np.abs(values) < 1e-30] = 0
    theirs = scored_by(system, model, values, tmp_path)
    assert len(values) > 300
    assert_same_but_for_a_constant(theirs, model.trees_.predict(values))


@systems
def test_thresholds_of_every_size_are_exact(system, tmp_path):
    rng = np.random.default_rng(0)
    sizes = 10 ** rng.uniform(-3, 12, 100) * rng.choice([-1, 1], 100)
    thresholds = np.r_[sizes, 0.1, 0.5, -0.5, 1, 16, 32].astype(np.float32)
    model = stumps(thresholds)
    values = around_thresholds(model.trees_, np.zeros((1, 1), np.float32))
    expected = (values > thresholds).sum(axis=1)
    assert np.array_equal(scored_by(system, model, values, tmp_path), expected)


def test_solr_keeps_zero_apart_and_warns_of_thresholds_it_cannot_hold(tmp_path):
    values = np.float32([[-1e-9], [0], [1e-9]])
    assert scored_by("solr", stumps([-1e-35, 1e-35]), values, tmp_path).tolist() == [0, 1, 2]
    with pytest.warns(rw.RankwiseWarning, match="last digit: x"):
        values = np.float32([[-1], [-0.9999998], [0]])
        assert scored_by("solr", stumps([-1, -3e-10]), values, tmp_path).tolist() == [0, 1, 2]
    with pytest.raises(SettingError, match="swamps the tiny values of x"):
        rw.export(stumps([3e-15]), tmp_path / "m.json", to="solr")


@systems
@pytest.mark.parametrize("ranker", [rw.LambdaMART(trees=20), rw.RankSVM()])
def test_raw_columns_and_odd_names_survive(system, ranker, tmp_path):
    data = planted(names=NAMES)
    data = replace(data, values=np.float32(data.values * [30, 0.01, 1, 1e6] + [100, 0, 0, 1.7e9]))
    model = ranker.clone().fit(data)
    theirs = scored_by(system, model, data.values, tmp_path)
    assert_same_but_for_a_constant(theirs, model.score(data))
    assert system != "elasticsearch" or theirs.min() >= 0


@pytest.fixture(scope="module")
def gappy():
    data = planted(names=NAMES)
    data.values[data.grade == 2, 2] = np.nan
    return data


def test_missing_values_take_the_models_way_or_the_export_says_so(gappy, tmp_path):
    model = rw.LambdaMART(trees=10).fit(gappy)
    ours = model.score(gappy)
    with pytest.warns(rw.RankwiseWarning, match="plugin up to 1.5.8"):
        theirs = scored_by("elasticsearch", model, gappy.values, tmp_path)
    assert_same_but_for_a_constant(theirs, ours)
    rw.export(model, tmp_path / "m.json", to="elasticsearch", engine_version="1.5.12-es9.0.8")
    with pytest.warns(rw.RankwiseWarning, match="Solr 9.2"):
        assert_same_but_for_a_constant(scored_by("solr", model, gappy.values, tmp_path), ours)
    for ranker, options in [
        (model, {"to": "ranklib"}),
        (model, {"to": "elasticsearch", "engine_version": "1.5.8"}),
        (model, {"to": "opensearch", "engine_version": "2.19"}),
        (rw.RankSVM().fit(gappy), {"to": "solr"}),
    ]:
        with pytest.raises(SettingError, match="missing: größe"):
            rw.export(ranker, tmp_path / "m.txt", **options)
        rw.export(ranker, tmp_path / "m.txt", missing_as_zero=True, **options)


@pytest.mark.parametrize("numbers", [[0, 1, 2, 3], [1, 2, 3, 2**40]])
def test_numbers_that_ranklib_cannot_use_are_renumbered_aloud(numbers, tmp_path):
    data = replace(planted(), features=Features.numbered(numbers))
    model = rw.LambdaMART(trees=5).fit(data)
    with pytest.warns(rw.RankwiseWarning, match="renumbers"):
        rw.export(model, tmp_path / "m.txt", to="ranklib")
    rows = [dict(enumerate(row, 1)) for row in data.values]
    theirs = engines.ranklib((tmp_path / "m.txt").read_text(), rows)
    assert_same_but_for_a_constant(theirs, model.score(data))


@pytest.mark.parametrize("ranker", [rw.LambdaMART(trees=10), rw.RankSVM()])
def test_a_ranklib_export_loads_again_with_its_names(ranker, tmp_path):
    table = planted(names=NAMES).to_frame()
    model = ranker.clone().fit(table)
    rw.export(model, tmp_path / "m.txt", to="ranklib")
    again = rw.load(tmp_path / "m.txt")
    assert again.features_.names == sorted(NAMES)
    assert_same_but_for_a_constant(again.score(table[table.columns[::-1]]), model.score(table))


@systems
def test_a_model_that_never_split_still_exports(system, tmp_path):
    data = planted()
    with warnings.catch_warnings(action="ignore"):
        model = rw.LambdaMART().fit(replace(data, grade=data.grade * 0))
    assert not scored_by(system, model, data.values[:3], tmp_path).any()


def test_what_has_no_form_is_refused_and_writes_nothing(tmp_path):
    data = planted()
    heavy = replace(data, values=np.exp(3 * data.values))
    popular = rw.Popular().fit({"user": [1, 2], "item": [1, 2]})
    for model, to, remedy in [
        (rw.RankSVM(scaling="log").fit(heavy), "solr", "scaling=linear"),
        (rw.ColumnRanker(column=1).fit(data), "ranklib", "lambdamart and ranksvm can"),
        (rw.RankSVM().fit(data), "vectors", "has no vectors"),
        (rw.RankSVM().fit(data), "sol", "Did you mean 'solr'"),
        (popular, "elasticsearch", "--to vectors"),
        ("model.rw", "solr", "with load"),
    ]:
        with pytest.raises(SettingError, match=remedy):
            rw.export(model, tmp_path / "out", to=to)
    assert not list(tmp_path.iterdir())


def test_the_command_exports_the_ranker_inside_a_forecaster(cli, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        forecaster = rw.Forecaster(rw.RankSVM(), method="mean", folds=2).fit(planted())
    forecaster.save("m.rw")
    said = cli("export", "m.rw", "--to", "opensearch", "--out", "shop.json").err
    assert "Keep the model file" in said and "--feature-names" in said
    assert json.loads((tmp_path / "shop.json").read_text())["model"]["name"] == "shop"
    cli("export", "m.rw", "--to", "solr", "--out", "shop.json", "--name", "v2")
    assert json.loads((tmp_path / "shop.json").read_text())["name"] == "v2"
    assert "also an input" in cli("export", "m.rw", "--to", "solr", "--out", "m.rw", status=2).err
