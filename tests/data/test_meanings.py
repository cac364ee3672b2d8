"""What a log's rows mean, in training and in every way that new events arrive."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.data.coerce import as_new_events
from rankwise.data.log.reading import Reading
from rankwise.data.log.undoing import still_owned
from rankwise.data.log.vocabulary import event_type
from rankwise.formats.migrations import lift

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def frame(header, rows):
    return pl.read_csv(f"{header}\n{rows.replace(' | ', chr(10))}\n".encode())


def log(header, rows, **reading):
    return rw.Interactions.from_frame(frame(header, rows), **reading)


def weights(data):
    """Return the weight of each item of a log with one user. 0 is seen, but not liked."""
    return dict(zip(data.to_frame()["item"], data.like_weight.tolist(), strict=True))


@pytest.mark.parametrize(
    ("usual", "spellings"),
    [
        ("view", "view_item|Product Viewed|pv|detail-page-view|play|VIEW"),
        ("click", "select_item|Product Clicked|result_click"),
        ("like", "fav|star|add_to_wishlist|Product Added to Wishlist|thumbs_up|COMMENT CREATED"),
        ("cart", "addtocart|Product Added|product_added_to_cart|begin_checkout|Add To Bag"),
        ("purchase", "transaction|buy|Order Completed|checkout_completed|ordered"),
        ("impression", "view_item_list|Product List Viewed|view_promotion|impression|skip"),
        ("dislike", "hide|report|Thumbs Down|not_interested|downvote"),
        ("remove", "remove_from_cart|Product Removed|product_removed_from_cart|unlike|unfollow"),
        ("return", "refund|Order Refunded|Order Cancelled|canceled|returned"),
        ("", "payment_failed|not_clicked|cart_abandoned|3|Movie|TV Show"),
    ],
)
def test_types_as_tools_spell_them(usual, spellings):
    assert {event_type(name).name for name in spellings.split("|")} == {usual}


@pytest.mark.parametrize(
    ("events", "weight"),
    [
        ("view cart purchase", 14),
        ("view impression", 1),
        ("impression", None),
        ("view hide", 0),
        ("cart remove_from_cart", 0),
        ("cart remove_from_cart cart", 3),
        ("cart purchase remove_from_cart", 13),
        ("purchase refund", 0),
        ("refund purchase", 10),
    ],
)
def test_a_pairs_events_mean_the_same_in_training_in_a_frame_and_in_a_request(events, weight):
    others = "2,a,view | 2,b,purchase | 3,a,view | 3,c,cart"
    own = " | ".join(f"1,a,{event}" for event in events.split())
    whole = log("user,item,event", f"{others} | {own}")
    assert weights(whole.keep(whole.users.decode(whole.user).to_numpy() == 1)).get("a") == weight

    model = rw.EASE(regularisation=1).fit(log("user,item,event", others))
    history = [{"item": "a", "event": event} for event in events.split()]
    posted = TestClient(rw.create_app(model)).post("/recommend", json={"history": history}).json()
    run = model.rank(frame("user,item,event", own))
    assert [entry["item"] for entry in posted["items"]] == run[1]
    assert [entry["score"] for entry in posted["items"]] == pytest.approx(run.score)
    assert ("a" in run[1]) == (weight is None)


def test_likes_of_one_kind_are_not_summed():
    assert weights(log("user,item,event", "1,a,buy | 1,a,buy | 1,b,impression")) == {"a": 1}


def test_a_frequent_unknown_type_is_refused_with_the_flag_that_settles_it():
    rows = "1,a,view | 1,b,nope | 1,c,peek"
    with pytest.raises(rw.RankwiseError, match="--events 'view=1,nope=WEIGHT,peek=WEIGHT'"):
        log("user,item,event", rows)
    assert weights(log("user,item,event", rows, events="view=1,nope=-1,peek=0")) == {"a": 1, "b": 0}
    with pytest.warns(rw.RankwiseWarning, match=r"not known.*nope \(1\)"):
        assert weights(log("user,item,event", "1,a,view | " * 200 + "1,b,nope")) == {"a": 1}


def test_a_declined_column_and_a_type_of_item_say_nothing():
    assert weights(log("user,item,type", "1,a,Movie | 1,b,TV")) == {"a": 1, "b": 1}
    model = rw.Popular().fit(log("user,item,event", "1,a,hide | 2,b,nope", columns="event="))
    assert model.rank(frame("user,item,event", "3,a,impression"))[3] == ["b"]


def test_a_clicked_impression_is_a_like():
    assert weights(log("user,item,event,clicked", "1,a,impression,1 | 1,b,impression,0")) == {
        "a": 1
    }


@pytest.mark.parametrize(
    ("ratings", "liked"),
    [
        ([1, 2, 2.5, 3, 5], [2.5, 3, 5]),
        ([1, 4, 5, 9, -1], [5, 9]),
        ([10, 49, 50, 95], [50, 95]),
        ([1, 0, -1], [1]),
        ([-7, 2, 9], [2, 9]),
        ([1, 1, 1, 2, 3, 40], [1, 1, 1, 2, 3, 40]),
        ([1] + [5] * 200 + [55], [5] * 200 + [55]),
    ],
)
def test_a_rating_is_read_against_its_scale(ratings, liked):
    rows = {"user": [1] * len(ratings), "item": range(len(ratings)), "rating": np.double(ratings)}
    assert rw.Interactions.from_frame(rows).likes().rating.tolist() == liked
    assert len(rw.Judgments.from_frame(rows).item) == len(liked)
    assert len(rw.Interactions.from_frame(rows, min_rating=-9).likes()) == len(ratings)


def test_new_ratings_are_on_the_scale_of_training(tmp_path):
    rw.Popular().fit(log("user,item,rating", "1,a,9 | 1,b,8")).save(tmp_path / "m.rw")
    model, new = rw.load(tmp_path / "m.rw"), frame("user,item,rating", "2,a,4 | 2,b,5")
    for given in (new, rw.Interactions.from_frame(new)):
        assert given is new or len(given.likes()) == 2
        assert as_new_events(given, model.pipeline_.stage.reading).is_like.tolist() == [0, 1]


def test_a_zero_on_a_type_that_is_never_rated_is_no_rating():
    data = log("user,item,event,rating", "1,a,purchase,0 | 1,b,review,0 | 1,c,review,5")
    assert weights(data) == {"a": 10, "b": 0, "c": 3}


def test_an_old_model_reads_new_events_as_it_did():

    stored = {"min_rating": None, "weight": None, "events": None, "hide": None, "columns": {}}
    reading = Reading(**lift("reading", stored, stored_format=2))
    rows = "1,a,impression,1,1 | 1,b,thumbs_down,5,1 | 1,c,purchase,5,1 | 1,c,purchase,5,-1"
    events = as_new_events(frame("user,item,event,rating,quantity", rows), reading)
    assert events.like_weight.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("quantity", "a,6 | a,-1 | b,2 | b,-2 | c,0 | d,-1", {"a": 1, "b": 0, "d": 0}),
        ("status", "a,Delivered | b,paid | b,CANCELED | c,Not Returned", {"a": 1, "b": 0, "c": 1}),
        ("order_id,status", "a,1,paid | a,2,cancelled | b,3,new | b,3,void", {"a": 1, "b": 0}),
        ("Name,Financial Status", "a,#1,refunded | b,#1, | c,#2,partially_refunded", {"c": 1}),
        ("is_returned", "a,false | b,true", {"a": 1, "b": 0}),
        ("cancelled_at", "a, | b,2024-03-09", {"a": 1, "b": 0}),
        ("event,quantity", "a,buy,3 | a,refund, | b,buy,3 | b,refund,1", {"a": 0, "b": 1}),
    ],
)
def test_a_return_takes_back_its_purchase(header, rows, expected):
    lines = " | ".join(f"1,{row}" for row in rows.split(" | "))
    assert weights(log(f"user,item,{header}", lines)) == expected


def test_a_return_after_a_cut_changes_nothing_before_it():
    data = log("user,item,quantity,time", "1,a,2,1 | 1,a,-2,5 | 1,b,1,6")
    assert weights(data.split(at=3)[0]) == {"a": 1}


@pytest.mark.parametrize("seed", range(5))
def test_what_is_still_owned_agrees_with_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    pair, quantity, kind = (
        rng.integers(-1, 9, 200),
        rng.integers(1, 5, 200),
        rng.integers(3, size=200),
    )
    time, stock, expected = rng.permutation(200).astype(float), {}, np.zeros(200, bool)
    for row in np.argsort(time):
        stock[pair[row]] = max(stock.get(pair[row], 0) + quantity[row] * (kind[row] - 1), 0)
        expected[row] = stock[pair[row]] > 0
    assert (still_owned(pair, time, quantity, kind == 2, kind == 0) == expected).all()


def test_a_slip_in_a_quantity_does_not_top_the_trend():
    rows = "1,a,2,1 | 2,a,1,2 | 3,a,3,3 | 4,b,1000000000000,3"
    model = rw.Trending(half_life=9).fit(log("user,item,quantity,time", rows, weight="quantity"))
    assert model.rank(users=[9])[9] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "rows", "is_shared"),
    [("Guest", 3, True), ("0", 9, True), ("0", 2, False), ("77", 9, False), ("77", 30, True)],
)
def test_an_id_that_guests_share_is_no_user(name, rows, is_shared):
    users = [name] * rows + [f"u{number}" for number in range(25)]
    given = {"user": users, "item": range(len(users))}
    assert (name not in rw.Interactions.from_frame(given).users.to_list()) == is_shared
    assert name in rw.Interactions.from_frame(given, guests="none").users.to_list()
    assert "u3" not in rw.Interactions.from_frame(given, guests="u3").users.to_list()


def test_split_and_evaluate_read_types_as_train_does(cli):
    rows = [f"{user},{item},{kind}" for user in "ab" for item, kind in enumerate(["x", "y"] * 3)]
    Path("log.csv").write_text("\n".join(["user,item,event", *rows, "a,,page_view\n"]))
    assert "--events" in cli("split", "log.csv", "--out", "parts", status=2).err
    cli("split", "log.csv", "--out", "parts", "--events", "x=1,y=0", "--by", "random")
    assert pl.read_csv("parts/*.csv")["event"].to_list() == ["x"] * 6
    Path("run.csv").write_text("user,item,rank\na,0,1\na,1,2\nb,0,1\nb,1,2\n")
    judged = cli("evaluate", "log.csv", "run.csv", "-m", "p@2", "--events", "x=1,y=-1")
    assert judged.table["value"].to_list() == [0.5]


@pytest.mark.parametrize(
    ("header", "rows", "times"),
    [
        ("basket", "a,7 | b,3 | c,7", [7, 3, 7]),
        ("order_id", "a,x9 | b,x1 | c,x9", [1, 2, 1]),
        (
            "invoice,time",
            "a,7,1700000005 | b,7,1700000000 | c,7,1700090000",
            [1700000000, 1700000000, 1700090000],
        ),
        (
            "order_id,date",
            "a,9,2024-03-09 | b,8,2024-03-09",
            [datetime(2024, 3, 9, microsecond=1000), datetime(2024, 3, 9)],
        ),
    ],
)
def test_a_basket_is_one_step(header, rows, times):
    lines = " | ".join(f"1,{row}" for row in rows.split(" | "))
    assert log(f"user,item,{header}", lines).time.to_list() == times


def test_an_event_that_training_has_counts_once_when_it_comes_again():
    model = rw.Again(half_life=1e9).fit(log("user,item,time", "1,a,1 | 1,b,2 | 1,c,2"))
    run = model.rank(frame("user,item,time", "1,a,2 | 1,b,2 | 1,c,2 | 1,c,2"))
    assert dict(zip(run[1], run.score.round(3), strict=True)) == {"a": 2, "b": 1, "c": 2}


def test_a_view_is_not_called_a_purchase():
    for event, reason in [("view", "seen before"), ("order", "bought before")]:
        model = rw.Again(half_life=9).fit(log("user,item,time,event", f"1,a,1,{event} | 2,a,2,buy"))
        assert model.rank(explain=True).because[0] == reason


def test_an_item_takes_its_commonest_title_and_a_blank_gives_way():
    rows = "a,Damaged,x, | a,Mug,x, | a,Mug,y,P | b,NULL,x,N/A | b,,x, | b,Rug,x,"
    items = rw.Items.from_frame(frame("item,title,tag,group", rows))
    assert (items.titles.to_list(), items.groups.to_list()) == (["Mug", "Rug"], ["P", None])


def test_the_nearest_comes_first_and_a_querys_words_are_no_feature():
    assert rw.Run.from_frame(frame("query,item,_distance", "1,a,0.9 | 1,b,0.1"))[1] == ["b", "a"]
    table = frame("qid,query,grade,bm25", "1,red hat,1,0.5")
    assert rw.Documents.from_frame(table).features.names == ["bm25"]


def test_train_names_charges_and_the_flag_drops_them(cli):
    rows = [f"{user},{item}" for user in range(4) for item in ["POST", "77", *range(user, 40, 4)]]
    Path("log.csv").write_text("\n".join(["user,item", *rows, ""]))
    Path("items.csv").write_text("item,title,tag\n77,Next Day Carriage,a\n1,Tax Law,b\n2,Mug,b\n")
    train = ["train", "log.csv", "--model", "content", "--items", "items.csv", "--out", "m.rw"]
    assert "--drop-items 77,POST." in cli(*train).err
    assert "look like" not in cli(*train, "--drop-items", "77,POST", "--new-items").err
    assert (rw.load("m.rw").pipeline_.stage.catalogue.find(["77", "POST"]) < 0).all()


def test_a_recipe_adds_to_what_interactions_already_mean():
    data = log("user,item,event,rating", "1,a,view,1 | 1,b,buy,9 | 2,b,view,8 | 2,c,view,8")
    model = rw.train(data, model="popular", drop_items="c")
    assert model.rank(users=[3]).score.tolist() == [11]


def test_thumbs_in_words_and_a_low_rating_stay_out_whatever_hides():
    assert weights(log("user,item,feedback", "1,a,Thumbs Up | 1,b,down")) == {"a": 1, "b": 0}
    for column, no, yes in [("rating", 1, 5), ("liked", 0, 1)]:
        rows = f"1,a,review,{no} | 2,a,buy,{yes} | 2,b,buy,{yes} | 1,b,view,{yes}"
        assert rw.Popular().fit(log(f"user,item,event,{column}", rows, hide="buy")).rank()[1] == [
            "b"
        ]


def test_groups_that_differ_in_case_or_composition_are_one():
    items = rw.Items.from_frame({"item": [1, 2, 3], "brand": ["Café", "CAFE\u0301", None]})
    assert items.groups.to_list() == ["Café", "Café", None]
