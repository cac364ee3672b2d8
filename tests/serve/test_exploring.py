"""Exploration takes its share of places, at the chances that it logs, and breaks no rule."""

import json
from collections import Counter

import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from rankwise.pipeline.exploring import Exploration
from rankwise.pipeline.request import Request, Visitor
from rankwise.store.store import Store
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

# Item i has 30 - i likes, and items 30 to 35 have none.
LIKES = [(user, item) for item in range(30) for user in range(30 - item)]
LOG = dict(zip(["user", "item"], zip(*LIKES, strict=True), strict=True))
ITEMS = {"item": range(36), "tags": [f"t{item % 12}" for item in range(36)]}
ITEMS |= {"brand": [f"b{item % 7}" for item in range(36)]}


def explore(lists, share, n=5, **rules):
    """Items from 20 up count as little exposed."""
    pipeline = rw.Popular().fit(LOG, items=ITEMS).pipeline_
    rare = pipeline.stage.catalogue.values.to_numpy() >= 20
    how = Exploration(share, rare, range(lists))
    response = pipeline.answer(
        Request(n=n, visitors=[Visitor(None)] * lists, rules=rules, explore=how)
    )
    return response.run.to_frame().with_columns(propensity=response.propensities).fill_nan(None)


def test_the_inverse_of_each_propensity_counts_every_pair_of_item_and_place_once():
    rows = explore(4000, 0.2)
    drawn = rows.drop_nulls("propensity")
    assert len(drawn) / len(rows) == pytest.approx(0.2, abs=0.01)
    assert set(drawn["item"]) == set(range(20, 30))
    top = drawn.filter(rank=1)
    assert set(top["propensity"]) == {0.2 / 10}
    weights = np.bincount(top["item"] - 20, 1 / top["propensity"].to_numpy()) / 4000
    np.testing.assert_allclose(weights, 1, atol=0.35)  # three standard errors
    for listed in rows.filter(rows["propensity"].is_null()).group_by("query").agg("item")["item"]:
        assert listed.to_list() == list(range(len(listed)))
    assert explore(50, 0.2).equals(rows.head(250))


def test_drawn_items_obey_every_rule():
    rules = {"exclude": [21], "exclude_tags": ["t10"], "only": list(range(29)), "pin": {9: 2, 5: 5}}
    rows = explore(300, 0.5, max_per_group=1, min_distance=0.5, **rules)
    assert set(rows.drop_nulls("propensity")["item"]) == {20, 24, 25, 27, 28}
    for listed in rows.group_by("query").agg("item")["item"].to_list():
        assert (listed[1], listed[4]) == (9, 5)
        assert len({item % 7 for item in listed}) == len({item % 12 for item in listed}) == 5


def test_a_server_shows_each_new_item_logs_its_chance_and_remembers_it(tmp_path):
    model, log = rw.IALS(factors=4, new_items=True).fit(LOG, items=ITEMS), tmp_path / "log.jsonl"
    files = {"log": log, "store": tmp_path / "events.db"}
    with client_for(model, explore=0.3, **files) as client:
        posted(client, "/items", items=[{"item": 35, "retired": True}])
        answers = [posted(client, "/recommend", user=29, n=5, explain=True) for _ in range(120)]
        later = posted(client, "/recommend", user=29, n=5, shown=items_of(answers[0]))
    drawn = [(a["session"], e) for a in answers for e in a["items"] if "propensity" in e]
    shown = Counter(entry["item"] for _, entry in drawn)
    assert set(range(30, 35)) <= {item for answer in answers for item in items_of(answer)}
    assert 35 not in shown and min(shown) > 10
    assert all(entry["because"].startswith("given a chance") for _, entry in drawn)
    assert not set(items_of(later)) & set(items_of(answers[0]))

    rows = [json.loads(line) for line in log.read_text().splitlines()[:600]]
    logged = [
        (row["session"], row["item"], row["propensity"]) for row in rows if "propensity" in row
    ]
    assert logged == [(session, entry["item"], entry["propensity"]) for session, entry in drawn]
    with Store(files["store"]) as store:
        assert sum(
            "propensity" in e for entries in store.latest_entries(200) for e in entries
        ) >= len(drawn)


def test_what_would_falsify_a_chance_or_has_none_is_refused():
    model, rows = rw.Popular().fit(LOG), {"query": [1, 1], "grade": [0, 1], "bm25": [1, 2]}
    with pytest.raises(SettingError, match="--interleave moves items"):
        client_for(model, explore=0.1, arms={"other": model}, interleave=True)
    with pytest.raises(SettingError, match="from 0 to 1"):
        client_for(model, explore=5)
    with pytest.raises(SettingError, match="for a recommender"):
        client_for(rw.ColumnRanker(column="bm25").fit(rows), explore=0.1)
