"""Experiments on a server, from the request to the verdict."""

import json
from collections import Counter
from functools import cache

import numpy as np
import pytest

import rankwise as rw
from rankwise.experiments.assignment import Assignment
from rankwise.serve.trial import Trial, parse_arms
from rankwise.synthetic.ratings import generate_ratings
from tests.serve.helpers import client_for, items_of, metric, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
USERS = list(range(1, 61))


@cache
def models():
    ratings, films = generate_ratings(80, 90, 3000)
    likes, films = ratings.select(ratings.columns[:2]), rw.Items.from_frame(films, group="studio")
    return rw.Popular().fit(likes, items=films), rw.IALS(factors=4).fit(likes, items=films), films


def rankers():
    rows = {"query": [1, 1], "item": [0, 1], "grade": [0, 1], "up": [0, 1], "down": [1, 0]}
    return [rw.ColumnRanker(column=name).fit(rows) for name in ("up", "down")]


DOCUMENTS = [
    {"item": at, "features": {"up": float(at), "down": float(-at)}, "group": at % 2}
    for at in range(8)
]


def test_each_user_gets_the_list_of_their_own_arm_on_every_route():
    old, new, _ = models()
    client = client_for(old, arms={"new": new}, shares={"new": 0.3}, experiment="spring")
    batch = posted(client, "/recommend/batch", users=USERS, n=5)["queries"]
    runs = {"control": old.rank(n=5), "new": new.rank(n=5)}
    for user, listed in zip(USERS, batch, strict=True):
        arm = Assignment("spring", {"new": 0.3}).arm_of(user)
        alone = client.get("/recommend", params={"user": user, "n": 5}).json()
        assert listed["arm"] == alone["arm"] == arm
        assert items_of(listed) == items_of(alone) == runs[arm][user]
        assert alone["model"] == {"control": "unnamed", "new": "unnamed/new"}[arm]
    in_new = Counter(listed["arm"] for listed in batch)["new"]
    assert 0 < 2 * in_new == metric(client, "rankwise_arm_lists_total", arm="new")
    assert posted(client, "/recommend", history=[])["arm"] == "control"
    assert client.get("/model").json()["experiment"]["shares"] == {"control": 0.7, "new": 0.3}


def test_an_arm_can_be_another_strength():
    _, model, _ = models()
    client = client_for(model, arms={"varied": 0.7}, shares={"varied": 1})
    plain = client_for(model)
    expected = items_of(posted(plain, "/recommend", user=1, strength=0.7))
    assert items_of(posted(client, "/recommend", user=1)) == expected
    assert expected != items_of(posted(plain, "/recommend", user=1))


def test_a_search_model_has_arms_by_session():
    up, down = rankers()
    client = client_for(up, arms={"down": down})
    answers = [posted(client, "/rank", documents=DOCUMENTS, session=s) for s in range(20)]
    assert {(a["arm"], items_of(a["queries"][0])[0]) for a in answers} == {
        ("control", 7),
        ("down", 0),
    }


def test_a_drafted_list_keeps_the_rules_across_its_pages():
    old, new, films = models()
    client, studio = client_for(old, arms={"new": new}, interleave=True), films.to_frame()
    studio = dict(studio.select("item", "group").iter_rows())
    for user in USERS[:10]:
        pinned = new.rank(n=20)[user][-1]
        rules = {"user": user, "n": 4, "max_per_group": 1, "pin": [{"item": pinned, "position": 2}]}
        first = posted(client, "/recommend", **rules)
        second = posted(client, "/recommend", shown=items_of(first), **rules)
        listed = items_of(first) + items_of(second)
        assert listed[1] == pinned and "team" not in first["items"][1]
        assert len({studio[item] for item in listed}) == len(listed) > 4
        assert [entry["rank"] for entry in second["items"]][:1] == [5]
        assert first["arm"] == "interleaved" and first == posted(client, "/recommend", **rules)


def test_a_drafted_search_list_is_logged_with_its_teams_and_features(tmp_path):
    up, down = rankers()
    client = client_for(up, arms={"down": down}, interleave=True, log=tmp_path / "log")
    posted(client, "/rank", documents=DOCUMENTS, n=4, max_per_group=2)
    rows = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    found = {(row["item"], row["team"], *row["features"].values()) for row in rows}
    assert found == {(7, "control", 7), (6, "control", 6), (0, "down", 0), (1, "down", -1)}


def visit(client, user, clicks):
    """Ask for a list, and click on the items that `clicks` picks from it."""
    answer = posted(client, "/recommend", user=user, n=6)
    events = [{"user": user, "item": e["item"], "event": "click"} for e in clicks(answer)]
    if events:
        posted(client, "/events", events=events)
    return answer


def test_the_store_gives_each_arms_outcomes_with_those_who_did_nothing(tmp_path):
    old, new, _ = models()
    store, answers = tmp_path / "events.db", []
    with client_for(old, arms={"new": new}, store=store) as client:
        for user in USERS:
            answers.append(visit(client, user, lambda a: a["items"][: 3 * (a["arm"] == "new")]))
        buyer = next(a["query"] for a in answers if a["arm"] == "control")
        order = {"user": buyer, "item": 1, "event": "purchase", "value": 30}
        posted(client, "/events", events=[order, order | {"user": "never shown a list"}])
    found = rw.experiment(store, out=tmp_path / "report")
    sizes = Counter(answer["arm"] for answer in answers)
    values = {row[:2]: row[2] for row in found.to_frame().iter_rows()}
    assert found.users == sizes and found.decision == "ship"
    assert (values["clicks", "control"], values["clicks", "new"]) == (0, 3)
    assert values["revenue", "control"] == pytest.approx(30 * values["conversions", "control"])
    assert values["conversions", "control"] == pytest.approx(1 / sizes["control"])
    ild = np.mean([answer["ild"] for answer in answers if answer["arm"] == "new"])
    assert values["diversity", "new"] == pytest.approx(ild)
    lists = [[items_of(a) for a in answers if a["arm"] == arm] for arm in ("control", "new")]
    served = [set().union(*own[: min(sizes.values())]) for own in lists]
    assert values["coverage", "new"] == pytest.approx(len(served[1]) / len(served[0] | served[1]))


def test_clicks_on_a_draft_are_credited_to_its_teams(tmp_path):
    old, new, _ = models()
    store, credit = tmp_path / "events.db", Counter()
    with client_for(old, arms={"new": new}, interleave=True, store=store) as client:
        for user in USERS:
            answer = visit(client, user, lambda a: a["items"][::3])
            credit.update(entry.get("team") for entry in answer["items"][::3])
    values = dict(rw.experiment(store, "clicks").to_frame()["arm", "value"].iter_rows())
    assert values == pytest.approx({arm: credit[arm] / len(USERS) for arm in ("control", "new")})


def test_the_command_keeps_arms_across_workers_and_erases_from_every_arms_file(serve, tmp_path):
    old, new, _ = models()
    new.save(tmp_path / "new.rw")
    flags = ["--arm", f"new={tmp_path / 'new.rw'}", "--share", "new=0.4", "--workers", "2"]
    server = serve(old, *flags, "--store", tmp_path / "events.db")
    expected = Assignment("control=model.rw,new=new.rw", {"new": 0.4})
    for user in USERS[:20]:
        answer = server.get("/recommend", params={"user": user}, headers={"Connection": "close"})
        assert answer.json()["arm"] == expected.arm_of(user)
    assert posted(server, "/forget", user=1)["histories"] == 2


@pytest.mark.parametrize(
    ("arms", "shares", "interleave"),
    [
        ([], {"new": 0.5}, False),
        (["new"], {}, False),
        (["control=b.rw"], {}, False),
        (["a=b.rw", "a=c.rw"], {}, False),
        (["a=strength:-1"], {}, False),
        (["a=b.rw"], {"other": 0.5}, False),
        (["a=b.rw", "c=d.rw"], {}, True),
    ],
)
def test_an_impossible_experiment_is_refused(arms, shares, interleave):
    with pytest.raises(rw.RankwiseError):
        Trial.of(parse_arms(arms), shares, interleave, None)


def test_arms_of_two_kinds_are_refused():
    with pytest.raises(rw.RankwiseError, match="arms of one kind"):
        client_for(models()[0], arms={"search": rankers()[0]})
