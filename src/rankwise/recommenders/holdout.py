"""An inner hold-out, on which a model chooses its settings without seeing any test data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from rankwise.core.progress import muted
from rankwise.core.ragged import keep_entries, row_of_each
from rankwise.core.types import Array, Doubles, Positions
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.accuracy import per_query
from rankwise.measures.measure import Measure
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.histories import Histories

T = TypeVar("T")

FEWEST_USERS = 30
_SHARE = 0.15
_MOST_USERS = 10_000


@dataclass(frozen=True, eq=False)
class HoldOut:
    """The histories less some likes, and those likes, for a sample of the users who lost any."""

    rest: Histories
    truth: Judgments
    rows: Positions

    @staticmethod
    def of(histories: Histories, seed: int, share: float = _SHARE) -> "HoldOut":
        """Every item keeps a like, so that the catalogue stays the same, and so does every user."""
        rng = np.random.default_rng(seed)
        liked, user = histories.weight > 0, row_of_each(histories.offsets)
        held = liked & (rng.random(len(liked), np.float32) < share)
        for owner, count in [(histories.item, len(histories.items)), (user, len(histories))]:
            keeps_one = np.zeros(count, np.bool_)
            keeps_one[owner[liked & ~held]] = True
            held &= keeps_one[owner]
        rest = replace(
            histories,
            offsets=keep_entries(histories.offsets, ~held),
            item=histories.item[~held],
            weight=histories.weight[~held],
        )
        lost = Histories(
            histories.users,
            histories.items,
            histories.offsets - rest.offsets,
            histories.item[held],
            histories.weight[held],
        )
        rows = sample_rows(np.flatnonzero(np.diff(lost.offsets)), _MOST_USERS, seed)
        lost = lost.take(rows)
        truth = Judgments(lost.users, lost.items, lost.offsets, lost.item, np.ones(len(lost.item)))
        return HoldOut(rest, truth, rows)

    @property
    def is_telling(self) -> bool:
        """Whether enough users lost likes for a comparison to mean anything."""
        return len(self.rows) >= FEWEST_USERS

    @property
    def audience(self) -> Audience:
        return Audience(self.rest.take(self.rows), self.rows.astype(np.int32))

    def ndcg(self, run: Run, n: int = 20) -> Doubles:
        return np.asarray(per_query([Measure.parse(f"ndcg@{n}")], run, self.truth)[:, 0])

    def score(self, model: Recommender) -> float:
        """Train the model on the rest, and return its mean nDCG over a deep list.

        Depth 100 ranks settings as depth 20 does, with much less noise.
        """
        with muted():
            return float(self.ndcg(model.learn(self.rest).lists(self.audience, 100), 100).mean())


def sample_rows(rows: Array, most: int, seed: int) -> Positions:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def climb(start: T, moves: Iterable[Callable[[T], T]], score: Callable[[T], float]) -> T:
    """Repeat each move, up to three times, for as long as it raises the score."""
    scores = {start: score(start)}
    best = start
    for move in moves:
        for _ in range(3):
            step = move(best)
            if step not in scores:
                scores[step] = score(step)
            if scores[step] <= scores[best]:
                break
            best = step
    return best
