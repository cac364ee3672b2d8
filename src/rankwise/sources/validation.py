"""Judging a source's settings on the task's folds, without seeing any test data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.core.types import Doubles
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.tasks import TrainingFold, TrainingSet
from rankwise.tasks.search import Ladder, Settings, best_settings
from rankwise.tasks.task import MOST_USERS

_DEPTH = 100  # it ranks settings as depth 20 does, with much less noise


@dataclass(frozen=True, eq=False)
class Validation:
    """Some folds. It is false if they ask too few users for a comparison to mean anything."""

    folds: list[TrainingFold]

    @staticmethod
    def of(training: TrainingSet, most: int = MOST_USERS, count: int | None = 1) -> "Validation":
        """Take the latest `count` folds, or with None the task's usual number."""
        return Validation(list(training.folds(most, count)))

    def __bool__(self) -> bool:
        return self.users >= FEWEST_USERS

    @property
    def users(self) -> int:
        """Those of the largest fold. The other folds ask much the same people."""
        return max(map(len, self.folds), default=0)

    def scores(self, train: Callable[[TrainingSet], FittedScorer]) -> Doubles:
        """Train on what each fold knows, and return each asked user's nDCG over a deep list.

        A fold counts for no more than the median one, so that one burst decides nothing.
        """
        usual, found = np.median([len(fold) for fold in self.folds]), []
        for fold in self.folds:
            with muted():
                scorer = train(fold.known)
            run = scorer.top(fold.asked, _DEPTH, exclusions_in(fold), fold.known.threads)
            found.append(fold.measured(run, f"ndcg@{_DEPTH}") * min(usual / len(fold), 1))
        return np.concatenate(found)

    def best(
        self, ladders: Mapping[str, Ladder], train: Callable[..., FittedScorer], **options: Any
    ) -> Settings:
        """Return the best settings for `train(known, **settings)`. See `best_settings`."""
        return best_settings(ladders, lambda at: self.scores(partial(train, **at)), **options)


def note_choice(model: str, settings: Settings) -> None:
    chosen = ", ".join(f"{name}={value:.4g}" for name, value in settings.items())
    note(f"{model} chose {chosen} on an inner hold-out.")


def exclusions_in(fold: TrainingFold) -> Exclusions:
    """Return what the asked users' lists must leave out."""
    return Exclusions(*fold.seen, fold.allowed)
