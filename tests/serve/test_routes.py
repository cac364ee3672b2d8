import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import polars as pl
import pytest
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.serve.app import build_app, service_for
from rankwise.serve.endpoint import with_shortcuts
from rankwise.serve.limits import Limits
from rankwise.serve.options import Options
from rankwise.serve.releases import Release
from rankwise.serve.service import Slot
from tests.models import films, fitted, queries
from tests.rankers.samples import planted
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def recommender():
    varied = rw.Diversified(rw.IALS(factors=8), gain=0.03, n=10)
    return rw.Forecaster(varied, "ndcg@10", folds=2).fit(films()[0], items=films()[1])


@pytest.fixture(scope="module")
def users(serve):
    return serve(recommender(), "--max-n", "50", "--max-body", "20000")


@pytest.fixture(scope="module")
def search():
    """A worker's own application, with no process of its own."""
    service = service_for(fitted("blend"), None, Release("m", 0), Options(Limits(), "open sesame"))
    app = with_shortcuts(build_app(Slot(service)))
    return TestClient(app, headers={"Authorization": "Bearer open sesame"})


def test_requests_side_by_side_get_the_lists_and_forecasts_of_the_library(users):
    run, table = recommender().rank(), recommender().predict(below=0.2)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(
            lambda user: posted(users, "/recommend", user=user, below=0.2), range(1, 41)
        )
    for user, answer in enumerate(answers, 1):
        assert (answer["query"], items_of(answer)) == (user, run[user])
        expected = table.filter(query=user).drop("query").row(0, named=True)
        assert answer["forecasts"] == [pytest.approx(expected, abs=1e-5)]


def test_filters_are_those_of_rank_in_a_body_or_a_query_string(users):
    rules = {"only": list(range(1, 100)), "exclude": [2, 3], "exclude_tags": ["Drama", "Crime"]}
    rules |= {"max_per_group": 1, "keep_seen": True, "n": 6}
    expected = recommender().rank(users=[9], **rules)[9]
    assert items_of(posted(users, "/recommend", user="9", **rules)) == expected
    assert items_of(users.get("/recommend", params={"user": 9} | rules).json()) == expected


@pytest.mark.parametrize("user", [None, 9])
def test_a_posted_history_is_read_as_a_file_of_events(users, user):
    history = [5, {"item": "6", "rating": 5}, {"item": 7, "rating": 1}, "unheard of"]
    events = {"user": [user or "new"] * 3, "item": [5, 6, 7], "rating": [5, 5, 1]}
    answer = posted(users, "/recommend", user=user, history=history)
    assert items_of(answer) == recommender().rank(events)[user or "new"]


def test_a_stranger_gets_a_list_and_a_warning(users):
    answer = posted(users, "/recommend", user="stranger")
    assert len(answer["items"]) == 10 and "popular list" in answer["warnings"][0]


def test_a_plain_model_takes_a_strength_on_the_scale_that_a_fit_would_find():
    model, items = fitted("ials"), films()[1]
    expected = rw.Diversified.around(model, "msd", items, strength=0.3).rank()
    users = expected.queries.to_list()
    answers = posted(client_for(model, items=items), "/recommend/batch", users=users, strength=0.3)
    assert [items_of(each) for each in answers["queries"]] == [expected[user] for user in users]


def test_another_strength_changes_one_answer_only(users):
    plain, strong, own = (posted(users, "/recommend", user=1, strength=s) for s in (0, 0.5, None))
    assert items_of(plain) == recommender().model_.model_.rank(n=10)[1]
    assert strong["ild"] > plain["ild"] and items_of(own) == recommender().rank()[1]


@pytest.mark.parametrize("described", [False, True])
@pytest.mark.parametrize("method", ["msd", "calibrated"])
def test_a_posted_list_is_diversified_as_diversify_would(users, described, method):
    run = fitted("ials").rank(n=40, users=[1])
    columns = ["item", "score", *["tags"] * described]
    entries = run.to_frame().join(films()[1].to_frame(), "item").select(columns).reverse()
    answer = posted(users, "/diversify", items=entries.to_dicts(), n=8, method=method, strength=0.7)
    assert items_of(answer) == rw.diversify(run, films()[1], 8, method=method, strength=0.7)[1]


def test_posted_documents_and_letor_rows_get_the_librarys_lists(search, tmp_path):
    documents = queries(1)
    rw.write(documents, tmp_path / "new.txt")
    rows = documents.to_frame().select("query", features=pl.struct(documents.features.names[::-1]))
    run, table = fitted("blend").rank(documents), fitted("blend").predict(documents)
    for body in ({"letor": (tmp_path / "new.txt").read_text()}, {"documents": rows.to_dicts()}):
        answers = posted(search, "/rank", **body)["queries"]
        assert {each["query"]: items_of(each) for each in answers} == {
            q: run[q] for q in run.queries.to_list()
        }
        forecasts = [forecast["forecast"] for each in answers for forecast in each["forecasts"]]
        assert forecasts == pytest.approx(table["forecast"].to_list())


def test_a_model_from_a_table_needs_each_of_its_features(serve):
    table = planted(features=2, names=["bm25", "age"]).to_frame()
    client = client_for(rw.RankSVM().fit(table))
    documents = [
        {"item": "old", "features": {"bm25": 1, "age": 3}},
        {"item": "new", "features": {"age": None, "bm25": 1}},
    ]
    assert items_of(posted(client, "/rank", documents=documents)["queries"][0]) == ["new", "old"]
    refused = client.post("/rank", json={"documents": [{"features": {"bm25": 1}}]})
    assert refused.status_code == 422 and "lacks 'age'" in refused.text


def test_a_forecaster_for_another_system_takes_its_lists(serve):
    run = fitted("ranksvm").rank(queries())
    model = rw.Forecaster(method="wig").fit(run=run, truth=queries().to_judgments())
    entries = run.to_frame().filter(query=1).select("item", "score").to_dicts()
    [forecast] = posted(client_for(model), "/forecast", items=entries)["forecasts"]
    assert forecast["forecast"] == pytest.approx(model.predict(run)["forecast"][0])


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/recommend", {}, 422, "Give a user"),
        ("/recommend", {"user": 1, "n": 51}, 422, "at most 50"),
        ("/recommend", {"user": 1, "n": 0}, 422, "body.n"),
        ("/recommend", {"user": 1, "exclude_tag": ["Drama"]}, 422, "exclude_tag"),
        ("/recommend", {"user": 1, "exclude_tags": ["Dramma"]}, 422, "No item has the tag"),
        ("/recommend", {"user": 1, "only": "/etc/passwd"}, 422, "valid list"),
        ("/recommend", {"user": 1, "strength": float("nan")}, 422, "finite"),
        ("/recommend", {"user": "\ud800"}, 422, "body.user"),
        ("/recommend", {"history": list(range(9000))}, 413, "20,000 bytes"),
        (
            "/diversify",
            {"items": [{"item": 1, "score": 1}, {"item": "1", "score": 2}]},
            422,
            "twice",
        ),
        ("/diversify", {"items": [{"item": 1, "score": 1}], "method": "mds"}, 422, "Choose from"),
        (
            "/diversify",
            {"items": [{"item": at, "score": 1} for at in range(251)]},
            422,
            "at most 250",
        ),
        ("/recommend", {"history": [{"item": 1, "time": "soon"}]}, 422, "not a time"),
        ("/recommend/batch", {"users": []}, 422, "body.users"),
        ("/similar", {"item": "unheard of"}, 422, "does not know"),
        ("/rank", {"letor": "1 qid:1 1:1"}, 404, "Not Found"),
    ],
)
def test_a_bad_request_gets_a_clear_4xx(users, path, body, status, cause):
    response = users.post(
        path, content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert response.status_code == status and cause in response.json()["detail"]


def test_a_body_with_no_stated_length_is_limited_too(users):
    response = users.post(
        "/recommend", content=iter([b" " * 9000] * 3), headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 413


@pytest.mark.parametrize(
    ("letor", "cause"),
    [
        ("1 qid:1 1:x", "line 1"),
        ("".join(f"0 qid:1 {at}:1\n" for at in range(9000)), "rows times features"),
    ],
    ids=["malformed", "sparse"],
)
def test_bad_letor_rows_are_refused(search, letor, cause):
    response = search.post("/rank", json={"letor": letor})
    assert response.status_code == 422 and cause in response.text


def test_the_token_guards_all_but_the_health_check_and_the_pages(search):
    for given in ("", "Bearer open", "Basic open sesame"):
        headers = {"Authorization": given}
        assert search.get("/model", headers=headers).status_code == 401
        assert search.post("/rank", json={}, headers=headers).status_code == 401
    assert search.get("/health", headers={"Authorization": ""}).json()["status"] == "ready"
    described = search.get("/openapi.json", headers={"Authorization": ""}).json()
    assert sorted(described["paths"]) == [
        "/diversify",
        "/health",
        "/metrics",
        "/model",
        "/rank",
        "/ready",
    ]
    assert described["paths"]["/rank"]["post"]["security"]


def test_without_a_token_only_loopbacks_own_names_are_served(users):
    for host in ("localhost", "LocalHost:8000"):
        assert users.get("/model", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "127x0x0x1", ""):
        assert users.get("/model", headers={"Host": host}).status_code == 400


def test_a_mounted_application_keeps_its_token_and_its_hosts_middleware():
    app, outer = rw.create_app(fitted("popular"), token="secret"), FastAPI()
    app.add_middleware(CORSMiddleware, allow_origins=["http://localhost"])
    outer.mount("/shop", app)
    client = TestClient(outer, headers={"Origin": "http://localhost"})
    assert client.get("/shop/recommend?user=3").status_code == 401
    response = client.get("/shop/recommend?user=3", headers={"Authorization": "Bearer secret"})
    assert items_of(response.json()) == fitted("popular").rank()[3]
    assert response.headers["Access-Control-Allow-Origin"] == "http://localhost"


def test_a_port_in_use_is_a_clear_error(users, cli):
    assert "--port" in cli("serve", "model.rw", "--port", users.base_url.port, status=2).err


@pytest.mark.parametrize("name", ["popular", "stack with msd", "tilt", "lapdq-min", "xquad"])
def test_each_kind_of_recommender_is_served(name):
    client = client_for(fitted(name))
    assert items_of(posted(client, "/recommend", user=3)) == fitted(name).rank()[3]
    assert posted(client, "/recommend", history=[1, 2], strength=0.3)["ild"] > 0


def test_a_search_model_diversifies_a_posted_list_by_its_own_tags():
    model = fitted("ranksvm with msd")
    run = fitted("ranksvm").rank(queries()).take(np.array([0]))
    entries = run.to_frame().select("item", "score").to_dicts()
    answer = posted(client_for(model), "/diversify", items=entries, n=3, strength=0.9)
    expected = rw.diversify(run, model.pipeline_.stage.items, 3, method="msd", strength=0.9)
    assert items_of(answer) == expected.to_frame()["item"].to_list()
