"""ILD, EILD and EPD: how far a list's items lie from each other, and from the user's history.

They follow Vargas and Castells (2011). With places k from 0 and disc(k) = 1/log₂(k + 2):

    EILD = Σₖ disc(k)·rₖ·(Σₗ wₖₗdₖₗ / Σₗ wₖₗ) / Σₖ disc(k),   wₖₗ = disc(max(0, l − k − 1))·rₗ
    EPD  = Σₖ disc(k)·rₖ·(the mean distance of k to the history) / Σₖ disc(k)

r is 1, or the item's relevance. With disc = 1 and r = 1, EILD is ILD. Untagged items leave every
sum, and a list that is left with no pair gets NaN.
"""

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import group_by_row, offsets_of
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Codes, Doubles, Mask, Offsets, for_kernel
from rankwise.data.distances import Space, chain_heads, distances_from, open_pool, space_of
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.run import Run

_SPAN_PAIRS = 2**21


def ild(
    run: Run, items: Items | Space, n: int | None = None, *, threads: int | None = None
) -> Doubles:
    """Return the mean distance between the first n items of each list.

    To measure many runs that share `run.items`, pass `space_of(items, run.items)` as `items`.
    """
    return eild(run, items, n, discounted=False, threads=threads)


def eild(
    run: Run,
    items: Items | Space,
    n: int | None = None,
    *,
    discounted: bool = True,
    relevant: Mask | None = None,
    threads: int | None = None,
) -> Doubles:
    """Return each list's expected intra-list diversity. `relevant` marks the run's entries."""
    space = space_of(items, run.items) if isinstance(items, Items) else items
    lengths, discount, relevance = _weights(run, n, discounted, relevant)
    starts, item = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32)
    values = np.empty(len(run))

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        _eild(space, starts[rows], lengths[rows], item, discount, relevance, values[rows])

    map_spans(work, weighted_spans(offsets_of(lengths**2), _SPAN_PAIRS), threads)
    return values


def epd(
    run: Run,
    items: Items,
    history: Interactions,
    n: int | None = None,
    *,
    discounted: bool = True,
    relevant: Mask | None = None,
    threads: int | None = None,
) -> Doubles:
    """Return each list's expected distance from the items that its user liked before."""
    likes = history.likes()
    # The run's items come first, so its codes hold in the joint table.
    both = Ids.of(concat_ids([run.items.text, likes.items.text]))
    space = space_of(items, both)
    row = run.queries.find(likes.users)[likes.user]
    past_offsets, order = group_by_row(row[row >= 0], len(run))
    past = both.find(likes.items)[likes.item[row >= 0][order]]
    lengths, discount, relevance = _weights(run, n, discounted, relevant)
    starts, item = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32)
    values = np.empty(len(run))

    def work(start: int, stop: int) -> None:
        rows, histories = slice(start, stop), (past_offsets[start : stop + 1], past)
        _epd(
            space, starts[rows], lengths[rows], item, *histories, discount, relevance, values[rows]
        )

    cost = offsets_of(lengths * (lengths + np.diff(past_offsets)))
    map_spans(work, weighted_spans(cost, _SPAN_PAIRS), threads)
    return values


def _weights(
    run: Run, n: int | None, discounted: bool, relevant: Mask | None
) -> tuple[Offsets, Doubles, Mask]:
    lengths = run.lengths if n is None else np.minimum(run.lengths, n)
    places = np.arange(lengths.max(initial=0))
    discount = 1 / np.log2(places + 2) if discounted else np.ones(len(places))
    return lengths, discount, np.ones(len(run.item), np.bool_) if relevant is None else relevant


@summing_kernel
def _eild(
    space: Space,
    starts: Offsets,
    lengths: Offsets,
    item: Codes,
    discount: Doubles,
    relevant: Mask,
    out: Doubles,
) -> None:
    heads, longest = chain_heads(space), len(discount)
    distance, counts = np.empty(longest), np.empty(longest)
    # relative[longest + l − k] is the discount of l as seen from k, and 0 for k itself.
    relative = np.ones(2 * longest + 1)
    relative[longest] = 0
    for gap in range(longest):
        relative[longest + 1 + gap] = discount[gap]
    for row in range(len(out)):
        start, length = starts[row], lengths[row]
        pool = open_pool(space, item[start : start + length], length, heads)
        tagged, total, norm = 0, 0.0, 0.0
        for k in range(length):
            counts[k] = pool.tagged[k] and relevant[start + k]
            tagged += pool.tagged[k]
            norm += discount[k] * pool.tagged[k]
        for k in range(length):
            if counts[k]:
                distances_from(pool, k, distance)
                from_here = relative[longest - k :]
                weighted = weights = 0.0
                for other in range(length):
                    weights += from_here[other] * counts[other]
                    weighted += from_here[other] * counts[other] * distance[other]
                if weights > 0:
                    total += discount[k] * weighted / weights
        out[row] = total / norm if tagged > 1 else np.nan


@kernel
def _epd(
    space: Space,
    starts: Offsets,
    lengths: Offsets,
    item: Codes,
    past_offsets: Offsets,
    past: Codes,
    discount: Doubles,
    relevant: Mask,
    out: Doubles,
) -> None:
    heads = chain_heads(space)
    for row in range(len(out)):
        start, length = starts[row], lengths[row]
        count = length + past_offsets[row + 1] - past_offsets[row]
        members, distance = np.empty(count, np.int32), np.empty(count)
        known = 0
        for at in range(length):
            members[at] = item[start + at]
        for at in range(length, count):
            members[at] = past[past_offsets[row] + at - length]
            known += space.tagged[members[at]]
        pool = open_pool(space, members, length, heads)
        total = norm = 0.0
        for k in range(length):
            norm += discount[k] * pool.tagged[k]
            if relevant[start + k]:
                distances_from(pool, k, distance)
                for at in range(length, count):
                    total += discount[k] * distance[at]
        out[row] = total / (norm * known) if norm * known > 0 else np.nan
