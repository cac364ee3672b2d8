"""What every model promises: the importable suite, and what built-in models promise besides."""

import re
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from safetensors import safe_open
from sklearn.base import clone

import rankwise as rw
from rankwise.core.threads import thread_count
from rankwise.formats.names import model_named
from rankwise.synthetic.shop import generate_shop
from rankwise.testing import check_recommender
from tests.models import (
    FORECASTERS,
    RANKERS,
    RECOMMENDERS,
    USER_FORECASTER,
    films,
    fit,
    fitted,
    queries,
)

EVERY = RECOMMENDERS | RANKERS | FORECASTERS | {"users": USER_FORECASTER}
ON_USERS = [*RECOMMENDERS, "users"]
PLAIN = [name for name, model in RECOMMENDERS.items() if not isinstance(model, rw.Diversified)]

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")


def answers(name, model):
    data = () if name in ON_USERS else (queries(1),)
    frames = [model.rank(*data).to_frame()]
    return frames + ([model.predict(*data, below=0.3)] if isinstance(model, rw.Forecaster) else [])


def assert_same(name, first, second):
    for ours, theirs in zip(answers(name, first), answers(name, second), strict=True):
        assert ours.height
        assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_every_recommender_passes_the_suite_that_users_import(name):
    check_recommender(RECOMMENDERS[name], *films())


@pytest.mark.parametrize("name", ["trending", "again", "sequence", "ials", "ease", "stack"])
@pytest.mark.parametrize(
    "task", [{"horizon": "14d", "repeats": True}, {"horizon": "next"}], ids=str
)
def test_so_they_do_on_a_shops_log_by_time(name, task):
    check_recommender(model_named(name, task | ({"trees": 10} if name == "stack" else {})))


@pytest.mark.parametrize("name", ["again", "sequence", "stack"])
def test_a_pair_that_is_asked_for_twice_gets_the_score_on_its_list_twice(name):
    settings = {"horizon": "14d", "repeats": True} | ({"trees": 10} if name == "stack" else {})
    model = model_named(name, settings).fit(generate_shop(users=600)[0])
    lists = model.rank(n=3).to_frame().rename({"query": "user"})
    twice = pl.concat([lists, lists])
    assert model.score(twice.select("user", "item")) == pytest.approx(twice["score"], rel=1e-5)


def test_a_forecaster_gives_a_new_user_with_a_known_users_history_their_list():
    twin = films()[0].to_frame().filter(user=7).with_columns(user=pl.lit("twin"))
    assert fitted("users").rank(twin)["twin"] == fitted("users").rank()[7]


@pytest.mark.parametrize("name", EVERY)
def test_a_saved_model_is_plain_data_and_gives_the_same_answers(name, tmp_path):
    fitted(name).save(tmp_path / "model.rw")
    with safe_open(tmp_path / "model.rw", "numpy") as file:
        assert list(file.metadata()) == ["rankwise"]
    assert_same(name, fitted(name), rw.load(tmp_path / "model.rw"))


@pytest.mark.parametrize("name", [name for name in EVERY if name not in RECOMMENDERS])
def test_the_number_of_threads_changes_nothing(name):
    other = 2 if thread_count(None) == 1 else 1
    assert_same(name, fitted(name), fit(EVERY[name].clone().use_threads(other)))


@pytest.mark.parametrize("name", EVERY)
def test_a_clone_has_the_settings_and_is_not_fitted(name, tmp_path):
    copy = clone(fitted(name))
    assert repr(copy) == repr(EVERY[name])
    with pytest.raises(rw.RankwiseError, match="not fitted"):
        copy.rank()
    with pytest.raises(rw.RankwiseError, match="not fitted"):
        copy.save(tmp_path / "model.rw")


@pytest.mark.parametrize("name", EVERY)
def test_empty_input_is_refused_for_training_and_gives_no_lists(name):
    if name in ON_USERS:
        data, others = films()[0].keep(np.zeros(len(films()[0]), bool)), {"items": films()[1]}
    else:
        data, others = queries().take(np.arange(0)), {}
    with pytest.raises(rw.RankwiseError):
        EVERY[name].clone().fit(data, **others)
    assert fitted(name).rank(data).to_frame().is_empty()
    if isinstance(fitted(name), rw.Forecaster):
        assert fitted(name).predict(data).is_empty()


@pytest.mark.parametrize("name", ON_USERS)
def test_an_unknown_user_gets_the_popular_list_and_is_told(name):
    events = {"user": ["stranger"], "item": ["no such item"]}
    with pytest.warns(rw.RankwiseWarning, match="popular list: stranger"):
        named, posted = fitted(name).rank(users=["stranger"], n=10), fitted(name).rank(events, n=10)
        popular = fitted("popular").rank(users=["stranger"], n=10)["stranger"]
    assert named["stranger"] == posted["stranger"]
    assert len(named["stranger"]) == 10
    if name in PLAIN:
        assert named["stranger"] == popular


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_with_filters_lists_are_full_and_hold_nothing_banned(name):
    table = films()[1].to_frame()
    only, exclude = table["item"][:110], table["item"][:15]
    rules = {"only": only, "exclude": exclude, "exclude_tags": ["drama"], "max_per_group": 2}
    listed = fitted(name).rank(n=5, users=range(1, 101), **rules).to_frame().join(table, "item")
    allowed = table[15:110].filter(~pl.col("tags").list.contains("Drama"))
    assert set(listed["item"]) <= set(allowed["item"])
    assert listed.group_by("query", "group").len()["len"].max() == 2
    seen, catalogue = films()[0].to_frame(), fitted(name).pipeline_.stage.catalogue.to_list()
    for user in range(1, 101):
        left = allowed.filter(pl.col("item").is_in(catalogue)).join(
            seen.filter(user=user), "item", how="anti"
        )
        room = left.group_by("group").len()["len"].clip(upper_bound=2).sum()
        assert listed.filter(query=user).height == min(5, room)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_a_user_who_has_seen_everything_gets_no_rows_unless_seen_items_are_kept(name):
    items = fitted(name).pipeline_.stage.catalogue.to_list()
    everything = {"user": ["glutton"] * len(items), "item": items}
    assert fitted(name).rank(everything)["glutton"] == []
    assert len(fitted(name).rank(everything, n=5, keep_seen=True)["glutton"]) == 5


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_similar_lists_other_items_and_refuses_an_unknown_one(name):
    item = fitted(name).pipeline_.stage.catalogue.to_list()[3]
    found = fitted(name).similar([item], n=5)[item]
    assert len(set(found) - {item}) == 5
    with pytest.raises(rw.RankwiseError, match="no such item"):
        fitted(name).similar(["no such item"])


@pytest.mark.parametrize("name", RECOMMENDERS)
@pytest.mark.parametrize(
    "pairs",
    [
        [(1, 1)],
        [(1, 1), (2, 2)],
        [(u, i) for u in (1, 2) for i in (1, 2)],
        [(1, 1), (1, 2), (2, 3)],
    ],
)
def test_the_smallest_logs_train_or_are_refused_with_a_reason(name, pairs):
    data = pl.DataFrame(pairs, ["user", "item"], orient="row")
    with (
        warnings.catch_warnings(action="error"),
        warnings.catch_warnings(action="ignore", category=rw.RankwiseWarning),
    ):
        try:
            run = RECOMMENDERS[name].clone().fit(data, items=films()[1]).rank()
        except rw.RankwiseError as error:
            assert name not in PLAIN and re.search("two tagged items|diverges", str(error))
            return
    assert np.isfinite(run.score).all()
    unseen = len(run.items) - data["user"].value_counts()["count"]
    assert len(run.item) == unseen.clip(upper_bound=20).sum()
    assert len(run.items) == data["item"].n_unique() or RECOMMENDERS[name].new_items


@pytest.mark.parametrize("name", [*RANKERS, *FORECASTERS])
def test_grades_are_never_read_after_training(name):
    model, graded = fitted(name), queries(1)
    for blind in (replace(graded, grade=None), replace(graded, grade=graded.grade * 0)):
        assert_frame_equal(model.rank(blind).to_frame(), model.rank(graded).to_frame())
        if name in FORECASTERS:
            assert_frame_equal(model.predict(blind), model.predict(graded), check_exact=True)
