"""Requests past a limit are refused before the model is asked, and none holds up the probes."""

import asyncio
import json
import threading
from functools import cache

import httpx
import pytest

import rankwise as rw
from rankwise.serve import guards
from rankwise.serve.users.lists import Recommender
from tests.models import fitted
from tests.serve.helpers import client_for

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def client_of(path):
    return client_for(fitted("ranksvm" if path == "/rank" else "ials"))


def letor(rows, queries):
    return {"letor": "".join(f"0 qid:{at % queries} 1:1\n" for at in range(rows))}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/recommend", {"history": [None] * 160_000}, "body.history"),
        ("/recommend", {"history": [{}] * 270_000}, "arrays and objects"),
        ("/recommend", {"history": [1] * 10_001}, "at most 10000"),
        ("/recommend", {"user": 1, "only": [1] * 900_000}, "values in a body"),
        ("/recommend", {"user": 1, "only": [1] * 100_001}, "at most 100000"),
        ("/recommend", dict.fromkeys(range(20_001), 0), "keys in an object"),
        ("/recommend/batch", {"users": [1] * 2001}, "number of users may be at most 2,000"),
        ("/recommend/batch", {"users": [1] * 51, "n": 1000}, "users times n"),
        ("/rank", letor(2001, 2001), "number of queries may be at most 2,000"),
        ("/rank", letor(50_001, 1), "number of documents may be at most 50,000"),
        ("/rank", {"documents": [{"query": q, "features": {}} for q in range(2001)]}, "queries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_too_much_work_is_refused_by_name(path, body, cause):
    response = client_of(path).post(path, json=body)
    assert response.status_code == 422 and cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (b"", "application/json", "cannot be read as JSON"),
        (b"\xff\xfe\xfd", "application/json", "cannot be read as JSON"),
        (b"[" * 50_000, "application/json", "cannot be read as JSON"),
        (b'{"user": %b}' % (b"9" * 5000), "application/json", "cannot be read as JSON"),
        (b"[1]", "application/json", "valid dictionary"),
        (b'{"\\ud800": 1}', "application/json", "body"),
        (b'{"user": 1}', "text/plain", "Content-Type"),
    ],
)
def test_a_body_that_is_no_json_object_gets_its_cause(content, kind, cause):
    client = client_of("/recommend")
    response = client.post("/recommend", content=content, headers={"Content-Type": kind})
    assert response.status_code == 422 and cause in response.json()["detail"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_saved_by_an_editor_is_read(encoding):
    body = json.dumps({"user": 1}, indent=2).replace("\n", "\r\n").encode(encoding)
    assert client_of("/recommend").post("/recommend", content=body).json()["query"] == 1


def in_process(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


def test_large_requests_wait_their_turn_while_probes_and_small_ones_are_answered(monkeypatch):
    app, started, release = rw.create_app(fitted("ials")), threading.Event(), threading.Event()
    recommend = Recommender.recommend

    def slow_for_many(self, users, *others, **named):
        if len(users) > 1:
            started.set()
            assert release.wait(30)
        return recommend(self, users, *others, **named)

    monkeypatch.setattr(Recommender, "recommend", slow_for_many)
    app.state.site.backlog.most = 1

    async def ask():
        async with in_process(app) as client:
            large = asyncio.create_task(client.post("/recommend/batch", json={"users": [1, 2]}))
            await asyncio.to_thread(started.wait, 30)
            paths = ["/health", "/recommend?user=1", "/ready", "/recommend?user=1&n=500"]
            meanwhile = [(await client.get(path)).status_code for path in paths]
            release.set()
            return meanwhile, (await large).status_code, (await client.get("/ready")).status_code

    assert asyncio.run(ask()) == ([200, 200, 503, 503], 200, 200)


def test_half_a_body_is_not_waited_for_forever(monkeypatch):
    monkeypatch.setattr(guards, "BODY_SECONDS", 0.01)

    async def half():
        yield b'{"user"'
        await asyncio.Event().wait()

    async def ask():
        async with in_process(client_of("/recommend").app) as client:
            return await client.post("/recommend", content=half())

    assert asyncio.run(ask()).status_code == 408


def test_a_search_list_that_the_limit_cuts_says_so():
    client = client_for(fitted("ranksvm"), max_n=3)
    answer = client.post("/rank", json=letor(5, 1) | {"exclude": [0]}).json()
    assert len(answer["queries"][0]["items"]) == 3 and "--max-n" in " ".join(answer["warnings"])
