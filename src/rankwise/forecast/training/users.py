"""A recommender's lists: describing them, and judging them on likes that its model never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.ragged import keep_entries, row_of_each
from rankwise.core.types import Array
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.run import Run
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.signals.histories import UserSignals
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training.future_likes import without_rivals
from rankwise.forecast.training.runs import target_of
from rankwise.measures.entries import grades_of_entries
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.users import UserCandidates, UserStage
from rankwise.sources.base import Recommender


@dataclass(frozen=True, eq=False)
class Round:
    """One fitted model, and some users with likes that it has not seen.

    Attributes:
        model: What ranks.
        histories: The users, as the model may know them.
        truth: Their unseen likes.
        group: A number for each user, which is the same in every round.
        share: The part of all the rounds that this one is expected to be.
        crowded: Whether more likes are still to come, as `crowding` explains.
    """

    model: Recommender
    histories: Histories
    truth: Judgments
    group: Array
    share: float = 1.0
    crowded: bool = False

    @cached_property
    def signals(self) -> UserSignals:
        return UserSignals.of(self.model.pipeline_.stage)

    def judged(
        self,
        measures: TargetMeasures,
        n: int,
        rows: Array | None = None,
        pipeline: Pipeline[UserStage] | None = None,
        beside: Sequence[Run] = (),
        route_to: Run | None = None,
    ) -> JudgedLists:
        """Rank n items for each user, and judge the lists.

        Args:
            measures: What judges them.
            n: Each list's length.
            rows: Only these users.
            pipeline: A variant of the model's own, to rank with.
            beside, route_to: As for `Forecaster.fit`.
        """
        pipeline, threads = pipeline or self.model.pipeline_, self.model.threads
        rows, parts = np.arange(len(self.group)) if rows is None else rows, []
        for at, run, users in ranked(pipeline, self.histories.take(rows), n, threads=threads):
            lists = described(self.signals, run, users, agreement_signals(run, beside))
            if self.crowded:
                candidates = UserCandidates(pipeline.stage, users, threads)
                longer = pipeline.lists(candidates, 2 * n, None, threads)
                run = without_rivals(run, longer, self.truth)
            target = target_of(run, self.truth, measures, route_to)
            grade = grades_of_entries(run, self.truth)
            parts.append(JudgedLists(lists, grade, target, self.group[rows[at]], measures))
        return JudgedLists.concat(parts)


def ranked(
    pipeline: Pipeline[UserStage],
    histories: Histories,
    n: int,
    threads: int | None = None,
) -> Iterator[tuple[Array, Run, Histories]]:
    """Yield blocks of rows, their lists and their histories. One who has seen all has no list."""
    for rows in histories.blocks():
        block = histories.take(rows)
        run = pipeline.lists(UserCandidates(pipeline.stage, block, threads), n, None, threads)
        listed = np.flatnonzero(run.lengths)
        yield rows[listed], run.take(listed), block.take(listed)


def described(
    signals: UserSignals, run: Run, histories: Histories, more: dict[str, Array] | None = None
) -> RankedLists:
    """Describe lists, none empty, by the model's own scores and their users' histories."""
    score = run.own_score
    if histories.cold.any():  # they get the popular list, whose counts would dwarf any scores
        score = np.where(np.repeat(histories.cold, run.lengths), 0, score)
    return RankedLists.of(run.offsets, score, signals.describe(run, histories) | (more or {}))


def unseen_likes(stage: UserStage, histories: Histories, later: Events) -> Judgments:
    """Return the later likes, less those that these users' lists may not hold."""
    truth = Interactions.of(later).to_judgments()
    user = histories.users.find(truth.queries)[row_of_each(truth.offsets)]
    item = stage.catalogue.find(truth.items)[truth.item]
    offsets, seen = histories.seen(repeats=stage.task.repeats)
    hidden = among(pair_keys(user, item), pair_keys(row_of_each(offsets), seen))
    kept = ~(hidden & (user >= 0) & (item >= 0))
    offsets = keep_entries(truth.offsets, kept)
    filled = np.flatnonzero(np.diff(offsets))
    return replace(
        truth,
        queries=truth.queries.take(filled),
        offsets=np.r_[offsets[filled], offsets[-1]],
        item=truth.item[kept],
        grade=truth.grade[kept],
    )
