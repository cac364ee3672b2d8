"""The models that go by time, against plain sums."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.log.clock import Clock
from rankwise.data.log.rhythm import Rhythm
from rankwise.pipeline.candidates import exclusions_of
from rankwise.stack.first_stage import FirstStage
from rankwise.stack.plan import by_time
from rankwise.synthetic.shop import generate_shop
from tests.logs import random_log

DAY = 86_400
pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def events_of(log):
    """Return each user's items and days, oldest first."""
    days = log.with_columns(day=pl.col("time").dt.epoch("s") / DAY).sort(
        "time", maintain_order=True
    )
    return {u: rows.select("item", "day").rows() for (u,), rows in days.group_by("user")}


def all_scores(model, users=30, items=12):
    pairs = {
        "user": np.repeat(np.arange(users) + 1, items),
        "item": np.tile(np.arange(items) + 1, users),
    }
    return model.score(pairs).reshape(users, items)


def test_trending_counts_each_user_once_from_their_last_like():
    log = random_log(0).drop("event")
    events, expected = events_of(log), np.zeros(12)
    now = max(day for own in events.values() for _, day in own)
    for own in events.values():
        for item, day in dict(own).items():
            expected[item - 1] += 0.5 ** ((now - day) / 3)
    np.testing.assert_allclose(all_scores(rw.Trending(half_life="3d").fit(log))[0], expected, 1e-4)


def test_again_sums_a_users_own_decayed_likes():
    log, expected = random_log(1).drop("event"), np.zeros((30, 12))
    for user, own in events_of(log).items():
        for item, day in own:
            expected[user - 1, item - 1] += 0.5 ** ((own[-1][1] - day) / 10)
    np.testing.assert_allclose(all_scores(rw.Again(half_life="10d").fit(log)), expected, atol=1e-4)


def test_sequence_sums_what_came_near_the_latest_likes():
    log, counts, buyers = random_log(2).drop("event"), np.zeros((13, 13)), np.zeros(13)
    events = {user: [item for item, _ in own] for user, own in events_of(log).items()}
    for own in events.values():
        buyers[list(set(own))] += 1
        for a, first in enumerate(own):
            for b, second in enumerate(own):
                if first != second and abs(a - b) <= 5:
                    near = 0.5 ** (abs(a - b) - 1) * (1 if b > a else 0.2)
                    counts[first, second] += near / own.count(first)
    counts /= (buyers[:, None] + 1) ** 0.5 * (buyers + 1) ** 0.25
    expected = np.zeros((30, 13))
    for user, own in events.items():
        weights = defaultdict(float)
        for later, item in enumerate(reversed(own)):
            weights[item] = weights[item] or 0.7**later * own.count(item) ** 0.5
        expected[user - 1] = sum(w * counts[item] for item, w in weights.items()) / sum(
            weights.values()
        )
    model = rw.Sequential(decay=0.7, reach=0.5, backward=0.2, discount=0.25, trend=0).fit(log)
    np.testing.assert_allclose(all_scores(model), expected[:, 1:], atol=1e-4)


@pytest.mark.parametrize(("season", "short"), [(5, True), (10_000, False)])
def test_the_half_life_follows_how_fast_fashions_change(season, short):
    rng = np.random.default_rng(0)
    day = np.sort(rng.uniform(0, 200, 6000))
    item = (rng.zipf(1.2, len(day)) + 37 * (day // season).astype(int)) % 2000
    log = {"user": rng.integers(400, size=len(day)), "item": item, "time": day}
    chosen = rw.Trending(horizon=2, repeats=True).fit(log).summary()["chosen"]["half_life"]
    assert (float(chosen) < 10) == short


def test_a_user_with_no_history_gets_what_is_trending():
    log = generate_shop(users=200, events=5000)[0].drop("event")
    trending = rw.Trending(horizon="7d").fit(log).rank(users=["new"])["new"]
    assert rw.IALS(factors=4, horizon="7d").fit(log).rank(users=["new"])["new"] == trending
    assert rw.Popular(horizon="none").fit(log).rank(users=["new"])["new"] != trending


def test_the_visit_in_progress_changes_the_list_at_once():
    walks = [(user, (user + step) % 50, step) for user in range(200) for step in range(4)]
    model = rw.Sequential().fit(pl.DataFrame(walks, ["user", "item", "time"], orient="row"))
    for visitor in (0, "anonymous"):
        assert model.rank({"user": [visitor] * 2, "item": [30, 31]}, n=1)[visitor] == [32]


def test_only_the_hidden_event_types_keep_an_item_out():
    log = random_log(3)
    data = rw.Interactions.from_frame(log, events="view=1,cart=3,purchase=10", hide="purchase")
    listed = rw.Popular().fit(data).rank(n=12)
    for (user,), own in log.group_by("user"):
        assert set(listed[user]) == set(range(1, 13)) - set(own.filter(event="purchase")["item"])


def signals_of_window(log, products, back):
    stack = rw.Stack(horizon="20d", repeats=True)
    data = rw.Interactions.from_frame(log, events="view=1,cart=3,purchase=10")
    earlier = list(stack.training_set(data, rw.Items.from_frame(products)).folds())[back].known
    sources = by_time(earlier, 20 * DAY, 5 * DAY) | {
        "ials": rw.IALS(factors=8).train_scorer(earlier)
    }
    first, histories = FirstStage(sources, 30, 30, repeats=True), earlier.histories
    pool = first.candidates(histories, exclusions_of(histories, repeats=True))
    signals = first.signals(histories, pool.offsets, pool.item)
    return pool.to_frame(), np.array(list(signals.values()))


@pytest.mark.parametrize("back", [0, 1])
def test_changing_every_event_after_a_windows_cut_changes_none_of_its_signals(back):
    log, products = generate_shop(users=150, items=80, events=4000)
    rng, cut = np.random.default_rng(back), log["time"].max() - np.timedelta64(20 * (back + 1), "D")

    def rewritten(start):
        others = {
            "user": rng.integers(300, size=len(log)),
            "item": rng.integers(120, size=len(log)),
        }
        later = pl.when(pl.col("time") > start)
        columns = {name: later.then(pl.Series(new)).otherwise(name) for name, new in others.items()}
        return log.with_columns(**columns, event=later.then(pl.lit("purchase")).otherwise("event"))

    pool, signals = signals_of_window(log, products, back)
    same_pool, same_signals = signals_of_window(rewritten(cut), products, back)
    assert pool.equals(same_pool)
    np.testing.assert_array_equal(signals, same_signals)
    too_early = rewritten(cut - np.timedelta64(1, "D"))
    assert not np.array_equal(signals, signals_of_window(too_early, products, back)[1], True)


def test_a_users_own_signals_are_those_of_their_visits():
    days = [0, 0, 10, 30, 30, 40]
    log = {
        "user": [1] * 5 + [2],
        "item": list("abaabc"),
        "time": np.datetime64("2024-01-01") + days,
    }
    training = rw.Stack(horizon="10d", repeats=True).training_set(
        rw.Interactions.from_frame(log), None
    )
    first = FirstStage(by_time(training, 10 * DAY, DAY), 30, 30, repeats=True)
    found = first.signals(training.histories, np.array([0, 1, 1]), np.int32([0]))
    expected = {
        "own likes, halved in 1 horizons": 2**-4 + 2**-3 + 2**-1,
        "own visits with it": 3,
        "time since its last event": 1,
        "time since its last event, over the usual gap": 1 / 1.5,
        "number of visits": 3,
        "usual gap between visits": 1.5,
    }
    assert {k: found[k][0] for k in expected} == pytest.approx(expected)


def test_stack_beats_the_baselines_on_a_shops_next_month():
    log, products = generate_shop()
    train, test = rw.Interactions.from_frame(log).split(horizon="28d")
    models = [kind(horizon="28d", repeats=True) for kind in (rw.Stack, rw.Again, rw.Trending)]
    runs = {model.kind: model.fit(train, items=products).rank() for model in models}
    found = rw.evaluate(test, runs, "ndcg@20")
    assert "trees" in models[0].summary()["chosen"]["second stage"]
    assert found["stack", "ndcg@20"] > max(found["again", "ndcg@20"], found["trending", "ndcg@20"])


def test_where_trees_add_nothing_stack_goes_by_the_best_signal_and_says_so(caplog):
    """Everyone only ever has their own three items, so their own likes cannot be bettered."""
    rows = [(u, (7 * u + k) % 90, day) for u in range(200) for k in range(3) for day in range(6)]
    with caplog.at_level("INFO", "rankwise"):
        model = rw.Stack(horizon=1, repeats=True).fit(
            pl.DataFrame(rows, ["user", "item", "time"], orient="row")
        )
    assert "No ranker did better on validation than the one signal 'own likes" in caplog.text
    assert set(model.rank(n=3)[1]) == {7, 8, 9}


def test_limits_that_later_events_set_do_not_reach_an_earlier_window():
    early = [(user, user % 5, 1, 1.0 + user % 3) for user in range(40)] + [(0, 9, 1, 1000.0)]

    def weights(later_amount):
        later = [(user, 7, 5, later_amount) for user in range(40)]
        log = pl.DataFrame(early + later, ["user", "item", "time", "amount"], orient="row")
        data = rw.Interactions.from_frame(log, weight="amount")
        return rw.Popular(horizon=2).training_set(data, None)

    for training in (weights(1.0), weights(100.0)):
        assert training.timeline.weight.max() < 1000
        assert next(training.folds()).known.timeline.rows().weight.max() == 1000


def test_likes_at_one_time_keep_their_order_in_a_lull():
    """Each day starts with the busy user, so the lulls are all theirs and weigh next to nothing."""
    user = np.r_[np.zeros(40), 1 + np.arange(800)].astype(np.int32)
    day = np.r_[np.arange(40.0), np.tile(np.arange(40.0), 20)]
    assert Rhythm(user, np.zeros_like(user), day, Clock(False, None)).longest_lull() == 0
