import polars as pl
import pytest

import rankwise as rw
from rankwise.diversity import METHODS
from rankwise.io.generated import generate_ratings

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

    train, test = rw.Interactions.from_frame(ratings).split()
    test = test.keep(train.users.find(test.users)[test.user] >= 0)
    measures = ["ndcg@10", "ild@10", "ild@5", "eild@10"]
    plain = rw.IALS(factors=8).fit(train)
    strength = results.filter(model="ials", method="msd", target=0.04)["strength"][0]
    runs = {
        "plain": plain.rank(n=10),
        "msd": rw.diversify(plain.rank(n=50), films, 10, strength=strength),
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
