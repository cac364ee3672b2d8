"""What the combiner learns from: a fold's candidates, their signals, and which were liked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rankwise.core.ragged import falling_order, keep_entries, offsets_of, place_in_row, row_of_each
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Mask, Offsets, Singles
from rankwise.data.ids import Ids
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.sources.validation import exclusions_in
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of
from rankwise.tasks import TrainingFold

# These came from the validation windows of a shop's log, of groceries and of a sequence of
# reviews. More of any gave under 1% on each, and half the users lost up to 2%.
_ENOUGH_HITS, _ENOUGH_USERS = 60_000, 13_000
_MISSES_KEPT = 0.08
_FEW_CANDIDATES = 150_000  # up to which no miss is dropped
_FEWEST_HITS = 100
_ASIDE_EVERY, _MOST_ASIDE = 6, 2000  # one user in so many is only for validation
_BLOCKS_AT_ONCE = 16
_DEPTH = 20
_DISCOUNT = 1 / np.log2(np.arange(_DEPTH) + 2)


class Pools(NamedTuple):
    """Some users' candidates. `values` is [candidates, signals].

    `relevant` counts each user's held-out likes, and `sampled` marks the candidates to train on.
    """

    values: Singles
    hit: Mask
    sampled: Mask
    lengths: Offsets
    relevant: Offsets

    @staticmethod
    def joined(parts: Iterable["Pools"]) -> "Pools":
        return Pools(*map(np.concatenate, zip(*parts, strict=True)))

    def documents(self, names: list[str]) -> Documents:
        """A user with many likes counts for less, as in nDCG, or a few would teach everything."""
        rows = slice(None) if self.sampled.all() else self.sampled
        offsets = np.unique(keep_entries(offsets_of(self.lengths), self.sampled))
        weight = np.repeat(np.minimum(self.relevant, _DEPTH) ** -0.5, self.lengths)[rows]
        place = place_in_row(offsets).astype(np.int32)
        users, places = Ids.of(np.arange(len(offsets) - 1)), Ids.of(np.arange(place.max() + 1))
        table = self.values[rows], Features(names), self.hit[rows].astype(np.float64)
        return Documents(users, places, offsets, place, *table, weight / weight.mean())

    def ndcg(self, scores: Array) -> Array:
        """Return each user's nDCG@20."""
        ideal = np.cumsum(_DISCOUNT)[np.minimum(self.relevant, _DEPTH) - 1]
        return np.asarray(dcg(offsets_of(self.lengths), scores, self.hit) / ideal)


def dcg(offsets: Offsets, scores: Array, gains: Array) -> Array:
    """Return each user's DCG@20, with their candidates in the order of the scores."""
    place = place_in_row(offsets)
    top = place < _DEPTH
    worth = gains[falling_order(offsets, scores)[top]] * _DISCOUNT[place[top]]
    return np.bincount(row_of_each(offsets)[top], worth, len(offsets) - 1)


class Examples(NamedTuple):
    """Pools to `learn` from, and whole pools of other users that are set `aside` to validate on."""

    names: list[str]
    learn: Pools
    aside: Pools

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        parts = [part for part in parts if part.names == parts[0].names]
        learn, aside = Pools.joined(p.learn for p in parts), Pools.joined(p.aside for p in parts)
        return Examples(parts[0].names, learn, aside)

    @property
    def asked(self) -> int:
        return len(self.learn.lengths) + len(self.aside.lengths)

    @property
    def worth(self) -> float:
        """The share that these are of as many as can teach anything."""
        return _worth([self.learn])

    @property
    def are_enough(self) -> bool:
        sides = self.learn.hit, ~self.learn.hit
        aside = self.aside.hit[self.aside.sampled]
        return bool(min(map(np.sum, sides)) >= _FEWEST_HITS and 0 < aside.sum() < len(aside))


def _worth(parts: Sequence[Pools]) -> float:
    users = sum(np.count_nonzero(part.lengths) for part in parts)
    hits = sum(np.count_nonzero(part.hit) for part in parts)
    return max(users / _ENOUGH_USERS, hits / _ENOUGH_HITS)


def examples_in(fold: TrainingFold, first: FirstStage, usual: int, worth: float) -> Examples:
    """Ask blocks of a fold's users, in a random order, until their examples are `worth` so much.

    A user with no hit among the candidates teaches nothing about their order. Such users stay among
    those set aside, so that the chances are calibrated for everyone. All of a log's folds are given
    one `usual` number of users, so that they set the same ones aside and keep as many misses.
    """
    exclusions, relevant = exclusions_in(fold), np.diff(fold.truth.offsets)
    is_aside = fold.whole_rows % max(_ASIDE_EVERY, usual // _MOST_ASIDE) == 0
    share = float(np.clip(_FEW_CANDIDATES / usual / first.size, _MISSES_KEPT, 1))

    def some(start: int, stop: int) -> Examples:
        block, aside = block_of(fold.asked, start, stop), is_aside[start:stop]
        pool = first.candidates(block, exclusions.take(np.arange(start, stop)))
        hit, user = fold.hits(pool.offsets, pool.item, start), row_of_each(pool.offsets)
        draws = np.random.default_rng([fold.known.seed, start]).random(len(hit))
        sampled = (hit | (draws < share)) & (np.bincount(user, hit, len(block)) > 0)[user]
        kept = sampled | aside[user]
        pool, hit, sampled, user = pool.keep(kept), hit[kept], sampled[kept], user[kept]
        signals = first.signals(block, pool.offsets, pool.item)
        values = np.array(list(signals.values()), np.float32).T

        def pools(users: Mask) -> Pools:
            rows, counts = users[user], relevant[start:stop][users]
            return Pools(values[rows], hit[rows], sampled[rows], pool.lengths[users], counts)

        return Examples(list(signals), pools(~aside), pools(aside))

    spans, blocks = even_spans(len(fold), USERS_AT_ONCE), list[Examples]()
    np.random.default_rng(fold.known.seed).shuffle(spans)
    for start, stop in even_spans(len(spans), _BLOCKS_AT_ONCE):
        blocks += map_spans(some, spans[start:stop], fold.known.threads)
        if _worth([block.learn for block in blocks]) >= worth:
            break
    return Examples.joined(blocks)
