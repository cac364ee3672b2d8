"""No one user moves the others' accuracy by more than 2%, and one who tries is named."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw

BOT = 999_999
MODELS = {
    "popular": rw.Popular(),
    "ease": rw.EASE(),
    "ials": rw.IALS(factors=32),
    "rankals": rw.RankALS(),
    "stack": rw.Stack(factors=32, ease_regularisation=160, trees=50),
    "trending": rw.Trending(),
    "again": rw.Again(),
    "sequence": rw.Sequential(),
}

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def parts(shared):
    ratings = rw.read_interactions(shared / "data/ml-latest-small/ratings.csv", min_rating=4)
    train, test = ratings.split(by="random")
    return train.to_frame().select("user", "item", "time", amount=1.0), test


def bot_rows(train, attack):
    by_likes = train["item"].value_counts().sort("count", "item", descending=True)["item"]
    item, times, amount = {
        "one pair 100,000 times": (by_likes[500:501], 100_000, 1.0),
        "300 pairs 300 times": (by_likes[:3000].gather_every(10), 300, 1.0),
        "every item once": (by_likes, 1, 1.0),
        "huge weights": (by_likes[100:600].gather_every(10), 1, 1000.0),
    }[attack]
    rows = pl.DataFrame({"item": np.repeat(item.to_numpy(), times)})
    return rows.select(user=BOT, item="item", time=train["time"].max(), amount=amount)


@cache
def outcome(shared, name, attack=None):
    train, test = parts(shared)
    if attack is not None:
        train = pl.concat([train, bot_rows(train, attack)], how="vertical_relaxed")
    weight = "amount" if attack == "huge weights" else "count"
    data = rw.Interactions.from_frame(train, weight=weight, guests="none")  # or the bot would go
    model = MODELS[name].clone(horizon="none").fit(data)
    ndcg = rw.evaluate(test, model.rank(), "ndcg@20")["ndcg@20"]
    return ndcg, model.summary()["data"].get("users whose weights were limited", "")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "attack", ["one pair 100,000 times", "300 pairs 300 times", "every item once", "huge weights"]
)
def test_a_bot_moves_nobody_and_is_named(shared, name, attack):
    (clean, _), (attacked, named) = outcome(shared, name), outcome(shared, name, attack)
    assert attacked == pytest.approx(clean, rel=0.02)
    assert named.split(", ")[0] == str(BOT)
