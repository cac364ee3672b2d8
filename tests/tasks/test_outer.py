"""The folds of backtests and studies are those that `split` would write."""

import pytest

import rankwise as rw
from rankwise.tasks import NextStep, RandomShare, TimeWindow
from rankwise.tasks.outer import outer_folds
from tests.logs import shoppers


@pytest.mark.parametrize(
    ("task", "how"),
    [
        (RandomShare(share=0.3), {"test": 0.3, "seed": 4}),
        (TimeWindow(length="14d"), {"horizon": "14d"}),
        (NextStep(), {"horizon": "next"}),
    ],
)
def test_a_tasks_last_outer_fold_is_its_split(task, how):
    log = rw.Interactions.from_frame(shoppers(users=60))
    train, test = log.split(**how)
    [fold] = outer_folds(task, log.events, 1, seed=4)
    assert fold.known.events.to_frame().equals(train.events.to_frame())
    assert fold.likes.to_frame().equals(test.events.to_frame())
