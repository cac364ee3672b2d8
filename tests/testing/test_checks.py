"""Each check of the importable suite fails on the fault that it is there for."""

import itertools
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from rankwise.testing import CHECKS, ContractError, Subject, check_recommender

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


class Neighbours:
    """A sound scorer: how often an item goes with the user's likes."""

    def fit(self, histories, items):
        likes = histories.like_matrix().toarray()
        self.together = likes.T @ likes

    def score(self, histories, items):
        return histories.like_matrix() @ self.together[:, items]


class NothingButNaN(Neighbours):
    def score(self, histories, items):
        return super().score(histories, items) * np.nan


class ByPosition(Neighbours):
    def score(self, histories, items):
        return super().score(histories, np.arange(len(items)))


class OtherVectors(Neighbours):
    def item_vectors(self):
        return self.together

    def user_vectors(self, histories):
        return histories.like_matrix().toarray() * 2


class ByRow(Neighbours):
    def fit(self, histories, items):
        super().fit(histories, items)
        self.scores = super().score(histories, slice(None))

    def score(self, histories, items):
        return self.scores[: len(histories), items]


class ById(ByRow):
    def fit(self, histories, items):
        super().fit(histories, items)
        self.users = histories.users

    def score(self, histories, items):
        return self.scores[self.users.find(histories.users)][:, items]


class LearnsAsItRanks(Neighbours):
    def score(self, histories, items):
        self.together += histories.popularity
        return super().score(histories, items)


class Unseeded(Neighbours):
    def fit(self, histories, items):
        super().fit(histories, items)
        self.together += np.random.default_rng().random(self.together.shape)


class SharedState(Neighbours):
    def fit(self, histories, items):
        super().fit(histories, items)
        SharedState.scale = histories.like_count

    def score(self, histories, items):
        return super().score(histories, items) / self.scale


class Scribbles(Neighbours):
    def fit(self, histories, items):
        histories.like_matrix().data *= 40
        super().fit(histories, items)


class InfiniteWhenTiny(rw.Popular):
    def rank(self, *given, **named):
        run = super().rank(*given, **named)
        return replace(run, score=run.score * (np.inf if len(run) < 3 else 1))

    def repeats_in(self, reading):
        return True


class ListsSeenItems(rw.Popular):
    def rank(self, *given, **named):
        return super().rank(*given, **named, keep_seen=True)


class IgnoresBans(rw.Popular):
    def rank(self, *given, exclude=None, **named):
        return super().rank(*given, **named)


class SkipsTheBestWhenShort(rw.Popular):
    def rank(self, data=None, n=20, **named):
        best = self.pipeline_.stage.catalogue.to_list()[
            self.pipeline_.stage.histories.popularity.argmax()
        ]
        return super().rank(data, n, exclude=[best] if n < 20 else None, **named)


class ShortForStrangers(rw.Popular):
    def rank(self, data=None, n=20, **named):
        return super().rank(data, 1 if named.get("users") else n, **named)


class SavesAnotherModel(rw.Popular):
    def save(self, path):
        rw.EASE().fit(self.pipeline_.stage.histories.to_interactions()).save(path)


FAULTS = [
    ("lists_are_full_and_unseen", NothingButNaN()),
    ("lists_are_full_and_unseen", ListsSeenItems()),
    ("scores_ignore_the_other_items", ByPosition()),
    ("lists_carry_the_models_scores", OtherVectors()),
    ("a_short_list_starts_a_long_one", SkipsTheBestWhenShort()),
    ("lists_ignore_the_other_users", ByRow()),
    ("equal_histories_get_equal_lists", ById()),
    ("an_unknown_user_gets_a_list", ShortForStrangers()),
    ("rules_are_obeyed", IgnoresBans()),
    ("ranking_changes_nothing", LearnsAsItRanks()),
    ("training_repeats_exactly", Unseeded()),
    ("fits_share_nothing", SharedState()),
    ("training_leaves_the_data_alone", Scribbles()),
    ("tiny_logs_train_or_are_refused", InfiniteWhenTiny()),
    ("a_saved_model_gives_the_same_lists", SavesAnotherModel()),
]


def test_a_sound_scorer_passes_and_is_left_unfitted():
    scorer = Neighbours()
    check_recommender(scorer)
    assert vars(scorer) == {}


@pytest.mark.parametrize(("check", "model"), FAULTS, ids=[type(m).__name__ for _, m in FAULTS])
def test_a_fault_fails_its_check(check, model):
    with pytest.raises(ContractError):
        CHECKS[check](Subject(model))


def test_every_check_has_a_fault_that_fails_it():
    assert {check for check, _ in FAULTS} == set(CHECKS)


def test_one_error_names_each_failed_check_and_checks_can_be_skipped():
    with pytest.raises(ContractError, match=r"1 of 14 .*\n  equal_histories.*from the history"):
        check_recommender(ById())
    check_recommender(ById(), skip=["equal_histories_get_equal_lists"])
    with pytest.raises(rw.RankwiseError, match="Did you mean 'rules_are_obeyed'"):
        check_recommender(ById(), skip=["rules_obeyed"])


def test_an_exception_in_a_scorer_is_reported_with_its_cause():
    calls = itertools.count()

    class Fragile(Neighbours):
        def score(self, histories, items):
            return super().score(histories, items) if next(calls) < 2 else {}["row"]

    with pytest.raises(ContractError, match="KeyError: 'row'") as caught:
        check_recommender(Fragile())
    assert isinstance(caught.value.__cause__, KeyError)


def test_the_suite_imports_without_pytest():
    code = "import sys; sys.modules['pytest'] = None; from rankwise.testing import CHECKS"
    subprocess.run([sys.executable, "-c", code], check=True)
