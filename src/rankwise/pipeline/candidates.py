"""The first stage of a pipeline: where a request's candidates come from."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Frame, Mask
from rankwise.data.catalogue.distances import Space
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.histories import BLOCK_USERS, Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.request import Request
from rankwise.pipeline.selection import Exclusions
from rankwise.rules import CandidateSource

# What a model's requests bring. The command's readers and the server's routes follow from it.
Serves: TypeAlias = Literal["users", "documents", "runs", "queries"]


class Candidates(CandidateSource, Protocol):
    """One request's queries, and a model's scores of whatever could be listed for them."""

    @property
    def catalogue(self) -> Ids:
        """The items that can be listed."""

    @property
    def items(self) -> Items | None:
        """What is known of them, and perhaps of others, in any order."""

    @property
    def space(self) -> Space:
        """The distances within the catalogue."""

    @property
    def known(self) -> Sequence[Ids]:
        """The users or queries that a rule may name."""

    @property
    def longest(self) -> int:
        """The most candidates that a query has."""

    @property
    def histories(self) -> Histories | None:
        """What each query's user has liked, where that is known."""

    @property
    def off_scale(self) -> Mask | None:
        """Marks the queries whose scores are of another kind than the model's usual ones."""

    def best(self, depth: int) -> Run:
        """Return each query's best items, where no rule is given."""

    def take(self, rows: Array) -> Self:
        """Return the queries at these positions."""

    def reasons(self, run: Run) -> list[str]:
        """Say why each entry is in these queries' lists."""


def in_blocks(candidates: Candidates) -> Iterator[Candidates]:
    """Yield the queries in blocks whose lists take little memory. There is at least one."""
    if len(candidates.queries) <= BLOCK_USERS:
        yield candidates
        return
    for span in track(even_spans(len(candidates.queries), BLOCK_USERS), "Ranking"):
        yield candidates.take(np.arange(*span))


class CandidateStage(Protocol):
    """What is particular to a recommender, a search model or another system's runs."""

    serves: ClassVar[Serves]

    @property
    def items(self) -> Items | None:
        """The tags, vectors, titles and groups that rules and diversity go by."""

    def candidates(self, request: Request, threads: int | None) -> Candidates:
        """Read what the request brings, and refuse any part of it that has no use here."""

    def added(self, items: Items | Frame) -> AddedItems:
        """Return what these items would make of the catalogue."""

    def extended(self, added: AddedItems) -> Self:
        """Return this stage with those items. It needs no training."""


def exclusions_of(histories: Histories, *, repeats: bool) -> Exclusions:
    """Return what these users' lists leave out where no rule is given: what they have seen."""
    return Exclusions(*histories.seen(repeats=repeats), np.ones(len(histories.items), np.bool_))
