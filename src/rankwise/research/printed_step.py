"""RankALS's item step as the diversity paper prints it, for `item_step="printed"`."""

import numpy as np

from rankwise.core.types import Doubles, Singles
from rankwise.data.log.histories import Likes
from rankwise.sources.als.losses import ItemStep, PairwiseLoss, pair_targets
from rankwise.sources.als.systems import Systems


class PrintedPairwiseLoss(PairwiseLoss, kind="printed-pairwise-loss"):
    """The item step as Wasilewski and Hurley print it, without the item's role as the negative j.

    That drops every term in sᵢ. An item with fewer users than factors is then singular, so a
    trace of ridge stands in for the missing matrix.
    """

    def item_entries(self, likes: Likes, users: Systems) -> tuple[Singles, Singles]:
        return users.weight, pair_targets(likes.offsets, likes.item, self.importance, 0.0)

    def item_step(self, sums: Doubles, items: Singles) -> ItemStep:
        _, _, mean = super().item_step(sums, items)
        trace = 1e-4 * np.trace(sums[:-1]) / len(mean) * np.eye(len(mean))
        return ItemStep(trace, np.tile(-self.ridge * mean, (len(items), 1)), mean)
