"""Scores as chances, and what is done with them: value and audiences."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from sklearn.linear_model import LogisticRegression

import rankwise as rw
from rankwise.core.errors import InputError, SettingError
from rankwise.rankers.calibration import Calibration
from rankwise.rules.values import Values
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.shop import generate_shop

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

DISCOUNT = 1 / np.log2(np.arange(20) + 2)


@pytest.fixture(scope="module")
def shop():
    """A stack, the events of its next window, and the products with their margins."""
    orders, products = generate_shop(users=600, items=260, events=24_000)
    margin = np.random.default_rng(0).lognormal(size=len(products)).round(2)
    products = products.with_columns(margin=margin)
    train, later = rw.Interactions.from_frame(orders).split(horizon="28d")
    model = rw.Stack(horizon="28d", repeats=True, trees=40).fit(train, items=products)
    return model, later.to_frame().select(query="user", item="item", hit=1), products


def judged(run, later):
    """Return the entries of the users who came back, with whether each was bought."""
    listed = run.to_frame().filter(pl.col("query").is_in(later["query"].to_list()))
    return listed.join(later, ["query", "item"], "left").fill_null(0)


def test_calibration_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    score = rng.normal(3, 5, 20_000)
    hit = rng.random(len(score)) < 1 / (1 + np.exp(2 - 0.3 * score))
    theirs = LogisticRegression(C=1e6).fit(score[:, None], hit).predict_proba(score[:, None])
    assert Calibration.fit(score, hit).chances(score) == pytest.approx(theirs[:, 1], abs=1e-3)
    assert Calibration.fit(-score, hit) is None


def test_a_stacks_chances_add_up_to_what_was_bought(shop):
    model, later, _ = shop
    listed = judged(model.rank(), later)
    assert listed["chance"].sum() == pytest.approx(listed["hit"].sum(), rel=0.2)


def test_no_rule_changes_a_chance_and_a_stranger_has_none(shop):
    model, _, products = shop
    users = model.rank().queries.to_list()[:5]
    rules = {"pin": {products["item"][9]: 2}, "boost": {products["item"][7]: 5}, "value": "margin"}
    for run in model.rank(users=users, **rules), model.rank(users=users, n=260):
        listed = run.to_frame()
        expected = model.score(listed.select(user="query", item="item"))
        assert listed["chance"].to_numpy() == pytest.approx(expected, rel=1e-5)
    assert model.rank(users=["nobody"], value="margin").to_frame()["chance"].is_null().all()


def test_value_earns_more_and_keeps_to_its_budget(shop):
    model, later, products = shop
    runs = [model.rank(), model.rank(value="margin", budget=0.05), model.rank(value="margin")]
    earned = [
        judged(run, later).join(products, "item").select(pl.col("hit").dot("margin")).item()
        for run in runs
    ]
    assert earned[0] < min(earned[1:])
    plain, kept, free = (run.chance.reshape(-1, 20) @ DISCOUNT for run in runs)
    assert (kept >= 0.95 * plain - 1e-9).all() and (free < 0.95 * plain).any()


@pytest.mark.parametrize("budget", [None, 0, 0.02, 0.1])
def test_no_order_has_both_more_value_and_more_accuracy(budget):
    rng = np.random.default_rng(1)
    chance, value = np.sort(rng.random(6))[::-1], rng.normal(2, 2, 6)
    run = rw.Run.from_frame({"query": [1] * 6, "item": range(6), "score": chance})
    chosen = Values(value, budget).applied(replace(run, chance=chance), 3).item[:3]
    orders = np.array([chosen, *permutations(range(6), 3)])
    accuracy, worth = (each[orders] @ DISCOUNT[:3] for each in (chance, chance * value))
    at_least_as_accurate = accuracy >= (0 if budget is None else accuracy[0])
    assert worth[0] == pytest.approx(worth[at_least_as_accurate].max())
    assert accuracy[0] >= (0 if budget is None else 1 - budget) * accuracy.max() - 1e-12


def test_the_command_and_the_server_give_the_same(shop, cli):
    model, _, products = shop
    model.save("m.rw")
    typed = pl.format("£{}", pl.col("margin").reverse())
    products.select("item", note=pl.lit("new"), Price=typed).write_csv("prices.csv")
    flags = ["--items", "prices.csv", "--value", "price", "--budget", 0.1, "-n", 5, "--explain"]
    listed = cli("rank", "m.rw", *flags).table
    prices = products.select("item", price=pl.col("margin").reverse())
    expected = model.rank(n=5, items=prices, value="price", budget=0.1).to_frame()
    assert listed["item"].equals(expected["item"])
    assert listed["because"].str.contains("chosen for its value").any()

    client, (user, item) = TestClient(rw.create_app(model)), expected.row(0)[:2]
    asked = {"user": user, "n": 5, "value": "margin", "budget": 0.1}
    sent = client.post("/recommend", json=asked).json()["items"]
    own = model.rank(users=[user], n=5, value="margin", budget=0.1).to_frame()
    assert [(each["item"], each["chance"]) for each in sent] == own["item", "chance"].rows()
    found = client.get("/audience", params={"item": item, "n": 7}).json()
    assert found["users"] == rw.audience(model, item, 7).users.to_dicts()
    assert cli("audience", "m.rw", item, "-n", 7).table["user"].to_list() == [
        each["user"] for each in found["users"]
    ]


def test_later_values_replace_the_trained_ones_or_are_refused(shop):
    model, _, products = shop
    later = {"item": products["item"][:2], "currency": ["EUR"] * 2, "Margin": ["50", "60"]}
    items = model.with_items(later).pipeline_.stage.items
    assert items.numbers["margin"][items.ids.find(later["item"])].tolist() == [50, 60]
    with pytest.raises(InputError, match="TBD"):
        model.with_items(later | {"Margin": ["50", "TBD"]})


def test_an_audience_has_the_takers(shop):
    model, later, _ = shop
    known = later.filter(pl.col("query").is_in(model.rank().queries.to_list()))
    items = model.rank().to_frame()["item"].value_counts(sort=True)["item"][:6]
    said = real = real_in_all = 0
    for item in items:
        found, takers = rw.audience(model, item, 60), known.filter(item=item)["query"]
        said, real_in_all = said + found.takers, real_in_all + len(takers)
        real += found.users["user"].is_in(takers.to_list()).sum()
    assert said == pytest.approx(real, rel=0.3) and real > 2 * real_in_all * 60 / 600


def test_what_has_no_chances_or_no_values_is_refused(shop):
    model, _, products = shop
    plain = rw.Popular().fit({"user": [1, 2], "item": products["item"][:2]}, items=products)
    assert "chance" not in plain.rank().to_frame().columns
    with pytest.raises(SettingError, match="not chances"):
        plain.rank(value="margin")
    with pytest.raises(SettingError, match="not chances"):
        rw.audience(plain, products["item"][0])
    with pytest.raises(InputError, match="They have: margin"):
        model.rank(value="profit")
    with pytest.raises(SettingError, match="Give both"):
        model.rank(budget=0.1)
    with pytest.raises(InputError, match="does not know the item"):
        rw.audience(model, "nothing")


@pytest.mark.parametrize("more", [{}, {"forecast": "ndcg@5"}])
def test_a_search_rankers_chances_hold_on_new_queries(more, tmp_path):
    train, test = generate_documents(400, 4, length=12)[0].split(0.5)
    model = rw.train(train, model="ranksvm", **more)
    model.save(tmp_path / "m.rw")
    listed = model.rank(test).to_frame()
    assert listed.equals(rw.load(tmp_path / "m.rw").rank(test).to_frame())
    listed = listed.join(test.to_frame(), ["query", "item"]).sort("chance")
    for third in listed.iter_slices(len(listed) // 3 + 1):
        assert third["chance"].mean() == pytest.approx((third["grade"] > 0).mean(), abs=0.06)
    assert "Chances by fifths" in str(model.card_)
    assert model.fit(train).rank(test).chance is None
