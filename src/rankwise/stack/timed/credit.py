"""How much each source has to do with a score, for explanations.

A source's credit is how far the score falls when its signals are swapped for those that the same
user has for a typical item. Sources that say much the same are swapped together, since otherwise
each would seem needless beside the others.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.pipeline.contributions import Contributions, combined
from rankwise.stack.timed.first_stage import FirstStage, SignalMatrix
from rankwise.stack.timed.source import WeighedUsers

_TYPICAL_ITEMS = 31
_TINY = 1e-6  # of credit, so that an item below the typical still has its likes named


def shared_credit(
    first: FirstStage,
    strength: Callable[[SignalMatrix], Doubles],
    block: WeighedUsers,
    offsets: Offsets,
    item: Codes,
) -> Iterator[Contributions]:
    """Yield each user's contributions. `strength` is the second stage, before any squashing."""
    signals = first.signals(block, offsets, item)
    typical, whole = _typical_signals(first, block)[:, row_of_each(offsets)], strength(signals)

    def fall_without(sources: list[int]) -> Doubles:
        values = np.where(np.isin(signals.source, sources)[:, None], typical, signals.values)
        return np.asarray(np.maximum(whole - strength(signals._replace(values=values)), 0))

    credit = np.array([fall_without([at]) + _TINY for at in range(len(first.sources))])
    alike = [at for at, source in enumerate(first.sources) if source.goes_by_other_likes]
    credit[alike] *= (fall_without(alike) + 2 * _TINY) / credit[alike].sum(axis=0)
    by_source = [source.contributions(block, offsets, item) for source in first.sources]
    for user, parts in enumerate(zip(*by_source, strict=True)):
        own = credit[:, offsets[user] : offsets[user + 1]]
        yield combined([part.sharing(share) for part, share in zip(parts, own, strict=True)])


def _typical_signals(first: FirstStage, block: WeighedUsers) -> Singles:
    """Return [signals, users]: medians over an even sample of what everyone has lately liked."""
    total = np.cumsum(first.trend, dtype=np.float64)
    marks = (np.arange(_TYPICAL_ITEMS) + 0.5) / _TYPICAL_ITEMS * total[-1]
    sample, users = np.unique(np.searchsorted(total, marks)).astype(np.int32), len(block.histories)
    values = first.signals(block, np.arange(users + 1) * len(sample), np.tile(sample, users)).values
    # Sorting puts NaN last, so a signal that most items lack stays missing.
    return np.sort(values.reshape(len(values), users, len(sample)))[:, :, len(sample) // 2]
