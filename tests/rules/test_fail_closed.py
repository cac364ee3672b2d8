"""Where a rule's meaning is in doubt, nothing that it might forbid is listed."""

from pathlib import Path

import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

# The order of popularity is a, b, c, d. User 9 has seen only z.
LOG = {"user": [1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 9], "item": list("abcdabcabaz")}
ITEMS = {"item": list("abcd"), "tags": ["horror", "horror", "drama", "drama"]}
ITEMS["brand"] = list("xxyy")
ROWS = {"query": [9] * 4, "item": list("abcd"), "grade": [3, 2, 1, 0], "bm25": [4, 3, 2, 1]}


@pytest.fixture
def model():
    return rw.Popular().fit(LOG, items=ITEMS)


def listed(model, **request):
    return "".join(model.rank(users=[9], **request)[9])


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"item": ["c"], "tags": ["Horror"]}, "d"),
        ({"item": ["a"], "tags": ["drama"]}, "acd"),
        ({"item": ["a", "d"], "tags": [None, "drama"], "title": ["A", "D"]}, "cd"),
        ({"item": ["c"], "vector": [[1.0, 0.0]]}, "cd"),
    ],
)
def test_changed_rows_are_merged_over_the_models_items(model, changed, expected):
    assert listed(model, items=changed, exclude_tags="horror") == expected
    assert listed(model, items=changed, max_per_group=1) == "ac"


def test_a_search_model_merges_and_retires_too():
    ranker = rw.ColumnRanker(column="bm25").fit(ROWS)
    diverse = rw.DiversifiedRanker.around(ranker, "mmr", ITEMS, strength=0.01)
    changed = {"item": ["c"], "stock": [0]}
    assert diverse.rank(ROWS, items=changed, exclude_tags="horror")[9] == ["d"]
    assert ranker.rank(ROWS, items=changed)[9] == list("abd")


@pytest.mark.parametrize(
    "column",
    [
        {"available": [False, True, None, True]},
        {"Stock": [0, 12, 3, 1]},
        {"stock": ["-2", "1,200", "", "0.5"]},
        {"discontinued": ["Yes", "no", "", "N"]},
        {"availability": ["out of stock", "in_stock", "https://schema.org/PreOrder", "backorder"]},
        {"status": ["Archived", "active", "Finished Airing", "0"]},
        {"in_stock": [1, 1, 1, 1], "is_active": [0, 1, 1, 1], "published": [1999, 0, 2001, 2002]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_retired_item_is_in_no_list_until_it_returns(column, tmp_path):
    rw.IALS(factors=2).fit(LOG, items=ITEMS | column).save(tmp_path / "m.rw")
    model = rw.load(tmp_path / "m.rw").with_items({"item": ["a"], "tags": ["sale"]})
    assert set(listed(model)) == set(listed(model, pin={"a": 1}, only=list("abcd"))) == set("bcd")
    assert "a" not in model.similar(["b"])["b"] and "b" in model.similar(["a"])["a"]
    assert "a" not in model.vectors()[1]["id"]
    assert "a" in listed(model.with_items({"item": ["a"], "available": [True]}))


def test_one_warehouse_is_enough_and_an_unclear_value_is_refused(model):
    assert listed(model, items={"item": list("aabb"), "stock": [0, 5, 0, 0]}) == "acd"
    with pytest.raises(InputError, match=r"row 2: .*'ask'.*--columns available="):
        model.with_items({"item": ["a", "b"], "in_stock": ["yes", "ask"]})


def test_whoever_has_no_line_in_only_gets_nothing(model):
    with pytest.warns(rw.RankwiseWarning, match="no line for 4, which leaves 1 list empty"):
        run = model.rank(users=[9, 4], only={"user": [9], "item": ["c"]})
    assert (run[9], run[4]) == (["c"], [])
    ranker = rw.ColumnRanker(column="bm25").fit(ROWS)
    assert ranker.rank(ROWS, only={"query": [8], "item": ["c"]})[9] == []


@pytest.mark.parametrize("rule", ["only", "exclude"])
@pytest.mark.parametrize("lines", [{"customer": [9], "item": ["a"]}, [{"user": 9, "item": "a"}]])
def test_lines_for_users_are_refused_where_lists_are_not_for_users(rule, lines):
    with pytest.raises(InputError, match="not for users"):
        rw.ColumnRanker(column="bm25").fit(ROWS).rank(ROWS, **{rule: lines})
    with pytest.raises(InputError, match="not for users"):
        rw.IALS(factors=2).fit(LOG).similar(["b"], **{rule: lines})


@pytest.mark.parametrize(
    ("flag", "text", "expected"),
    [
        ("--exclude", "", "abcd"),
        ("--exclude", "# nothing is banned today\n\n", "abcd"),
        ("--exclude", "A\n00b\n", "cd"),
        ("--pin", "\n", "abcd"),
        ("--boost", "", "abcd"),
        ("--only", "", ""),
        ("--only", "user,item\n", ""),
        ("--only", "visitor,item\n8,a\n9,b\n", "b"),
        ("--only", "item,in_stock\na,0\nb,1\nc,\nd,1\n", "bd"),
        ("--only", "sku;quantity\na;0\nb;2\n", "b"),
        ("--only", "sku,price,sold_out\na,3,TRUE\nb,4,FALSE\n", "b"),
        ("--exclude", "item,banned\na,1\nb,0\n", "bcd"),
        ("--exclude", "item,stock\na,4\nb,7\n", "cd"),
        ("--items", "item,in_stock\na,0\n", "bcd"),
    ],
)
def test_files_as_shops_keep_them(flag, text, expected, model, cli):
    model.save("m.rw")
    Path("who.txt").write_text("9\n")
    Path("rule.csv").write_text(text)
    table = cli("rank", "m.rw", "--users", "who.txt", flag, "rule.csv").table
    assert "".join(table["item"]) == expected


def test_a_table_of_stock_is_not_taken_for_bans(model):
    with pytest.raises(InputError, match="--columns available=in_stock"):
        listed(model, exclude=pl.DataFrame({"item": ["a", "b"], "in_stock": [0, 1]}))


def test_the_server_merges_its_items_and_lists_none_that_is_retired(model):
    changed = rw.Items.from_frame({"item": ["c", "d"], "tags": ["sale", None], "stock": [1, 0]})
    client = client_for(model, items=changed)
    assert items_of(posted(client, "/recommend", user=9)) == list("abc")
    assert items_of(posted(client, "/recommend", user=9, exclude_tags=["horror"])) == ["c"]
    entries = [{"item": item, "score": 1, "tags": [item]} for item in "cd"]
    assert items_of(posted(client, "/diversify", items=entries, n=2)) == ["c"]

    client = client_for(rw.ColumnRanker(column="bm25").fit(ROWS), items=changed)
    rows = [{"item": item, "features": {"bm25": 1}, "tags": ["new"]} for item in "cd"]
    [ranked] = posted(client, "/rank", documents=rows, exclude=["a"])["queries"]
    assert items_of(ranked) == ["c"]
