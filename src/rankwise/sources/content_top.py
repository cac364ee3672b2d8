"""Each user's best items by the ridge on tags and words, with no users × items matrix.

Items that are alike are scored once. Users go in the lanes of a vector, so one pass over the
items' terms serves them all.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, summing_kernel
from rankwise.core.ragged import group_by_row, take_rows
from rankwise.core.simd import LANES, aligned, lanes_at_least, load, lowest_bit, store, zero
from rankwise.core.types import Codes, Offsets, Positions, Singles
from rankwise.data.catalogue.alike import first_alike
from rankwise.data.log.histories import Likes
from rankwise.pipeline.selection import (
    EMPTY,
    Exclusions,
    keep_best,
    key_of,
    move_best_first,
    score_of,
)
from rankwise.sources.item_features import ItemFeatures


class DistinctRows(NamedTuple):
    """The distinct rows of some features, and the items that have each, in rising order."""

    offsets: Offsets
    term: Codes
    value: Singles
    scale: Singles
    item_offsets: Offsets
    item: Positions

    @staticmethod
    def of(features: ItemFeatures, scale: Singles) -> "DistinctRows":
        alike = first_alike(features.offsets, features.term, features.value)
        rows = np.unique(alike)
        # With rows of one length together, the processor foresees where each ends.
        rows = rows[np.argsort(-np.diff(features.offsets)[rows], kind="stable")]
        place = np.empty(len(alike), np.int32)
        place[rows] = np.arange(len(rows))
        offsets, at = take_rows(features.offsets, rows)
        items = group_by_row(place[alike], len(rows))
        return DistinctRows(offsets, features.term[at], features.value[at], scale[rows], *items)


@summing_kernel
def fill_best(
    features: ItemFeatures,
    rows: DistinctRows,
    directions: Singles,
    shrink: Singles,
    likes: Likes,
    exclusions: Exclusions,
    start: int,
    best: Positions,
) -> None:
    """Give the users from `start` on their best keys. `features` has no dense part."""
    weights = aligned(features.terms * LANES, np.empty).reshape(features.terms, LANES)
    along = np.empty((LANES, len(shrink)), np.float32)
    seen = np.zeros(len(rows.item), np.int64)  # one bit for each lane
    wanted = best.shape[1]
    keys, held = np.empty((LANES, 2 * wanted), np.int64), np.empty(LANES, np.int64)
    worst, worst_key = np.empty(LANES, np.float32), np.empty(LANES, np.int64)
    score = np.empty(LANES, np.float32)
    for done in range(0, len(best), LANES):
        first, users = start + done, min(LANES, len(best) - done)
        _weigh(features, directions, shrink, likes, first, users, along, weights)
        for lane in range(LANES):
            worst[lane], worst_key[lane], held[lane] = -np.inf if lane < users else np.inf, EMPTY, 0
        for lane in range(users):
            for at in range(exclusions.offsets[first + lane], exclusions.offsets[first + lane + 1]):
                seen[exclusions.item[at]] |= 1 << lane

        for row in range(len(rows.scale)):
            total = zero()
            for entry in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
                total += load(weights, (rows.term[entry],)) * rows.value[entry]
            total = total * rows.scale[row]
            store(score, (0,), total)
            lanes = lanes_at_least(total, load(worst, (0,)))
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                for at in range(rows.item_offsets[row], rows.item_offsets[row + 1]):
                    item = rows.item[at]
                    key = key_of(score[lane], item)
                    if key < worst_key[lane]:
                        break
                    keys[lane, held[lane]] = key
                    held[lane] += exclusions.allowed[item] & (seen[item] >> lane & 1 == 0)
                    if held[lane] == 2 * wanted:
                        move_best_first(keys[lane], held[lane], wanted)
                        worst_key[lane], held[lane] = keys[lane, wanted - 1], wanted
                        worst[lane] = score_of(worst_key[lane])

        for lane in range(users):
            keep_best(keys[lane], held[lane], best[done + lane])
        for at in range(exclusions.offsets[first], exclusions.offsets[first + users]):
            seen[exclusions.item[at]] = 0


@inner_kernel
def _weigh(
    features: ItemFeatures,
    directions: Singles,
    shrink: Singles,
    likes: Likes,
    first: int,
    users: int,
    along: Singles,
    weights: Singles,
) -> None:
    """Put (I − V·diag(shrink)·Vᵀ)·Fᵀx in a column of `weights` for each user's likes x."""
    for term in range(len(weights)):
        store(weights, (term,), zero())
    for lane in range(users):
        for k in range(len(shrink)):
            along[lane, k] = 0
        for like in range(likes.offsets[first + lane], likes.offsets[first + lane + 1]):
            liked = likes.item[like]
            for entry in range(features.offsets[liked], features.offsets[liked + 1]):
                term, amount = features.term[entry], likes.weight[like] * features.value[entry]
                weights[term, lane] += amount
                for k in range(len(shrink) if term < len(directions) else 0):
                    along[lane, k] += amount * shrink[k] * directions[term, k]
    for term in range(len(directions)):
        for lane in range(users):
            weights[term, lane] -= along_directions(directions, term, along[lane])


@inner_kernel
def along_directions(directions: Singles, feature: int, amounts: Singles) -> np.float32:
    total = np.float32(0)
    for k in range(len(amounts) if feature < len(directions) else 0):
        total += directions[feature, k] * amounts[k]
    return total
