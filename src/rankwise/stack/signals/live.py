"""What everyone is liking right now, and beside which items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.contributions import Contributions
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import Pool, Signals, Source
from rankwise.sources.live import Glance

_SCALES = (1 / 4, 1, 4, 32)  # half-lives, as multiples of the one that suits `trending`
_COLUMNS = [*(f"trend at {scale:g} half-lives" for scale in _SCALES), "followed", "preceded"]
_TREND, _SLOW, _FOLLOWED, _PRECEDED = 1, 3, 4, 5
_FLOOR = 1e-4  # of a share, so that none has a log of minus infinity
_FEW_VISITS = 2.0  # so that one co-visit is not the whole of them


@dataclass(frozen=True, eq=False)
class LiveSource(Source, kind="live-source"):
    """Each item's share of the latest likes, and of those near the user's own last items.

    It holds nothing of the log, but reads the `Crowd` that the histories come with.
    """

    goes_by_other_likes: ClassVar[bool] = False

    half_life: float

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        glance, totals = self._glance(histories)
        shares = glance.values / totals[row_of_each(glance.offsets)]
        return glance.top(histories, _score(shares), n, exclusions)

    def signals(self, name: str, pool: Pool) -> Signals:
        timeline = pool.histories.events
        assert timeline.crowd is not None
        counts, totals = self._counts(pool.histories, pool.offsets, pool.item)
        shares, now = counts / totals, timeline.now[pool.user]
        logs, age = np.log(shares + _FLOOR), now - timeline.crowd.born[pool.item]
        return {
            name: _score(shares),
            **{f"{name}, log {column}": logs[:, at] for at, column in enumerate(_COLUMNS)},
            f"{name}, rise": logs[:, 0] - logs[:, 2],
            f"{name}, longer rise": logs[:, _TREND] - logs[:, _SLOW],
            f"{name}, followed over usual": logs[:, _FOLLOWED] - logs[:, _SLOW],
            f"{name}, log co-visits": np.log1p(counts[:, _FOLLOWED] + counts[:, _PRECEDED]),
            f"{name}, log co-visits of all": np.log(totals[:, _FOLLOWED]),
            f"{name}, log age": np.log1p(np.where(age >= 0, age / self.half_life, np.nan)),
        }

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        counts, totals = self._counts(histories, offsets, item)
        shares = (counts / totals).T
        hot, near = (shares[_TREND] + _FLOOR).astype(float), shares[_FOLLOWED].astype(float)
        for user, count in enumerate(np.diff(histories.likes.offsets)):
            own = slice(offsets[user], offsets[user + 1])
            causes = {"trending": hot[own], "often seen with the latest items": near[own]}
            yield Contributions(np.zeros((len(hot[own]), count)), causes)

    def _counts(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> tuple[Singles, Singles]:
        """Return each candidate's counts, and its user's totals over all items."""
        glance, totals = self._glance(histories)
        entry = glance.entries(offsets, item, len(histories.items))
        counts = np.zeros((len(item), len(_COLUMNS)), np.float32)
        counts[entry >= 0] = glance.values[entry[entry >= 0]]
        return counts, totals[row_of_each(offsets)]

    def _glance(self, histories: Histories) -> tuple[Glance, Singles]:
        def look() -> tuple[Glance, Singles]:
            glance = Glance.of(histories, tuple(s * self.half_life for s in _SCALES), visits=True)
            user = row_of_each(glance.offsets)
            totals = np.array([np.bincount(user, c, len(histories)) for c in glance.values.T], "f4")
            totals[_FOLLOWED:] += _FEW_VISITS
            return glance, np.maximum(totals.T, np.float32(_FLOOR))

        return histories.once(self, look)

    def require_fits(self, training: Histories) -> None:
        crowd = training.timeline and training.timeline.crowd
        require(crowd is not None and self.half_life > 0, "the latest likes are missing")


def _score(shares: Singles) -> Singles:
    """A fair ranker by itself. The slow trend settles ties."""
    return np.asarray(shares[:, _TREND] + shares[:, _FOLLOWED] + shares[:, _SLOW] / 100)
