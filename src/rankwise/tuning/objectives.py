"""What a trial is for each kind of model: the space, the fit and the loss on held-out queries."""

from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.progress import muted
from rankwise.core.types import Frame
from rankwise.data.coerce import as_documents, as_interactions, as_items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.accuracy import per_query
from rankwise.measures.measure import Measure
from rankwise.rankers import Ranker
from rankwise.rankers.base import Report, has_preference
from rankwise.rankers.validation import validation_for
from rankwise.sources.base import Recommender
from rankwise.sources.validation import exclusions_in
from rankwise.tasks import JudgedQueries
from rankwise.tasks.training import given_fold

_MOST_USERS = 20_000  # enough to tell trials apart


class RankerObjective:
    """Trains on `data`, and both stops and scores on `valid`, or on a fifth of the queries."""

    usual_measure = "ndcg@10"

    def __init__(self, model: Ranker, data: Frame, valid: Frame, items: Frame) -> None:
        self.model, self.train, self.own_split = model, as_documents(data), valid is None
        if self.own_split:
            fold = next(JudgedQueries(seed=model.seed).folds(self.train), None)
            if fold is None:
                raise InputError("Tuning needs at least two queries.")
            self.train, self.valid = fold.known, fold.asked
        else:
            self.valid = validation_for(self.train, valid)
        if not has_preference(self.train).any() or not has_preference(self.valid).any():
            raise InputError(
                "Tuning needs training and validation queries that have two different grades. "
                "Give more queries, or train without tuning."
            )
        self.identity = self.train, self.valid
        self.steps = model.most_steps()

    def loss(self, settings: dict[str, Any], measure: Measure, report: Report) -> float:
        fitted = self.model.clone(**settings).learn(self.train, self.valid, report)
        return _loss(measure, fitted.rank(self.valid), self.valid.to_judgments())

    def finish(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Fix what the inner split chose, since the caller's own fit will have no such data."""
        if not self.own_split:
            return settings
        losses: list[float] = []
        fitted = self.model.clone(**settings)
        fitted.learn(self.train, self.valid, lambda _, loss: losses.append(loss))
        return settings | fitted.chosen_settings(losses)


class RecommenderObjective:
    """Trains on `data` and scores on `valid`, or else on the latest fold of the model's task.

    A factor model is first fitted with three iterations, and a weak trial ends there.
    """

    usual_measure = "ndcg@20"
    steps = 3

    def __init__(self, model: Recommender, data: Frame, valid: Frame, items: Frame) -> None:
        log, described = as_interactions(data), None if items is None else as_items(items)
        with muted():  # the caller's own fit says what was inferred
            training = model.training_set(log, described)
        if valid is None:
            fold = next(training.folds(_MOST_USERS), None)
        else:
            fold = given_fold(training, as_interactions(valid), _MOST_USERS)
        if not fold:
            raise InputError("Tuning needs users with likes in both training and validation data.")
        self.model, self.fold = model, fold
        self.identity = log, fold.truth, described, training.task

    def loss(self, settings: dict[str, Any], measure: Measure, report: Report) -> float:
        fold, depth = self.fold, measure.cutoff or 100

        def loss_with(**changes: Any) -> float:
            fitted = self.model.clone(**settings, **changes).fit_on(fold.known)
            scorer = fitted.pipeline_.stage.scorer
            run = scorer.top(fold.asked, depth, exclusions_in(fold), fitted.threads)
            return _loss(measure, run, fold.truth)

        if settings and (self.model.get_params().get("iterations", 1) or 10) > 6:
            report(1, loss_with(iterations=3))
        return loss_with()

    def finish(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings


# By what a model serves.
OBJECTIVES: dict[str, Any] = {"documents": RankerObjective, "users": RecommenderObjective}


def _loss(measure: Measure, run: Run, truth: Judgments) -> float:
    return -measure.sign * float(np.nanmean(per_query([measure], run, truth)))
