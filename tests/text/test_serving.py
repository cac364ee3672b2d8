import pytest
from fastapi.testclient import TestClient

import rankwise as rw


def client_of(model, **options):
    return TestClient(rw.create_app(model, **options), base_url="http://127.0.0.1")


def listed(answer):
    assert answer.status_code == 200, answer.text
    return [entry["item"] for entry in answer.json()["items"]]


@pytest.fixture(scope="module")
def client(trained):
    return client_of(trained)


def test_search_gives_the_lists_of_rank(client, trained, shop):
    wanted = trained.rank({7: "red mug"}, 10)[7]
    assert listed(client.get("/search?q=red+mug")) == wanted
    asked = {"query": "red mug", "n": 3, "exclude": wanted[:1], "explain": True}
    answer = client.post("/search", json=asked)
    assert listed(answer) == wanted[1:4]
    first = answer.json()["items"][0]
    assert first["title"] == shop[0]["title"][first["item"]] and "mug" in first["because"]
    assert listed(client.get("/search?query=red+mug&strength=5")) != wanted
    assert "/search" in client.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize("rules", [{}, {"max_per_group": 2}])
def test_pages_add_up_to_the_whole_list(client, rules):
    asked = {"query": "red mug", **rules}
    whole = listed(client.get("/search", params=asked | {"n": 8}))
    page = client.get("/search", params=asked | {"n": 4, "shown": whole[:4]})
    assert listed(page) == whole[4:] and page.json()["query"] == "red mug"
    assert [entry["rank"] for entry in page.json()["items"]] == [5, 6, 7, 8]
    assert listed(client.post("/search", json={"query": "", "shown": whole[:4]})) == []


@pytest.mark.parametrize(("query", "why"), [("", "is empty"), ("qqqzzz*", "matches no document")])
def test_an_empty_list_says_why(client, query, why):
    answer = client.post("/search", json={"query": query, "explain": True, "strength": 1})
    assert listed(answer) == [] and why in answer.json()["warnings"][0]


def test_hits_are_reranked_from_their_text_or_else_the_models(client, shop):
    kettle = shop[0].filter(shop[0]["title"].str.contains("blue kettle"))["item"][0]
    hits = [{"item": "x", "title": "Garden hose", "price": 3}, {"item": "y"}, {"item": kettle}]
    hits.append({"item": "z", "title": "Blue kettle", "text": "Model 9", "stock": 0})
    found = listed(client.post("/search", json={"query": "blue kettle", "hits": hits}))
    assert found[0] == str(kettle) and sorted(found[1:]) == ["x", "y"]
    wrong = client.post("/search", json={"query": "a", "hits": [{"item": 1, "colour": "red"}]})
    assert wrong.status_code == 422 and "no field 'colour'" in wrong.text


def test_a_store_takes_documents_and_its_clicks_train_the_next_model(shop, tmp_path):
    documents, queries, truth = shop
    bm25, store = rw.train(documents=documents), tmp_path / "events.db"
    with client_of(bm25, store=store) as client:
        new = [{"item": 900, "title": "Zebra stool"}, {"item": 901, "description": "zebra stripes"}]
        assert client.post("/items", json={"items": new}).status_code == 200
        assert sorted(listed(client.get("/search?q=zebra"))) == [900, 901]
        client.post("/items", json={"items": [{"item": 901, "stock": 0}]})
        assert client.post("/items", json={"items": [{"item": 9, "price": "x"}]}).status_code == 422
        for number, query in queries.head(8).rows():
            answer = client.get("/search", params={"q": query})
            liked = set(truth.filter(query_id=number)["item"]) & set(listed(answer))
            events = [{"session": answer.json()["session"], "item": item} for item in liked]
            client.post("/events", json={"events": events})
    assert listed(client_of(bm25, store=store).get("/search?q=zebra")) == [900]
    with pytest.warns(rw.RankwiseWarning):
        model = rw.train(store, documents=documents, set={"trees": 3})
    assert len(model.retriever_.memory.relevant) == 9


def test_arms_are_interleaved(trained, shop):
    client = client_of(trained, arms={"bm25": rw.train(documents=shop[0])}, interleave=True)
    answer = client.get("/search?q=red+couch&user=1&max_per_group=3").json()
    assert {entry.get("team") for entry in answer["items"]} >= {"control", "bm25"}
