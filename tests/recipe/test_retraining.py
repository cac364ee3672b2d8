"""`--previous` keeps the recipe, and lets nothing worse replace the model."""

import shutil
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import NotReplacedError
from rankwise.recipe.collapse import collapse
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.shop import generate_shop
from rankwise.tasks.unseen import Unseen

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

IALS = {"factors": 12, "iterations": 4, "alpha": 2, "regularisation": 5}
RUINED = {"factors": 1, "iterations": 1, "alpha": 1e-3, "regularisation": 1e-6}
AGAIN = ["train", "new.csv", "--previous", "m.rw", "--out", "m.rw"]


@cache
def shop():
    log, products = generate_shop(400, 200, 16_000)
    time = next(name for name, kind in log.schema.items() if kind.is_temporal())
    return log.drop("event").rename({time: "time"}).sort("time"), products


def part(start, stop):
    log = shop()[0]
    return log[len(log) * start // 100 : len(log) * stop // 100]


@cache
def old(horizon="20d", start=0):
    return rw.train(part(start, 90), model="ials", set=IALS, horizon=horizon, card=False)


def lists(model):
    return model.rank(n=5).to_frame()


def test_retraining_needs_no_flag_even_if_the_items_have_moved(cli):
    late = part(0, 100)["item"].value_counts().sort("count", "item")["item"][-20:-15].to_list()
    part(0, 90).filter(~pl.col("item").is_in(late)).rename({"user": "who"}).write_csv("old.csv")
    part(0, 100).rename({"user": "who"}).write_csv("new.csv")
    shop()[1].write_csv("items.csv")
    flags = "--model ease --horizon 20d --repeats --columns user=who --weight count --seed 3 "
    flags += "--items items.csv --text title --gain 0.02 -n 5 --set regularisation=40"
    cli("train", "old.csv", *flags.split(), "--out", "m.rw")
    recipe = cli("info", "m.rw", "--recipe").out
    shutil.copy("m.rw", "first.rw")
    cli("train", "new.csv", *flags.split(), "--previous", "first.rw", "--out", "told.rw")
    Path("items.csv").unlink()
    said = cli(*AGAIN).err
    assert "items.csv is gone" in said and "Report card" in said
    assert cli("info", "m.rw", "--recipe").out == recipe
    assert cli("rank", "m.rw").out == cli("rank", "told.rw").out
    items = rw.load("m.rw").pipeline_.stage.items
    assert items.tagged[items.ids.find(late)].all()


def test_the_items_file_is_read_again_and_flags_or_a_file_override(cli):
    part(0, 100).write_csv("new.csv")
    shop()[1].write_csv("items.csv")
    rw.train(part(0, 90), model="content", items="items.csv", horizon="20d", seed=2, out="m.rw")
    added = shop()[1].head(1).with_columns(item=pl.lit(9999).cast(shop()[1]["item"].dtype))
    pl.concat([shop()[1], added]).write_csv("items.csv")
    cli(*AGAIN, "--strength", 0.1)
    model = rw.load("m.rw")
    assert model.pipeline_.stage.catalogue.find(added["item"]) >= 0
    assert (model.strength, model.seed, model.task_.horizon) == (0.1, 2, "20d")
    Path("r.toml").write_text('model = "content"\nitems = "items.csv"')
    cli(*AGAIN, "--recipe", "r.toml")
    assert isinstance(rw.load("m.rw"), rw.Content)


def test_a_class_keeps_the_task_the_items_and_the_reading():
    log = rw.Interactions.from_frame(part(0, 80), weight="count")
    model = rw.EASE(horizon="9d", repeats=True).fit(log, items=shop()[1])
    for stop in (85, 90):
        model = rw.EASE().fit(part(0, stop), previous=model)
    stage = model.pipeline_.stage
    assert (stage.task.horizon, stage.task.repeats, stage.reading.weight) == ("9d", True, "count")
    assert stage.items.tagged.any() and "horizon" not in (rw.recipe_of(model).inferred or ())


def test_a_refit_drops_the_recipe_and_the_card_of_the_last():
    model = rw.train(part(0, 50), model="ease", columns="user=user")
    assert model.card_ and rw.recipe_of(model).columns
    assert not model.fit(part(0, 60)).card_ and not rw.recipe_of(model).columns


def test_an_inferred_task_is_kept_until_the_log_has_doubled(caplog):
    caplog.set_level("INFO", "rankwise")
    model = rw.train(part(0, 40), model="trending", card=False)
    for stop, is_inferred_again in [(60, False), (75, False), (90, True)]:
        caplog.clear()
        model = rw.train(part(0, stop), previous=model)
        assert ("--horizon changes that" in caplog.text) == is_inferred_again
        assert {"horizon", "repeats"} <= set(rw.recipe_of(model).inferred)
    assert lists(model).equals(lists(rw.Trending().fit(part(0, 90))))


def test_settings_that_were_a_fallback_are_searched_for():
    log = part(0, 100)
    span = (log["time"].max() - log["time"].min()).days
    model = rw.Again(horizon=f"{span * 7 // 10}d")
    short = model.clone().fit(part(0, 60))
    again = model.clone().fit(log, previous=short)
    assert again.summary()["chosen"] == model.clone().fit(log).summary()["chosen"]
    assert again.summary()["chosen"] != short.summary()["chosen"]


@pytest.mark.parametrize("model", ["trending", "ials"])
def test_lengths_of_time_follow_a_change_of_unit(model):
    def in_unit(log, unit):
        return log.with_columns(pl.col("time").dt.epoch("s") * unit)

    before = rw.train(in_unit(part(0, 90), 1), model=model, horizon=20 * 86_400, card=False)
    same, other = (rw.train(in_unit(part(0, 100), unit), previous=before) for unit in (1, 1000))
    first, second = same.pipeline_.stage, other.pipeline_.stage
    assert second.task.span(second.histories.timeline) == 20 * 86_400_000
    assert second.trend_half_life == pytest.approx(1000 * first.trend_half_life)
    np.testing.assert_allclose(second.fallback.scores, first.fallback.scores, rtol=1e-5)


def test_a_baseline_that_was_shipped_is_not_kept(cli):
    rw.write(generate_documents(80, 4, length=9)[0], "new.csv")
    model = rw.train("new.csv", model="column:1")
    model.recipe_["inferred"] = ["model"]
    model.save("m.rw")
    assert "the model is lambdamart" in cli(*AGAIN, "--force").err


@pytest.mark.parametrize("horizon", ["20d", "next", "none"])
def test_ordinary_retraining_and_a_rolling_window_pass(horizon, caplog):
    caplog.set_level("INFO", "rankwise")
    rw.train(part(0, 100), previous=old(horizon))
    assert "for the previous model" in caplog.text
    forgotten = part(0, 100).filter(pl.col("user") != part(0, 90)["user"][-1])
    rw.train(forgotten, previous=old(horizon), seed=1)
    rw.train(part(22, 100), previous=old(horizon, 10))
    assert "rolling window" in caplog.text


def flooded():
    log, bots = part(0, 100), 3000
    rare = log["item"].value_counts().sort("count", "item")["item"].head(20)
    rows = part(90, 100).sample(20 * bots, with_replacement=True, seed=0)
    user = pl.Series(10_000 + np.arange(bots).repeat(20)).cast(log["user"].dtype)
    return pl.concat(
        [log, rows.with_columns(user=user, item=rare.gather(np.tile(range(20), bots)))]
    )


FAULTS = {
    "cut off": (lambda: part(0, 80), "cut off"),
    "some users": (lambda: part(0, 100).sort("user").head(12_000), "cut off"),
    "the start": (lambda: part(40, 100), "cut off"),
    "only new": (lambda: part(90, 100), "only the new rows"),
    "shuffled": (lambda: part(0, 100).with_columns(pl.col("item").shuffle(0)), "lacks"),
}


@pytest.mark.parametrize("horizon", ["20d", "none"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_log_that_falls_short_is_refused(fault, horizon):
    log, message = FAULTS[fault]
    if (fault, horizon) == ("only new", "none"):
        message = "lacks"  # with no times, repeats look like old rows
    with pytest.raises(NotReplacedError, match=message):
        rw.train(log(), previous=old(horizon))


def test_a_model_that_bots_have_ruined_is_refused():
    before = rw.train(part(0, 90), model="trending", horizon="20d", card=False)
    with pytest.raises(NotReplacedError, match=r"worse .* the newest likes"):
        rw.train(flooded(), previous=before)


def test_a_worse_model_keeps_the_old_file_unless_forced(cli):
    old().save("m.rw")
    part(0, 90).write_csv("new.csv")
    before, ruin = Path("m.rw").read_bytes(), [f"--set={k}={v}" for k, v in RUINED.items()]
    said = cli(*AGAIN, *ruin, status=1).err
    assert (
        "worse than the previous" in said and "held out from a copy" in said and "--force" in said
    )
    assert Path("m.rw").read_bytes() == before
    assert "Warning: The new model is worse" in cli(*AGAIN, *ruin, "--force").err
    recipe = tomllib.loads(cli("info", "m.rw", "--recipe").out)
    assert recipe["set"] == RUINED and "force" not in recipe


@pytest.mark.parametrize("horizon", ["20d", "none"])
def test_the_old_model_is_judged_only_on_what_it_has_not_seen(horizon):
    model = rw.Popular(horizon=horizon).fit(part(0, 100))
    stage, earlier = model.pipeline_.stage, rw.Popular(horizon=horizon).fit(part(0, 97))
    task = Unseen(task=stage.task, earlier=earlier.pipeline_.stage.histories)
    fold = next(task.folds(stage.training_set(0, 1)))
    seen, later = (set(rows.select("user", "item").rows()) for rows in (part(0, 97), part(97, 100)))
    users = {user for user, _ in seen}
    expected = {pair for pair in later - seen if pair[0] in users}
    assert set(fold.truth.to_frame().select("query", "item").rows()) == expected
    assert set(fold.asked.to_interactions().to_frame().select("user", "item").rows()) <= seen


def test_a_search_model_keeps_its_recipe_and_has_a_gate():
    rows = generate_documents(240, 4, length=9)[0].to_frame()
    first = rows.filter(pl.col("query").rank("dense") <= 160)
    before = rw.train(first, model="ranksvm", set={"c": 1}, ignore="4", card=False)
    again = rw.train(rows, previous=before)
    assert (again.c, again.features_.names) == (1, ["1", "2", "3"])
    with pytest.raises(NotReplacedError, match="cut off"):
        rw.train(first.head(500), previous=before)
    reversed_grades = first.with_columns(pl.col("grade").max() - pl.col("grade"))
    with pytest.raises(NotReplacedError, match="worse"):
        rw.train(pl.concat([reversed_grades, rows[len(first) :]]), previous=before)
    with pytest.raises(rw.RankwiseError, match="no search model"):
        rw.train(rows, previous=old(), recipe=rw.recipe_of(before))
    assert collapse(before, again) is None
    assert "10 queries" in collapse(
        before, rw.RankSVM(c=1).fit(rw.Documents.from_frame(rows).take(np.arange(10)))
    )


def test_a_ranker_with_worse_settings_is_caught_with_no_new_queries():
    rows = generate_documents(120, 4, length=9)[0].to_frame()
    rows = rows.with_columns(noise=np.random.default_rng(0).random(rows.height))
    before = rw.train(rows, model="ranksvm", set={"c": 1}, card=False)
    with pytest.raises(NotReplacedError, match="held out from a copy"):
        rw.train(rows, previous=before, model="column:noise")
