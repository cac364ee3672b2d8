"""Variants of one product are learned and listed as their parent."""

import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.synthetic.shop import generate_shop

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@pytest.fixture
def sized(cli):
    """Train on a log of sizes. Return that model, and one that was trained on the products."""
    orders, products = generate_shop(users=60, items=30, events=900)
    size = pl.format("{}-{}", "item", pl.int_range(pl.len()) % 2)
    orders.with_columns(item=size).write_csv("orders.csv")
    sizes = products.join(pl.DataFrame({"size": [0, 1]}), how="cross")
    sizes = sizes.with_columns(item=pl.format("{}-{}", "item", "size"), style="item")
    sizes.drop("size").write_csv("sizes.csv")
    flags = ["--model", "ease", "--no-card", "--items", "sizes.csv", "--parent", "style"]
    cli("train", "orders.csv", *flags, "--out", "m.rw")
    return rw.load("m.rw"), rw.train(orders, model="ease", card=False, items=products)


def test_the_lists_are_those_of_a_log_of_the_parents(sized, cli):
    model, plain = sized
    assert model.rank(explain=True).to_frame().equals(plain.rank(explain=True).to_frame())
    cli("train", "orders.csv", "--previous", "m.rw", "--out", "m.rw")
    assert rw.load("m.rw").rank().to_frame()["item"].equals(plain.rank().to_frame()["item"])


def test_new_events_may_name_a_variant(sized, tmp_path):
    model, plain = sized
    item = plain.rank().to_frame()["item"][0]
    expected = plain.rank({"user": ["new"], "item": [item]})["new"]
    assert model.rank({"user": ["new"], "item": [f"{item}-1"]})["new"] == expected
    client = TestClient(rw.create_app(model, store=tmp_path / "events.db"))
    client.post("/events", json={"events": [{"user": "new", "item": f"{item}-1"}]})
    sent = client.post("/recommend", json={"user": "new"}).json()["items"]
    assert [each["item"] for each in sent] == expected


def test_a_product_is_in_stock_while_any_variant_is(sized):
    model, plain = sized
    first, second = plain.rank().to_frame()["item"][:2]
    skus = [f"{item}-{size}" for item in (first, second) for size in (0, 1)]
    listed = model.rank(items={"item": skus, "stock": [0, 0, 0, 3]}).to_frame()["item"]
    assert first not in listed and second in listed


@pytest.mark.parametrize(
    ("item", "parent", "message"),
    [("aa", "pq", "two parents"), ("ap", "pq", "a parent of its own")],
)
def test_unclear_parents_are_refused(item, parent, message):
    with pytest.raises(InputError, match=message):
        rw.Items.from_frame({"item": list(item), "style": list(parent)}, parent="style")


def test_variants_may_bring_prices_and_vectors():
    rows = {"item": ["a1", "a2", "b1"], "style": list("aab")}
    priced = rw.Items.from_frame(rows | {"price": [4, None, 7]}, parent="style")
    assert priced.numbers["price"].tolist() == [4, 7]
    placed = rw.Items.from_frame(rows | {"vector": [[1, 0], [1, 1], [0, 1]]}, parent="style")
    assert placed.vectors.tolist() == [[1, 0], [0, 1]]
