"""What the second stage knows about a user and a candidate. No filter changes any of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.distances import Space, chain_heads, distances_from, open_pool
from rankwise.data.run import Run
from rankwise.recommenders.histories import Likes

TOP = 20  # a model's scores are divided by the mean of so many of the user's best
_TYPICAL_LIKES = 512
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Signals:
    """The first signal is the mean of the scaled scores, which is a good ranker by itself."""

    item_factors: Singles
    item_weights: Singles | None
    popularity: Singles
    space: Space | None

    def of(
        self, likes: Likes, factors: Singles, units: Doubles, offsets: Offsets, item: Codes
    ) -> dict[str, Array]:
        """`units` is [users, models], from `score_units`. Each user's candidates are in `item`."""
        user, count = row_of_each(offsets), np.diff(likes.offsets)
        product = _products(factors, self.item_factors, user, item)
        mean = scaled = product / units[user, 0]
        length = np.linalg.norm(factors, axis=1)[user] * self._norms[item]
        by_model = {
            "ials": product,
            "scaled ials": scaled,
            "log top ials": np.log(units[:, 0])[user],
            "cosine of user and item": product / np.maximum(length, _TINY),
            "length of the item's vector": self._norms[item] / max(self._norms.mean(), _TINY),
        }
        if self.item_weights is not None:
            total, most, against, spread = _votes(self.item_weights, likes, offsets, item)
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
        return found

    @cached_property
    def _norms(self) -> Singles:
        return np.asarray(np.linalg.norm(self.item_factors, axis=1))

    @cached_property
    def _log_popularity(self) -> Doubles:
        """Relative to the mean item's, so that it means the same with some likes held out."""
        relative: Doubles = self.popularity / self.popularity.mean(dtype=np.float64)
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


def score_units(run: Run) -> Doubles:
    """Return the mean of each user's top scores, or 1 where that is not positive."""
    top = run.top(TOP)
    mean = np.bincount(row_of_each(top.offsets), top.score, len(top)) / np.maximum(top.lengths, 1)
    return np.where(mean > _TINY, mean, 1.0)


@summing_kernel
def _products(users: Singles, items: Singles, user: Codes, item: Codes) -> Doubles:
    products = np.empty(len(item))
    for pair in range(len(item)):
        p, q, total = users[user[pair]], items[item[pair]], np.float32(0)
        for f in range(len(p)):
            total += p[f] * q[f]
        products[pair] = total
    return products


@kernel
def _votes(weights: Singles, likes: Likes, offsets: Offsets, item: Codes) -> Doubles:
    """Sum up what each like adds to a candidate's EASE score, in four ways."""
    found = np.zeros((4, len(item)))
    total, most, against, squares = found[0], found[1], found[2], found[3]
    for user in range(len(offsets) - 1):
        for like in range(likes.offsets[user], likes.offsets[user + 1]):
            row = weights[likes.item[like]]
            for pair in range(offsets[user], offsets[user + 1]):
                vote = likes.weight[like] * row[item[pair]]
                total[pair] += vote
                most[pair] = max(most[pair], vote)
                against[pair] += min(vote, 0)
                squares[pair] += vote * vote
    for pair in range(len(item)):
        squares[pair] = np.sqrt(squares[pair])
    return found


@summing_kernel
def _mean_distances(
    space: Space, like_offsets: Offsets, liked: Codes, offsets: Offsets, item: Codes
) -> Doubles:
    """Return each candidate's mean distance to its user's likes, or NaN if it has none."""
    means, heads = np.full(len(item), np.nan), chain_heads(space)
    for user in range(len(offsets) - 1):
        own = item[offsets[user] : offsets[user + 1]]
        members = np.concatenate((own, liked[like_offsets[user] : like_offsets[user + 1]]))
        pool, row = open_pool(space, members, len(own), heads), np.empty(len(members))
        tagged = pool.tagged[len(own) :].sum()
        for candidate in range(len(own)):
            if tagged and pool.tagged[candidate]:
                distances_from(pool, candidate, row)
                means[offsets[user] + candidate] = row[len(own) :].sum() / tagged
    return means
