import pytest

import rankwise as rw
from rankwise.sources.ials import CLEAR_GAIN, Trials
from rankwise.sources.validation import Validation
from rankwise.tasks.search import Ladder, best_settings
from tests.models import films


def test_with_no_horizon_repeats_do_not_sway_the_search():
    data = films(300, 200, 8000)[0]
    assert (
        rw.IALS(horizon="none", repeats=True).fit(data).chosen_
        == rw.IALS(horizon="none").fit(data).chosen_
    )


def test_a_stack_for_a_horizon_tunes_only_what_it_reads():
    assert "ease_regularisation" in rw.Stack().tunable()
    assert "ease_regularisation" not in rw.Stack(horizon="28d").tunable()


@pytest.mark.parametrize("factors", [16, 48])
@pytest.mark.parametrize("first", [110, 80, 6])
def test_trials_that_go_on_from_each_other_stop_where_whole_fits_gain_little_more(factors, first):
    held = Validation.of(rw.IALS(horizon="none").prepared(films(1500, 400, 40_000)[0], None, None))
    trials, known = Trials(held), held.folds[0].known

    def model(step):
        return rw.IALS(factors=factors, alpha=5, regularisation=first * 1.35**step)

    reached = best_settings(
        {"step": Ladder(range(-6, 7), 0)},
        lambda at: trials.scores(model(at["step"]).plan(known)),
        margin=CLEAR_GAIN - 1,
    )["step"]
    lower, own, higher = (held.scores(model(reached + s).train_scorer).mean() for s in (-1, 0, 1))
    assert own > 0.97 * max(lower, higher)


def test_the_settings_that_a_search_chose_give_the_same_model_again():
    data = films(300, 200, 8000)[0]
    searched = rw.IALS().fit(data)
    assert (rw.IALS(**searched.chosen_).fit(data).item_factors_ == searched.item_factors_).all()
