from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.run import BOOSTED, PINNED
from rankwise.diversity import RERANKERS
from rankwise.pipeline.request import Request, Visitor
from rankwise.rules import lists
from rankwise.synthetic.ratings import generate_ratings

RATINGS, FILMS = generate_ratings(users=60, items=90, ratings=1200)
ITEMS = rw.Items.from_frame(FILMS, group="studio")
TAGS = dict(zip(FILMS["item"], map(set, ITEMS.tags.to_lists()), strict=True))
GROUP = dict(zip(FILMS["item"], FILMS["studio"], strict=True))
SEEN = {user: set(items) for user, items in RATINGS.group_by("user").agg("item").rows()}
FEW = {"factors": 6, "iterations": 3}
PLAIN = {
    "popular": rw.Popular(),
    "ials": rw.IALS(**FEW),
    "ease": rw.EASE(regularisation=20),
    "trending": rw.Trending(),
    "content": rw.Content(regularisation=1),
}
OTHERS = {
    "stack": rw.Stack(candidates=25, trees=5, **FEW),
    "sequence": rw.Sequential(),
    "stack for a horizon": rw.Stack(horizon="next", candidates=25, trees=5, **FEW),
    "tilt": rw.Diversified(rw.IALS(**FEW), "tilt", strength=1.0, n=8),
    **{m: rw.Diversified(rw.IALS(**FEW), m, strength=0.6, n=8) for m in RERANKERS},
}


@cache
def fitted(name):
    model = (PLAIN | OTHERS)[name].clone().fit(RATINGS, items=ITEMS)
    model.pipeline_ = replace(model.pipeline_, stage=model.pipeline_.stage.with_dormant_items())
    return model


def distance(a, b):
    if not TAGS[a] or not TAGS[b]:
        return np.inf
    return 1 - len(TAGS[a] & TAGS[b]) / np.sqrt(len(TAGS[a]) * len(TAGS[b]))


def fits(item, others, rules):
    alike = sum(GROUP[other] == GROUP[item] for other in others)
    nearest = min((distance(item, other) for other in others), default=np.inf)
    return alike < rules.get("max_per_group", 99) and nearest >= rules.get("min_distance", 0) - 1e-9


def random_rules(seed, queries, catalogue):
    rng = np.random.default_rng(seed)
    tags = sorted(set().union(*(TAGS[item] for item in catalogue)))

    def lines(count, shared):
        users = [None if rng.random() < shared else int(rng.choice(queries)) for _ in range(count)]
        pairs = dict.fromkeys(zip(users, rng.choice(catalogue, count).tolist(), strict=True))
        return [{"user": user, "item": item} for user, item in pairs]

    boosted_tags = [
        {"tag": tags[0], "amount": 1},
        {"user": queries[0], "tag": tags[1], "amount": 4},
    ]
    rules = {
        "only": lines(500, rng.choice([0, 0.1])),
        "exclude": lines(200, 0.03),
        "exclude_tags": [str(rng.choice(tags))],
        "max_per_group": int(rng.integers(1, 4)),
        "min_distance": float(rng.choice([0.01, 0.4, 0.6])),
        "boost": [line | {"amount": int(rng.integers(-4, 9)) / 2} for line in lines(150, 0.1)]
        + boosted_tags,
    }
    rules = {name: rule for name, rule in rules.items() if rng.random() < 0.6}
    pins = []
    for place, user in zip(rng.permutation(9) + 1, [None, None, *queries[:3]], strict=False):
        others = [pin["item"] for pin in pins]
        free = [item for item in catalogue if item not in others and fits(item, others, rules)]
        if free:
            pins.append({"user": user, "item": int(rng.choice(free)), "position": int(place)})
    return rules | ({"pin": pins} if seed % 4 else {})


def by_query(rules):
    def renamed(line):
        return {"query" if key == "user" else key: value for key, value in line.items()}

    lined = rules.keys() & {"only", "exclude", "boost", "pin"}
    return rules | {name: [renamed(line) for line in rules[name]] for name in lined}


def holding(rules, name, query):
    return [line for line in rules.get(name, []) if line.get("user") in (None, query)]


def allowed(query, possible, rules):
    only = {line["item"] for line in holding(rules, "only", query)}
    banned = {line["item"] for line in holding(rules, "exclude", query)}
    return [
        item
        for item in possible
        if (item in only or not rules.get("only"))
        and item not in banned
        and not TAGS[item] & set(rules.get("exclude_tags", []))
    ]


def pins_of(query, possible, rules, n):
    pins = holding(rules, "pin", query)
    return {p["position"]: p["item"] for p in pins if p["position"] <= n and p["item"] in possible}


def twin(query, ranked, rules, n):
    """The rules on one whole ranking, in plain Python."""
    ranked = allowed(query, ranked, rules)
    pins = pins_of(query, ranked, rules, n)
    ranked = [item for item in ranked if item not in pins.values()]

    def moved(item):
        lines = holding(rules, "boost", query)
        amount = sum(
            x["amount"] for x in lines if x.get("item") == item or x.get("tag") in TAGS[item]
        )
        place = ranked.index(item) + 1
        return place / (1 + amount) if amount > 0 else place * (1 - amount), -amount

    listed = []
    for item in sorted(ranked, key=moved):
        if len(listed) + len(pins) < n and fits(item, [*pins.values(), *listed], rules):
            listed.append(item)
    for position, item in sorted(pins.items()):
        listed.insert(position - 1, item)
    return listed


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("name", PLAIN)
def test_lists_are_those_of_a_plain_twin(name, monkeypatch):
    model, users = fitted(name), sorted(SEEN)[:20]
    whole = model.rank(n=1000, users=users)
    for seed in range(8):
        monkeypatch.setattr(lists, "_MOST_ENTRIES", 300 if seed % 2 else 2**22)
        rules = random_rules(seed, users, model.pipeline_.stage.catalogue.to_list())
        run = model.rank(n=8, users=users, **rules)
        assert {u: run[u] for u in users} == {u: twin(u, whole[u], rules, 8) for u in users}
        own = model.score(run.to_frame().select(user="query", item="item"))
        assert run.own_score == pytest.approx(own, abs=1e-5)


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("name", OTHERS)
def test_lists_are_full_with_no_ban_or_limit_broken_and_each_pin_in_place(name):
    model, users = fitted(name), sorted(SEEN)[:20]
    catalogue = model.pipeline_.stage.catalogue.to_list()
    for seed in range(10, 18):
        rules = random_rules(seed, users, catalogue)
        run = model.rank(n=8, users=users, **rules)
        assert (
            rw.Run.from_frame(run.to_frame().drop("rank"))
            .to_frame()["item"]
            .equals(run.to_frame()["item"])
        )
        for user in users:
            possible = allowed(user, set(catalogue) - SEEN[user], rules)
            listed = run[user]
            assert set(listed) <= set(possible) and len(set(listed)) == len(listed)
            assert all(fits(item, listed[:at], rules) for at, item in enumerate(listed))
            left = [i for i in possible if i not in listed and fits(i, listed, rules)]
            assert len(listed) == 8 or not left
            for position, item in pins_of(user, possible, rules, 8).items():
                assert listed.index(item) == position - 1 or (len(listed) < 8 and item in listed)


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("name", ["popular", "ials", "ease"])
def test_similar_items_obey_the_same_rules(name):
    model = fitted(name)
    queries = model.pipeline_.stage.catalogue.to_list()[:12]
    whole = model.similar(queries, 1000)
    for seed in range(4):
        rules = random_rules(seed, queries, model.pipeline_.stage.catalogue.to_list())
        run = model.similar(queries, 8, **by_query(rules))
        assert [run[q] for q in queries] == [twin(q, whole[q], rules, 8) for q in queries]


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_search_lists_obey_the_same_rules():
    rng, films = np.random.default_rng(0), FILMS["item"].to_list()
    rows = [(q, int(item)) for q in range(12) for item in rng.choice(films, 40, replace=False)]
    frame = pl.DataFrame(rows, ["query", "item"], orient="row")
    frame = frame.with_columns(grade=rng.integers(3, size=len(rows)), bm25=rng.random(len(rows)))
    model = rw.ColumnRanker(column="bm25").fit(frame)
    whole = model.rank(frame)
    for seed in range(8):
        rules = random_rules(seed, list(range(12)), sorted(set(frame["item"])))
        run = model.rank(frame, 8, items=ITEMS, **by_query(rules))
        assert [run[q] for q in range(12)] == [twin(q, whole[q], rules, 8) for q in range(12)]


def test_a_boost_moves_an_item_alike_for_every_model_and_is_marked():
    for name in ["popular", "ials", "ease"]:
        plain = fitted(name).rank(n=40, users=[1])[1]
        boost = {plain[39]: 3, plain[1]: -1}
        run = fitted(name).rank(n=20, users=[1], boost=boost, pin={plain[0]: 1})
        assert run[1].index(plain[39]) == 10 and run[1].index(plain[1]) == 2
        assert Counter(run.placed_by) == {0: 18, PINNED: 1, BOOSTED: 1}
        assert (run.placed_by[0], run.placed_by[10]) == (PINNED, BOOSTED)


def test_a_users_own_pin_wins_over_everyones():
    model = fitted("popular")
    a, b = sorted(set(model.pipeline_.stage.catalogue.to_list()) - SEEN[1] - SEEN[2])[:2]
    pins = {"user": [None, 1], "item": [a, b], "position": [2, 2]}
    run = model.rank(users=[1, 2], pin=pins)
    assert (run[1][1], run[2][1]) == (b, a)


def test_min_distance_takes_vectors_and_matrices():
    run = {"query": [1] * 3, "item": list("abc"), "grade": [2, 1, 0], "bm25": [3, 2, 1]}
    model = rw.ColumnRanker(column="bm25").fit(run)
    vectors = rw.Items.from_vectors([[1, 0], [1, 0.01], [0, 1]], list("abc"))
    matrix = rw.Items.from_matrix([[0, 0.1, 0.2], [0.1, 0, 1], [0.2, 1, 0]], list("abc"))
    for items in (vectors, matrix):
        assert model.rank(run, items=items, min_distance=0.2)[1] == ["a", "c"]


@pytest.mark.parametrize("cap", [None, 1])
def test_min_distance_through_many_alike_items_is_the_plain_walk(cap):
    random = np.random.default_rng(0)
    tags = [set(random.choice(list("abcde"), 2)) for _ in range(400)]
    brand = random.integers(4, size=400)
    frame = {"item": range(400), "tags": ["|".join(each) for each in tags], "brand": brand}
    items = rw.Items.from_frame(frame, group="brand", distance="jaccard")
    query, item = np.indices((4, 400)).reshape(2, -1)
    rows = {"query": query, "item": item, "grade": item % 2, "bm25": random.random(1600)}
    model = rw.ColumnRanker(column="bm25").fit(rows)
    found = model.rank(rows, 6, items=items, min_distance=0.9, max_per_group=cap)
    for each in range(4):
        kept = []
        for at in model.rank(rows)[each]:
            if not any(tags[at] & tags[k] or (cap and brand[at] == brand[k]) for k in kept):
                kept.append(at)
        assert found[each] == kept


SHOP = rw.Items.from_frame(
    {"item": list("abcd"), "tags": ["x", "x", "y", "z"], "brand": ["p", "q", "q", "r"]}
)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"pin": {"a": 1, "b": 1}}, "both a and b at place 1"),
        ({"pin": {"item": ["a", "a"], "position": [1, 3]}}, "a at both place 1 and place 3"),
        ({"pin": {"b": 1, "c": 2}, "max_per_group": 1}, "--pin puts b and c .*group allows 1 of q"),
        ({"pin": {"d": 1, "a": 2, "b": 3}, "min_distance": 0.1}, "a and b .*--min-distance 0.1"),
        ({"boost": {"user": [7, 7], "item": ["a", "a"], "boost": [1, 2]}}, "a both 1 and 2 for 7"),
        ({"pin": {"a": 0}}, "whole number from 1"),
        ({"pin": {"item": ["a"], "position": [1.5]}}, "row 1: the position must be"),
        ({"boost": {"a": 101}}, "from -100 to 100"),
        ({"boost": [{"item": "a", "tag": "x", "amount": 1}]}, "item or tag, amount"),
        ({"boost": ["a"]}, "each item's amount"),
        ({"min_distance": -1}, "at least 0"),
    ],
)
def test_rules_that_cannot_hold_are_refused(rules, message):
    model = rw.Popular().fit({"user": [1, 2, 2, 2, 2], "item": list("eabcd")}, items=SHOP)
    with pytest.raises(rw.RankwiseError, match=message):
        model.rank(users=[1], **rules)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"pin": {"a": 1}, "exclude": ["a"]}, "--pin names a, which --exclude rules out"),
        ({"pin": {"a": 1}, "exclude_tags": "X"}, "--pin names a, which --exclude-tag rules out"),
        ({"boost": {"a": 1}, "only": ["b"]}, "--boost names a, which --only rules out"),
        ({"pin": {"a": 1}, "exclude": {"user": [1], "item": ["a"]}}, "--pin names a for 1, which"),
        ({"only": ["a"], "exclude": ["a"]}, "--only is ruled out by --exclude"),
        ({"exclude": ["a", "y", "z", "z"]}, "--exclude names 2 items .*: y, z"),
        ({"boost": [{"tag": "w", "amount": 1}]}, "1 tag that no item has: w"),
        ({"exclude": {"user": [1, 8], "item": ["a", "a"]}}, "1 unknown id of users or queries: 8"),
        ({"pin": {"a": 30}}, "past the end of -n 20"),
    ],
)
def test_a_line_that_has_no_effect_is_named(rules, message):
    model = rw.Popular().fit({"user": [1, 2, 2, 2, 2], "item": list("eabcd")}, items=SHOP)
    with pytest.warns(rw.RankwiseWarning, match=message):
        model.rank(users=[1], **rules)


def test_a_request_in_plain_lists_builds_no_table(monkeypatch):
    pipeline = fitted("ials").pipeline_
    a, b, c = sorted(set(pipeline.stage.catalogue.to_list()) - SEEN[1])[:3]
    given = {"exclude": [a], "max_per_group": 1, "min_distance": 0.1, "pin": {b: 2}}
    given |= {"boost": [{"item": c, "amount": 2}, {"tag": "Drama", "amount": 1}]}
    expected = fitted("ials").rank(users=[1], **given)
    monkeypatch.setattr(pl.Series, "__init__", None)
    monkeypatch.setattr(pl.Series, "gather", None)
    run = pipeline.answer(Request(visitors=[Visitor(1)], rules=given)).run
    assert run.item.tolist() == expected.item.tolist()


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("name", ["ials", "msd"])
def test_no_users_and_nothing_allowed_give_empty_lists(name):
    model = fitted(name)
    rules = random_rules(1, [1, 2, 3], model.pipeline_.stage.catalogue.to_list()) | {
        "max_per_group": 2
    }
    assert len(model.rank(users=[], **rules)) == 0
    assert model.rank(users=[1, "new"], **rules | {"only": []}).lengths.tolist() == [0, 0]
