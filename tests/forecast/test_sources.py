"""Where the training lists come from: none from a model that saw what judges it."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.forecast.queries import cross_fitting
from rankwise.forecast.training import ListFold
from rankwise.forecast.users.future_likes import without_future_likes
from rankwise.pipeline.request import Request
from rankwise.synthetic.documents import generate_documents
from tests.models import films, fitted, queries

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")


def test_no_query_is_scored_by_a_ranker_that_trained_or_stopped_on_it(monkeypatch):
    train, valid = queries().split(0.3)
    ranker, marked = rw.LambdaMART(trees=3).fit(train, valid=valid), []
    plain_score = rw.LambdaMART.score

    def watched(self, data):
        if self is not ranker and len(data) < len(train):  # the whole set only sets the scale
            marked.extend(self.saw(data))
        return plain_score(self, data)

    monkeypatch.setattr(rw.LambdaMART, "score", watched)
    cross_fitting.cross_fit(ranker, [train, valid], 3, 1000, seed=0)
    assert len(marked) == len(queries()) and not any(marked)


def test_a_ranker_that_memorises_does_not_flatter_its_forecaster():
    rng = np.random.default_rng(0)

    def noise():
        return rw.Documents.from_arrays(
            rng.normal(size=(2000, 8)), np.arange(2000) // 20, rng.random(2000) < 0.15
        )

    train, new, ranker = noise(), noise(), rw.LambdaMART(trees=80, leaves=64, min_leaf=2)
    model = rw.Forecaster(ranker, method="lightgbm", folds=2).fit(train)
    seen, unseen = (rw.evaluate(d, model.rank(d), "ndcg@10")["ndcg@10"] for d in (train, new))
    assert seen > 0.9 > 0.5 > unseen
    assert model.predict(new)["forecast"].mean() == pytest.approx(unseen, abs=0.08)


def test_no_user_is_judged_on_a_like_that_the_model_saw(monkeypatch):
    plain_judged, checked = ListFold.judged, []

    def watched(self, *arguments, **options):
        known, truth = (
            self.pipeline.stage.histories.to_interactions().to_frame(),
            self.truth.to_frame(),
        )
        shared = truth.join(known, left_on=["query", "item"], right_on=["user", "item"])
        checked.append((truth.height, shared.height))
        return plain_judged(self, *arguments, **options)

    monkeypatch.setattr(ListFold, "judged", watched)
    model = rw.Forecaster(rw.IALS(factors=8), "ndcg@20", folds=2).fit(films()[0])
    assert checked and all(held > 500 and not shared for held, shared in checked)
    assert "20%" in model.stands_for_
    new = model.predict(
        {"user": ["new"] * 3, "item": model.model_.pipeline_.stage.catalogue.to_list()[:3]}
    )
    assert new["query"].to_list() == ["new"] and 0 < new["forecast"][0] < 1


@pytest.mark.parametrize("n", [1, 3, 10])
def test_lists_score_as_they_would_without_the_likes_to_come(n):
    rng, users, depth = np.random.default_rng(0), 6000, 2 * n + 5
    rate = rng.exponential(0.2, (users, 1)).clip(max=0.45) / np.log2(np.arange(depth) + 2)
    drawn = rng.random((users, depth))
    hit, to_come = (drawn < rate).ravel(), (drawn > 1 - rate).ravel()
    rows = pl.DataFrame({"at": np.arange(users * depth)}).select(
        query=pl.col("at") // depth, item=pl.col("at") % depth, rank=pl.col("at") % depth
    )
    longer = rw.Run.from_frame(rows)
    truth = rw.Judgments.from_frame(rows.select("query", "item", grade=pl.Series(hit * 1)))
    found = without_future_likes(longer.top(n), longer, truth, rng)
    assert (found.lengths == n).all()
    plain, said, real = (
        rw.evaluate(truth, run, f"p@{n}")[f"p@{n}"]
        for run in (longer, found, longer.keep(~to_come))
    )
    assert said == pytest.approx(real, rel=0.05) != plain


def test_the_popular_lists_counts_are_not_taken_for_a_models_scores():
    model = fitted("users")
    with pytest.warns(rw.RankwiseWarning, match="popular list"):
        lists = model.described(
            Request(users=[model.model_.pipeline_.stage.histories.users.to_list()[0], -1])
        ).lists
    assert lists.score[:20].all() and not lists.score[20:].any()


def test_a_model_that_exists_is_kept_and_its_own_queries_are_left_out():
    old, new = generate_documents(200)[0].split(0.5)
    ranker = rw.RankSVM(c=1).fit(old)
    with pytest.warns(rw.RankwiseWarning, match="Leaving out 100 of 200"):
        model = rw.Forecaster(ranker, prefit=True).fit(rw.Documents.concat([old, new]))
    assert model.model_.seen_ is ranker.seen_ and model.skill_["queries"][0] == 100
    with pytest.raises(rw.RankwiseError, match="not trained on"):
        rw.Forecaster(ranker, prefit=True).fit(old)


def another_system(count, seed):
    """Its scores spread out on easy queries."""
    documents, difficulty = generate_documents(count, seed=seed)
    ease = np.repeat(1.2 - difficulty, np.diff(documents.offsets))
    return documents, documents.ranked_by(documents.values[:, 0] * ease), difficulty


@pytest.mark.parametrize("method", ["blend", "wig"])
def test_scores_alone_are_enough_for_another_systems_run(method):
    (judged, run, _), (_, later, difficulty) = another_system(400, 0), another_system(200, 1)
    model = rw.Forecaster(method=method).fit(run=run.to_frame(), truth=judged.to_judgments())
    assert np.corrcoef(model.predict(later)["forecast"], difficulty)[0, 1] < -0.8
    with pytest.raises(rw.RankwiseError, match="cannot rank"):
        model.rank()


def test_the_commands_forecast_for_a_run_and_for_a_model(cli):
    for name, seed in [("old", 0), ("new", 1)]:
        documents, run, _ = another_system(150, seed)
        rw.write(documents, f"{name}.txt")
        rw.write(documents.to_judgments(), f"{name}.qrels")
        rw.write(run, f"{name}.trec")
        rw.write(run, f"{name}.csv")
    cli("train", "old.txt", "--model", "column:1", "--out", "column.rw")
    for data, source, later in [
        ("old.qrels", "old.trec", ["new.trec"]),
        ("old.qrels", "old.csv", ["new.csv"]),
        ("old.txt", "old.trec", ["new.txt", "--run", "new.trec"]),
        ("old.txt", "old.trec", ["new.trec"]),
        ("new.txt", "column.rw", ["old.txt"]),
    ]:
        said = cli("train", data, "--from", source, "--forecast", "nDCG@10", "--out", "f.rw").err
        assert "R²" in said and "τ" in said and "coverage" in said
        table = cli("forecast", "f.rw", *later).table
        assert table.columns == ["query", "measure", "forecast", "low", "high"]
        assert table.filter(pl.col("measure") == "nDCG@10").height == 150
        assert "kendall" in cli("info", "f.rw").out
