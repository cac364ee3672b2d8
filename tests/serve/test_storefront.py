"""Later pages, baskets and new visitors."""

import json

import pytest

from tests.models import fitted
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@pytest.mark.parametrize("rules", [{}, {"max_per_group": 2}])
def test_pages_make_one_list_with_true_positions_in_the_log(tmp_path, rules):
    client, shown = client_for(fitted("ials"), log=tmp_path / "lists.jsonl"), []
    for _ in range(3):
        shown += items_of(posted(client, "/recommend", user=1, n=4, shown=shown, **rules))
    assert shown == fitted("ials").rank(users=[1], n=12, **rules)[1]
    lines = map(json.loads, (tmp_path / "lists.jsonl").read_text().splitlines())
    assert [(line["position"], line["item"]) for line in lines] == list(enumerate(shown, 1))


@pytest.mark.parametrize("name", ["ials", "msd"])
def test_a_click_between_pages_repeats_nothing_and_leaves_no_gap(name):
    client = client_for(fitted(name))
    first = items_of(posted(client, "/recommend", user=1, n=5))
    second = posted(client, "/recommend", user=1, n=5, shown=first, history=first[:2])
    assert [entry["rank"] for entry in second["items"]] == [6, 7, 8, 9, 10]
    assert not set(first) & set(items_of(second)) and second["warnings"] == []


def test_a_basket_gives_a_known_user_what_goes_with_it_less_what_they_have_seen():
    model, client = fitted("ials"), client_for(fitted("ials"))
    unseen = set(model.rank(users=[1], n=1000)[1])
    anyones = model.rank({"user": [0, 0], "item": [50, 60]}, n=1000)[0]
    answer = posted(client, "/recommend", user=1, basket=[50, 60], n=10)
    assert items_of(answer) == [item for item in anyones if item in unseen][:10] != anyones[:10]
    assert answer["query"] == 1


def test_an_empty_history_is_a_new_visitor():
    answer = posted(client_for(fitted("ials")), "/recommend", history=[])
    assert items_of(answer) == fitted("ials").rank(users=["stranger"])["stranger"]
