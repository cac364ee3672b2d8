"""What operators are shown: the metrics, and the log of lists."""

import json

import polars as pl
import pytest

import rankwise as rw
from tests.models import fitted, queries
from tests.serve.helpers import MARKUP, client_for, items_of, metric, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

AWKWARD = f'a "b"\n\\c\u2028{MARKUP}'


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def post_documents(client, documents, **options):
    features = pl.struct(documents.features.names)
    rows = documents.to_frame().select("query", "item", features=features).to_dicts()
    return posted(client, "/rank", documents=rows, **options)["queries"]


def test_metrics_count_what_was_served_and_hold_no_text_of_a_request():
    client = client_for(fitted("users"), name='the "best"')
    given = [
        posted(client, "/recommend", user=1),
        posted(client, "/recommend", user=AWKWARD),
        posted(client, "/recommend", user=1, only=[1, 2], keep_seen=True),
    ]
    posted(client, "/recommend", user="a trial", log=False)
    client.post("/recommend", json={"n": 0})
    client.get(f"/{MARKUP}")
    counts = {
        name: metric(client, f"rankwise_{name}_total")
        for name in ("lists", "unknown_users", "short_lists", "errors")
    }
    assert counts == {"lists": 3, "unknown_users": 1, "short_lists": 1, "errors": 2}
    assert metric(client, "rankwise_requests_total", route="/recommend", status="200") == 4
    assert metric(client, "rankwise_requests_total", route="other", status="404") == 1
    assert metric(client, "rankwise_request_duration_seconds_count", route="/recommend") == 5
    forecasts = sum(answer["forecasts"][0]["forecast"] for answer in given)
    assert metric(client, "rankwise_forecast_sum", measure="ndcg@10") == pytest.approx(forecasts)
    assert metric(client, "rankwise_model_info", model='the "best"') == 1
    assert metric(client, "rankwise_model_age_seconds") > 0
    assert "img" not in client.get("/metrics").text


@pytest.mark.parametrize("name", ["ials", "ranksvm"])
def test_the_token_guards_every_route_but_the_probes(name):
    client = client_for(fitted(name), token="secret")
    routes = [
        (verb, path) for path, verbs in client.app.openapi()["paths"].items() for verb in verbs
    ]
    unguarded = [path for verb, path in routes if client.request(verb, path).status_code != 401]
    assert len(routes) > 5 and unguarded == ["/health", "/ready"]


def test_the_log_holds_each_list_as_sent_and_survives_rotation(tmp_path):
    log = tmp_path / "lists.jsonl"
    client = client_for(fitted("msd"), log=log, name="m1")
    answer = posted(client, "/recommend", user=AWKWARD, n=3)
    posted(client, "/recommend", user=1, log=False)
    log.rename(tmp_path / "yesterday.jsonl")
    visit = posted(client, "/recommend", history=[1], n=2)

    lines = lines_of(tmp_path / "yesterday.jsonl")
    assert [(line["position"], line["item"]) for line in lines] == list(
        enumerate(items_of(answer), 1)
    )
    shared = {(line["session"], line["query"], line["model"]) for line in lines}
    assert shared == {(answer["session"], AWKWARD, "m1")}
    assert [line["query"] for line in lines_of(log)] == [f"visit-{visit['session']}"] * 2


def test_a_log_that_cannot_be_written_fails_no_request(tmp_path):
    (tmp_path / "logs").mkdir()
    client = client_for(fitted("popular"), log=tmp_path / "logs/lists.jsonl")
    (tmp_path / "logs").rename(tmp_path / "moved")
    assert items_of(posted(client, "/recommend", user=1)) == fitted("popular").rank()[1]
    assert metric(client, "rankwise_log_failures_total") == 1


def test_a_log_is_never_added_to_another_kind_of_file(cli, tmp_path):
    fitted("popular").save("model.rw")
    before = (tmp_path / "model.rw").read_bytes()
    assert "other than a log" in cli("serve", "model.rw", "--log", "model.rw", status=2).err
    assert (tmp_path / "model.rw").read_bytes() == before


def test_train_reads_the_log_once_clicks_are_joined(cli, tmp_path):
    documents = queries(1)
    post_documents(client_for(fitted("blend"), log=tmp_path / "lists.jsonl"), documents, n=6)
    truth = documents.to_frame()
    log = pl.read_ndjson("lists.jsonl").join(
        truth.select("query", "item", "grade"), ["query", "item"]
    )
    log.with_columns(click=pl.col("grade") > 0).drop("grade").write_ndjson("clicks.jsonl")
    logged = log.select("query", "item", "features").unnest("features")
    same = logged.join(truth, ["query", "item"])
    for name in documents.features.names:
        assert same[name].to_list() == same[f"{name}_right"].to_list()

    cli("train", "clicks.jsonl", "--model", "ranksvm", "--out", "next.rw")
    assert rw.load("next.rw").features_.names == documents.features.names


def test_searches_that_name_no_query_are_not_logged_as_one(tmp_path):
    client = client_for(fitted("ranksvm"), log=tmp_path / "lists.jsonl")
    document = {"features": {"1": 0.5}}
    first, second = (posted(client, "/rank", documents=[document])["queries"][0] for _ in range(2))
    posted(client, "/rank", documents=[document | {"query": 0}])
    logged = [line["query"] for line in lines_of(tmp_path / "lists.jsonl")]
    assert logged == [f"visit-{first['session']}", f"visit-{second['session']}", 0]


@pytest.mark.parametrize(("cut", "kept"), [(1, 2), (9, 1), (None, 0)])
def test_a_restart_leaves_no_torn_line_in_the_log(tmp_path, cut, kept):
    log = tmp_path / "lists.jsonl"
    posted(client_for(fitted("popular"), log=log), "/recommend", user=1, n=2)
    log.write_bytes(log.read_bytes()[: 4 if cut is None else -cut])
    posted(client_for(fitted("popular"), log=log), "/recommend", user=2, n=1)
    assert [line["query"] for line in lines_of(log)] == [1] * kept + [2]


@pytest.mark.parametrize("torn", [b'{"ti', b'{"time":"2026","query":"caf\xc3', b'{"time":"2026"\n'])
def test_monitor_reads_past_a_torn_line_wherever_it_is(tmp_path, torn):
    log = tmp_path / "lists.jsonl"
    client = client_for(fitted("users"), log=log)
    first = posted(client, "/recommend", user="é")
    log.write_bytes(log.read_bytes() + torn)
    assert rw.read_served_log(log).run.queries.to_list() == ["é"]
    second = posted(client, "/recommend", user=2)
    run = rw.read_served_log(log).run
    assert [run["é"], run["2"]] == [list(map(str, items_of(each))) for each in (first, second)]
