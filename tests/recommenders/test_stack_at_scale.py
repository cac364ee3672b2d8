"""What keeps a large log's stack cheap: shared folds, silent sources, and learning on a sample."""

import weakref
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.core.ragged import falling_order, offsets_of, row_of_each
from rankwise.core.sharing import sharing_work
from rankwise.sources import ials
from rankwise.sources.neighbours import Neighbours
from rankwise.sources.trends import with_trend
from rankwise.stack import fitting, learning, plan
from rankwise.synthetic.shop import generate_shop
from rankwise.tasks import training

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

LOG, ITEMS = generate_shop(users=1500, items=300, events=40_000)
TASK = {"horizon": "28d", "repeats": True}


def stack():
    return rw.Stack(**TASK, factors=8, trees=20, candidates=20)


def calls_of(monkeypatch, owner, name):
    calls, plain = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or plain(*given))
    return calls


def test_a_card_changes_no_list_and_fits_no_sources_twice(monkeypatch):
    alone = stack().fit(LOG).rank()
    calls = calls_of(monkeypatch, plan.StackPlan, "first_stage")
    model = rw.train(LOG, model=stack())
    assert model.card_ is not None and model.rank().to_frame().equals(alone.to_frame())
    sizes = [call[1].size for call in calls]
    assert len(sizes) == len(set(sizes)) == 5  # the whole log, three folds, and one for the copy


def test_a_shared_copy_knows_nothing_of_its_window(monkeypatch):
    copies = calls_of(monkeypatch, fitting._Fit, "_copy_at")

    def lists_of_copy(log):
        with sharing_work():
            whole = stack().fit(log).pipeline_.stage.training_set(0, None)
            return stack().fit_on(with_trend(next(whole.folds()).known)).rank().to_frame()

    is_late = pl.col("time") > pl.col("time").max() - timedelta(28)
    favourite = LOG["item"].mode()[0]
    changed = LOG.with_columns(item=pl.when(is_late).then(pl.lit(favourite)).otherwise("item"))
    assert lists_of_copy(LOG).equals(lists_of_copy(changed)) and len(copies) == 2


def test_a_budget_gives_one_strength_with_a_card_or_without():
    model = rw.Diversified(stack(), budget=0.05)
    trained = rw.train(LOG, model=stack(), items=ITEMS, budget=0.05)
    assert trained.strength_ == model.fit(LOG, items=ITEMS).strength_


def test_no_sources_are_kept_where_no_copy_can_use_them(monkeypatch):
    alive, most, plain = weakref.WeakSet(), [], plan.StackPlan.first_stage

    def watched(*given):
        alive.add(first := plain(*given))
        most.append(len(alive))
        return first

    monkeypatch.setattr(plan.StackPlan, "first_stage", watched)
    rw.train(LOG, model=stack().set_params(horizon="none", ease_regularisation=50, trees=0))
    assert len(most) == 4 and max(most) <= 2


def test_a_row_of_neighbours_is_no_longer_than_the_catalogue():
    with pytest.raises(InputError, match="too long"):
        Neighbours(np.array([0, 9, 9]), np.ones(9, np.int32), np.ones(9, np.float32)).verify()


def test_silent_sources_cost_next_to_nothing_and_stay_silent(monkeypatch, tmp_path):
    every = stack().set_params(candidates=60).fit(LOG)
    monkeypatch.setattr(learning, "_FEWEST_TO_PRUNE", 0)
    fewer = every.clone().fit(LOG)
    silent = fewer.pipeline_.stage.scorer.first.silent
    assert silent and not every.pipeline_.stage.scorer.first.silent
    assert fewer.rank().chance.sum() == pytest.approx(every.rank().chance.sum(), rel=0.01)
    fewer.save(tmp_path / "m.rw")
    again = every.clone().fit(LOG, previous=rw.load(tmp_path / "m.rw"))
    assert again.pipeline_.stage.scorer.first.silent == silent


@pytest.mark.parametrize("horizon", ["28d", "none"])
def test_a_combiner_from_a_sample_suits_the_sources_of_the_whole(monkeypatch, tmp_path, horizon):
    is_timed = horizon != "none"
    cut = {"horizon": horizon} if is_timed else {"by": "random"}
    train, test = rw.Interactions.from_frame(LOG).split(**cut)
    model = stack().set_params(horizon=horizon, repeats=is_timed)
    whole, events = model.clone().fit(train).rank(), 15_000 if is_timed else 9000
    of_sample = model.clone().fit_on(model.prepared(train, None, None).sample(events)).rank()
    monkeypatch.setattr(fitting, "_FEWEST_SAMPLED", 0)
    monkeypatch.setattr(fitting, "_MOST_SAMPLED", events)
    model.fit(train).save(tmp_path / "m.rw")
    opened = rw.load(tmp_path / "m.rw")
    assert opened.pipeline_.stage.scorer.combiner.rescaling is not None
    found = rw.evaluate(test, {"whole": whole, "sample": opened.rank()}, "ndcg@20")
    assert found["sample", "ndcg@20"] > 0.95 * found["whole", "ndcg@20"]
    same_users = opened.rank(users=of_sample.queries)
    assert same_users.chance.mean() == pytest.approx(of_sample.chance.mean(), rel=0.15)


def test_a_large_log_is_searched_once_on_a_sample_before_its_cards_window(monkeypatch):
    monkeypatch.setattr(training, "_FEWEST_TRIED", 20_000)
    searches = calls_of(monkeypatch, ials.IALS, "_search")
    assert rw.train(LOG, model="ials", horizon="28d").card_ is not None
    ((_, searched, _),) = searches
    end = rw.Trending().fit(LOG).pipeline_.stage.histories.timeline.end
    assert searched.size < 20_000 and searched.timeline.end <= end - timedelta(28).total_seconds()


def test_rows_are_ordered_as_a_stable_sort_would():
    rng = np.random.default_rng(0)
    offsets = offsets_of(rng.integers(0, 40, 300))
    value = rng.normal(size=offsets[-1]).round(2)
    value[rng.integers(len(value), size=30)] = rng.choice([np.nan, np.inf, -np.inf], 30)
    assert (falling_order(offsets, value) == np.lexsort((-value, row_of_each(offsets)))).all()
