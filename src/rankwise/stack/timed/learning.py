"""Learning from earlier windows how to weigh the signals."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankwise.core.progress import muted, note, track
from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Mask, Offsets, Singles
from rankwise.pipeline.candidates import exclusions_of
from rankwise.rankers.boosting import Examples, boost
from rankwise.sources.scorer_model import ScorerModel
from rankwise.stack.timed.first_stage import FirstStage, SignalMatrix
from rankwise.stack.timed.scorer import USERS_AT_ONCE, TimedStack, Weigher
from rankwise.tasks import TrainingFold
from rankwise.tasks.training import TrainingSet

IALS_NAME = "ials"  # among the sources

# These came from the validation windows of a shop's log and of a sequence of reviews. More of
# any gave under 1% on both.
_MOST_WINDOWS = 3
_ENOUGH_HITS = 40_000
_MOST_USERS = 25_000
_MISSES_KEPT = 0.25
_TREES = {
    "objective": "binary",
    "learning_rate": 0.07,
    "num_leaves": 31,
    "feature_fraction": 0.3,
    "lambda_l2": 50,
    "max_bin": 63,
}
_FEWEST_HITS = 100
_ASIDE_EVERY = 6  # one user in so many is only for validation
_DEPTH = 20


class Pools(NamedTuple):
    """Some users' candidates. `relevant` counts each user's held-out likes."""

    values: Singles
    hit: Mask
    lengths: Offsets
    relevant: Offsets

    @staticmethod
    def joined(parts: list["Pools"]) -> "Pools":
        return Pools(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def examples(self, rows: Array | slice = slice(None)) -> Examples:
        """A user with many likes counts for less, as in nDCG, or a few would teach everything."""
        weight = np.repeat(np.minimum(self.relevant, _DEPTH) ** -0.5, self.lengths)[rows]
        return Examples(self.values.T[rows], self.hit[rows], weight=weight / weight.mean())

    def ndcg(self, scores: Array) -> float:
        offsets, discount = offsets_of(self.lengths), 1 / np.log2(np.arange(_DEPTH) + 2)
        user, place = row_of_each(offsets), place_in_row(offsets)
        found = self.hit[np.lexsort((-scores, user))] & (place < _DEPTH)
        ideal = np.cumsum(discount)[np.minimum(self.relevant, _DEPTH) - 1]
        return float((discount[place[found]] / ideal[user[found]]).sum() / len(ideal))


def train_timed(
    training: TrainingSet, others: Mapping[str, ScorerModel], *, candidates: int, trees: int
) -> TimedStack:
    """Learn the weigher on earlier windows, and fit the sources on everything.

    A previous stack hands on its trees, and the factors of its iALS as a start.
    """
    scale, before, catalogue = (
        time_scale(training),
        training.previous_scorer,
        training.histories.items,
    )
    if isinstance(before, TimedStack) and before.weigher.trees is not None:
        with muted():
            first = FirstStage.of(
                training, scale, others, {IALS_NAME: before.first.scorers[IALS_NAME]}
            )
        if _layout(first, training).names == before.weigher.names:
            return TimedStack(catalogue, first, before.weigher, candidates)
        del first
    learn, aside = _earlier_pools(training, scale, others, candidates)
    with muted():
        first = FirstStage.of(training, scale, others)
    layout, hits = _layout(first, training), sum(part.hit.sum() for part in learn)
    if hits < _FEWEST_HITS or not any(part.hit.any() for part in aside):
        weigher = Weigher(layout.names, layout.names[layout.score_rows[0]])
        note(f"The log is too short to learn from, so stack goes by {weigher.describe()}.")
    else:
        weigher = _weigher(Pools.joined(learn), Pools.joined(aside), layout, trees, training)
    return TimedStack(catalogue, first, weigher, candidates)


def _earlier_pools(
    training: TrainingSet, scale: float, others: Mapping[str, ScorerModel], candidates: int
) -> tuple[list[Pools], list[Pools]]:
    """Return pools to learn from and pools to validate on, from as many windows as are needed."""
    learn, aside, hits, users = [], [], 0, 0
    for held in track(training.folds(_MOST_USERS), "Learning from earlier windows", _MOST_WINDOWS):
        with muted():
            earlier = FirstStage.of(held.known, scale, others)
        for sampled, whole in window_pools(earlier, held, candidates):
            learn.append(sampled)
            aside.append(whole)
            hits += int(sampled.hit.sum())
        users += len(held)
        del earlier
        if hits >= _ENOUGH_HITS or users >= _MOST_USERS:
            break
    return learn, aside


def _layout(first: FirstStage, training: TrainingSet) -> SignalMatrix:
    """Return the signals of no candidates, for their names."""
    nobody = first.block(training.histories.take(np.arange(0)))
    return first.signals(nobody, np.zeros(1, np.int64), np.zeros(0, np.int32))


def time_scale(training: TrainingSet) -> float:
    """Return the ticks that decays are relative to: the horizon, or a part of the log."""
    timeline = training.timeline
    return training.task.span(timeline) or (timeline.end - float(timeline.time.min())) / 16 or 1.0


def window_pools(
    first: FirstStage, held: TrainingFold, candidates: int
) -> list[tuple[Pools, Pools]]:
    """Return, block by block, a sample of candidates to learn from and whole pools to validate on.

    A user with no hit among the candidates teaches nothing about their order, and is left out.
    """
    histories, seed = held.asked, held.known.seed
    exclusions, relevant = (
        exclusions_of(histories, repeats=held.repeats),
        np.diff(held.truth.offsets),
    )

    def some(start: int, stop: int) -> tuple[Pools, Pools]:
        rows = np.arange(start, stop)
        pool = first.candidates(
            first.block(histories.take(rows)), candidates, exclusions.take(rows)
        )
        hit, user = held.hits(pool.offsets, pool.item, start), row_of_each(pool.offsets)
        useful = np.bincount(user, hit, len(rows)) > 0
        is_aside = held.whole_rows[rows] % _ASIDE_EVERY == 0
        sampled = hit | (np.random.default_rng([seed, start]).random(len(hit)) < _MISSES_KEPT)

        def pools(users: Mask, entries: Mask) -> Pools:
            kept, at = users[user] & entries, np.flatnonzero(users)
            run = pool.keep(kept).take(at)
            signals = first.signals(first.block(histories.take(rows[at])), run.offsets, run.item)
            return Pools(signals.values, hit[kept], run.lengths, relevant[rows[at]])

        return pools(useful & ~is_aside, sampled), pools(useful & is_aside, np.ones_like(hit))

    return map_spans(some, even_spans(len(histories), USERS_AT_ONCE), held.known.threads)


def _weigher(
    learn: Pools, aside: Pools, layout: SignalMatrix, rounds: int, training: TrainingSet
) -> Weigher:
    alone = {layout.names[row]: aside.ndcg(aside.values[row]) for row in layout.score_rows}
    best = max(alone, key=lambda name: alone[name])
    simple = Weigher(layout.names, best)
    if not rounds:
        return simple
    sampled = aside.hit | (
        np.random.default_rng(training.seed).random(len(aside.hit)) < _MISSES_KEPT
    )
    grown = boost(
        learn.examples(),
        _TREES | {"min_data_in_leaf": int(np.clip(len(learn.hit) // 500, 20, 200))},
        rounds=rounds,
        valid=aside.examples(sampled),
        patience=30,
        seed=training.seed,
        threads=training.threads,
    )
    gain = aside.ndcg(grown.trees.predict(aside.values.T, 1)) / max(alone[best], 1e-9) - 1
    if gain <= 0:
        note(f"Trees did no better on validation than {simple.describe()}, so stack goes by that.")
        return simple
    weigher = replace(simple, trees=grown.trees, offset=math.log(_MISSES_KEPT))
    note(f"stack uses {weigher.describe()}: on validation, {gain:.0%} more nDCG than '{best}'.")
    return weigher
