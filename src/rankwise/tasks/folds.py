"""An inner hold-out, on which a model chooses its settings without seeing any test data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from rankwise.core.progress import muted
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.run import Run
from rankwise.data.splits import next_events, sample_rows, spare_likes, window
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.source import FittedScorer
from rankwise.tasks.training import TrainingSet

T = TypeVar("T")

FEWEST_USERS = 30
MOST_USERS = 10_000
_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class HoldOut:
    """Training less some likes, and those likes for a sample of the known users who have any.

    Attributes:
        rest: What is left to train on.
        truth: The held-out likes, in the whole catalogue. Without `repeats`, only new ones.
        rows: Each judged user's row in `rest`.
        whole: The histories with nothing held out.
    """

    rest: TrainingSet
    truth: Judgments
    rows: Positions
    whole: Histories

    @staticmethod
    def of(training: TrainingSet, back: int = 0, most: int = MOST_USERS) -> "HoldOut":
        """Hold out what the lists are for: random likes, a span of time or each next event.

        `back` gives another hold-out: another draw, or the window or event so many before the last.
        """
        if training.horizon is None:
            return HoldOut._at_random(training, training.seed + back, most)
        timeline = training.timeline
        user, liked = row_of_each(timeline.offsets), timeline.weight > 0
        if training.horizon.is_next:
            train, test = next_events(user, liked, back)
        else:
            train, test = window(timeline.time, timeline.clock.span(training.horizon), back)
        if not (train & liked).any():
            return HoldOut._judging(training, training, user[:0], user[:0], most)
        test &= liked
        rest = training.before(train)
        return HoldOut._judging(training, rest, user[test], timeline.item[test], most)

    @staticmethod
    def _at_random(training: TrainingSet, seed: int, most: int) -> "HoldOut":
        whole = training.histories
        user = row_of_each(whole.offsets)
        held = spare_likes(user, whole.item, whole.weight > 0, _SHARE, seed)
        rest = training.less(whole.keep(~held))
        return HoldOut._judging(training, rest, user[held], whole.item[held], most)

    @staticmethod
    def _judging(
        training: TrainingSet, rest: TrainingSet, user: Codes, item: Codes, most: int
    ) -> "HoldOut":
        whole, earlier = training.histories, rest.histories
        row = earlier.users.find(whole.users)[user]
        pairs = distinct_keys(pair_keys(row, item)[row >= 0])
        if training.horizon is not None:
            offsets, seen = earlier.seen(repeats=training.repeats)
            seen = whole.items.find(earlier.items)[seen]
            pairs = pairs[~among(pairs, pair_keys(row_of_each(offsets), seen))]
        row, item = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        counts = np.bincount(row, minlength=len(earlier))
        rows = sample_rows(np.flatnonzero((counts > 0) & ~earlier.cold), most, training.seed)
        item = item[np.isin(row, rows)]
        users, offsets = earlier.users.take(rows), offsets_of(counts[rows])
        truth = Judgments(users, whole.items, offsets, item, np.ones(len(item)))
        return HoldOut(rest, truth, rows, whole)

    @property
    def is_telling(self) -> bool:
        """Whether enough users have held-out likes for a comparison to mean anything."""
        return len(self.rows) >= FEWEST_USERS

    @cached_property
    def histories(self) -> Histories:
        """The judged users, as `rest` knows them."""
        return self.rest.histories.take(self.rows, self.truth.queries)

    def hits(self, offsets: Offsets, item: Codes, first: int = 0) -> Mask:
        """Mark which of some items were held out, for the judged users from `first` on."""
        truth, last = self.truth, first + len(offsets) - 1
        own = truth.offsets[first : last + 1]
        wanted = pair_keys(row_of_each(own - own[0]), truth.item[own[0] : own[-1]])
        return among(pair_keys(row_of_each(offsets), self._whole_code[item]), wanted)

    @cached_property
    def whole_rows(self) -> Codes:
        """Each judged user's row in the whole training set, which is the same in every window."""
        return self.whole.users.find(self.truth.queries)

    @cached_property
    def _whole_code(self) -> Codes:
        return self.truth.items.find(self.rest.histories.items)

    def ndcg(self, run: Run, n: int = 20) -> Doubles:
        from rankwise.measures.accuracy import per_query  # a command that only ranks needs none
        from rankwise.measures.measure import Measure

        return np.asarray(per_query([Measure.parse(f"ndcg@{n}")], run, self.truth)[:, 0])

    def score(self, train: Callable[[TrainingSet], FittedScorer]) -> float:
        """Train a scorer on the rest, and return its mean nDCG over a deep list."""
        return float(self.scores(train).mean())

    def scores(self, train: Callable[[TrainingSet], FittedScorer]) -> Doubles:
        """Return each judged user's part of `score`.

        Depth 100 ranks settings as depth 20 does, with much less noise.
        """
        with muted():
            pipeline = Pipeline.of(self.rest, train(self.rest))
        if self.rest.horizon is None:  # likes held out at random are all new to their users
            pipeline = replace(pipeline, repeats=False)
        run = pipeline.lists(self.histories, 100, threads=self.rest.threads)
        return self.ndcg(run, 100)


def clearly_best(usual: T, others: Iterable[T], scores: Callable[[T], Doubles]) -> T:
    """Return the best choice that beats the usual one by two standard errors, or else that one.

    So chance, or one odd user in training, seldom changes a choice.
    """
    best, most, base = usual, 0.0, scores(usual)
    for choice in others:
        gains = scores(choice) - base
        if gains.mean() > max(most, 2 * gains.std() / np.sqrt(len(gains))):
            best, most = choice, gains.mean()
    return best


def climb(
    start: T, moves: Iterable[Callable[[T], T]], score: Callable[[T], float], gain: float = 1.0
) -> T:
    """Repeat each move, up to three times, while it multiplies the score by more than `gain`."""
    scores = {start: score(start)}
    best = start
    for move in moves:
        for _ in range(3):
            step = move(best)
            if step not in scores:
                scores[step] = score(step)
            if scores[step] <= gain * scores[best]:
                break
            best = step
    return best
