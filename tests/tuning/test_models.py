import logging
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import rankwise as rw
from rankwise.core.errors import InputError, SettingError
from rankwise.model.spaces import Choice
from rankwise.synthetic.ratings import generate_ratings
from rankwise.tuning.journal import fingerprint
from tests.rankers.samples import ndcg, planted


def likes():
    return rw.Interactions.from_frame(generate_ratings(users=150, items=80, ratings=3000)[0])


def tuned(kind, journal=None):
    model, data = (rw.LambdaMART(trees=9), planted()) if kind == "ranker" else (rw.EASE(), likes())
    return rw.tune(model, data, trials=7, journal=journal)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
@pytest.mark.parametrize("kind", ["ranker", "recommender"])
def test_a_killed_search_resumes(kind, tmp_path, caplog):
    script = f"""
import os, signal
from rankwise.tuning import hyperband
from tests.tuning.test_models import tuned
run = hyperband._run
def run_or_die(objective, number, *more):
    if number == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return run(objective, number, *more)
hyperband._run = run_or_die
tuned({kind!r}, {str(tmp_path / "journal")!r})
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL
    with caplog.at_level(logging.INFO, "rankwise"):
        resumed = tuned(kind, tmp_path / "journal")
    assert "Took 4 finished trials" in caplog.text
    assert resumed.get_params() == tuned(kind).get_params()


def test_other_data_does_not_reuse_a_journal(tmp_path, caplog):
    data = planted()
    with caplog.at_level(logging.INFO, "rankwise"):
        for given in [
            data,
            replace(data, grade=2 - data.grade),
            replace(data, values=-data.values),
        ]:
            rw.tune(rw.RankSVM(), given, trials=2, journal=tmp_path / "journal")
    assert "Best of 2" in caplog.text and "Took" not in caplog.text


def test_sparse_rows_are_told_apart_without_being_made_dense():
    data = planted()
    one, other = (replace(data, values=csr_array(data.values * sign)) for sign in (1, -1))
    assert fingerprint(one) != fingerprint(other)
    assert "_values" not in vars(one)


def test_a_tuned_ranker_beats_its_defaults_on_the_validation_data():
    train, valid = planted(queries=8, features=12), planted(features=12, seed=1)
    best = rw.tune(rw.LambdaMART(trees=20), train, valid=valid, trials=12)
    assert not best.is_fitted
    scores = [ndcg(m.fit(train, valid=valid), valid) for m in (best, rw.LambdaMART(trees=20))]
    assert scores[0] > scores[1]


def test_a_tuned_recommender_beats_its_defaults_on_the_validation_data():
    train, valid = likes().split(0.2)
    best = rw.tune(rw.RankALS(), train, valid=valid, trials=10)
    runs = {"tuned": best.fit(train).rank(), "plain": rw.RankALS().fit(train).rank()}
    means = rw.evaluate(valid, runs, ["ndcg@20"])
    assert means["tuned", "ndcg@20"] > means["plain", "ndcg@20"]


@pytest.mark.parametrize(
    "model", [rw.RankSVM(), rw.LambdaMART(), rw.RankNet(), rw.RankALS(), rw.IALS(), rw.EASE()]
)
def test_the_ends_of_each_space_are_settings_that_the_model_accepts(model):
    for name, values in model.search_space.items():
        for value in values.values if isinstance(values, Choice) else [values.low, values.high]:
            assert model.clone(**{name: value}).get_params()[name] == value


def test_what_the_user_set_stays_and_the_stopping_point_is_kept():
    best = rw.tune(rw.LambdaMART(leaves=5), planted(), trials=4, fixed=["learning_rate"])
    assert (best.leaves, best.learning_rate) == (5, 0.05)
    assert 1 <= best.trees < 1000
    assert rw.tune(rw.RankNet(patience=1), planted(), trials=2).epochs < 100


def test_a_wrappers_model_is_tuned_inside_it():
    wrapper = rw.tune(rw.Forecaster(rw.RankSVM(), "p@5"), planted(), trials=3)
    assert wrapper.measures == "p@5" and wrapper.model.c is not None


def test_what_cannot_be_tuned_says_so():
    data = planted()
    with pytest.warns(rw.RankwiseWarning, match="nothing to tune"):
        assert rw.tune(rw.RankSVM(c=2), data).c == 2
    with pytest.raises(SettingError, match="measure of accuracy"):
        rw.tune(rw.RankSVM(), data, measure="ild@10")
    with pytest.raises(InputError, match="two different grades"):
        rw.tune(rw.RankSVM(), replace(data, grade=np.zeros(len(data.item))))
