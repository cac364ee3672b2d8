"""What every model on `Documents` shares."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.stored import require, require_array
from rankwise.core.types import Array, Doubles, Frame, Mask, Positions
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_documents
from rankwise.data.rule_table import RuleLike
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.search.sparse import Matrix, dense_blocks, is_sparse
from rankwise.data.ties import Ties
from rankwise.measures.accuracy import per_query
from rankwise.model.base import Model, learned
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.listed import DocumentStage
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.rankers.calibration import Calibration
from rankwise.rankers.fingerprints import fingerprints
from rankwise.rankers.reasons import feature_reasons
from rankwise.rankers.validation import validation_for

Report: TypeAlias = Callable[[int, float], None]  # hears each step from 1, and its validation loss


class Ranker(Model):
    """Scores each document from its own features. A subclass supplies `_fit` and `_score`.

    Attributes:
        ties: Equal scores go by a `hash` of their ids, which cannot know a grade, or keep the
            order of their `file`, which flatters a model if that file is sorted by grade.
    """

    serves: ClassVar[Serves] = "documents"

    ties: Ties = "hash"

    features_: Features = learned()
    seen_: Array = learned()  # fingerprints of the queries that shaped the model
    trained_on_: dict[str, int] = learned()
    # From the held-out queries of its report card.
    calibration_: Calibration | None = field(default=None, init=False)

    def fit(self, data: Documents | Frame, *, valid: Documents | Frame | None = None) -> Self:
        """Learn from graded documents, and return this model.

        Args:
            data: Documents, or a frame of graded feature rows or of a click log with features.
            valid: Other queries, which decide when to stop or how much to regularise.

        >>> from rankwise.rankers import RankSVM
        >>> rows = {"query": [1, 1, 1], "item": list("abc"), "grade": [0, 2, 1], "bm25": [1, 9, 5]}
        >>> RankSVM().fit(rows).rank(rows).to_frame()["item"].to_list()
        ['b', 'c', 'a']
        """
        documents = as_documents(data)
        if not len(documents) or not len(documents.features):
            lacking = "features" if len(documents) else "documents"
            raise InputError(f"There are no {lacking} to train on.")
        if not has_preference(documents).any():
            warn("No query has two different grades, so there is no order to learn.")
        held = None if valid is None else validation_for(documents, valid)
        if held is not None and not has_preference(held).any():
            warn("Ignoring the validation data: no query in it has two different grades.")
            held = None
        return self.learn(documents, held)

    def learn(self, data: Documents, valid: Documents | None, report: Report | None = None) -> Self:
        """Train on documents that `fit` would accept as they are. `report` may raise to stop."""
        self.forget_training()
        self._fit(data, valid, report)
        used = [data] if valid is None else [data, valid]
        self.features_ = data.features
        self.seen_ = np.unique(np.concatenate([fingerprints(part) for part in used]))
        self.trained_on_ = {"queries": len(data), "documents": len(data.item)}
        return self

    def forget_training(self) -> None:
        super().forget_training()
        vars(self).pop("calibration_", None)

    def calibrate(self, calibration: Calibration) -> None:
        """Give this fit's lists their chances."""
        self.calibration_ = calibration

    def chances(self, scores: Doubles) -> Doubles | None:
        """Return the chance of relevance that each score stands for, if it is calibrated."""
        return None if self.calibration_ is None else self.calibration_.chances(scores)

    def stand_in(self, data: Documents, *, validates: bool) -> Self:
        """Return an unfitted copy, whose lists for part of `data` will stand for this model's."""
        return self.clone()

    def most_steps(self) -> int:
        """Return how many trees or epochs a fit with validation data may report."""
        return 1

    def chosen_settings(self, losses: Sequence[float]) -> dict[str, Any]:
        """Return what validation data chose in this fit, as settings for a fit without any.

        Args:
            losses: The validation loss that the fit reported at each step.
        """
        return {}

    def form_for(self, system: str) -> str:
        """Return the form in which another system can hold this model: "trees" or "linear"."""
        raise SettingError(
            f"A {self.kind} model cannot be exported to {system}, but lambdamart and ranksvm can. "
            "Train one of those, or use rankwise serve."
        )

    def documents_of(self, data: Documents | Frame) -> Documents:
        """Return documents as they are, or a frame read with this model's kinds of feature."""
        return as_documents(data, self.features_.categorical)

    def score(self, data: Documents | Frame) -> Doubles:
        """Return a score for each row of the documents, which are grouped by query."""
        values = self._arranged(self.documents_of(data)).stored
        return self._score_sparse(values) if is_sparse(values) else self._score(values)

    def rank(
        self,
        data: Documents | Frame | None = None,
        n: int | None = None,
        *,
        only: RuleLike = None,
        exclude: RuleLike = None,
        exclude_tags: Sequence[str] | str = (),
        max_per_group: int | None = None,
        min_distance: float | None = None,
        boost: RuleLike = None,
        pin: RuleLike = None,
        value: str | None = None,
        budget: float | None = None,
        items: Items | Frame | None = None,
        explain: bool = False,
    ) -> Run:
        """Return each query's documents, best first.

        Args:
            data: The documents to rank, by query.
            n: Each list's length. By default all, or the length that it was made diverse for.
            only, exclude, exclude_tags, max_per_group, min_distance, boost, pin, value, budget: As
                for a recommender's `rank`. A row with a query holds for that query alone.
            items: The documents' tags, vectors and groups, for the rules.
            explain: Say why each document is where it is, in the run's column `because`.

        >>> from rankwise.rankers import ColumnRanker
        >>> rows = {"query": [1, 1, 1], "item": list("abc"), "grade": [0, 2, 1], "bm25": [1, 9, 5]}
        >>> ColumnRanker(column="bm25").fit(rows).rank(rows, exclude=["c"], pin={"a": 1})[1]
        ['a', 'b']
        """
        rules = {
            "only": only,
            "exclude": exclude,
            "exclude_tags": exclude_tags,
            "max_per_group": max_per_group,
            "min_distance": min_distance,
            "boost": boost,
            "pin": pin,
            "value": value,
            "budget": budget,
        }
        request = Request(data, n, rules=rules, items=items, explain=explain)
        return self.pipeline_.answer(request, self.threads).run

    def reasons(self, documents: Documents, rows: Positions) -> list[str]:
        """Say which features raise the scores of these rows, which follow the queries' order."""
        used = np.flatnonzero(self._importance())
        return feature_reasons(self._arranged(documents), rows, self._score, used)

    @property
    def pipeline_(self) -> Pipeline[DocumentStage]:
        """This fit as a pipeline, which a later fit does not change."""
        self.require_fitted()
        return Pipeline(DocumentStage(copy.copy(self)))

    def saw(self, data: Documents | Frame) -> Mask:
        """Mark the queries whose very rows were in the training or validation data."""
        return np.isin(fingerprints(self._arranged(self.documents_of(data))), self.seen_)

    def importance(self) -> pl.DataFrame:
        """Return the columns feature and importance, largest first. The shares sum to 1."""
        self.require_fitted()
        weight = self._importance()
        shares = {"feature": self.features_.names, "importance": weight / (weight.sum() or 1)}
        return pl.DataFrame(shares).sort("importance", descending=True, maintain_order=True)

    def summary(self) -> dict[str, Any]:
        size = self.trained_on_ | {"features": len(self.features_)}
        counts = {name: len(values) for name, values in self.features_.categories.items()}
        categories = {"categories": counts} if counts else {}
        return super().summary() | {"data": size} | categories | {"importance": self.importance()}

    def verify(self) -> None:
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

    def _score_sparse(self, values: Matrix) -> Doubles:
        return np.concatenate([np.zeros(0), *(self._score(b) for _, b in dense_blocks(values))])

    def _importance(self) -> Doubles:
        raise NotImplementedError


def has_preference(documents: Documents) -> Mask:
    """Mark the queries with two different grades. The others say nothing about order."""
    grade, starts = documents.targets(), documents.offsets[:-1]
    return np.asarray(np.maximum.reduceat(grade, starts) > np.minimum.reduceat(grade, starts))


def mean_ndcg(documents: Documents, scores: Doubles, cutoff: int = 10) -> float:
    """Return the mean nDCG, by which a ranker compares its own versions."""
    run, truth = documents.ranked_by(scores), documents.to_judgments()
    return float(per_query(f"ndcg@{cutoff}", run, truth, threads=1).mean())


def _without_others(documents: Documents, wanted: Features) -> Documents:
    have = documents.features
    if have.numbers is not None and wanted.numbers is not None:
        numbers = set(wanted.numbers)
        kept = [at for at, number in enumerate(have.numbers) if number in numbers]
    elif set(wanted.names) <= set(have.names):
        names = set(wanted.names)
        kept = [at for at, name in enumerate(have.names) if name in names]
    else:
        return documents
    return replace(documents, values=documents.stored[:, kept], features=have.take(kept))
