import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import NotFittedError, SettingError
from rankwise.sources.factors import Factorisation
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.shop import generate_shop
from rankwise.tasks import TrainingSet

FEW = {"factors": 40, "iterations": 6}


@pytest.fixture(scope="module")
def logs():
    """Yesterday's log has other codes: it is reversed, and lacks some users and items."""
    ratings, films = generate_ratings(600, 300, 18_000)
    log = ratings.select(pl.format("u{}", "user").alias("user"), "item", "timestamp")
    today, later = log.sort("timestamp").head(14_000), log.sort("timestamp").tail(4_000)
    yesterday = today.head(13_800).filter(pl.col("user") != "u1", pl.col("item") != 1).reverse()
    return yesterday.drop("timestamp"), today.drop("timestamp"), later.drop("timestamp"), films


def ndcg(model, truth):
    return rw.evaluate(truth, model.rank(), "ndcg@20")["ndcg@20"]


@pytest.mark.parametrize("model", [rw.IALS(**FEW), rw.RankALS()], ids=repr)
def test_factors_go_on_from_the_previous_ones_by_id(logs, model):
    yesterday, today, later, _ = logs
    before = model.clone().fit(yesterday)
    again, afresh = model.clone().fit(today, previous=before), model.clone().fit(today)
    row = before.pipeline_.stage.catalogue.find(again.pipeline_.stage.catalogue)
    old, new = before.item_factors_[row[row >= 0]], again.item_factors_[row >= 0]
    assert np.linalg.norm(new - old) < 0.25 * np.linalg.norm(old)
    assert np.abs(again.item_factors_[row < 0]).max() > 0
    assert ndcg(again, later) == pytest.approx(ndcg(afresh, later), rel=0.02)


@pytest.mark.parametrize(
    "model",
    [
        rw.IALS(),
        rw.EASE(),
        rw.Stack(candidates=25, trees=5),
        rw.Stack(candidates=25, trees=30, horizon="20d"),
        rw.Trending(horizon="20d"),
        rw.Again(horizon="20d"),
        rw.Sequential(),
    ],
    ids=repr,
)
def test_nothing_is_searched_for_again(model, monkeypatch, tmp_path):
    log, products = generate_shop(300, 150, 8_000)
    log = log.drop("event")
    model.clone().fit(log.head(7_900), items=products).save(tmp_path / "model.rw")
    before = rw.load(tmp_path / "model.rw")

    def folds(*_, **__):
        yield pytest.fail("It held out likes.")

    monkeypatch.setattr(TrainingSet, "folds", folds)
    again = model.clone().fit(log, items=products, previous=before)
    assert again.summary()["chosen"] == before.summary()["chosen"]
    assert again.get_params() == model.get_params()
    assert again.pipeline_.stage.histories.like_count > before.pipeline_.stage.histories.like_count


def test_no_inner_fit_starts_from_the_previous_model(logs, monkeypatch):
    yesterday, today, _, films = logs
    model = rw.Diversified(rw.IALS(**FEW), budget=0.05, n=10)
    before, fit, starts = model.clone().fit(yesterday, items=films), Factorisation.fit, []

    def noting(plan, training, penalty=None):
        starts.append((training.histories.like_count, training.previous is not None))
        return fit(plan, training, penalty)

    monkeypatch.setattr(Factorisation, "fit", noting)
    with pytest.warns(match="does not beat the mean"):
        rw.Forecaster(model, method="mean").fit(today, items=films, previous=before)
    assert len(starts) > 2
    assert all(resumed == (likes == len(today)) for likes, resumed in starts)


def test_a_model_learns_afresh_once_the_log_has_drifted(logs):
    today, model, drifts = logs[1], rw.IALS(**FEW), []
    model.fit(today.head(10_000))
    for rows in (11_000, 12_000, 14_000):
        drifts.append(model.fit(today.head(rows), previous=model).pipeline_.stage.drift)
    assert drifts == pytest.approx([1 / 11, 1 / 11 + 1 / 12, 0])
    np.testing.assert_array_equal(
        model.item_factors_, model.with_chosen_settings().fit(today).item_factors_
    )


def test_a_given_setting_wins_and_another_task_keeps_nothing(logs):
    yesterday, today, *_ = logs
    before = rw.IALS(**FEW, alpha=2).fit(yesterday)
    narrower = rw.IALS(factors=8).fit(today, previous=before)
    assert narrower.chosen_ == before.chosen_ | {"factors": 8}
    other = rw.IALS(factors=8, repeats=True)
    assert other.clone().fit(today, previous=before).chosen_ == other.fit(today).chosen_


def test_a_regulariser_neither_gives_nor_takes_factors(logs):
    yesterday, today, _, films = logs
    plain = rw.RankALS(factors=8)
    diverse = rw.Diversified(plain, "lapdq-min", strength=1e-4)
    for first, second in [(plain, diverse), (diverse, plain)]:
        before = first.clone().fit(yesterday, items=films)
        again = second.clone().fit(today, items=films, previous=before).rank()
        np.testing.assert_array_equal(
            again.score, second.clone().fit(today, items=films).rank().score
        )


def test_the_previous_model_must_be_a_fitted_one_of_the_same_kind(logs):
    with pytest.raises(SettingError, match="previous model is popular"):
        rw.IALS().fit(logs[1], previous=rw.Popular().fit(logs[0]))
    with pytest.raises(NotFittedError):
        rw.IALS().fit(logs[1], previous=rw.IALS())
