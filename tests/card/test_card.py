import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.card.verdict import verdict_on
from rankwise.recipe.recording import recipe_of
from rankwise.synthetic.documents import generate_documents
from tests.logs import shoppers

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def test_the_card_is_what_a_split_and_evaluate_give(cli):
    log = shoppers()
    log.write_csv("log.csv")
    said = cli("train", "log.csv", "--model", "ease", "--out", "m.rw").err
    train, test = rw.Interactions.from_frame(log).split(horizon="28d")
    known = train.users.find(test.users)[test.user] >= 0
    task = {"horizon": "28d", "repeats": True}
    runs = {m.kind: m.fit(train).rank() for m in (rw.EASE(**task), rw.Trending(**task))}
    expected = rw.evaluate(test.keep(known), runs, "ndcg@20")
    rows = {
        row["lists"]: row for row in json.loads(cli("info", "m.rw", "--json").out)["card"]["rows"]
    }
    assert list(rows) == ["ease", "again", "trending"]
    for name in runs:
        assert rows[name]["value"] == pytest.approx(expected[name, "ndcg@20"], rel=1e-6)
    assert str(rw.load("m.rw").card_) in said and "95% interval" in cli("info", "m.rw").out


def test_the_judged_copy_sees_nothing_of_its_window():
    class Spy:
        uses_time, ends = True, []

        def fit(self, histories, items):
            self.ends.append(histories.timeline.end)

        def score(self, histories, items):
            return np.tile(np.cos(items), (len(histories), 1))

    rw.train(shoppers(), model=rw.CustomRecommender(Spy()))
    assert len(Spy.ends) == 2 and Spy.ends[1] <= Spy.ends[0] - timedelta(28).total_seconds()


def test_the_interval_holds_the_true_gain_as_often_as_it_claims():
    rng, held = np.random.default_rng(0), 0
    for _ in range(400):
        base = rng.gamma(1, 0.1, 300)
        own = base * rng.gamma(4, 0.3, 300)
        card = verdict_on(("m", own), {"b": base}, np.arange(300), "", "").card
        held += card.rows[1][3] <= 0.2 <= card.rows[1][4]
    assert 0.92 <= held / 400 <= 0.98


def test_a_stack_that_loses_gives_way_to_the_baseline(monkeypatch):
    monkeypatch.setattr("rankwise.stack.combiner.Combiner.scores", lambda _, s: -s["scaled ials"])
    log = shoppers(users=150)
    model = rw.train(log, set={"trees": 0, "candidates": 20})
    assert model.kind == "stack" and model.card_.instead == "again"
    assert model.rank().to_frame().equals(rw.Again().fit(log).rank().to_frame())
    assert "set.combiner" in recipe_of(model).inferred


def test_a_forecasters_copies_give_the_card_that_its_own_would(monkeypatch):
    documents, settings = (
        generate_documents(60, 4, length=8)[0],
        {"model": "ranksvm", "set": {"c": 1}},
    )
    alone = rw.train(documents, **settings).card_
    monkeypatch.setattr("rankwise.card.rankers._trained", None)
    assert rw.train(documents, **settings, forecast="p@1", forecaster="mean").card_ == alone


def test_a_ranker_that_nobody_named_gives_way_to_a_better_feature():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.random((600, 6)), schema=list("abcdef")).with_columns(
        query=np.arange(600) // 10
    )
    rows = rows.with_columns(grade=pl.col("c").rank().over("query") // 3)
    assert rw.train(rows).column == "c"
    named = rw.train(rows, model="lambdamart")
    assert named.kind == "lambdamart" and named.card_.rows[1][:2] == ["column:c", 1]
    assert rw.train(rows, card=False).card_ is None
