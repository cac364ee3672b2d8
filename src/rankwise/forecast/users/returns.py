"""The chance that a user comes back within the horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.progress import note
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Doubles, Mask
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.splits import sample_rows
from rankwise.forecast import skill
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.scale import Scale, require_scale
from rankwise.forecast.users.times import HABIT_SIGNALS, habit_signals
from rankwise.rankers.calibration import logistic
from rankwise.tasks import TrainingSet

_MOST_USERS = 20_000  # of a window, to learn from


class Returns(NamedTuple):
    """Users known at the start of one window: their HABIT_SIGNALS, and who came back in it."""

    habits: Doubles
    came_back: Mask

    @staticmethod
    def of(known: Histories, came: Ids, span: float, most: int, seed: int) -> "Returns":
        """Take a sample of the users whom a window's model knew. `came` names all who came."""
        users = known.take(sample_rows(np.flatnonzero(~known.cold), most, seed))
        return Returns(_habits(users, span), came.find(users.users) >= 0)


@dataclass(frozen=True, eq=False)
class ReturnModel(Stored, kind="forecast-return-model"):
    """A logistic regression on each habit and its square.

    Attributes:
        scale: The habits' scale.
        weights: [the habits, their squares, a constant].
        skill: How it fared on the latest window when fitted on the others, if there were any.
    """

    scale: Scale
    weights: Doubles
    skill: dict[str, Any]

    @staticmethod
    def fit(windows: Sequence[Returns]) -> "ReturnModel":
        """Learn from windows, the latest first."""
        found = _fitted(windows)
        if len(windows) == 1:
            return found
        latest, earlier = windows[0], windows[1:]
        chance, came = _fitted(earlier).of_habits(latest.habits), latest.came_back.astype(float)
        usual = np.concatenate([window.came_back for window in earlier]).mean()
        rate, mean, brier = float(came.mean()), float(chance.mean()), skill.mse(chance, came)
        base = skill.mse(np.full(len(came), usual), came)
        found.skill.update(
            users=len(came), came_back=rate, mean_chance=mean, brier=brier, base_rate_brier=base
        )
        note(
            f"In the latest window {rate:.1%} of the known users came back, and their mean chance "
            f"was {mean:.1%}. Its Brier score is {brier:.3f}, against {base:.3f} for one rate "
            "for all."
        )
        return found

    def chances(self, lists: RankedLists) -> Doubles:
        """Return the chance for each list's user."""
        return self.of_habits(lists.with_signals(HABIT_SIGNALS).signals)

    def of_habits(self, habits: Doubles) -> Doubles:
        return logistic(_terms(self.scale, habits) @ self.weights[:-1] + self.weights[-1])

    def verify(self) -> None:
        require_scale(self.scale, len(HABIT_SIGNALS))
        require_finite("the chance of return", self.weights, np.float64, 2 * len(self.scale) + 1)
        require(isinstance(self.skill, dict), "the chance of return has no skill")


def chances_of_return(training: TrainingSet) -> Doubles | None:
    """Return each user's chance of a like in the next window, where the task has windows."""
    histories = training.histories
    span = training.task.span(histories.timeline)
    if span is None:
        return None
    windows = [
        Returns.of(fold.known.histories, fold.truth.queries, span, _MOST_USERS, training.seed)
        for fold in training.folds(len(histories))
    ]
    if not windows:
        return None
    return np.where(histories.cold, 0, _fitted(windows).of_habits(_habits(histories, span)))


def _habits(users: Histories, span: float) -> Doubles:
    assert users.timeline is not None
    return np.array(list(habit_signals(users.timeline, span).values())).T


def _fitted(windows: Sequence[Returns]) -> ReturnModel:
    from sklearn.linear_model import LogisticRegression

    habits = np.concatenate([window.habits for window in windows])
    scale = Scale.of(habits)
    # One average user who came back and one who did not, so that neither outcome is ever absent.
    terms = np.vstack([_terms(scale, habits), np.zeros((2, 2 * len(scale)))])
    came_back = np.concatenate([*(window.came_back for window in windows), [True, False]])
    line = LogisticRegression(max_iter=300).fit(terms, came_back)
    return ReturnModel(scale, np.r_[line.coef_[0], line.intercept_].astype(np.float64), {})


def _terms(scale: Scale, habits: Doubles) -> Doubles:
    standard = scale.apply(habits)
    return np.concatenate([standard, standard**2 / 2], axis=1, dtype=np.float64)
