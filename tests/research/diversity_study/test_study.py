from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import rankwise as rw
from rankwise.diversity import METHODS
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.shop import generate_shop

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def shop():
    ratings, films = generate_ratings(300, 400, 9000)
    return ratings, films.with_columns(title=pl.lit(MARKUP + " $x^$"))


def test_every_method_and_model_is_compared_at_the_same_diversity(shop, tmp_path):
    ratings, films = shop
    results = rw.study_diversity(ratings, films, tmp_path, settings={"factors": 8}, n=10, gain=0.04)
    assert pl.read_csv(tmp_path / "results.csv", infer_schema_length=None).shape == results.shape
    assert set(METHODS) <= set(results["method"])
    assert set(results["model"]) == {"ials", "rankals", "ease", "stack", "random"}

    train, test = rw.Interactions.from_frame(ratings).split(by="random")
    test = test.keep(train.users.find(test.users)[test.user] >= 0)
    measures = ["ndcg@10", "ild@10", "ild@5", "eild@10"]
    plain = rw.IALS(factors=8).fit(train)
    aim = results.filter(model="ials", method="msd", target=0.04)["strength", "scale"].row(
        0, named=True
    )
    runs = {
        "plain": plain.rank(n=10),
        "msd": rw.diversify(plain.rank(n=50), films, 10, **aim),
    }
    expected = rw.evaluate(test, runs, measures, items=films)
    for method, rows in [("plain", results), ("msd", results.filter(target=0.04))]:
        for measure in measures:
            [value] = rows.filter(model="ials", method=method, measure=measure)["value"]
            assert value == pytest.approx(expected[method, measure])
    matched = results.filter(method="msd", target=0.04, measure="ild@10")
    assert matched["difference"].to_list() == pytest.approx([0.04] * 4, abs=0.005)

    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and MARKUP not in page and "://" not in page


def test_the_papers_preset_compares_both_item_steps(shop, cli):
    for name, frame in zip(("ratings.csv", "films.csv"), shop, strict=True):
        frame.write_csv(name)
    methods = ["--method", "mmr", "--method", "lapdq-min"]
    said = cli(
        "study",
        "diversity",
        "ratings.csv",
        "--items",
        "films.csv",
        "--preset",
        "paper",
        *methods,
        "--out",
        "s",
    ).err
    results = pl.read_csv("s/results.csv", infer_schema_length=None)
    assert "5 or more" in said and set(results["model"]) > {"rankals", "rankals as printed"}
    assert results.filter(method="mmr", strength=0.5, candidates=40).height


@pytest.mark.filterwarnings("ignore:.*get the trending list")
@pytest.mark.parametrize("task", [["--hide", "purchase"], ["--repeats"]])
def test_a_study_for_a_horizon_is_judged_on_the_last_window(task, cli):
    log, products = generate_shop(200, 150, 6000)
    log.write_csv("log.csv")
    products.write_csv("products.csv")
    flags = ["--horizon", "28d", "--events", "view=1,cart=3,purchase=10", *task]
    aim = ["-n", 10, "--gain", 0.03, "--gain-of", "ild@5", "--method", "msd"]
    cli(
        "study",
        "diversity",
        "log.csv",
        "--items",
        "products.csv",
        "--model",
        "trending",
        *flags,
        *aim,
        "--out",
        "s",
    )
    results = pl.read_csv("s/results.csv", infer_schema_length=None)
    [gain] = results.filter(method="msd", target=0.03, measure="ild@5")["difference"]
    assert gain == pytest.approx(0.03, abs=0.02)
    assert all(word in Path("s/report.html").read_text() for word in [*flags, "--gain-of ild@5"])

    cut = log["time"].max() - timedelta(days=28)
    before, after = log.filter(pl.col("time") <= cut), log.filter(pl.col("time") > cut)
    before.write_csv("before.csv")
    cli("train", "before.csv", "--model", "trending", *flags, "--out", "m.rw")
    after = after.join(before, "user", how="semi")
    if task != ["--repeats"]:
        after = after.join(before.filter(event="purchase"), ["user", "item"], how="anti")
    expected = rw.evaluate(after["user", "item"], rw.load("m.rw").rank(n=10), "ndcg@10")
    [value] = results.filter(method="plain", measure="ndcg@10")["value"]
    assert value == pytest.approx(expected["ndcg@10"])
