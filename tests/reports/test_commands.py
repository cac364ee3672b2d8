"""The command that a report opens with is run, and must train what the report judged."""

import html
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import rankwise as rw
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.shop import generate_shop

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    """Drawing them would take most of these tests' time."""
    monkeypatch.setattr("rankwise.reports.report.to_png", lambda figure: b"")


def text_in(folder, pattern):
    return html.unescape(re.search(pattern, Path(folder, "report.html").read_text())[1])


def trained_as_printed(cli, folder):
    program, *arguments = shlex.split(text_in(folder, "<code>(.*?)</code>"))
    assert program == "rankwise"
    cli(*arguments)
    return rw.load("model.rw")


def test_a_diversity_studys_command_reproduces_its_row(cli):
    ratings, films = generate_ratings(120, 150, 3000)
    log = ratings.select(a=pl.nth(0), b=pl.nth(1))
    log.write_csv("my log.csv")
    words = pl.col("genres").cast(pl.String).str.replace_all(r"\W", " ")
    films.select(b=pl.nth(0), about=words).write_csv("films.csv")
    reading = [
        "my log.csv",
        "--items",
        "films.csv",
        "--columns",
        "user=a,item=b",
        "--text",
        "about",
    ]
    model = ["--model", "ials", "--set", "factors=4", "--set", "iterations=3", "--seed", 3]
    aim = ["--method", "mmr", "-n", 5, "--candidates", 100, "--gain", 0.0525]
    cli("study", "diversity", *reading, *model, *aim, "--out", "study")

    whole = rw.read_interactions("my log.csv", columns="user=a,item=b")
    train, test = whole.split(0.2, by="random", seed=3)
    train.to_frame().select(a="user", b="item").write_csv("my log.csv")
    lists = trained_as_printed(cli, "study").rank()
    test = test.keep(train.users.find(test.users)[test.user] >= 0)
    results = pl.read_csv("study/results.csv", infer_schema_length=None)
    [value] = results.filter(method="mmr", target=0.0525, measure="ndcg@5")["value"]
    assert rw.evaluate(test, lists, "ndcg@5")["ndcg@5"] == pytest.approx(value)


def test_a_diversity_study_that_falls_short_gives_a_command_that_does_not(cli):
    ratings, films = generate_ratings(60, 80, 1200)
    ratings.write_csv("log.csv")
    films.write_csv("films.csv")
    flags = ["--items", "films.csv", "--model", "popular", "--method", "mmr", "-n", 5]
    cli("study", "diversity", "log.csv", *flags, "--gain", 0.9, "--out", "study")
    assert text_in("study", '"lead">(.*?)<').startswith("No method")
    cli(*shlex.split(text_in("study", "<code>(.*?)</code>"))[1:])
    assert text_in("study", "<code>(.*?)</code>").startswith("rankwise train log.csv")


def test_a_backtest_opens_with_its_verdict_in_one_unit_and_trains_its_best_model(cli):
    log, _ = generate_shop(150, 60, 3000)
    log.rename({"user": "who"}).write_csv("log.csv")
    flags = ["--horizon", "56d", "--windows", 1, "--repeats", "--columns", "user=who"]
    models = ["--model", "ease", "--set", "regularisation=7", "--baseline", "trending"]
    table = cli("backtest", "log.csv", *flags, *models, "--out", "out").table
    best = table.row(0, named=True)
    base = table.filter(model="trending")["ndcg@20"].item()
    verdict = text_in("out", '"lead">(.*?)<')
    assert verdict.startswith(f"“{best['model']}” beat the baseline")
    shares = [float(each) / 100 for each in re.findall(r"\+([\d.]+)%", verdict)]
    assert shares == pytest.approx(
        [best[k] / base for k in ("difference", "low", "high")], abs=0.01
    )

    opening = text_in("out", r"(?s)<main>(.*?)<table>")
    assert "nDCG is a list's accuracy" in opening and "liked lately" in opening

    model = trained_as_printed(cli, "out")
    assert (model.kind, model.horizon, model.repeats) == (best["model"], "56d", True)


def test_a_command_reads_its_file_as_the_study_did(cli):
    log, _ = generate_shop(60, 40, 900)
    log = log.filter(pl.col("time").dt.day() <= 12)  # so that a date may be read either way
    log.with_columns(pl.col("time").dt.strftime("%d/%m/%Y")).write_csv("log.csv", separator="\t")
    style = ["--separator", "tab", "--dates", "day-first"]
    cli("backtest", "log.csv", "--horizon", "56d", "--windows", 1, *style, "--out", "out")
    assert " ".join(style) in text_in("out", "<code>(.*?)</code>")
    assert trained_as_printed(cli, "out").summary()["data"]["newest event"].startswith("2024-06-1")


def test_a_backtest_does_not_word_a_tie_as_a_loss(tmp_path):
    log, _ = generate_shop(60, 40, 900)
    twins = {"old": "trending", "new": "trending"}
    rw.backtest(log, twins, horizon="56d", windows=1, baseline="old", out=tmp_path)
    assert text_in(tmp_path, '"lead">(.*?)<').startswith("There is no clear difference between")


def test_a_forecast_study_finds_the_same_in_any_order_of_flags_and_trains_its_best(cli):
    rw.write(generate_documents(100, 4, length=8)[0], "rows.txt")
    flags = [("--ranker", f"column:{at}") for at in (2, 1)] + [("-m", "p@5"), ("-m", "ndcg@5")]
    flags += [("--forecaster", name) for name in ("wig", "top-score")]
    pages = []
    for order in (flags, flags[::-1]):
        words = [word for pair in order for word in pair]
        cli("study", "forecast", "rows.txt", *words, "--fold", 1, "--out", "study")
        pages.append(text_in("study", r"(?s)<body>(.*)<footer>"))
    assert pages[0] == pages[1]
    overall = pl.read_csv("study/overall.csv").filter(ranker="column:1")
    assert overall["r2"].is_sorted(descending=True)
    recipe = trained_as_printed(cli, "study").recipe_
    assert (recipe["model"], recipe["forecaster"]) == ("column:1", overall["forecaster"][0])
