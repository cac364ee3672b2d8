"""What an item's features say of it, where it has few events or none."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.stored import require_finite
from rankwise.core.types import Codes, Doubles, Positions, Singles
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.recency import Decays
from rankwise.pipeline.selection import Exclusions, offer_rows, select
from rankwise.pipeline.source import Pool, Signals
from rankwise.sources.content import ContentScorer
from rankwise.stack.signals.views import LONGER, RecencySource


@dataclass(frozen=True, eq=False)
class ContentSource(RecencySource, kind="content-source"):
    """Puts new items forward by their content scores, and gives those of every candidate.

    Attributes:
        demand: [items, 1]: the log of each liked item's recent demand. For a new item it is what
            its features predict, so that one of a kind that is in season starts high.
    """

    scorer: ContentScorer
    demand: Singles

    @staticmethod
    def of(views: Decays, scorer: ContentScorer, log_trend: Singles) -> "ContentSource":
        return ContentSource(views, scorer, scorer.filled(log_trend[:, None], scorer.new))

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        new = self.scorer.new
        scores = self.scorer.item_scores(self._longer_view(histories), new)
        place = np.full(len(histories.items), len(new), np.int32)  # a spare column for the others
        place[new] = np.arange(len(new))
        allowed = np.append(exclusions.allowed[new], False)
        among_new = Exclusions(exclusions.offsets, place[exclusions.item], allowed)

        def fill(start: int, stop: int, best: Positions) -> None:
            offer_rows(np.pad(scores[start:stop], [(0, 0), (0, 1)]), among_new, start, best)

        run = select(histories.users, histories.items, n, fill, threads)
        return replace(run, item=new[run.item])

    def signals(self, name: str, pool: Pool) -> Signals:
        histories, offsets, item = pool.histories, pool.offsets, pool.item
        scores = self.scorer.pair_scores(self._longer_view(histories), offsets, item)
        is_new = ~self.scorer.known[item]
        return {
            "content": scores,
            "content, if new": np.where(is_new, scores, np.nan),
            "demand that its features predict": np.where(is_new, self.demand[item, 0], np.nan),
        }

    def between(self, items: Codes, liked: Codes) -> Doubles:
        return self.scorer.between(items, liked)

    def extended(self, added: AddedItems) -> "ContentSource":
        scorer = self.scorer.extended(added)
        return ContentSource(self.views, scorer, scorer.with_added(self.demand))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        self.scorer.require_fits(training)
        require_finite("the demand", self.demand, np.float32, len(training.items), 1)

    def _longer_view(self, histories: Histories) -> Likes:
        offsets, item, weight = self.recent(histories)
        return Likes(offsets, item, np.ascontiguousarray(weight[:, LONGER]))
