"""A pipeline and queries that it has not seen. Every forecaster's training lists come from here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.types import Array, Doubles
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.base import Describer, Subject
from rankwise.forecast.target import TargetMeasures, gain_to_unit
from rankwise.forecast.training.future_likes import without_future_likes
from rankwise.measures.entries import grades_of_entries
from rankwise.pipeline.candidates import Candidates, in_blocks
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.rankers.base import Ranker

_SEEDING_GROUPS = 4  # so that each batch of users has random numbers of its own


@dataclass(frozen=True, eq=False)
class ListFold:
    """Candidates whose truth the model that scored them never saw.

    Attributes:
        pipeline: Makes lists of the candidates.
        subject: Describes those.
        group: A number for each query or user, which is the same in every fold.
        share: The part of all the folds that this one is expected to be.
        has_future_likes: Whether more likes are still to come, as `future_likes` explains.
    """

    pipeline: Pipeline[Any]
    candidates: Candidates
    truth: Judgments
    subject: Subject
    group: Array
    share: float = 1.0
    has_future_likes: bool = False
    threads: int | None = None

    @cached_property
    def describe(self) -> Describer:
        return self.subject.describer(self.pipeline)

    def judged(
        self,
        measures: TargetMeasures,
        *,
        rows: Array | None = None,
        n: int | None = None,
        strength: float | None = None,
        beside: Sequence[Run] = (),
        route_to: Run | None = None,
    ) -> JudgedLists:
        """Make the lists, describe them, and judge them. By default they are the usual lists.

        Args:
            measures: What judges them.
            rows: Only these queries.
            n, strength: As in a request.
            beside, route_to: As for `Forecaster.fit`.
        """
        pipeline = self.pipeline.at_strength(strength)
        candidates = self.candidates if rows is None else self.candidates.take(rows)
        group, parts = self.group if rows is None else self.group[rows], []
        n = n or self.subject.depth or pipeline.n or candidates.longest
        rng = np.random.default_rng([n, *group[:_SEEDING_GROUPS].tolist()])
        for at, response in responses(pipeline, candidates, n, self.threads):
            lists = self.describe(response, beside)
            if self.has_future_likes:
                longer = pipeline.lists(response.candidates, n + max(n, 5), None, self.threads)
                run = without_future_likes(response.run, longer, self.truth, rng)
                response = replace(response, run=run)
            grade = grades_of_entries(self.subject.entries(response), self.truth)
            target = target_of(response.run, self.truth, measures, route_to)
            parts.append(JudgedLists(lists, grade, target, group[at], measures))
        return JudgedLists.concat(parts)


class ListSource:
    """Fits a model if it has to, and gives the folds that its forecaster learns from.

    Attributes:
        subject: Describes the usual list. It is yet to learn about any other.
        measures: What is forecast, with the highest grade that there is.
        stands_for: What a forecast will mean, in words.
        counted: What the lists are for, in the plural.
        is_timed: Whether each fold is a window of time, the latest first.
        copies: The search rankers that scored the folds.
    """

    subject: Subject
    measures: TargetMeasures
    stands_for: str
    counted: str
    is_timed: bool = False
    copies: Sequence[Ranker] = ()

    def folds(self) -> Iterator[ListFold]:
        """Yield the folds one at a time, since each may hold a model."""
        raise NotImplementedError

    def references(self, examples: JudgedLists) -> list[Reference]:
        """Return samples of the lists that `monitor` counts as usual."""
        raise NotImplementedError

    def completed(self, examples: JudgedLists, checked: JudgedLists, forecast: Doubles) -> Subject:
        """Return the subject for lists of any kind, given held-out forecasts of usual ones."""
        raise NotImplementedError


def responses(
    pipeline: Pipeline[Any], candidates: Candidates, n: int, threads: int | None
) -> Iterator[tuple[Array, Response]]:
    """Yield blocks of the lists that are not empty, each with their rows among the queries."""
    first = 0
    for block in in_blocks(candidates):
        run = pipeline.lists(block, n, None, threads)
        filled = np.flatnonzero(run.lengths)
        yield first + filled, Response(run, block, n).take(filled)
        first += len(run)


def target_of(
    run: Run, truth: Judgments, measures: TargetMeasures, route_to: Run | None
) -> Doubles:
    """Return [lists, measures] from 0 to 1: the measures, or what the other run would gain."""
    own = measures.of_run(run, truth)
    if route_to is None:
        return own
    row = route_to.queries.find(run.queries)
    missing = int((row < 0).sum())
    if missing:
        raise InputError(
            f"The run to route to has no list for {missing:,} of the {len(run):,} judged queries, "
            f"such as {run.queries.text.filter(row < 0)[0]}. Run both systems on the same queries."
        )
    if (truth.items.find(route_to.items) < 0).all():
        raise InputError("No item of the run to route to is judged. Does it use the same item ids?")
    other = np.nan_to_num(measures.of_run(route_to.take(row), truth))
    return gain_to_unit(other - own)
