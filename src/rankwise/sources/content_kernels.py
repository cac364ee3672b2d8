"""The ridge's scores of given pairs, and each user's best items with no users × items matrix.

For the best, items that are alike are scored once, and users go in the lanes of a vector, so one
pass over the items' terms serves them all. Alike items tie, and rules mix the two kinds of score.
So both ways share `_sum_likes` and reorder no sum of their own, and agree to the last bit.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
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


class _Profile(NamedTuple):
    """Room for one user's Fᵀx, which is 0 between users.

    Attributes:
        amount: A value for each feature.
        touched: The features that the user's likes have.
        last_user: For each feature, the last user who touched it.
    """

    amount: Singles
    touched: Codes
    last_user: Codes


@kernel
def _empty_profile(width: int) -> _Profile:
    return _Profile(np.zeros(width, "f4"), np.empty(width, "i4"), np.full(width, -1, np.int32))


@kernel
def _sum_likes(
    features: ItemFeatures,
    directions: Singles,
    shrink: Singles,
    likes: Likes,
    user: int,
    profile: _Profile,
    along: Singles,
) -> int:
    """Put Fᵀx in `profile`, and diag(shrink)·Vᵀ·Fᵀx in `along`. Count the features touched."""
    dense, starts, term, value, _ = features
    amount, touched, last_user = profile
    dimensions = count = dense.shape[1]
    for f in range(dimensions):
        touched[f] = f
    for like in range(likes.offsets[user], likes.offsets[user + 1]):
        liked, weight = likes.item[like], likes.weight[like]
        for f in range(dimensions):
            amount[f] += weight * dense[liked, f]
        for entry in range(starts[liked], starts[liked + 1]):
            f = dimensions + term[entry]
            amount[f] += weight * value[entry]
            if last_user[f] != user:
                last_user[f], touched[count] = user, f
                count += 1
    for k in range(len(along)):
        along[k] = 0
    for at in range(count):
        f = touched[at]
        for k in range(len(along) if f < len(directions) else 0):
            along[k] += amount[f] * directions[f, k]
    for k in range(len(along)):
        along[k] *= shrink[k]
    return int(count)


@kernel
def ridge_products(
    features: ItemFeatures,
    directions: Singles,
    shrink: Singles,
    likes: Likes,
    offsets: Offsets,
    item: Codes,
) -> Singles:
    """Return f·(I − V·diag(shrink)·Vᵀ)·Fᵀx for each user's likes x and each of their items' f.

    A feature's weight is worked out when an item first needs it, so a few items cost little.
    """
    dense, starts, term, value, terms = features
    dimensions = dense.shape[1]
    profile, along = _empty_profile(dimensions + terms), np.empty(len(shrink), np.float32)
    amount, weights = profile.amount, np.empty(dimensions + terms, np.float32)
    dense_weights, weighed_for = weights[:dimensions], np.full(len(weights), -1, np.int32)
    products = np.empty(len(item), np.float32)
    for user in range(len(offsets) - 1):
        count = _sum_likes(features, directions, shrink, likes, user, profile, along)
        for f in range(dimensions):
            weights[f] = amount[f] - _row_times(directions, f, along)
        for pair in range(offsets[user], offsets[user + 1]):
            listed = item[pair]
            total = _row_times(dense, listed, dense_weights)
            for entry in range(starts[listed], starts[listed + 1]):
                f = dimensions + term[entry]
                if weighed_for[f] != user:
                    weighed_for[f], weights[f] = user, amount[f] - _row_times(directions, f, along)
                total = _plus_product(total, weights[f], value[entry])
            products[pair] = total
        for at in range(count):
            amount[profile.touched[at]] = 0
    return products


@kernel
def fill_best(
    features: ItemFeatures,
    rows: DistinctRows,
    directions: Singles,
    shrink: Singles,
    likes: Likes,
    exclusions: Exclusions,
    start: int,
    stop: int,
    best: Positions,
) -> None:
    """Give a span of users their best keys. `features` has no dense part."""
    weights = aligned(features.terms * LANES, np.empty).reshape(features.terms, LANES)
    profile, along = _empty_profile(features.terms), np.empty((LANES, len(shrink)), np.float32)
    seen = np.zeros(len(rows.item), np.int64)  # one bit for each lane
    wanted = best.shape[1]
    keys, held = np.empty((LANES, 2 * wanted), np.int64), np.empty(LANES, np.int64)
    worst, worst_key = np.empty(LANES, np.float32), np.empty(LANES, np.int64)
    score = np.empty(LANES, np.float32)
    for done in range(0, stop - start, LANES):
        first, users = start + done, min(LANES, len(best) - done)
        for term in range(len(weights)):
            store(weights, (term,), zero())
        for lane in range(users):
            user = first + lane
            count = _sum_likes(features, directions, shrink, likes, user, profile, along[lane])
            for term in profile.touched[:count]:
                weights[term, lane], profile.amount[term] = profile.amount[term], 0
        _take_off(directions, along[:users], weights)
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
def _take_off(directions: Singles, along: Singles, weights: Singles) -> None:
    """Subtract V·along[lane] from each lane's column of `weights`."""
    for term in range(len(directions)):
        for lane in range(len(along)):
            weights[term, lane] -= _row_times(directions, term, along[lane])


@inner_kernel
def _row_times(matrix: Singles, row: int, vector: Singles) -> np.float32:
    """Return matrix[row] · vector, or 0 for a row past the last."""
    total = np.float32(0)
    for k in range(len(vector) if row < len(matrix) else 0):
        total += matrix[row, k] * vector[k]
    return total


@inner_kernel
def _plus_product(total: np.float32, left: np.float32, right: np.float32) -> np.float32:
    """One fused instruction where the processor has it, as it is for a vector."""
    return total + left * right
