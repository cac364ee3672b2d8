"""Candidates from iALS and EASE, ordered by a model of which ones get liked."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.stored import require
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.distances import space_of
from rankwise.data.run import Run
from rankwise.model.base import learned
from rankwise.model.settings import Positive, Within
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.ease import EASE
from rankwise.recommenders.factors import Factors, Iterations
from rankwise.recommenders.histories import Likes
from rankwise.recommenders.holdout import HoldOut
from rankwise.recommenders.ials import IALS
from rankwise.recommenders.selection import Barred
from rankwise.recommenders.stack.scorer import Scorer
from rankwise.recommenders.stack.signals import TOP, Signals, score_units

_FEWEST_HITS = 200  # held-out likes among the candidates
_USERS_AT_ONCE = 256


class _Candidates(NamedTuple):
    """Each user's candidates in rising order, and iALS's list, which may go on past them."""

    offsets: Offsets
    item: Codes
    factors: Singles
    units: Doubles
    by_ials: Run


class Stack(Recommender, kind="stack"):
    """Orders the top `candidates` of iALS and of EASE by the chance that the user likes each.

    The chance is learned on an inner hold-out, by a logistic regression and up to `trees` trees.
    With too little data for that, the score is the mean of the two models' scaled scores. EASE
    is left out where it would pass `max_memory` GiB. A list that is longer than the candidates
    goes on in iALS's order.
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None
    ease_regularisation: Positive | None = None
    max_memory: Positive = 4.0
    candidates: Annotated[int, Within(TOP, 10_000)] = 100
    trees: Annotated[int, Within(0, 10_000)] = 300

    ials_: IALS = learned()
    ease_: EASE | None = learned()
    scorer_: Scorer | None = learned()

    def _learn(self) -> None:
        shared: dict[str, Any] = {"seed": self.seed, "threads": self.threads}
        ials = IALS(**{name: getattr(self, name) for name in IALS.setting_names()})
        ease = EASE(regularisation=self.ease_regularisation, max_memory=self.max_memory, **shared)
        self.ials_, self.ease_ = ials.learn(self.history_), None
        fits = ease.fits_in_memory(len(self.catalogue))
        if fits:
            ease = ease.settled_on(self.history_)
        else:
            note(f"stack goes on without ease, which would pass {self.max_memory:g} GiB.")
        # The inner EASE is gone before the final one is made, so only one is ever in memory.
        self.scorer_ = self._learn_scorer(ease if fits else None)
        self.ease_ = ease.learn(self.history_) if fits else None
        note(f"stack scores its candidates by {self._second_stage()}.")

    def _learn_scorer(self, ease: EASE | None) -> Scorer | None:
        held = HoldOut.of(self.history_, self.seed + 1)  # not the one that chose the settings
        if not held.is_telling:
            return None
        inner, audience = self.clone(), held.audience
        inner.remember(held.rest, self.items_)
        with muted():
            inner.ials_ = self.ials_.settled().learn(held.rest)
            inner.ease_ = ease and ease.clone().learn(held.rest)
        found = inner._candidates(audience, 1, inner.no_rules.barred(audience.histories))
        truth, width = held.truth, len(self.catalogue)
        pairs = _pairs(found.offsets, found.item, width)
        liked = np.isin(pairs, _pairs(truth.offsets, truth.item, width))
        if min(liked.sum(), (~liked).sum()) < _FEWEST_HITS:
            return None
        signals = inner._signals_of(found, audience.histories.likes, 0, len(audience))
        aside = row_of_each(found.offsets) % 4 == 0
        return Scorer.fit(
            signals, liked, aside, rounds=self.trees, seed=self.seed, threads=self.threads
        )

    def settled(self) -> Self:
        ridge = self.ease_.regularisation_ if self.ease_ else self.ease_regularisation
        return self.clone(**self.ials_.chosen_, ease_regularisation=ridge)

    @cached_property
    def _signals(self) -> Signals:
        items = self.items_
        space = space_of(items) if items is not None and items.tagged.any() else None
        weights = self.ease_.weights_ if self.ease_ else None
        return Signals(self.ials_.item_factors_, weights, self.popularity_, space)

    def _candidates(self, audience: Audience, n: int, barred: Barred) -> _Candidates:
        vectors = self.ials_.user_vectors(audience)

        def tops(depth: int, ials_depth: int, barred: Barred) -> list[Run]:
            first = self.ials_.index.top(audience.users, vectors, ials_depth, barred, self.threads)
            return [first, self.ease_._top(audience, depth, barred)] if self.ease_ else [first]

        runs = tops(self.candidates, max(n, self.candidates), barred)
        plain = self.no_rules.barred(audience.histories)
        filtered = barred.offsets is not plain.offsets or not barred.allowed.all()
        units = [score_units(run) for run in (tops(TOP, TOP, plain) if filtered else runs)]
        width, cut = len(self.catalogue), (run.top(self.candidates) for run in runs)
        pairs = np.sort(np.concatenate([_pairs(run.offsets, run.item, width) for run in cut]))
        user, item = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
        offsets = offsets_of(np.bincount(user, minlength=len(audience)))
        factors = np.ascontiguousarray(vectors[:, :-1])
        return _Candidates(offsets, item.astype(np.int32), factors, np.array(units).T, runs[0])

    def _signals_of(
        self, found: _Candidates, likes: Likes, start: int, stop: int
    ) -> dict[str, Array]:
        offsets, entries = _part(found.offsets, start, stop)
        like_offsets, own = _part(likes.offsets, start, stop)
        return self._signals.of(
            Likes(like_offsets, likes.item[own], likes.weight[own]),
            found.factors[start:stop],
            found.units[start:stop],
            offsets,
            found.item[entries],
        )

    def _top(self, audience: Audience, n: int, barred: Barred) -> Run:
        found, likes = self._candidates(audience, n, barred), audience.histories.likes

        def scores(start: int, stop: int) -> Doubles:
            signals = self._signals_of(found, likes, start, stop)
            return self.scorer_.chances(signals) if self.scorer_ else signals["mean"]

        spans = even_spans(len(audience), _USERS_AT_ONCE)
        score = np.concatenate([np.zeros(0), *map_spans(scores, spans, self.threads)])
        user = row_of_each(found.offsets)
        score = np.where(audience.cold[user], self.popularity_[found.item], score)
        order = np.lexsort((-score, user))
        run = Run(audience.users, self.catalogue, found.offsets, found.item[order], score[order])
        return (run if n <= self.candidates else _continued(run, found.by_ials)).top(n)

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        return self.ials_._similar(items, n, barred)

    def _second_stage(self) -> str:
        if self.scorer_ is None:
            return "the mean of their scaled scores"
        trees = self.scorer_.trees
        return "a logistic regression" + ("" if trees is None else f" and {len(trees)} trees")

    def summary(self) -> dict[str, Any]:
        ridge = self.ease_.regularisation_ if self.ease_ else "left out"
        own = {"ease_regularisation": ridge, "second stage": self._second_stage()}
        return super().summary() | {"chosen": self.ials_.chosen_ | own}

    def verify(self) -> None:
        super().verify()
        kinds = isinstance(self.ials_, IALS) and isinstance(self.ease_, EASE | None)
        require(kinds and isinstance(self.scorer_, Scorer | None), "a stage is missing")
        stages = filter(None, [self.ials_, self.ease_])
        require(all(stage.history_ is self.history_ for stage in stages), "a stage does not fit")


def _pairs(offsets: Offsets, item: Codes, width: int) -> Positions:
    return row_of_each(offsets) * np.int64(width) + item


def _part(offsets: Offsets, start: int, stop: int) -> tuple[Offsets, slice]:
    return offsets[start : stop + 1] - offsets[start], slice(offsets[start], offsets[stop])


def _continued(run: Run, longer: Run) -> Run:
    """Add the items that only `longer` has, with scores that go on falling."""
    width = len(run.items)
    listed = np.isin(
        _pairs(longer.offsets, longer.item, width), _pairs(run.offsets, run.item, width)
    )
    tail = longer.keep(~listed)
    user = row_of_each(tail.offsets)
    last, place = run.score[run.offsets[1:][user] - 1], place_in_row(tail.offsets) + 1
    score = last - np.abs(last) * place / (place + run.lengths[user])
    order = np.argsort(np.r_[row_of_each(run.offsets), user], kind="stable")
    item, score = np.r_[run.item, tail.item][order], np.r_[run.score, score][order]
    return replace(run, offsets=run.offsets + tail.offsets, item=item, score=score)
