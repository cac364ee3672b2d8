"""Learning the combiner from the task's folds."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from rankwise.core.progress import muted, note, track
from rankwise.core.ragged import keep_entries, offsets_of, place_in_row, row_of_each
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Mask, Offsets, Singles
from rankwise.data.ids import Ids
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration
from rankwise.sources.validation import exclusions_in
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of
from rankwise.tasks import TrainingFold, TrainingSet

FitSources: TypeAlias = Callable[[TrainingSet], FirstStage]

# These came from the validation windows of a shop's log and of a sequence of reviews. More of
# any gave under 1% on both.
_ENOUGH_HITS, _ENOUGH_USERS = 40_000, 25_000
_MISSES_KEPT = 0.25
_FEW_CANDIDATES = 150_000  # up to which no miss is dropped
_FEWEST_HITS = 100
_ASIDE_EVERY = 6  # one user in so many is only for validation
_DEPTH = 20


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

    def ndcg(self, scores: Array) -> float:
        offsets, discount = offsets_of(self.lengths), 1 / np.log2(np.arange(_DEPTH) + 2)
        user, place = row_of_each(offsets), place_in_row(offsets)
        found = self.hit[np.lexsort((-scores, user))] & (place < _DEPTH)
        ideal = np.cumsum(discount)[np.minimum(self.relevant, _DEPTH) - 1]
        return float((discount[place[found]] / ideal[user[found]]).sum() / len(ideal))


class Examples(NamedTuple):
    """Pools to `learn` from, and whole pools of other users that are set `aside` to validate on."""

    names: list[str]
    learn: Pools
    aside: Pools

    @property
    def are_enough(self) -> bool:
        sides = self.learn.hit, ~self.learn.hit
        aside = self.aside.hit[self.aside.sampled]
        return bool(min(map(np.sum, sides)) >= _FEWEST_HITS and 0 < aside.sum() < len(aside))


def examples_from(folds: Iterable[TrainingFold], fit_sources: FitSources) -> Examples | None:
    """Fit the sources on what each fold knows, for as many folds as are needed."""
    blocks: list[Examples] = []
    users, share = 0, None
    for fold in track(iter(folds), "Learning from held-out likes"):
        with muted():
            first = fit_sources(fold.known)
        share = share or float(np.clip(_FEW_CANDIDATES / len(fold) / first.size, _MISSES_KEPT, 1))
        blocks += _examples_in(fold, first, share)
        del first  # or two folds' sources would be in memory at once
        users += len(fold)
        if users >= _ENOUGH_USERS or sum(each.learn.hit.sum() for each in blocks) >= _ENOUGH_HITS:
            break
    if not blocks:
        return None
    blocks = [block for block in blocks if block.names == blocks[0].names]
    learn, aside = Pools.joined(b.learn for b in blocks), Pools.joined(b.aside for b in blocks)
    return Examples(blocks[0].names, learn, aside)


def _examples_in(fold: TrainingFold, first: FirstStage, share: float) -> list[Examples]:
    """A user with no hit among the candidates teaches nothing about their order.

    Such users stay among those set aside, so that the chances are calibrated for everyone.
    """
    exclusions, relevant = exclusions_in(fold), np.diff(fold.truth.offsets)
    is_aside = fold.whole_rows % _ASIDE_EVERY == 0

    def some(start: int, stop: int) -> Examples:
        block, aside = block_of(fold.asked, start, stop), is_aside[start:stop]
        pool = first.candidates(block, exclusions.take(np.arange(start, stop)))
        hit, user = fold.hits(pool.offsets, pool.item, start), row_of_each(pool.offsets)
        draws = np.random.default_rng([fold.known.seed, start]).random(len(hit))
        sampled = (hit | (draws < share)) & (np.bincount(user, hit, len(block)) > 0)[user]
        kept = sampled | aside[user]
        pool, hit, sampled, user = pool.keep(kept), hit[kept], sampled[kept], user[kept]
        signals = first.signals(block, pool.offsets, pool.item).values
        values = np.array(list(signals.values()), np.float32).T

        def pools(users: Mask) -> Pools:
            rows, counts = users[user], relevant[start:stop][users]
            return Pools(values[rows], hit[rows], sampled[rows], pool.lengths[users], counts)

        return Examples(list(signals), pools(~aside), pools(aside))

    return map_spans(some, even_spans(len(fold), USERS_AT_ONCE), fold.known.threads)


def learned_combiner(examples: Examples, ranker: Ranker, alone: list[str]) -> Combiner:
    """Train the ranker, and keep it if it beats each of the signals that can rank `alone`."""
    names, learn, aside = examples
    ndcg = {name: aside.ndcg(aside.values[:, names.index(name)]) for name in alone if name in names}
    best = Combiner([max(ndcg, key=ndcg.__getitem__)])
    with muted():
        ranker.learn(learn.documents(names), aside.documents(names))
    scores = ranker._score(aside.values)
    scale = Calibration.fit(scores, aside.hit)
    can_tell = len(aside.lengths) >= FEWEST_USERS
    if scale is None or (can_tell and aside.ndcg(scores) <= max(ndcg.values())):
        note(f"No ranker did better on validation than {best.describe()}, so stack goes by that.")
        return best
    combiner = Combiner(names, ranker, scale, gives_chances=True)
    note(f"stack uses {combiner.describe()}.")
    return combiner
