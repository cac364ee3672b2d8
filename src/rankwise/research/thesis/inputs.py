"""What the thesis's models read of each document."""

import numpy as np

from rankwise.core.types import Array, Singles
from rankwise.forecast.lists import RankedLists


def inputs_of(lists: RankedLists, entries: Array) -> Singles:
    """Return the entries' features, or else each one's score and its list's signals."""
    if lists.feature_names:
        return lists.features_of(entries)
    signals = lists.signals[np.searchsorted(lists.offsets, entries, side="right") - 1]
    return np.concatenate([lists.score[entries, None], signals], axis=-1, dtype=np.float32)
