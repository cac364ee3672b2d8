"""What a user's history, and the items listed for them, say about their list."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array, Codes, Doubles, Offsets, for_kernel
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.scores import LIKES, SOURCE_AGREEMENT
from rankwise.forecast.users import times
from rankwise.pipeline.users import UserStage

HISTORY_SIGNALS = [
    LIKES,
    "log number seen but not liked",
    "log total popularity of the likes",
    "log popularity of the likes",
    "spread of the likes' log popularity",
    "log popularity of the list",
    "log popularity of the top 5",
]


@dataclass(frozen=True, eq=False)
class UserSignals:
    """Describes the lists of one fitted recommender. It holds what no request should work out.

    Attributes:
        popularity, trend: Each item's likes, in all and of late. Both are relative to the mean
            item's, so that they mean the same on a shorter log.
        span: The horizon in ticks of the log's clock, or None if it is not a span of time.
    """

    popularity: Doubles
    trend: Doubles
    span: float | None

    @staticmethod
    def of(stage: UserStage) -> "UserSignals":
        """Prepare for this recommender's lists."""
        popularity, trend = stage.histories.popularity, stage.fallback.scores
        span = stage.task.span(stage.histories.timeline)
        return UserSignals(_relative(popularity), _relative(trend), span)

    def describe(self, run: Run, histories: Histories) -> RankedLists:
        """Describe lists, none empty, by the model's own scores and their users' histories."""
        popularity = _padded(self.popularity, len(run.items))
        offsets, item = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32)
        likes = for_kernel(histories.likes.offsets), for_kernel(histories.likes.item)
        found = np.empty((len(HISTORY_SIGNALS), len(offsets) - 1))
        _describe(for_kernel(histories.offsets), *likes, offsets, item, popularity, found)
        signals = dict(zip(HISTORY_SIGNALS, found, strict=True))
        if histories.timeline is not None:
            trend = _padded(self.trend, len(run.items))
            signals |= times.habit_signals(histories.timeline, self.span)
            signals |= times.list_signals(histories.timeline, self.span, offsets, item, trend)
        if run.source_scores is not None:
            signals |= source_signals(offsets, run.own_score, run.source_scores)
        score = run.own_score
        if histories.cold.any():  # they get the popular list, whose counts would dwarf any scores
            score = np.where(np.repeat(histories.cold, run.lengths), 0, score)
        return RankedLists.of(run.offsets, score).with_more(signals)


def source_signals(offsets: Offsets, score: Doubles, sources: Doubles) -> dict[str, Doubles]:
    """Say what a model's sources make of the items that it listed.

    Their agreement is the mean correlation, over a list, of each one's scores with the model's.

    Args:
        offsets: [lists + 1].
        score: [entries], the model's own scores.
        sources: [entries, sources].

    >>> score, sources = np.array([3.0, 2, 1]), np.array([[3.0, 1], [2, 2], [1, 3]])
    >>> source_signals(np.array([0, 3]), score, sources)[SOURCE_AGREEMENT].tolist()
    [0.0]
    """
    found = np.zeros((1 + sources.shape[1], len(offsets) - 1))
    _agree(offsets, for_kernel(score, np.float64), for_kernel(sources, np.float64), found)
    names = [f"mean score from source {number + 1}" for number in range(sources.shape[1])]
    return dict(zip([SOURCE_AGREEMENT, *names], found, strict=True))


def _relative(counts: Array) -> Doubles:
    """An item that nobody likes gets half the least that any has, so that it has a logarithm."""
    positive = counts[counts > 0].astype(np.float64)
    if not len(positive):
        return np.ones(len(counts))
    return np.asarray(np.maximum(counts, positive.min() / 2) * len(counts) / positive.sum())


def _padded(values: Doubles, items: int) -> Doubles:
    """Items that were added to the catalogue since training count as the least liked."""
    added = items - len(values)
    return values if added <= 0 else np.r_[values, np.full(added, values.min())]


@kernel
def _describe(
    seen: Offsets,
    like_offsets: Offsets,
    like_item: Codes,
    offsets: Offsets,
    item: Codes,
    popularity: Doubles,
    found: Doubles,
) -> None:
    for row in range(len(offsets) - 1):
        liked = like_item[like_offsets[row] : like_offsets[row + 1]]
        listed = item[offsets[row] : offsets[row + 1]]
        mean, total, squares = _mean_log(liked, popularity), 0.0, 0.0
        for code in liked:
            total += popularity[code]
            squares += (np.log(popularity[code]) - mean) ** 2
        found[0, row] = np.log1p(len(liked))
        found[1, row] = np.log1p(seen[row + 1] - seen[row] - len(liked))
        found[2, row] = np.log1p(total)
        found[3, row] = mean
        found[4, row] = np.sqrt(squares / max(len(liked), 1))
        found[5, row] = _mean_log(listed, popularity)
        found[6, row] = _mean_log(listed[:5], popularity)


@kernel
def _mean_log(items: Codes, popularity: Doubles) -> float:
    total = 0.0
    for code in items:
        total += np.log(popularity[code])
    return total / max(len(items), 1)


@kernel
def _agree(offsets: Offsets, score: Doubles, sources: Doubles, found: Doubles) -> None:
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        for source in range(sources.shape[1]):
            ours = theirs = 0.0
            for entry in range(start, stop):
                ours += score[entry] / (stop - start)
                theirs += sources[entry, source] / (stop - start)
            product = our_squares = their_squares = 0.0
            for entry in range(start, stop):
                our_gap, their_gap = score[entry] - ours, sources[entry, source] - theirs
                product += our_gap * their_gap
                our_squares += our_gap**2
                their_squares += their_gap**2
            if our_squares * their_squares > 0:
                found[0, row] += product / np.sqrt(our_squares * their_squares) / sources.shape[1]
            found[1 + source, row] = theirs
