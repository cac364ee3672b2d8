"""`stack` with no horizon: candidates from iALS and EASE, judged on likes held out at random."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.core.ragged import keep_entries, row_of_each
from rankwise.core.stored import require
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import exclusions_of
from rankwise.pipeline.contributions import Contributions, combined, from_one_cause
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.content_scorer import content_of
from rankwise.sources.ease import EASE, EaseScorer, most_liked, train_ease, weighed_items
from rankwise.sources.factors import FactorScorer
from rankwise.sources.ials import IALS
from rankwise.sources.scorer_model import ScorerModel
from rankwise.stack.candidates import TOP, best_first, continued, pooled, score_units
from rankwise.stack.second_stage import SecondStage
from rankwise.stack.signals import Signals
from rankwise.tasks import RandomShare, TrainingFold
from rankwise.tasks.training import TrainingSet

_FEWEST_HITS = 200  # held-out likes among the candidates
_USERS_AT_ONCE = 256
# EASE weighs only the most liked items that hold this share of the likes, since it costs the cube
# of their number. On films and anime, the rest add under 0.5% to the stack's nDCG.
_SHARE_WEIGHED, _FEWEST_WEIGHED = 0.9, 4096
_MOST_MISSES = 400_000  # to learn from; about 20,000 for each signal
_TREATED_AS_NEW = 0.1  # of the items; with more, the inner sources differ too much from the final
_POPULARITY = ("log popularity", "popularity above the likes'")


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some users' candidates, and what the signals need of those users.

    `units` is [users, sources], and `others` is [candidates, the sources after EASE].
    """

    offsets: Offsets
    item: Codes
    likes: Likes
    factors: Singles
    units: Doubles
    others: Doubles

    def keep(self, entries: Mask) -> "Candidates":
        offsets = keep_entries(self.offsets, entries)
        return replace(self, offsets=offsets, item=self.item[entries], others=self.others[entries])

    def part(self, start: int, stop: int) -> "Candidates":
        own = slice(self.offsets[start], self.offsets[stop])
        offsets, item, weight = self.likes
        liked = slice(offsets[start], offsets[stop])
        return Candidates(
            self.offsets[start : stop + 1] - own.start,
            self.item[own],
            Likes(offsets[start : stop + 1] - liked.start, item[liked], weight[liked]),
            self.factors[start:stop],
            self.units[start:stop],
            self.others[own],
        )


@dataclass(frozen=True, eq=False)
class TimelessStack(FittedScorer, kind="timeless-stack"):
    """Orders the top `candidates` of each source by the chance that the user likes each.

    With no `second` stage, the score is the mean of the scaled scores of iALS and EASE. A list
    that is longer than the candidates goes on in the order of iALS. With `new_items`, the last of
    the `others` is the content scorer.
    """

    ials: FactorScorer
    ease: EaseScorer | None
    others: list[FittedScorer]
    popularity: Singles
    items: Items | None
    repeats: bool
    candidates: int
    second: SecondStage | None = None
    new_items: bool = False

    @property
    def sources(self) -> list[FittedScorer]:
        return [self.ials, *filter(None, [self.ease]), *self.others]

    @property
    def chosen(self) -> dict[str, Any]:
        ridge = self.ease.regularisation if self.ease else "left out"
        second = self.second.describe() if self.second else "the mean of their scaled scores"
        return self.ials.chosen | {"ease_regularisation": ridge, "second stage": second}

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        def some(start: int, stop: int) -> Run:
            rows = np.arange(start, stop)
            return self._top_of_block(histories.take(rows), n, exclusions.take(rows))

        if len(histories) <= _USERS_AT_ONCE:
            return self._top_of_block(histories, n, exclusions)
        return Run.concat(map_spans(some, even_spans(len(histories), _USERS_AT_ONCE), threads))

    def _top_of_block(self, histories: Histories, n: int, exclusions: Exclusions) -> Run:
        found, by_ials = self.nominate(histories, n, exclusions, 1)
        scores = self._scores(found, 1)
        run = Run(histories.users, self.catalogue, found.offsets, found.item, scores[:, 0])
        run = best_first(replace(run, source_scores=scores[:, 1:]))
        return (run if n <= self.candidates else continued(run, by_ials)).top(n)

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        return self._scores(self._pairs(histories, offsets, item), None)[:, 0]

    def _pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Candidates:
        vectors = self.ials.user_vectors(histories)
        tops = self._tops(histories, vectors, TOP, TOP, self._unfiltered(histories), None)
        return self._described(histories, vectors, tops, offsets, item)

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Credit each source with how far the log odds fall without it, and share that out.

        Within a source, the likes get their shares by that source's own arithmetic.
        """
        found = self._pairs(histories, offsets, item)
        credits, by_popularity = self._credits(found)
        popular = from_one_cause("popular", histories.likes, offsets, by_popularity)
        by_source = (source.contributions(histories, offsets, item) for source in self.sources)
        first = len(self.sources) - len(self.others)
        for user, (shared, *parts) in enumerate(zip(popular, *by_source, strict=True)):
            scaled = [parts[at].times(1 / found.units[user, at]) for at in range(first)]
            own = credits[:, offsets[user] : offsets[user + 1]]
            sources = zip([combined(scaled), *parts[first:]], own, strict=True)
            yield combined([shared, *(part.sharing(credit) for part, credit in sources)])

    def _credits(self, found: Candidates) -> tuple[Doubles, Doubles]:
        """Return what iALS with EASE and each other source add, and then what popularity does."""

        def strength(signals: dict[str, Array]) -> Doubles:
            if self.second is None:
                return signals["mean"]
            chance = self.second.chances(signals).clip(1e-12, 1 - 1e-12)
            return np.asarray(np.log(chance / (1 - chance)))

        silent = found.likes._replace(weight=0 * found.likes.weight)
        without = [replace(found, likes=silent, factors=0 * found.factors)]
        for left_out in np.eye(len(self.others)):
            without.append(replace(found, others=found.others * (1 - left_out)))
        signals = self.signals(found)
        whole = strength(signals)
        # The second stage takes a missing signal for the average candidate's.
        usual = signals | {name: np.full(len(whole), np.nan) for name in _POPULARITY}
        falls = [whole - strength(self.signals(each)) for each in without]
        return np.array(falls), whole - strength(usual)

    def extended(self, added: AddedItems) -> "TimelessStack":
        return replace(
            self,
            catalogue=added.catalogue,
            ials=self.ials.extended(added),
            ease=self.ease and self.ease.extended(added),
            others=[source.extended(added) for source in self.others],
            popularity=added.padded(self.popularity),
            items=None if self.items is None else added.appended_to(self.items),
        )

    def nominate(
        self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None
    ) -> tuple[Candidates, Run]:
        """Return the candidates, and the list of iALS, which is at least n long."""
        vectors, depth = self.ials.user_vectors(histories, threads), self.candidates
        runs = tops = self._tops(histories, vectors, depth, max(n, depth), exclusions, threads)
        plain = self._unfiltered(histories)
        if not exclusions.equals(plain):
            tops = self._tops(histories, vectors, TOP, TOP, plain, threads)
        offsets, item = pooled([run.top(depth) for run in runs])
        return self._described(histories, vectors, tops, offsets, item), runs[0]

    def _unfiltered(self, histories: Histories) -> Exclusions:
        """Scores are scaled by the lists that no rule touched, so that a rule changes none."""
        return exclusions_of(histories, repeats=self.repeats)

    def _tops(
        self,
        histories: Histories,
        vectors: Singles,
        depth: int,
        ials_depth: int,
        exclusions: Exclusions,
        threads: int | None,
    ) -> list[Run]:
        first = self.ials.index.top(histories.users, vectors, ials_depth, exclusions, threads)
        return [
            first,
            *(each.top(histories, depth, exclusions, threads) for each in self.sources[1:]),
        ]

    def _described(
        self, histories: Histories, vectors: Singles, tops: list[Run], offsets: Offsets, item: Codes
    ) -> Candidates:
        units = np.array([score_units(run) for run in tops]).T
        others = np.empty((len(item), len(self.others)))
        for column, source in zip(others.T, self.others, strict=True):
            column[:] = source.score_pairs(histories, offsets, item)
        factors = np.ascontiguousarray(vectors[:, :-1])
        return Candidates(offsets, item, histories.likes, factors, units, others)

    def signals(self, found: Candidates) -> dict[str, Array]:
        """Return what the second stage knows of each candidate, by name."""
        by_content = found.others[:, -1] if self.new_items else None
        signals = self._signals.of(
            found.likes, found.factors, found.units, found.offsets, found.item, by_content
        )
        user, first = row_of_each(found.offsets), len(self.sources) - len(self.others)
        for at, scores in enumerate(found.others.T):
            signals[f"source {at + 1}"] = scores
            signals[f"scaled source {at + 1}"] = scores / found.units[user, first + at]
        return signals

    def _scores(self, found: Candidates, threads: int | None) -> Doubles:
        """Return each candidate's score, and then its scaled score from each source."""

        def block(start: int, stop: int) -> Doubles:
            signals = self.signals(found.part(start, stop))
            score = self.second.chances(signals) if self.second else signals["mean"]
            names = ["ials", "ease", *(f"source {at + 1}" for at in range(len(self.others)))]
            return np.column_stack(
                [score, *(signals[f"scaled {x}"] for x in names if x in signals)]
            )

        blocks = map_spans(block, even_spans(len(found.factors), _USERS_AT_ONCE), threads)
        return np.vstack([np.zeros((0, 1 + len(self.sources))), *blocks])

    @cached_property
    def _signals(self) -> Signals:
        items = self.items
        space = space_of(items) if items is not None and _has_distances(items) else None
        weights = self.ease.table if self.ease else None
        return Signals(self.ials.item_factors, weights, self.popularity, space)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        return self.ials.similar(training, items, n, exclusions, threads)

    def without_users(self) -> "TimelessStack":
        others = [source.without_users() for source in self.others]
        return replace(self, ials=self.ials.without_users(), others=others)

    def require_fits(self, training: Histories) -> None:
        kinds = isinstance(self.ials, FactorScorer) and isinstance(self.ease, EaseScorer | None)
        require(kinds and isinstance(self.second, SecondStage | None), "a stage is missing")
        require(np.array_equal(self.popularity, training.popularity), "the popularity is wrong")
        require(self.items is None or len(self.items) == len(self.catalogue), "items do not fit")
        require(type(self.candidates) is int and self.candidates >= TOP, "too few candidates")
        require(self.others or not self.new_items, "the content scorer is missing")
        for source in self.sources:
            source.require_fits(training)
        super().require_fits(training)


def train_timeless(
    training: TrainingSet,
    ials: IALS,
    ease: EASE,
    others: Sequence[ScorerModel],
    *,
    candidates: int,
    trees: int,
) -> TimelessStack:
    """Learn the second stage on an inner hold-out, and the sources on everything.

    A previous stack hands on its second stage, and its factors as a start.
    """
    before = training.previous_scorer
    before = before if isinstance(before, TimelessStack) else None
    training = training.starting_from(None)
    factors = ials.train_scorer(training.starting_from(before and before.ials))
    head = _head(training)
    fits = ease.fits_in_memory(weighed_items(training) if head is None else len(head))
    ridge = ease.ridge_for(training) if fits else None
    if not fits:
        note(f"stack goes on without ease, which would pass {ease.max_memory:g} GiB.")

    def first_stage(given: TrainingSet, factors: FactorScorer) -> TimelessStack:
        return TimelessStack(
            given.histories.items,
            factors,
            None if ridge is None else train_ease(given, ridge, _head(given)),
            [source.train_scorer(given) for source in others]
            + ([content_of(given)] if given.new_items else []),
            given.histories.popularity,
            given.items,
            given.task.repeats,
            candidates,
            new_items=given.new_items,
        )

    def learned_second() -> SecondStage | None:
        task = RandomShare(as_new=_TREATED_AS_NEW * training.new_items)
        held = next(task.folds(replace(training, seed=training.seed + 1)), None)
        if held is None or len(held) < 30:
            return None
        rest = held.known
        with muted():
            inner = first_stage(rest, ials.clone(**factors.chosen).train_scorer(rest))
        return _second_stage(inner, rest.histories, held, trees)

    same_signals = (
        before is not None
        and (before.ease is not None) == fits
        and _has_distances(before.items) == _has_distances(training.items)
    )
    # The inner EASE is gone before the final one is made, so only one is ever in memory.
    second = (before.second if before and same_signals else None) or learned_second()
    stack = replace(first_stage(training, factors), second=second)
    note(f"stack scores its candidates by {stack.chosen['second stage']}.")
    return stack


def _head(training: TrainingSet) -> Codes | None:
    return most_liked(training.histories, _SHARE_WEIGHED, _FEWEST_WEIGHED)


def _has_distances(items: Items | None) -> bool:
    return items is not None and bool(items.tagged.any())


def _second_stage(
    inner: TimelessStack, known: Histories, held: TrainingFold, trees: int
) -> SecondStage | None:
    """`known` is what `inner` was trained on."""
    users, seed, threads = held.asked, held.known.seed, held.known.threads
    exclusions = Exclusions(*held.seen, held.allowed)
    found, _ = inner.nominate(users, 1, exclusions, threads)
    liked = held.hits(found.offsets, found.item)
    if min(liked.sum(), (~liked).sum()) < _FEWEST_HITS:
        return None
    share = min(_MOST_MISSES / (~liked).sum(), 1)
    kept = liked | (np.random.default_rng(seed).random(len(liked)) < share)
    found = found.keep(kept)
    aside = row_of_each(found.offsets) % 4 == 0
    stage = SecondStage.fit(
        inner.signals(found), liked[kept], aside, rounds=trees, seed=seed, threads=threads
    )
    return replace(stage, intercept=stage.intercept + math.log(share))
