import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.pipeline.request import Request
from rankwise.recipe.settings import Recipe
from rankwise.recipe.text import text_training
from rankwise.synthetic.searches import generate_searches
from rankwise.text.corpus import Corpus
from rankwise.text.features import REMEMBERED
from rankwise.text.queries import Queries
from rankwise.text.reading import read_corpus

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

QUICK = ["--set", "trees=20", "--out", "m.rw"]
FILES = ["--documents", "docs.csv", "--queries", "queries.csv"]


@pytest.fixture
def files(cli, shop):
    for frame, name in zip(shop, ["docs.csv", "queries.csv", "qrels.csv"], strict=True):
        frame.write_csv(name)


def ndcg(truth, run):
    return rw.evaluate(truth, run, "ndcg@10").means()["value"][0]


def test_one_command_trains_judges_ranks_and_forecasts(cli, files):
    said = cli("train", "qrels.csv", *FILES, *QUICK, "--forecast", "ndcg@10", "--gain", 0.02).err
    assert "Report card" in said and "bm25" in said
    lists = cli("rank", "m.rw", "queries.csv", "-n", 5, "--explain").table
    assert lists.height == 300 and "has " in lists["because"][0]
    forecasts = cli("forecast", "m.rw", "queries.csv").table
    assert forecasts.height == 60 and (forecasts["low"] <= forecasts["high"]).all()
    assert "agreement with BM25" in rw.load("m.rw").described(Request("mug")).lists.signal_names
    assert "queries remembered: 60" in cli("info", "m.rw").out
    recipe = cli("info", "m.rw", "--recipe").out
    assert "docs.csv" in recipe and "monotone" not in recipe
    assert "own index" in cli("export", "m.rw", "--to", "ranklib", "--out", "x", status=2).err


def test_it_beats_bm25_on_new_queries_and_a_saved_model_gives_the_same(shop, trained, tmp_path):
    _, queries, truth = generate_searches(300, 61)
    bm25, run = rw.train(documents=shop[0]), trained.rank(queries, 10)
    assert ndcg(truth, run) > 1.1 * ndcg(truth, bm25.rank(queries, 10))
    trained.save(tmp_path / "m.rw")
    assert rw.load(tmp_path / "m.rw").rank(queries, 10).to_frame().equals(run.to_frame())


def test_a_finished_model_is_forecast_on_the_queries_that_it_never_saw(shop, trained):
    _, queries, truth = generate_searches(300, 120, seed=0)
    words = {frozenset(text.split()) for text in shop[1]["query"]}
    new = [frozenset(text.split()) not in words for text in queries["query"]]
    assert not (trained.retriever_.saw(Queries.of(queries)) ^ ~np.array(new)).any()
    with pytest.warns(rw.RankwiseWarning, match=f"Leaving out {120 - sum(new)} quer"):
        model = rw.train(truth, from_=trained, queries=queries, forecast="rr", forecaster="nqc")
    assert model.rank("mug")["mug"] == trained.rank("mug")["mug"]
    assert model.predict(queries).height == 120
    with pytest.raises(rw.RankwiseError, match="not trained on, and there are 0"):
        rw.train(shop[2], from_=trained, queries=shop[1], forecast="rr")


def test_a_worse_model_does_not_replace_the_previous_one(shop):
    given = {"documents": shop[0], "queries": shop[1], "card": False}
    bm25 = rw.train(documents=shop[0])
    with pytest.raises(rw.RankwiseError, match="worse than the previous"):
        rw.train(shop[2], **given, previous=bm25, model="column:price")
    assert rw.train(shop[2], **given, previous=bm25).model_.kind == "lambdamart"


def test_a_query_never_remembers_itself_under_any_id():
    documents = {"id": [1, 2, 3], "title": ["red mug", "red jug", "blue mug"]}
    queries = {"a": "red mug", "b": "Mugs, red", "c": "blue mug"}
    judgments = {"query": list("abc"), "item": [1, 1, 3], "grade": [1, 1, 1]}
    data = text_training(judgments, Recipe(documents=documents, queries=queries))
    remembered = data.examples.to_frame().filter(pl.col(REMEMBERED) > 0)
    assert remembered.select("query", "item").rows() == [("a", 3), ("b", 3), ("c", 1)]


def test_random_judgments_earn_no_credit(shop):
    documents, queries, _ = shop
    item = np.random.default_rng(0).integers(300, size=20)
    noise = queries.head(20).select("query_id", item=item, grade=1)
    card = rw.train(noise, documents=documents, queries=queries, set={"trees": 10}).card_
    assert card.rows[0][1] < 0.15


def test_bm25_is_shipped_if_it_wins(shop):
    documents, queries = shop[0], shop[1].head(20)
    best = rw.train(documents=documents).rank(queries, 10).to_frame()
    truth = best.select("query", "item", grade=11 - pl.col("rank"))
    model = rw.train(
        truth, documents=documents, queries=queries, set={"trees": 3, "feature_share": 0.01}
    )
    assert model.card_.instead == "bm25"
    assert model.rank(queries, 10).to_frame()["item"].equals(best["item"])


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_click_log_stands_in_for_both_files(cli, files, shop, with_ids):
    documents, queries, truth = shop
    shown = rw.train(documents=documents).rank(queries, 10).to_frame()
    log = shown.rename({"query": "query_id", "rank": "position"}).join(queries, "query_id")
    log = log.join(truth, ["query_id", "item"], "left").select(
        "query",
        "item",
        "position",
        session="query_id",
        click=pl.col("grade").is_not_null(),
        **({"query_id": "query_id"} if with_ids else {}),
    )
    log.write_csv("clicks.csv")
    weighted = [] if with_ids else ["--events", "click=2"]
    cli("train", "clicks.csv", "--documents", "docs.csv", *weighted, *QUICK)
    lists = rw.load("m.rw").rank(queries, 10)
    assert ndcg(truth, lists) > ndcg(truth, shown)
    assert (lists.chance is None) == bool(weighted)


def test_a_beir_folder_is_read_as_it_comes_and_its_test_is_not(cli, shop):
    documents, queries, truth = shop
    Path("beir/qrels").mkdir(parents=True)
    rows = {
        "corpus": [{"_id": f"d{i}", "title": a, "text": b} for i, a, b in documents[:, :3].rows()],
        "queries": [{"_id": str(number), "text": text} for number, text in queries.rows()],
    }
    for name, own in rows.items():
        lines = [json.dumps(row | {"metadata": {}}) for row in own]
        Path(f"beir/{name}.jsonl").write_text("\n".join(lines))
    truth = truth.with_columns(item=pl.format("d{}", "item"))
    truth.columns = ["query-id", "corpus-id", "score"]
    truth.filter(pl.col("query-id") >= 40).write_csv("beir/qrels/test.tsv", separator="\t")
    assert "BM25" in cli("train", "beir", "--out", "m.rw").err
    truth.filter(pl.col("query-id") < 40).write_csv("beir/qrels/train.tsv", separator="\t")
    cli("train", "beir", "--no-card", *QUICK)
    relevant = rw.load("m.rw").retriever_.memory.relevant
    assert len(relevant) == 40 and set(relevant.weight) == {0.5, 1}
    assert cli("rank", "m.rw", "beir", "-n", 1).table.height == 60


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        (
            "q.txt",
            'red, "big" mug\r\n\r\n#1 jug\n',
            {'red, "big" mug': 'red, "big" mug', "#1 jug": "#1 jug"},
        ),
        ("q.csv", 'query\n"mug, red"\n1984\n', {"mug, red": "mug, red", "1984": "1984"}),
        ("q.tsv", "7\tmug, red\n8\tjug\n", {7: "mug, red", 8: "jug"}),
        ("q.csv", '7,"mug, red"\n8,jug\n', {7: "mug, red", 8: "jug"}),
        ("q.csv", "qid;query\n7;007\n8;\n", {7: "007", 8: ""}),
        ("q.csv", "Report,\n,\n# by me\nqid,query\n7,mug\n", {7: "mug"}),
        ("q.tsv", 'Report\n"7"\t"mug"\n"8"\t"jug"\n', {7: "mug", 8: "jug"}),
        ("q.tsv", "7;mug, red\n8;jug\n", {7: "mug, red", 8: "jug"}),
        ("q.txt", "1,000 pins\n", {"1,000 pins": "1,000 pins"}),
        ("q.csv", "query,text\n7,mug\n", {7: "mug"}),
        ("q.jsonl", '{"id": "a", "query": "mug"}\n', {"a": "mug"}),
        (
            "topics",
            "<top>\n<num> Number: 051\n<title> Topic: red\nmug\n\n<desc> x\n</top>",
            {51: "red mug"},
        ),
        (
            "t.xml",
            '<w><topic number="201" type="a"><query>R&amp;D</query></topic></w>',
            {201: "R&D"},
        ),
    ],
)
def test_queries_are_read_as_people_keep_them(tmp_path, name, text, wanted):
    (tmp_path / name).write_text(text)
    queries = rw.read_queries(tmp_path / name)
    assert dict(zip(queries.ids.to_list(), queries.texts, strict=True)) == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("query_id\n1\n2\n", "no text column"),
        ("1\tmug\nand jug\n2\tpot\n", "line 2: this query has no id"),
        ("\tmug\n2\tjug\n3\tpot\n", "line 1: this query has no id"),
        ('// export\n{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}\n', "among its JSON"),
    ],
)
def test_a_broken_file_is_not_taken_for_one_query_a_line(tmp_path, text, cause):
    (tmp_path / "q").write_text(text)
    with pytest.raises(rw.RankwiseError, match=cause):
        rw.read_queries(tmp_path / "q")


@pytest.mark.parametrize("day", ["2024-01-31", "31/01/2024", "1/31/2024", "31 Jan 2024"])
def test_a_spreadsheets_dates_count_in_days_and_its_total_is_no_document(tmp_path, day):
    (tmp_path / "d.csv").write_text(f"id,name,added,price\n1,Mug,{day},4\n2,Jug,,5\nTotal,,,9\n")
    corpus = read_corpus(tmp_path / "d.csv")
    assert corpus.ids.to_list() == [1, 2]
    assert corpus.attributes["added"].to_list() == [19_753, None]


def test_each_column_of_the_documents_finds_its_use():
    row = pl.int_range(20)
    frame = pl.select(
        product_id=row,
        url=pl.format("https://example.com/{}", row),
        ean=row + 4006381333931,
        name=pl.format("Mug {}", row),
        colour=pl.format("shade {}", row % 2),
        shop_id=row % 3,
        price=pl.format("£{}.50", row),
        added=pl.format("2024-01-{}", row + 10),
        in_stock=row > 0,
    )
    corpus = Corpus.from_frame(frame)
    assert corpus.layout == (["name", "ean", "colour"], ["price", "added"], ["colour", "shop_id"])
    assert corpus.attributes["price"][1] == 1.5 and corpus.items.retired.sum() == 1


def test_rules_reach_past_the_usual_candidates_and_move_no_score(shop, trained):
    query = {"q": "goes well with a red mug"}
    usual, deep = trained.rank(query).to_frame(), trained.rank(query, 300).to_frame()
    assert usual.height < 200 and deep.height == 300
    assert usual.join(deep, "item").select(pl.col("score") == pl.col("score_right"))[:, 0].all()
    beyond = [item for item in deep["item"] if item not in usual["item"]][:4]
    assert sorted(trained.rank(query, only=beyond)["q"]) == sorted(beyond)
    assert trained.rank(query, only={"query": ["q"], "item": beyond[:1]})["q"] == beyond[:1]
    assert trained.rank(query, 3, pin={beyond[0]: 2})["q"][1] == beyond[0]
    assert len(trained.rank(query, 10, max_per_group=1)["q"]) == 5
    gone = {"item": usual["item"], "in_stock": [False] * usual.height}
    left = trained.rank(query, 10, items=gone)["q"]
    assert len(left) == 10 and not set(left) & set(usual["item"])


def test_an_engines_run_is_reranked_from_its_text(cli, files, shop):
    _, _, truth = shop
    noise = pl.Series(np.random.default_rng(0).random(60 * 300))
    pairs = pl.select(query_id=pl.int_range(60)).join(
        pl.select(item=pl.int_range(300)), how="cross"
    )
    pairs = pairs.join(truth, ["query_id", "item"], "left", maintain_order="left")
    hits = pairs.select("query_id", "item", score=noise + pl.col("grade").fill_null(0) / 50)
    hits = hits.sort("score", descending=True).group_by("query_id").head(30)
    hits.write_csv("engine.csv")
    assert "the run" in cli("train", "qrels.csv", *FILES, "--run", "engine.csv", *QUICK).err
    lists = cli("rank", "m.rw", "queries.csv", "--run", "engine.csv").table
    assert sorted(lists[:, :2].rows()) == sorted(hits[:, :2].rows())
    assert ndcg(truth, lists) > 1.2 * ndcg(truth, hits)
    assert "--run" in cli("rank", "m.rw", "queries.csv", status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give DATA"),
        (["qrels.csv", "--documents", "docs.csv"], "--queries"),
        (["qrels.csv", "--queries", "queries.csv"], "without --documents"),
        (["--documents", "docs.csv", "--forecast", "ndcg@10"], "without judgments"),
        (["--documents", "docs.csv", "--model", "ranksvm"], "learns from judgments"),
        (["--documents", "docs.csv", "--text", "body"], "no column 'body'"),
        (["--documents", "qrels.csv"], "appears again"),
        (["qrels.csv", *FILES, "--model", "ials"], "for a recommender"),
    ],
)
def test_a_mistake_is_named(cli, files, arguments, cause):
    assert cause in cli("train", *arguments, "--out", "m.rw", status=2).err


def test_items_are_found_by_their_titles(trained):
    items = rw.Items.from_frame({"item": ["new"], "title": ["zeppelin"], "tags": ["toy"]})
    assert trained.with_items(items).rank("zeppelin", 1)["zeppelin"] == ["new"]
    assert trained.importance()["importance"].sum() == pytest.approx(1)
