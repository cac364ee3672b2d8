"""Items that nobody has liked, given at training or added afterwards."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError, SettingError
from tests.recommenders.described import MODELS, films, fitted, fitted_before, new_ids

PERSONAL = ["content", "ials", "rankals", "ease", "stack"]


def added():
    return films()[1].filter(pl.col("item").is_in(new_ids()))


def scores(model, items, data=None):
    users = np.unique(films()[0]["user"])[:30]
    return model.score({"user": users.repeat(len(items)), "item": np.tile(items, 30)}, data)


def ndcg_among_new(model):
    run = model.rank(only=new_ids(), n=10)
    return rw.evaluate(films()[2], run, "ndcg@10").means()["value"][0]


@pytest.mark.parametrize("name", PERSONAL)
def test_new_items_are_ranked_better_than_with_no_features(name):
    assert ndcg_among_new(fitted(name)) > 1.15 * ndcg_among_new(fitted("popular"))


@pytest.mark.parametrize("name", MODELS)
def test_added_items_are_listed_and_the_model_stays_as_it_was(name, tmp_path):
    model = fitted_before(name)
    before, longer = model.rank().to_frame(), model.with_items(added())
    run = model.rank(only=new_ids(), n=5, items=added())
    assert (run.lengths == 5).all()
    assert len(model.similar(new_ids()[:1], n=3, item_table=added())[new_ids()[0]]) == 3
    assert model.rank().to_frame().equals(before)
    longer.save(tmp_path / "longer.rw")
    assert (
        rw.load(tmp_path / "longer.rw").rank(only=new_ids(), n=5).to_frame().equals(run.to_frame())
    )


@pytest.mark.parametrize("name", ["content", "ials", "rankals", "ease", "trending", "again"])
def test_adding_items_later_gives_the_scores_of_training_with_them(name):
    every, event = films()[1]["item"].to_numpy(), {"user": [films()[0]["user"].min()], "item": [5]}
    later = fitted_before(name).with_items(added())
    for data in (None, event):
        assert scores(later, every, data) == pytest.approx(
            scores(fitted(name), every, data), abs=2e-4
        )


@pytest.mark.parametrize("name", ["ials", "rankals", "ease"])
def test_new_items_change_no_score_of_a_liked_item(name):
    liked = np.unique(films()[0]["item"])
    plain = MODELS[name].clone(new_items=False).fit(films()[0])
    assert scores(fitted(name), liked) == pytest.approx(scores(plain, liked), abs=2e-4)


@pytest.mark.parametrize("name", PERSONAL)
def test_a_like_of_a_new_item_leads_to_others_of_its_kind(name):
    items = rw.Items.from_frame(films()[1])
    tags = dict(zip(items.ids.to_list(), map(set, items.tags.to_lists()), strict=True))
    visitors = [f"visitor {item}" for item in new_ids()]
    run = fitted(name).rank({"user": visitors, "item": new_ids()}, n=5)
    pairs = [(item, other) for item in new_ids() for other in run[f"visitor {item}"]]
    by_chance = np.mean([bool(tags[item] & other) for item in new_ids() for other in tags.values()])
    assert np.mean([bool(tags[item] & tags[other]) for item, other in pairs]) > 1.3 * by_chance


def test_the_timed_stack_learns_when_new_products_sell():
    """Each week brings one product of each kind, and each user buys the latest of their own."""
    rows = [(u, f"{u % 8}-{week}", 7 * week) for u in range(240) for week in range(8)]
    rng = np.random.default_rng(0)  # and now and then any older one
    for user, week in zip(rng.integers(240, size=900), rng.integers(1, 8, 900), strict=True):
        rows.append((user, f"{rng.integers(8)}-{rng.integers(week)}", 7 * week))
    log = pl.DataFrame(rows, ["user", "item", "time"], orient="row")
    names = [(f"{kind}-{week}", f"kind{kind}") for kind in range(8) for week in range(8)]
    items = pl.DataFrame(names, ["item", "tags"], orient="row")
    model = rw.Stack(horizon=7, new_items=True, factors=4, trees=40).fit(log, items=items)
    today = {"item": [f"{kind}-8" for kind in range(8)], "tags": [f"kind{k}" for k in range(8)]}
    table = model.rank(n=1, items=today, explain=True).to_frame()
    assert table["item"].to_list() == [f"{user % 8}-8" for user in range(240)]
    assert table["because"].str.starts_with("new item; liked: ").all()


def test_an_added_item_has_the_demand_of_one_with_no_events():
    def demand(model):
        values = model.pipeline_.stage.scorer.first.sources["demand"].values
        return values[:, model.pipeline_.stage.catalogue.find(films()[1]["item"])]

    later = fitted_before("timed stack").with_items(added())
    np.testing.assert_allclose(demand(later), demand(fitted("timed stack")), atol=1e-6)


def test_imported_vectors_give_a_new_item_one_from_its_features(tmp_path):
    rw.export(rw.IALS(factors=8).fit(films()[0]), tmp_path / "theirs", to="vectors")
    model = rw.ImportedVectors(tmp_path / "theirs", new_items=True)
    model.fit(films()[0], items=films()[1].filter(pl.col("item") != 5))
    model = model.with_items(added())
    assert ndcg_among_new(model) > 1.15 * ndcg_among_new(fitted("popular"))
    stored, visitor = films()[0]["user"].min(), {"user": ["v"], "item": [1]}
    assert "imported vector" in model.rank(users=[stored], explain=True).because[0]
    assert "liked: " in model.rank(visitor, explain=True).because[0]


@pytest.mark.parametrize("settings", [{"regularisation": 0}, {"importance": 0}])
def test_rankals_bears_items_that_weigh_nothing_in_its_loss(settings):
    model = MODELS["rankals"].clone(**settings).fit(films()[0], items=films()[1])
    assert ndcg_among_new(model) > 1.15 * ndcg_among_new(fitted("popular"))


def test_a_window_in_which_no_liked_item_is_described_is_borne():
    log = films()[0].with_columns(
        item=pl.when(pl.col("time") > pl.col("time").max() - 50).then(5).otherwise("item")
    )
    model = rw.Stack(horizon=500, new_items=True, factors=4, trees=5).fit(log, items=added())
    assert (model.rank(n=5).lengths == 5).all()


def test_without_new_items_a_table_of_items_adds_none():
    model = rw.IALS(factors=8).fit(films()[0], items=films()[1])
    assert model.rank(items=films()[1], n=200).to_frame().equals(model.rank(n=200).to_frame())


def test_a_table_of_only_added_items_keeps_the_others_tags_and_reads_text_alike():
    items = {"item": [1, 2, 3], "title": ["red mug", "blue pot", "red cup"], "tags": list("aab")}
    model = rw.Content().fit(
        {"user": [1, 2, 3], "item": [1, 2, 3]}, items=rw.Items.from_frame(items, text="title")
    )
    more = {"item": ["x", "y"], "Title": ["blue jar", "red mug XL"], "tags": ["c", "A"]}
    assert model.rank(items=more, n=1)[1] == ["y"]
    assert set(model.rank(items=more, exclude_tags="a")[1]) == {"3", "x"}


def test_added_items_that_do_not_fit_are_named():
    model = rw.Content().fit(
        {"user": [0, 1], "item": [0, 1]}, items=rw.Items.from_vectors(np.eye(2))
    )
    with pytest.raises(InputError, match="3 numbers, and the model's have 2"):
        model.with_items(rw.Items.from_vectors(np.ones((1, 3)), [7]))
    with pytest.warns(UserWarning, match="1 of 1 added items lack .*: 7"):
        model.with_items({"item": [7], "tags": ["red"]})


def test_a_scorer_of_ones_own_says_that_it_must_be_fitted_again():
    class Flat:
        def fit(self, histories, items):
            pass

        def score(self, histories, items):
            return np.ones((len(histories), len(items)))

    model = rw.CustomRecommender(Flat(), new_items=True).fit(films()[0], items=films()[1])
    assert (model.rank(only=new_ids(), n=3).lengths == 3).all()
    with pytest.raises(SettingError, match="Fit it again"):
        model.with_items({"item": [9999], "tags": ["Drama"]})


def test_an_earlier_window_knows_no_item_from_a_later_event():
    log = {"user": [1, 2, 1, 2], "item": ["old", "old", "listed", "secret"], "time": [1, 2, 9, 9]}
    items = rw.Items.from_frame({"item": ["old", "listed", "unsold"], "tags": ["a", "a", "b"]})
    model = rw.Popular(horizon=5, new_items=True)
    rest = next(model.training_set(rw.Interactions.from_frame(log), items).folds()).known
    assert set(rest.histories.items.to_list()) == {"old", "listed", "unsold"}


@pytest.mark.parametrize("column", [{"price": [1.0]}, {"stock": [1]}, {"vector": [[1.0, 2.0]]}])
def test_a_table_of_items_with_no_rows_describes_none(column):
    items = pl.DataFrame({"item": ["a"], "tags": ["mug"]} | column).clear()
    log = {"user": [1, 2, 2], "item": list("aab")}
    with pytest.warns(rw.RankwiseWarning, match="none of the items"):
        assert rw.Popular().fit(log, items=items).rank(n=2)[1] == ["b"]
