"""What the second stage knows about a user and a candidate. No filter changes any of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.catalogue.distances import Space, chain_heads, distances_from, open_pool
from rankwise.data.log.histories import Likes
from rankwise.pipeline.vectors import inner_products
from rankwise.sources.ease import WeightTable

_TYPICAL_LIKES = 512
_TINY = 1e-6
_FEW_LIKES = 128  # about as many as a user has candidates


@dataclass(frozen=True, eq=False)
class Signals:
    """The first signal is the mean of the scaled scores, which is a good ranker by itself."""

    item_factors: Singles
    item_weights: WeightTable | None
    popularity: Singles
    space: Space | None

    def of(
        self,
        likes: Likes,
        factors: Singles,
        units: Doubles,
        offsets: Offsets,
        item: Codes,
        by_content: Doubles | None,
    ) -> dict[str, Array]:
        """`units` is [users, models], from `score_units`. Each user's candidates are in `item`.

        `by_content` is their content scores, where the catalogue may hold new items.
        """
        user, count = row_of_each(offsets), np.diff(likes.offsets)
        product = inner_products(factors, self.item_factors, user, item)
        mean = scaled = product / units[user, 0]
        length = np.linalg.norm(factors, axis=1)[user] * self._norms[item]
        by_model = {
            "ials": product,
            "scaled ials": scaled,
            "log top ials": np.log(units[:, 0])[user],
            "cosine of user and item": product / np.maximum(length, _TINY),
            "length of the item's vector": self._norms[item] / self._usual_norm,
        }
        if self.item_weights is not None:
            total, most, against, spread = _votes(self.item_weights, likes, offsets, item)
            if by_content is not None:
                total = np.where(self.popularity[item] > 0, total, by_content)
            unit = units[user, 1]
            mean = (scaled + total / unit) / 2
            by_model |= {
                "ease": total,
                "scaled ease": total / unit,
                "log top ease": np.log(units[:, 1])[user],
                "ials less ease": scaled - total / unit,
                "strongest like": most,
                "scaled strongest like": most / unit,
                "likes against": against / unit,
                "spread of the likes' votes": spread / unit,
            }
        liked, owner = self._log_popularity[likes.item], row_of_each(likes.offsets)
        taste, square = (
            np.bincount(owner, liked**power, len(count)) / np.maximum(count, 1) for power in (1, 2)
        )
        found = {"mean": mean, "log mean": np.log(np.maximum(mean, 0.02))} | by_model
        found |= {
            "log number of likes": np.log1p(count)[user],
            "log popularity": self._log_popularity[item],
            "log popularity of the likes": taste[user],
            "spread of the likes' popularity": np.sqrt(np.maximum(square - taste**2, 0))[user],
            "popularity above the likes'": self._log_popularity[item] - taste[user],
        }
        if self.space is not None:
            own = _mean_distances(self.space, likes.offsets, likes.item, offsets, item)
            found["distance to the likes"] = own
            found["distance beyond the usual"] = own - self._usual_distances[item]
        if by_content is not None:
            # What a score is worth differs for a new item, and a line cannot find that by itself.
            is_new = self.popularity[item] == 0
            found["is new"] = is_new.astype(np.float32)
            found["log mean, if new"] = is_new * found["log mean"]
        return found

    @cached_property
    def _usual_norm(self) -> float:
        return max(self._norms[self.popularity > 0].mean(), _TINY)

    @cached_property
    def _norms(self) -> Singles:
        return np.asarray(np.linalg.norm(self.item_factors, axis=1))

    @cached_property
    def _log_popularity(self) -> Doubles:
        """Relative to the mean item's, so that it means the same with some likes held out."""
        liked = self.popularity[self.popularity > 0]
        relative = np.maximum(self.popularity, liked.min() / 2) / liked.mean(dtype=np.float64)
        return np.asarray(np.log(np.maximum(relative, _TINY)))

    @cached_property
    def _usual_distances(self) -> Doubles:
        """Each item's mean distance to an even sample of everyone's likes."""
        assert self.space is not None
        total = np.cumsum(self.popularity, dtype=np.float64)
        marks = (np.arange(_TYPICAL_LIKES) + 0.5) / _TYPICAL_LIKES * total[-1]
        sample, whole = np.searchsorted(total, marks).astype(np.int32), np.array([0, len(marks)])
        blocks = (np.arange(*span, dtype=np.int32) for span in even_spans(len(total), 128))
        return np.concatenate(
            [_mean_distances(self.space, whole, sample, np.array([0, len(b)]), b) for b in blocks]
        )


@kernel
def _votes(table: WeightTable, likes: Likes, offsets: Offsets, item: Codes) -> Doubles:
    """Sum up what each like adds to a candidate's EASE score, in four ways."""
    found = np.zeros((4, len(item)))
    weights, _, place = table
    votes = np.empty(len(item), np.float32)
    for user in range(len(offsets) - 1):
        first, last = offsets[user], offsets[user + 1]
        columns = place[item[first:last]]
        total, most = found[0, first:last], found[1, first:last]
        against, squares = found[2, first:last], found[3, first:last]
        for like in range(likes.offsets[user], likes.offsets[user + 1]):
            if place[likes.item[like]] < 0:
                continue
            row, weight = weights[place[likes.item[like]]], likes.weight[like]
            # The gather has a loop to itself, so that many reads from memory overlap.
            for at in range(len(columns)):
                votes[at] = row[np.uint32(max(columns[at], 0))]
            for at in range(len(columns)):
                vote = weight * votes[at] if columns[at] >= 0 else np.float32(0)
                total[at] += vote
                most[at] = max(most[at], vote)
                against[at] += min(vote, 0)
                squares[at] += vote * vote
    for pair in range(len(item)):
        found[3, pair] = np.sqrt(found[3, pair])
    return found


@summing_kernel
def _mean_distances(
    space: Space, like_offsets: Offsets, liked: Codes, offsets: Offsets, item: Codes
) -> Doubles:
    """Return each candidate's mean distance to its user's likes, or NaN if it has none."""
    means, heads = np.full(len(item), np.nan), chain_heads(space)
    for user in range(len(offsets) - 1):
        own = item[offsets[user] : offsets[user + 1]]
        likes = liked[like_offsets[user] : like_offsets[user + 1]]
        # Measure from the shorter side. The likes alone decide it, so no filter changes a sum.
        from_likes = len(likes) <= _FEW_LIKES
        near, far = (likes, own) if from_likes else (own, likes)
        pool = open_pool(space, np.concatenate((near, far)), len(near), heads)
        row, sums = np.empty(len(near) + len(far)), np.zeros(len(own))
        to_far = row[len(near) :]
        for source in range(len(near)):
            distances_from(pool, source, row)
            if from_likes:
                for candidate in range(len(own)):
                    sums[candidate] += to_far[candidate]
            else:
                sums[source] = to_far.sum()
        tagged = 0
        for like in likes:
            tagged += space.tagged[like]
        for candidate in range(len(own)):
            if tagged and space.tagged[own[candidate]]:
                means[offsets[user] + candidate] = sums[candidate] / tagged
    return means
