import pytest

import rankwise as rw
from rankwise.sources.trials import CLEAR_GAIN, Trials
from rankwise.tasks.folds import HoldOut, climb
from tests.models import films


def test_with_no_horizon_repeats_do_not_sway_the_search():
    data = films(300, 200, 8000)[0]
    assert rw.IALS(repeats=True).fit(data).chosen_ == rw.IALS().fit(data).chosen_


def test_a_stack_for_a_horizon_tunes_only_what_it_reads():
    assert "ease_regularisation" in rw.Stack().tunable()
    assert "ease_regularisation" not in rw.Stack(horizon="28d").tunable()


@pytest.mark.parametrize("factors", [16, 48])
@pytest.mark.parametrize("first", [110, 80, 6])
def test_trials_that_go_on_from_each_other_stop_where_whole_fits_gain_little_more(factors, first):
    held = HoldOut.of(rw.IALS().prepared(films(1500, 400, 40_000)[0], None, None))
    trials, moves = Trials(held), [lambda at: at + 1, lambda at: at - 1] * 2

    def model(step):
        return rw.IALS(factors=factors, alpha=5, regularisation=first * 1.35**step)

    reached = climb(0, moves, lambda at: trials.score(model(at).plan(held.rest)), CLEAR_GAIN)
    lower, own, higher = (held.score(model(reached + step).train_scorer) for step in (-1, 0, 1))
    assert own > 0.97 * max(lower, higher)


def test_the_settings_that_a_search_chose_give_the_same_model_again():
    data = films(300, 200, 8000)[0]
    searched = rw.IALS().fit(data)
    assert (rw.IALS(**searched.chosen_).fit(data).item_factors_ == searched.item_factors_).all()
