"""Forecasts for users: for a horizon, and of the very list that is sent."""

from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.forecast import skill
from rankwise.forecast.users import times
from rankwise.monitoring.verdicts import BROKEN
from rankwise.pipeline.users import UserStage
from rankwise.synthetic.shop import generate_shop
from tests.logs import shoppers
from tests.models import films, fitted

FEW_TREES = {"trees": 20}


@cache
def shop():
    """Return a log, its next 14 days, and a forecaster for them."""
    log = generate_shop(users=1500)[0].select("user", "item", "time")
    # A third of the users keep to a few items, so that there is something to forecast.
    is_loyal = pl.col("user") % 3 == 0
    log = log.with_columns(pl.when(is_loyal).then(pl.col("item") % 12 + 1).otherwise("item"))
    cut = log["time"].max() - timedelta(days=14)
    before, later = log.filter(pl.col("time") <= cut), log.filter(pl.col("time") > cut)
    again = rw.Again(horizon="14d", repeats=True, half_life="83d")
    model = rw.Forecaster(again, method_settings=FEW_TREES)
    return before, later.join(before, "user", how="semi"), model.fit(before)


@cache
def diverse():
    likes, items = films(1500, 200, 40_000)
    train, test = likes.split(0.2, by="random")
    model = rw.Diversified(rw.IALS(factors=8), strength=0.03, n=10)
    return test, rw.Forecaster(model, method_settings=FEW_TREES).fit(train, items=items)


def judged(truth, run, table):
    both = rw.evaluate(truth, run, "ndcg@10").per_query().join(table, "query")
    return (both[name].to_numpy() for name in ("forecast", "low", "high", "value"))


def test_the_printed_skill_holds_in_the_next_window():
    _, later, model = shop()
    said, low, high, real = judged(rw.Interactions.from_frame(later), model.rank(), model.predict())
    assert skill.r2(said, real) > max(0.2, model.skill_["r2"][0] - 0.1)
    assert skill.coverage(low, high, real) == pytest.approx(0.9, abs=0.05)
    assert "next 14d, if they come back" in model.stands_for_
    assert rw.monitor(model, truth=later).skills[0].real == pytest.approx(skill.r2(said, real))


def test_the_chance_of_coming_back_beats_any_one_rate_and_survives_a_file(tmp_path):
    _, later, model = shop()
    model.save(tmp_path / "m.rw")
    table = rw.load(tmp_path / "m.rw").predict()
    assert table.equals(model.predict())
    came = table["query"].is_in(later["user"].implode()).to_numpy().astype(float)
    assert skill.mse(table["chance_of_return"].to_numpy(), came) < 0.95 * came.var()


def test_a_model_that_exists_is_judged_on_the_horizon_after_its_log():
    before, later, model = shop()
    again = rw.Forecaster(model.model_, method="nqc", prefit=True)
    with pytest.warns(rw.RankwiseWarning) as said:
        again.fit(pl.concat([before, later]))
    assert "outside the horizon" in str(said[0].message)
    inside = later.filter(pl.col("time") <= before["time"].max() + timedelta(days=14))
    assert again.skill_["queries"][0] == inside["user"].n_unique()
    with pytest.raises(rw.RankwiseError, match="No event is in the 14d after"):
        again.fit(before)


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_a_like_that_a_model_was_trained_on_is_nobodys_next():
    log, is_last = shoppers(users=60), pl.col("time") == pl.col("time").max().over("user")
    model = rw.Again(horizon="next", repeats=True).fit(log.filter(~is_last))
    later = rw.Forecaster(model, "ndcg@3", method="mean", prefit=True)
    assert later.clone().fit(log).skill_.equals(later.fit(log.filter(is_last)).skill_)
    with pytest.raises(rw.RankwiseError, match="Give the events that followed"):
        later.fit(log.filter(~is_last))


def test_the_signals_of_time_equal_their_definitions():
    log = {"user": [1] * 6 + [2], "item": list("ababcaz"), "time": [0, 0, 10, 40, 40, 40.1, 50]}
    model = rw.Again(horizon=10, repeats=True).fit(log)
    timeline = model.pipeline_.stage.histories.timeline
    found = {name: values[0] for name, values in times.habit_signals(timeline, 10.0).items()}
    assert found["log number of visits"] == pytest.approx(np.log(3))
    assert found["log time since the last visit"] == pytest.approx(np.log(0.99 + 0.25))
    assert found["log time between visits"] == pytest.approx(np.log(2 + 0.25))
    assert found["irregularity of the visits"] == pytest.approx(np.std([1, 3]) / 2)
    assert found["share of repeats"] == 3 / 4
    assert found["share of repeats in the last visit"] == pytest.approx(2 / 3)

    listed = np.array([0, 2, 2]), model.pipeline_.stage.catalogue.find(["z", "b"]), np.ones(4)
    with np.errstate(invalid="ignore"):
        own = times.list_signals(timeline, 10.0, *listed)["share of the list liked before"]
    assert own[0] == pytest.approx(1 / (1 + np.log2(3)))


@pytest.mark.parametrize(("n", "strength"), [(10, 0), (10, 0.4), (3, None), (5, 0.3)])
def test_the_forecast_follows_the_length_and_the_strength(n, strength):
    test, model = diverse()
    ranker = model.model_ if strength is None else model.model_.with_strength(strength)
    said, low, high, real = judged(test, ranker.rank(n=n), model.predict(n=n, strength=strength))
    usual_said, _, _, usual_real = judged(test, model.rank(), model.predict())
    kept = real.mean() / usual_real.mean()
    assert said.mean() / usual_said.mean() == pytest.approx(kept, abs=0.05)
    assert skill.coverage(low, high, real) > 0.86


def test_a_small_step_in_strength_is_a_small_step_in_the_forecast():
    model = diverse()[1]
    own, near = (model.predict(strength=model.model_.strength_ + step) for step in (0, 1e-5))
    for column in ("forecast", "low", "high"):
        assert (own[column] - near[column]).abs().mean() < 0.002


@pytest.mark.filterwarnings("error:.*Rules shaped")
def test_a_mild_rule_gets_no_warning():
    stage = diverse()[1].pipeline_.stage
    rare = stage.catalogue.decode(np.argsort(stage.histories.popularity)[:5])
    assert len(diverse()[1].predict(users=[1], exclude=rare, boost={rare[0]: -1})) == 1


def test_only_the_lists_that_rules_changed_are_remarked_on():
    model = diverse()[1]
    stage, users = model.pipeline_.stage, model.pipeline_.stage.histories.users.to_list()[:50]
    rare = stage.catalogue.decode(np.argsort(stage.histories.popularity)[:1])[0]
    pins = {"user": users[:20], "item": [rare] * 20, "position": [10] * 20}
    with pytest.warns(rw.RankwiseWarning, match="For 20 of 50 lists: Rules shaped"):
        pinned = model.predict(users=users, pin=pl.DataFrame(pins))["forecast"][:20]
    plain = model.predict(users=users)["forecast"][:20]
    assert pinned.mean() == pytest.approx(plain.mean(), abs=0.03)
    own = model.rank(users=users[:2]).to_frame().select("item", user="query")
    with pytest.warns(rw.RankwiseWarning, match="For 1 of 2 lists: Rules shaped"):
        model.predict(users=users[:2], only=own[3:])


def test_a_served_list_is_forecast_with_no_second_ranking_and_no_table(monkeypatch):
    model = diverse()[1]
    users = model.pipeline_.stage.histories.take(np.arange(3))
    run = model.model_.with_strength(0.2).rank(n=4, users=users.users)
    expected = model.predict(users=users.users, n=4, strength=0.2, below=0.1)
    monkeypatch.setattr(UserStage, "top", None)
    monkeypatch.setattr(pl, "DataFrame", None)
    found = model.predict_ranked(run, users, strength=0.2, below=0.1)
    monkeypatch.undo()
    assert found.lists.score.tolist() == run.model_score.tolist() != run.score.tolist()
    assert [found.of_list(row)[0] for row in range(3)] == expected.drop("query").to_dicts()
    assert not found.warnings


def test_lists_of_several_lengths_are_each_forecast_as_if_alone():
    model = diverse()[1]
    users = model.model_.pipeline_.stage.histories.take(np.arange(3))
    run = model.rank(n=10, users=users.users)
    run = run.keep(np.r_[np.arange(10) < 2, np.arange(10) < 10, np.arange(10) < 2])
    together = model.predict_ranked(run, users).forecast
    for rows in np.arange(3)[:, None]:
        alone = model.predict_ranked(run.take(rows), users.take(rows)).forecast
        np.testing.assert_allclose(alone, together[rows], atol=1e-5)


@pytest.mark.parametrize(
    ("asked", "remark"),
    [({"only": [1, 2, 3, 4]}, "Rules shaped"), ({"strength": 50}, "not seen lists at this")],
)
def test_a_list_outside_what_it_has_seen_is_said_to_be(asked, remark):
    with pytest.warns(rw.RankwiseWarning, match=remark):
        diverse()[1].predict(users=[1], **asked)


@pytest.mark.filterwarnings("ignore:The forecaster does not beat")
def test_stack_brings_its_sources_agreement():
    stack = rw.Stack(candidates=25, factors=8, iterations=4)
    model = rw.Forecaster(stack, method="nqc", folds=2).fit(films()[0])
    assert model.summary()["kendall of the scores alone"]["agreement"].is_finite().all()
    assert "agreement" not in fitted("users").summary()["kendall of the scores alone"].columns


def test_monitor_tells_a_new_mix_of_users_from_the_usual_one():
    test, model = diverse()
    known = model.model_.pipeline_.stage.histories
    assert not rw.monitor(model, test).alarm
    assert BROKEN not in [check.verdict for check in rw.monitor(model, truth=test).skills]
    light = known.users.take(np.argsort(np.diff(known.likes.offsets))[:400])
    assert "log number of likes" in rw.monitor(model, users=light).moved
    renamed = test.to_frame().with_columns(pl.col("user") + pl.col("user") % 2 * 10**6)
    assert "being a new user" in rw.monitor(model, renamed).moved
    assert not rw.monitor(shop()[2], shop()[1]).alarm
