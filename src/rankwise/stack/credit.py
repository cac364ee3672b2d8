"""How much each source has to do with a score, for explanations.

A source's credit is how far the score falls when its signals are swapped for those that the same
user has for a typical item. Sources that say much the same are swapped together, since otherwise
each would seem needless beside the others.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories
from rankwise.pipeline.contributions import Contributions, combined
from rankwise.pipeline.source import Signals
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import FirstStage

_TYPICAL_ITEMS = 31
_TINY = 1e-6  # of credit, so that an item below the typical still has its likes named


def shared_credit(
    first: FirstStage,
    combiner: Combiner,
    prior: Singles,
    histories: Histories,
    offsets: Offsets,
    item: Codes,
) -> Iterator[Contributions]:
    """Yield each user's contributions. Typical items are drawn in proportion to the `prior`."""
    signals, names = first.signals(histories, offsets, item)
    typical, user = _typical_signals(first, prior, histories), row_of_each(offsets)
    whole = combiner.strength(signals)

    def fall_without(sources: Iterable[str]) -> Doubles:
        swapped = {name: typical[name][user] for source in sources for name in names[source]}
        return np.asarray(np.fmax(whole - combiner.strength(signals | swapped), 0))

    alike = [name for name, source in first.sources.items() if source.goes_by_other_likes]
    named = {n: s for n, s in first.sources.items() if s.ranks or not s.goes_by_other_likes}
    credit = np.array([fall_without([name]) + _TINY for name in named])
    shares = np.isin(list(named), alike)
    credit[shares] *= (fall_without(alike) + 2 * _TINY) / credit[shares].sum(axis=0)

    by_source = [source.contributions(histories, offsets, item) for source in named.values()]
    for row, parts in enumerate(zip(*by_source, strict=True)):
        own = credit[:, offsets[row] : offsets[row + 1]]
        yield combined([part.sharing(share) for part, share in zip(parts, own, strict=True)])


def _typical_signals(first: FirstStage, prior: Singles, histories: Histories) -> Signals:
    """Return each user's median of each signal, over an even sample of what everyone likes."""
    total, users = np.cumsum(prior, dtype=np.float64), len(histories)
    marks = (np.arange(_TYPICAL_ITEMS) + 0.5) / _TYPICAL_ITEMS * total[-1]
    sample = np.unique(np.searchsorted(total, marks)).astype(np.int32)
    signals = first.signals(histories, np.arange(users + 1) * len(sample), np.tile(sample, users))
    # Sorting puts NaN last, so a signal that most items lack stays missing.
    return {
        name: np.sort(values.reshape(users, len(sample)))[:, len(sample) // 2]
        for name, values in signals.values.items()
    }
