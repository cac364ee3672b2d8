"""Rules and diversity in a request give what the library gives."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.pipeline.request import Request
from tests.models import fitted, queries
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

RULES = [
    {"only": []},
    {"exclude": [2, 3], "exclude_tags": ["Drama"], "max_per_group": 1},
    {"boost": [{"tag": "Crime", "amount": 2}, {"item": 4, "amount": -1.5}]},
    {"pin": [{"item": 5, "position": 2}], "min_distance": 0.3},
]


@cache
def client_of(name):
    return client_for(fitted(name))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("name", ["users", "msd"])
def test_rules_shape_a_users_list_and_similar_items(name, rules):
    model = fitted(name).model_ if name == "users" else fitted(name)
    answer = posted(client_of(name), "/recommend", user=9, n=8, keep_seen=True, **rules)
    assert items_of(answer) == model.rank(users=[9], n=8, keep_seen=True, **rules)[9]
    assert items_of(answer) != model.rank(n=8, keep_seen=True)[9]
    similar = posted(client_of(name), "/similar", item=9, n=8, **rules)
    assert (similar["query"], items_of(similar)) == (9, model.similar([9], n=8, **rules)[9])


def test_rules_that_contradict_each_other_are_both_named():
    pins = [{"item": 5, "position": 1}, {"item": 6, "position": 1}]
    response = client_of("msd").post("/recommend", json={"user": 1, "pin": pins})
    assert response.status_code == 422 and "5" in response.text and "6" in response.text


def test_the_forecast_is_of_the_list_that_is_sent():
    model, client = fitted("users"), client_of("users")
    histories = model.model_.pipeline_.stage.histories_for(Request(users=[9]))
    forecasts = [posted(client, "/recommend", user=9, n=n)["forecasts"] for n in (2, 10)]
    assert forecasts[0][0]["forecast"] < forecasts[1][0]["forecast"]
    for n, given in zip((2, 10), forecasts, strict=True):
        assert given == model.predict_ranked(model.rank(users=[9], n=n), histories).of_list(0)
    assert any(
        "rule" in text.lower()
        for text in posted(client, "/recommend", user=9, only=[1, 2, 3])["warnings"]
    )


@cache
def described_documents():
    rows = queries(1).to_frame().filter(pl.col("query") <= 4).drop("grade")
    ids, rng = rows["item"].unique(maintain_order=True), np.random.default_rng(0)
    tags = [list(rng.choice(["Drama", "Crime", "War", "Jazz"], 2, replace=False)) for _ in ids]
    table = pl.DataFrame({"item": ids, "tags": tags, "group": rng.choice(list("xyz"), len(ids))})
    return rows, table, rw.Items.from_frame(table, group="group")


@pytest.mark.parametrize("controls", [*RULES[1:], {"strength": 5}])
@pytest.mark.parametrize("where", ["in the request", "on the server"])
def test_a_search_model_takes_the_same_controls(where, controls):
    (rows, table, items), model = described_documents(), fitted("ranksvm")
    documents = rows.select("query", "item", features=pl.struct(model.features_.names))
    if where == "in the request":
        client, documents = (
            client_of("ranksvm"),
            documents.join(table, "item", maintain_order="left"),
        )
    else:
        client = client_for(model, items=items)
    answers = posted(client, "/rank", documents=documents.to_dicts(), n=4, **controls)["queries"]
    if "strength" in controls:
        run = rw.diversify(model.rank(rows), items, 4, **controls)
    else:
        run = model.rank(rows, 4, items=items, **controls)
    assert [items_of(answer) for answer in answers] == [run[q] for q in run.queries.to_list()]
    assert run.item.tolist() != model.rank(rows, 4).item.tolist()


def test_categories_are_posted_as_text_and_logged_as_text(tmp_path):
    rng = np.random.default_rng(0)
    kinds = rng.choice(["red", "7", "true"], 600)
    rows = {"query": np.arange(600) // 6, "kind": kinds, "noise": rng.random(600)}
    rows["grade"] = (kinds == "7") * 2 + (kinds == "true")
    model = rw.RankSVM(c=1).fit(rw.Documents.from_frame(rows, categorical="kind"))
    client = client_for(model, log=tmp_path / "log.jsonl")
    documents = [{"features": {"kind": kind, "noise": 0.5}} for kind in [" red", True, 7, "new"]]
    [answer] = posted(client, "/rank", documents=documents)["queries"]
    run = model.rank({"query": [0] * 4, "kind": ["red", "true", "7", "new"], "noise": [0.5] * 4})
    assert [entry["score"] for entry in answer["items"]] == run.score.tolist()
    logged = pl.read_ndjson(tmp_path / "log.jsonl").sort("item").unnest("features")
    assert logged["kind"].to_list() == ["red", "true", "7", None]
