"""Kernels that sum distances over pairs of items, for ILD, EILD and EPD.

A cosine distance is 1 − f·g for unit rows f and g, so a sum of distances from f needs only the sum
of the g. That makes those kernels linear in a list's length. Jaccard distances and a user's matrix
have no such form, and are summed pair by pair.

Every kernel gives each entry of each list its weighted mean distance to a set of items, or 0.
`counted` marks the entries that take part, which are all tagged.
"""

from functools import cache

import numpy as np

from rankwise.core.jit import inner_kernel, kernel, summing_kernel
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.threads import serial_blas
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions
from rankwise.data.catalogue.distances import VECTORS, Space, chain_heads, distances_from, open_pool

_DECAYS = 48  # with these, `discount_as_decays` is within 1e-10 at every gap
_NEAR = 1024  # its square is past the longest list


def log_discount(places: int) -> Doubles:
    """Return 1 / log₂(k + 2) for each place k from 0."""
    return np.asarray(1 / np.log2(np.arange(places) + 2))


@summing_kernel
def by_pairs(
    space: Space, offsets: Offsets, item: Codes, counted: Mask, discount: Doubles, out: Doubles
) -> None:
    """Mean distance to the list's other entries, where l weighs discount[max(0, l − k − 1)].

    A list that is longer than the discounts is left to `by_decays`.
    """
    heads, longest = chain_heads(space), len(discount)
    distance, counts = np.empty(longest), np.empty(longest)
    # relative[longest + l − k] is the discount of l as seen from k, and 0 for k itself.
    relative = np.ones(2 * longest + 1)
    relative[longest] = 0
    for gap in range(longest):
        relative[longest + 1 + gap] = discount[gap]
    for row in range(len(offsets) - 1):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        if length > longest:
            continue
        pool = open_pool(space, item[start : start + length], length, heads)
        for k in range(length):
            counts[k] = counted[start + k]
        for k in range(length):
            if counts[k]:
                distances_from(pool, k, distance)
                from_here = relative[longest - k :]
                weighted = weights = 0.0
                for other in range(length):
                    weights += from_here[other] * counts[other]
                    weighted += from_here[other] * counts[other] * distance[other]
                if weights > 0:
                    out[start + k] = weighted / weights


@kernel
def to_history_by_pairs(
    space: Space,
    offsets: Offsets,
    item: Codes,
    counted: Mask,
    past_offsets: Offsets,
    past: Codes,
    out: Doubles,
) -> None:
    """Mean distance to the list's row of `past`, whose items are all tagged."""
    heads = chain_heads(space)
    for row in range(len(offsets) - 1):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        liked = past[past_offsets[row] : past_offsets[row + 1]]
        pool = open_pool(
            space, np.concatenate((item[start : start + length], liked)), length, heads
        )
        distance = np.empty(length + len(liked))
        for k in range(length):
            if len(liked) and counted[start + k]:
                distances_from(pool, k, distance)
                out[start + k] = distance[length:].sum() / len(liked)


@inner_kernel
def by_sums(
    space: Space,
    offsets: Offsets,
    item: Codes,
    counted: Mask,
    set_offsets: Offsets,
    set_item: Codes,
    in_set: Mask,
    own: int,
    sums: Doubles,
    out: Doubles,
) -> None:
    """Mean cosine distance to the marked items in the list's row of `set_item`.

    `own` is 1 if that row is the list itself, so that an entry must leave itself out, or else 0.
    `sums` has a 0 for each tag or coordinate.
    """
    form, _, tag_offsets, tag, _, vectors, weight = space
    noise = 1e-6 if form == VECTORS else 1e-12  # equal items must be exactly 0 apart
    for row in range(len(offsets) - 1):
        others = -own
        for at in range(set_offsets[row], set_offsets[row + 1]):
            if not in_set[at]:
                continue
            others += 1
            member = set_item[at]
            if form == VECTORS:
                for f in range(len(sums)):
                    sums[f] += vectors[member, f]
            else:
                first, last = tag_offsets[member], tag_offsets[member + 1]
                value = 1 / np.sqrt(last - first)
                for entry in range(first, last):
                    sums[tag[entry]] += weight[entry] if len(weight) else value

        for at in range(offsets[row], offsets[row + 1]):
            if others < 1 or not counted[at]:
                continue
            member, product = item[at], 0.0
            if form == VECTORS:
                for f in range(len(sums)):
                    product += (sums[f] - own * vectors[member, f]) * vectors[member, f]
            else:
                first, last = tag_offsets[member], tag_offsets[member + 1]
                value = 1 / np.sqrt(last - first)
                for entry in range(first, last):
                    value = weight[entry] if len(weight) else value
                    product += (sums[tag[entry]] - own * value) * value
            distance = 1 - product / others
            out[at] = distance if distance > noise else 0.0

        if form == VECTORS:
            for f in range(len(sums)):
                sums[f] = 0
        else:
            for at in range(set_offsets[row], set_offsets[row + 1]):
                for entry in range(tag_offsets[set_item[at]], tag_offsets[set_item[at] + 1]):
                    sums[tag[entry]] = 0


@cache
def discount_as_decays() -> tuple[Doubles, Doubles]:
    """Fit 1 / log₂(gap + 2) = Σ a·exp(−r·gap) to 1e-10. Return the decays, and the amounts a.

    A sum that is discounted by an exponential can be carried from one place to the next, which
    a sum discounted by a logarithm cannot. Row g of the decays is exp(−r·g) for g below
    `_NEAR`, and row `_NEAR` + g is exp(−r·g·`_NEAR`), so two rows multiply to any gap's.

    >>> decay, amounts = discount_as_decays()
    >>> float((amounts @ decay[14]).round(9))
    0.25
    """
    rates = np.append(0, np.geomspace(0.1 / MAX_LIST_LENGTH, 8, _DECAYS - 1))
    gaps = np.unique(np.geomspace(1, MAX_LIST_LENGTH, 600).round()) - 1
    with serial_blas():
        fit = np.linalg.lstsq(np.exp(-np.outer(gaps, rates)), 1 / np.log2(gaps + 2), rcond=1e-13)
    steps = np.append(np.arange(_NEAR), np.arange(_NEAR) * _NEAR)
    return np.exp(-np.outer(steps, rates)), np.asarray(fit[0], np.float64)


@kernel
def by_decays(
    space: Space,
    offsets: Offsets,
    item: Codes,
    counted: Mask,
    longer_than: int,
    decay: Doubles,
    amounts: Doubles,
    out: Doubles,
) -> None:
    """What `by_pairs` gives for cosine distances and the log discount, a coordinate at a time."""
    heads, noise = chain_heads(space), 1e-6 if space.form == VECTORS else 1e-12
    carried = np.empty(len(amounts))
    for row in range(len(offsets) - 1):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        if length <= longer_than:
            continue
        places, values, count = np.empty(length, np.int64), np.ones(length), 0
        for k in range(length - 1, -1, -1):
            places[count] = k
            count += counted[start + k]
        if count < 2:
            continue
        weights, similar = np.zeros(length), np.zeros(length)
        _add_products(places[:count], values, decay, amounts, carried, weights)
        if space.form == VECTORS:
            for f in range(space.dense.shape[1]):
                for at in range(count):
                    values[at] = space.dense[item[start + places[at]], f]
                _add_products(places[:count], values, decay, amounts, carried, similar)
        else:
            # Each tag's chain runs through the members that have it, from the last to the first.
            pool = open_pool(space, item[start : start + length], 0, heads)
            for head in range(len(pool.first)):
                link, count = head if pool.first[head] == head else -1, 0
                while link >= 0:
                    places[count], values[count] = pool.owner[link], pool.size[pool.owner[link]]
                    if len(pool.weight):
                        values[count] = pool.weight[link]
                    count += counted[start + pool.owner[link]]
                    link = pool.following[link]
                if count > 1:
                    _add_products(places[:count], values, decay, amounts, carried, similar)
        for k in range(length):
            if counted[start + k] and 1 - similar[k] / weights[k] > noise:
                out[start + k] = 1 - similar[k] / weights[k]


@inner_kernel
def _add_products(
    places: Positions,
    values: Doubles,
    decay: Doubles,
    amounts: Doubles,
    carried: Doubles,
    out: Doubles,
) -> None:
    """Add vₖ·Σₗ wₖₗ·vₗ to out[k], for one coordinate's values v at these falling places."""
    earlier = 0.0
    for at in range(len(places) - 1, -1, -1):
        out[places[at]] += values[at] * earlier
        earlier += values[at]
    # `carried` is the sum of the later values under each decay, as seen from the next place up.
    for r in range(len(carried)):
        carried[r] = 0
    for at in range(1, len(places)):
        gap, value, later = places[at - 1] - places[at] - 1, values[at - 1], 0.0
        near, far = gap % _NEAR, _NEAR + min(gap // _NEAR, _NEAR - 1)
        for r in range(len(carried)):
            carried[r] = (carried[r] * decay[1, r] + value) * decay[near, r] * decay[far, r]
            later += amounts[r] * carried[r]
        out[places[at]] += values[at] * later
