"""What every model on `Documents` shares."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.stored import require, require_array
from rankwise.core.types import Array, Doubles, Frame, Mask
from rankwise.data.coerce import as_documents
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.data.run import Run
from rankwise.measures.accuracy import of_grades
from rankwise.measures.measure import Measure
from rankwise.model.base import Model, learned
from rankwise.rankers.fingerprints import fingerprints

Report: TypeAlias = Callable[[int, float], None]  # hears each step from 1, and its validation loss


class Ranker(Model):
    """Scores each document from its own features. A subclass supplies `_fit` and `_score`."""

    features_: Features = learned()
    seen_: Array = learned()  # fingerprints of the queries that shaped the model
    trained_on_: dict[str, int] = learned()

    def fit(self, data: Documents | Frame, *, valid: Documents | Frame | None = None) -> Self:
        """Learn from graded documents. `valid` decides when to stop, or how much to regularise."""
        documents = as_documents(data)
        if not len(documents) or not len(documents.features):
            lacking = "features" if len(documents) else "documents"
            raise InputError(f"There are no {lacking} to train on.")
        if not has_preference(documents).any():
            warn("No query has two different grades, so there is no order to learn.")
        held = None if valid is None else as_documents(valid).with_features(documents.features)
        if held is not None and not has_preference(held).any():
            warn("Ignoring the validation data: no query in it has two different grades.")
            held = None
        return self.learn(documents, held)

    def learn(self, data: Documents, valid: Documents | None, report: Report | None = None) -> Self:
        """Train on documents that `fit` would accept as they are. `report` may raise to stop."""
        self._fit(data, valid, report)
        used = [data] if valid is None else [data, valid]
        self.features_ = data.features
        self.seen_ = np.unique(np.concatenate([fingerprints(part) for part in used]))
        self.trained_on_ = {"queries": len(data), "documents": len(data.item)}
        return self

    def most_steps(self) -> int:
        """Return how many trees or epochs a fit with validation data may report."""
        return 1

    def score(self, data: Documents | Frame) -> Doubles:
        """Return a score for each row of the documents, which are grouped by query."""
        return self._score(self._arranged(as_documents(data)).values)

    def rank(self, data: Documents | Frame | None = None, n: int | None = None) -> Run:
        """Return each query's documents, best first: all, or the top n. Ties keep file order."""
        self.require_fitted()
        if data is None:
            raise InputError("A search model ranks the documents that it is given. Give it some.")
        documents = as_documents(data)
        run = documents.ranked_by(self.score(documents))
        return run if n is None else run.top(n)

    def saw(self, data: Documents | Frame) -> Mask:
        """Mark the queries whose very rows were in the training or validation data."""
        return np.isin(fingerprints(self._arranged(as_documents(data))), self.seen_)

    def importance(self) -> pl.DataFrame:
        """Return the columns feature and importance, largest first. The shares sum to 1."""
        self.require_fitted()
        weight = self._importance()
        shares = {"feature": self.features_.names, "importance": weight / (weight.sum() or 1)}
        return pl.DataFrame(shares).sort("importance", descending=True, maintain_order=True)

    def summary(self) -> dict[str, Any]:
        size = self.trained_on_ | {"features": len(self.features_)}
        return super().summary() | {"data": size, "importance": self.importance()}

    def verify(self) -> None:
        require(isinstance(self.features_, Features), "the features are not named")
        require(isinstance(self.trained_on_, dict), "the size of the data is missing")
        require_array("the queries seen", self.seen_, np.uint64, None)

    def _adopt(self, features: Features) -> Self:
        """Finish a model that learned nothing from any query here."""
        self.features_, self.seen_, self.trained_on_ = features, np.zeros(0, np.uint64), {}
        return self

    def _arranged(self, documents: Documents) -> Documents:
        if not self.trained_on_:  # it knows only the features that it uses, so others are no news
            documents = _without_others(documents, self.features_)
        return documents.with_features(self.features_)

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        raise NotImplementedError

    def _score(self, values: Array) -> Doubles:
        raise NotImplementedError

    def _importance(self) -> Doubles:
        raise NotImplementedError


def has_preference(documents: Documents) -> Mask:
    """Mark the queries with two different grades. The others say nothing about order."""
    grade, starts = documents.grades(), documents.offsets[:-1]
    return np.asarray(np.maximum.reduceat(grade, starts) > np.minimum.reduceat(grade, starts))


def mean_ndcg(documents: Documents, scores: Doubles) -> float:
    """Return the mean nDCG@10, by which a ranker compares its own versions."""
    grades = documents.grades()[documents.order_by(scores)]
    return float(of_grades(Measure.parse("ndcg@10"), grades, documents.offsets, threads=1).mean())


def _without_others(documents: Documents, wanted: Features) -> Documents:
    have = documents.features
    if have.numbers is not None and wanted.numbers is not None:
        numbers = set(wanted.numbers)
        kept = [at for at, number in enumerate(have.numbers) if number in numbers]
        features = Features.numbered([have.numbers[at] for at in kept])
    elif (names := set(wanted.names)) <= set(have.names):
        kept = [at for at, name in enumerate(have.names) if name in names]
        features = Features([have.names[at] for at in kept])
    else:
        return documents
    return replace(documents, values=documents.values[:, kept], features=features)
