"""What a trial is for each kind of model: the space, the fit and the loss on held-out queries."""

from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.types import Frame
from rankwise.data.coerce import as_documents, as_interactions, as_items
from rankwise.data.documents import Documents
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.accuracy import per_query
from rankwise.measures.measure import Measure
from rankwise.rankers import LambdaMART, Ranker, RankNet, RankSVM
from rankwise.rankers.base import Report, has_preference
from rankwise.recommenders.base import Recommender
from rankwise.tuning.spaces import Choice, Range, Real, Whole

SPACES: dict[str, dict[str, Range]] = {
    "ranksvm": {"c": Real(0.01, 10_000, log=True)},
    "lambdamart": {
        "leaves": Whole(3, 255, log=True),
        "min_leaf": Whole(2, 500, log=True),
        "learning_rate": Real(0.02, 0.2, log=True),
        "feature_share": Real(0.1, 1),
        "row_share": Real(0.5, 1),
        "regularisation": Real(0.001, 30, log=True),
    },
    "ranknet": {
        "width": Choice([16, 32, 64, 128, 256]),
        "layers": Whole(1, 3),
        "dropout": Real(0, 0.5),
        "learning_rate": Real(1e-4, 1e-2, log=True),
        "weight_decay": Real(1e-3, 1, log=True),
    },
    "rankals": {
        "factors": Whole(8, 96, step=8),
        "importance": Real(0, 1),
        "regularisation": Real(0.01, 100, log=True),
    },
    "ials": {
        "factors": Whole(16, 256, step=16),
        "alpha": Real(0.3, 50, log=True),
        "regularisation": Real(1, 1000, log=True),
    },
    "ease": {"regularisation": Real(5, 20_000, log=True)},
}
SPACES["stack"] = SPACES["ials"] | {"ease_regularisation": SPACES["ease"]["regularisation"]}

_HELD_OUT = 0.2
_MOST_USERS = 20_000  # enough to tell trials apart


class RankerTask:
    """Trains on `data`, and both stops and scores on `valid`, or on a fifth of the queries."""

    usual_measure = "ndcg@10"

    def __init__(self, model: Ranker, data: Documents | Frame, valid: Documents | Frame) -> None:
        self.model, self.train, self.own_split = model, as_documents(data), valid is None
        if self.own_split:
            self.train, valid = self.train.split(_HELD_OUT, seed=model.seed)
        self.valid = as_documents(valid).with_features(self.train.features)
        if not has_preference(self.train).any() or not has_preference(self.valid).any():
            raise InputError(
                "Tuning needs training and validation queries that have two different grades. "
                "Give more queries, or train without tuning."
            )
        self.identity = self.train, self.valid
        self.steps = model.most_steps()

    def loss(self, settings: dict[str, Any], measure: Measure, report: Report) -> float:
        fitted = self.model.clone(**settings).learn(self.train, self.valid, report)
        return -_mean(measure, fitted.rank(self.valid), self.valid.to_judgments())

    def finish(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Fix what the inner split chose, since the caller's own fit will have no such data."""
        if not self.own_split:
            return settings
        losses: list[float] = []
        fitted = self.model.clone(**settings)
        fitted.learn(self.train, self.valid, lambda _, loss: losses.append(loss))
        match fitted:
            case RankSVM(c=None):
                return settings | {"c": fitted.c_}
            case LambdaMART(trees=None):
                return settings | {"trees": len(fitted.trees_)}
            case RankNet(epochs=None):
                return settings | {"epochs": int(np.argmin(losses)) + 1}
        return settings


class RecommenderTask:
    """Trains on `data` and scores on `valid`, or on a fifth of the likes.

    A factor model is first fitted with three iterations, and a weak trial ends there.
    """

    usual_measure = "ndcg@20"
    steps = 3

    def __init__(
        self,
        model: Recommender,
        data: Interactions | Frame,
        valid: Interactions | Frame,
        items: Items | Frame,
    ) -> None:
        self.model, self.train = model, as_interactions(data)
        if valid is None:
            self.train, valid = self.train.split(_HELD_OUT, seed=model.seed)
        self.items = None if items is None else as_items(items)
        self.truth = as_interactions(valid).to_judgments()
        known = np.flatnonzero(self.train.likes().users.find(self.truth.queries) >= 0)
        if not len(known):
            raise InputError("Tuning needs users with likes in both training and validation data.")
        sample = np.random.default_rng(model.seed).permutation(known)[:_MOST_USERS]
        self.users = self.truth.queries.take(np.sort(sample))
        self.identity = self.train, self.truth, self.items

    def loss(self, settings: dict[str, Any], measure: Measure, report: Report) -> float:
        def loss_with(**changes: Any) -> float:
            fitted = self.model.clone(**settings, **changes).fit(self.train, items=self.items)
            depth = min(measure.cutoff or 100, MAX_LIST_LENGTH)
            return -_mean(measure, fitted.rank(n=depth, users=self.users), self.truth)

        if settings and (self.model.get_params().get("iterations", 1) or 10) > 6:
            report(1, loss_with(iterations=3))
        return loss_with()

    def finish(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings


def _mean(measure: Measure, run: Run, truth: Judgments) -> float:
    return float(np.nanmean(per_query([measure], run, truth)))
