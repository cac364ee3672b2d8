"""Stages whose requests bring their own candidates: documents to score, or a scored run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.ragged import place_in_row, take_rows
from rankwise.core.types import Array, Doubles, Frame, Positions
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import merged
from rankwise.data.coerce import as_documents, as_items, as_run
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.ties import Ties
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.explain import with_placements
from rankwise.pipeline.request import Request
from rankwise.rules.sources import ListedSource, cut

_FOR_USERS = "users", "visitors", "similar_to", "now", "keep_seen"


class DocumentScorer(Protocol):
    """A fitted search model."""

    @property
    def features_(self) -> Features:
        """The features that it reads."""

    @property
    def ties(self) -> Ties:
        """How it orders equal scores."""

    def score(self, data: Documents) -> Doubles:
        """Return a score for each row."""

    def chances(self, scores: Doubles) -> Doubles | None:
        """Return the chance of relevance that each score stands for, if it is calibrated."""

    def reasons(self, documents: Documents, rows: Positions) -> list[str]:
        """Say which features raise the scores of these rows, which follow the queries' order."""


@dataclass(frozen=True, eq=False)
class ListedCandidates(ListedSource):
    """Every candidate of some queries, scored and in order. See `Candidates`.

    Attributes:
        items: What is known of the items, in any order.
        documents: Holds the candidates' features, if they have any.
        rows: Each entry's row among the documents, or -1.
        scorer: What scored the documents, if it is at hand.
    """

    items: Items | None = None
    documents: Documents | None = None
    rows: Positions | None = None
    scorer: DocumentScorer | None = None
    histories: Histories | None = None

    @staticmethod
    def scored(
        documents: Documents,
        score: Doubles,
        items: Items | None = None,
        scorer: DocumentScorer | None = None,
    ) -> "ListedCandidates":
        """Order each query's documents by a score for each row."""
        order = documents.order_by(score, "hash" if scorer is None else scorer.ties)
        item = documents.item[order]
        run = Run(documents.queries, documents.items, documents.offsets, item, score[order])
        return ListedCandidates(run, items, documents, order, scorer)

    @property
    def catalogue(self) -> Ids:
        return self.run.items

    @cached_property
    def space(self) -> Space:
        assert self.items is not None
        space = space_of(self.items, self.catalogue)
        if len(self.run.item) and not space.tagged.any():
            warn("No document has tags or a vector, so the lists are plain. Give rank --items.")
        return space

    @property
    def known(self) -> Sequence[Ids]:
        return [self.queries]

    @property
    def longest(self) -> int:
        return int(self.run.lengths.max(initial=1))

    @property
    def off_scale(self) -> None:
        return None

    def best(self, depth: int) -> Run:
        return cut(self.run, depth)

    def cut(self, depth: int) -> "ListedCandidates":
        """Keep each query's best candidates."""
        if self.longest <= depth:
            return self
        kept = place_in_row(self.run.offsets) < depth
        rows = None if self.rows is None else self.rows[kept]
        return replace(self, run=self.run.keep(kept), rows=rows)

    def take(self, rows: Array) -> Self:
        entries = take_rows(self.run.offsets, rows)[1]
        some = replace(
            self,
            run=self.run.take(rows),
            rows=None if self.rows is None else self.rows[entries],
            histories=None if self.histories is None else self.histories.take(rows),
        )
        if "space" in vars(self):
            vars(some)["space"] = self.space
        return some

    def chances(self, rows: Array, run: Run) -> Doubles | None:
        return None if self.scorer is None else self.scorer.chances(run.own_score)

    def reasons(self, run: Run) -> list[str]:
        if self.scorer is None or self.documents is None:
            raise SettingError("Only the system that made a run knows why. Leave out explain.")
        by_score = self.scorer.reasons(self.documents, self.documents.entries_of(run))
        return with_placements(run, by_score, np.zeros(len(by_score), np.bool_))


@dataclass(frozen=True, eq=False, kw_only=True)
class _ListedStage:
    items: Items | None = None

    def added(self, items: Items | Frame) -> AddedItems:
        given = as_items(items, self.items)
        return AddedItems.to(given.ids if self.items is None else self.items.ids, given)

    def extended(self, added: AddedItems) -> Self:
        return replace(self, items=merged(self.items, added.given))


@dataclass(frozen=True, eq=False)
class DocumentStage(_ListedStage):
    """Scores the documents that a request brings."""

    serves: ClassVar[Serves] = "documents"

    scorer: DocumentScorer

    @property
    def features(self) -> Features:
        return self.scorer.features_

    def candidates(self, request: Request, threads: int | None) -> ListedCandidates:
        request.refuse("for a search model", "run", *_FOR_USERS)
        if request.data is None:
            raise InputError("A search model ranks the documents that it is given. Give it some.")
        documents = as_documents(request.data, self.features.categorical)
        return self.scored(documents, self.scorer.score(documents))

    def scored(self, documents: Documents, score: Doubles) -> ListedCandidates:
        """Return the candidates of documents whose rows have been scored already."""
        return ListedCandidates.scored(documents, score, self.items, self.scorer)


@dataclass(frozen=True, eq=False)
class RunStage(_ListedStage):
    """Takes the lists of another system as they come.

    Attributes:
        features: Those to read, of any documents that come with a run.
        history: What the runs' users have liked.
    """

    serves: ClassVar[Serves] = "runs"

    features: Features | None = None
    history: Interactions | None = None

    def candidates(self, request: Request, threads: int | None) -> ListedCandidates:
        request.refuse("for another system's run", *_FOR_USERS)
        data, given = (None, request.data) if request.run is None else (request.data, request.run)
        if given is None or isinstance(given, Documents):
            raise InputError("This model needs a run from the other system. Give it as run.")
        run = as_run(given)
        listed = ListedCandidates(run, self.items, histories=self._histories(run))
        if data is None:
            return listed
        if self.features is None:
            warn("Ignoring the documents: this model was trained on scores alone.")
            return listed
        documents = as_documents(data, self.features.categorical)
        return replace(listed, documents=documents, rows=_rows_among(documents, run))

    def _histories(self, run: Run) -> Histories | None:
        if self.history is None:
            return None
        rows = self.history.users.find(run.queries)
        if (rows < 0).all():
            warn(
                "--history has none of the run's users, so their candidates stand for their tastes."
            )
        return Histories.of(self.history, self.history.items).take(rows, run.queries)


def _rows_among(documents: Documents, run: Run) -> Positions:
    rows = documents.entries_of(run)
    missing = int(np.count_nonzero(rows < 0))
    if missing and missing == len(rows):
        raise InputError(
            "No query and item of the run is among the documents. A LETOR row's item is the docid "
            "in its comment, or else its position among its query's rows, from 0."
        )
    if missing:
        warn(f"{missing:,} of the run's {len(rows):,} rows have no features among the documents.")
    return rows
