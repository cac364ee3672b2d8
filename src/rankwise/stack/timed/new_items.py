"""What an item's features say of it, where it has few events or none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Offsets, Positions, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions
from rankwise.pipeline.selection import Exclusions, offer_rows, select
from rankwise.sources.content_scorer import ContentScorer
from rankwise.stack.timed.source import (
    VIEWS,
    Columns,
    SignalSource,
    WeighedUsers,
    by_recent_likes,
)


@dataclass(frozen=True, eq=False)
class ContentSource(SignalSource, kind="content-source"):
    """Puts new items forward by their content scores, and gives those of every candidate.

    Attributes:
        demand: [items, 1]: the log of each liked item's recent demand. For a new item it is what
            its features predict, so that one of a kind that is in season starts high.
    """

    scorer: ContentScorer
    demand: Singles

    @staticmethod
    def of(scorer: ContentScorer, log_trend: Singles) -> "ContentSource":
        return ContentSource(scorer, scorer.filled(log_trend[:, None], scorer.new))

    def nominate(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        new, histories = self.scorer.new, block.histories
        scores = self.scorer.item_scores(_longer_view(block), new)
        place = np.full(len(histories.items), len(new), np.int32)  # a spare column for the others
        place[new] = np.arange(len(new))
        allowed = np.append(exclusions.allowed[new], False)
        among_new = Exclusions(exclusions.offsets, place[exclusions.item], allowed)

        def fill(start: int, stop: int, best: Positions) -> None:
            offer_rows(np.pad(scores[start:stop], [(0, 0), (0, 1)]), among_new, start, best)

        run = select(histories.users, histories.items, n, fill, 1)
        return replace(run, item=new[run.item])

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> Columns:
        scores = self.scorer.pair_scores(_longer_view(block), offsets, item)
        is_new = ~self.scorer.known[item]
        return {
            "content": scores,
            "content, if new": np.where(is_new, scores, np.nan),
            "demand that its features predict": np.where(is_new, self.demand[item, 0], np.nan),
        }

    def contributions(
        self, block: WeighedUsers, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return by_recent_likes(self.scorer.between, block, offsets, item)

    def extended(self, added: AddedItems, items: Items) -> "ContentSource":
        scorer = self.scorer.extended(added)
        return ContentSource(scorer, scorer.with_added(self.demand))

    def require_fits(self, training: Histories) -> None:
        require(isinstance(self.scorer, ContentScorer), "the content scorer is missing")
        self.scorer.require_fits(training)
        require_finite("the demand", self.demand, np.float32, len(training.items), 1)


def _longer_view(block: WeighedUsers) -> Likes:
    offsets, item, weight = block.recent
    return Likes(offsets, item, np.ascontiguousarray(weight[:, VIEWS.index("longer")]))
