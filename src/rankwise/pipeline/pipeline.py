"""The one shell around every scorer: ids, histories, rules and the top N."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.progress import note
from rankwise.core.ragged import group_by_row, offsets_of, row_of_each
from rankwise.core.stored import Stored, require
from rankwise.core.types import Codes, Doubles, Frame, Mask, Offsets
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_ids, as_items, as_new_events, as_pairs
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.log.clock import Clock
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories, rows_of
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import Reading
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import SimilarSource, UserSource, exclusions_of
from rankwise.pipeline.contributions import Contributions, from_one_cause
from rankwise.pipeline.explain import reasons
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.vectors import SharedScorer
from rankwise.rules import CandidateSource, Rules, ruled_lists
from rankwise.tasks import Task
from rankwise.tasks.training import TrainingSet


@runtime_checkable
class Reranker(Protocol):
    """The last stage of a pipeline, which picks each list from its candidates."""

    @property
    def varies_similar(self) -> bool:
        """Whether it also picks the lists of similar items."""

    def depth(self, n: int) -> int:
        """Return how many candidates a list of n needs."""

    def apply(
        self, candidates: Run, histories: Histories | None, n: int, threads: int | None
    ) -> Run:
        """Return the lists, with their pins first and the candidates' scores as `model_score`.

        Lists that are not users' have no histories.
        """

    def extended(self, added: AddedItems) -> "Reranker":
        """Return this stage for a longer catalogue."""


@dataclass(frozen=True, eq=False)
class Pipeline(Stored, kind="pipeline"):
    """All of a fitted recommender. It never changes, so a wrapper or a server can hold it safely.

    Attributes:
        histories: Those of training.
        items: What is known of each item in the catalogue, in its order.
        reading: How the training rows were read, and so how new events are.
        fallback: What ranks for a user of whom the scorer knows nothing.
        task, new_items: What the lists are for. See `TrainingSet`.
        n: The length of a list, unless a caller asks for another.
        trend_half_life: That of the fallback, in ticks, where it is the trend.
        drift: The share of likes that have changed since a fit last learned from nothing.
    """

    histories: Histories
    items: Items | None
    reading: Reading
    scorer: FittedScorer
    fallback: SharedScorer
    task: Task
    new_items: bool = False
    reranker: Reranker | None = None
    n: int = 20
    trend_half_life: float | None = None
    drift: float = 0.0

    @staticmethod
    def of(training: TrainingSet, scorer: FittedScorer) -> "Pipeline":
        """Put a scorer in the shell of the data that it was trained on."""
        return Pipeline(
            training.histories,
            training.items,
            training.reading,
            scorer,
            SharedScorer(training.histories.items, training.prior),
            training.task,
            training.new_items,
            trend_half_life=training.trend_half_life,
        )

    def training_set(self, seed: int, threads: int | None) -> TrainingSet:
        """Return what this was trained on."""
        given = TrainingSet(self.histories, self.items, self.reading, self.task)
        trend = self.fallback.scores
        return replace(given, new_items=self.new_items, seed=seed, threads=threads, trend=trend)

    @property
    def catalogue(self) -> Ids:
        return self.histories.items

    def with_items(self, items: Items | Frame | None) -> "Pipeline":
        """Return a pipeline that knows these items. See `Recommender.with_items`."""
        return self if items is None else self.extended(self.added(items))

    def added(self, items: Items | Frame) -> AddedItems:
        """Return the catalogue with these items, which it takes in only with `new_items`."""
        given = as_items(items, self.items)
        if self.new_items:
            return AddedItems.to(self.catalogue, given)
        if unknown := np.count_nonzero(self.catalogue.find(given.ids) < 0):
            note(f"Only a model trained with --new-items can list {unknown:,} of these items.")
        return AddedItems.within(self.catalogue, given)

    def extended(self, added: AddedItems) -> "Pipeline":
        """Return a pipeline for that catalogue. It needs no training."""
        if not self.new_items or self.items is None:
            return replace(self, items=added.replacing(self.items))
        if added.catalogue is self.catalogue:
            return replace(self, items=added.updating(self.items))
        histories = self.histories
        return replace(
            self,
            histories=added.once(histories, lambda: replace(histories, items=added.catalogue)),
            items=added.updating(self.items),
            scorer=self.scorer.extended(added),
            fallback=self.fallback.extended(added),
            reranker=None if self.reranker is None else self.reranker.extended(added),
        )

    def request(
        self,
        data: Events | Frame | None = None,
        n: int | None = None,
        *,
        users: "IdsLike | None" = None,
        **filters: Any,
    ) -> tuple[Histories, int, Rules]:
        """Turn the arguments of a recommender's `rank` into those of `lists`."""
        n = self.n if n is None else require_list_length(n)
        rules = Rules.of(self.catalogue, self.items, **filters)
        histories = self.histories_of(data, users)
        self.warn_of_cold(histories)
        rules.review(n, [self.histories.users, histories.users])
        return histories, n, rules

    def histories_of(
        self, data: Events | Frame | None = None, users: "IdsLike | None" = None
    ) -> Histories:
        """Return the users to rank for, each with their stored history and their events in `data`.

        They are those in `users`, or else those in `data`, or else all from training.
        """
        stored = self.histories
        if data is None and users is None:
            return stored
        given = None if data is None else as_pairs(data, self.reading)
        wanted = given.users if given is not None and users is None else as_ids(users, "user")
        trained = stored.users.find(wanted)
        if given is None:
            known = len(wanted) and (trained >= 0).all()
            return stored.take(trained, stored.users.take(trained) if known else wanted)
        events = as_new_events(given, self.reading)
        clock = None if events.time is None else Clock.of(events.time)
        rows = rows_of(events, self.catalogue, stored.timeline.clock if stored.timeline else clock)
        user = wanted.find(events.users)[rows.user]
        rows = rows._replace(user=user).take(user >= 0)
        untimed = 0 if rows.time is None else np.isnan(rows.time).sum()
        if untimed:
            warn(f"{untimed:,} of {len(rows.user):,} new events have no time, and count as newest.")
        return stored.take(trained, wanted).extended(rows, adds=self.reading.adds)

    def lists(
        self, histories: Histories, n: int, rules: Rules | None = None, threads: int | None = None
    ) -> Run:
        """Return one block of users' lists. Wrappers, the server and the cluster come in here."""
        reranker = self.reranker
        if rules is not None and rules.any_given:
            source = self._source(histories, rules.keep_seen, threads)
            return _within_rules(source, rules, n, reranker, histories, threads)
        if reranker is None:
            return self.candidates(histories, n, threads)
        return reranker.apply(
            self.candidates(histories, reranker.depth(n), threads), histories, n, threads
        )

    def candidates(self, histories: Histories, n: int, threads: int | None = None) -> Run:
        """Return each user's n best items, before any rule or re-ranking."""
        return self._top(histories, n, exclusions_of(histories, repeats=self.task.repeats), threads)

    def _source(self, histories: Histories, keep_seen: bool, threads: int | None) -> UserSource:
        def top(some: Histories, depth: int, exclusions: Exclusions) -> Run:
            return self._top(some, depth, exclusions, threads)

        nothing = np.zeros_like(histories.offsets), histories.item[:0]
        seen = nothing if keep_seen else histories.seen(repeats=self.task.repeats)
        return UserSource(histories, seen, top, self.score_pairs)

    def _falls_back(self, histories: Histories) -> Mask:
        """Mark the users whose scores are the fallback's."""
        return self.scorer.cold(histories) & (not self.scorer.ranks_cold_users)

    def _top(
        self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        cold = self._falls_back(histories)
        if not cold.any():
            return self.scorer.top(histories, n, exclusions, threads)
        if cold.all():
            return self.fallback.top(histories, n, exclusions, threads)
        groups = np.flatnonzero(~cold), np.flatnonzero(cold)
        parts = [self._top(histories.take(at), n, exclusions.take(at), threads) for at in groups]
        return Run.concat(parts).take(np.argsort(np.concatenate(groups)))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        """Return the model's scores of given items. A scorer is asked for each pair once."""
        user = row_of_each(offsets)
        keys, key_of_pair = np.unique(pair_keys(user, item), return_inverse=True)
        offsets = offsets_of(np.bincount(keys >> 32, minlength=len(histories)))
        scores = self.scorer.score_pairs(histories, offsets, keys.astype(np.int32))[key_of_pair]
        return np.where(self._falls_back(histories)[user], self.fallback.scores[item], scores)

    def score(self, pairs: Events, data: Events | Frame | None = None) -> Doubles:
        """Return the score of each row's user and item, or NaN for an unknown item."""
        item = self.catalogue.find(pairs.items)[pairs.item]
        known, scores = np.flatnonzero(item >= 0), np.full(len(item), np.nan)
        histories = self.histories_of(data, pairs.users)
        offsets, order = group_by_row(pairs.user[known], len(histories))
        for rows in histories.blocks() if len(known) else []:
            own = offsets[rows[0] : rows[-1] + 2]
            at = known[order[own[0] : own[-1]]]
            scores[at] = self.score_pairs(histories.take(rows), own - own[0], item[at])
        return scores

    def similar(
        self, items: Ids, n: int, rules: Rules | None = None, threads: int | None = None
    ) -> Run:
        """Return a run whose queries are these items: the n most like each."""
        codes = self.catalogue.find(items)
        if (codes < 0).any():
            unknown = ", ".join(items.text.filter(codes < 0).head(5).to_list())
            raise InputError(f"The model does not know these items: {unknown}.")
        source = SimilarSource(self.scorer, self.histories, items, codes, threads)
        reranker = self.reranker if self.reranker and self.reranker.varies_similar else None
        run = _within_rules(source, rules or Rules.of(self.catalogue), n, reranker, None, threads)
        return replace(run, queries=self.catalogue.take(codes))

    def explain(
        self, histories: Histories, run: Run, titles: Sequence[str] | None = None
    ) -> list[str]:
        """Say why each entry is in these users' lists, from the model's own arithmetic.

        `titles` names each item in the catalogue, in place of the model's own titles or ids.
        """
        is_new = self.new_items & (self.histories.popularity[run.item] == 0)
        parts = self.contributions(histories, run.offsets, run.item)
        return reasons(run, histories.likes, parts, titles or self._titles, is_new)

    def explained(self, histories: Histories, run: Run) -> Run:
        """Return these users' lists with their `because`."""
        return replace(run, because=np.array(self.explain(histories, run), dtype=object))

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Yield what makes up each user's scores. See `FittedScorer.contributions`."""
        own = self.scorer.contributions(histories, offsets, item)
        shared = from_one_cause(
            self.fallback_name, histories.likes, offsets, self.fallback.scores[item]
        )
        for is_cold, by_scorer, by_fallback in zip(
            self._falls_back(histories), own, shared, strict=True
        ):
            yield by_fallback if is_cold else by_scorer

    @cached_property
    def _titles(self) -> list[str]:
        ids = self.catalogue.text
        titles = None if self.items is None else self.items.titles
        return (ids if titles is None else titles.fill_null(ids)).to_list()

    def warn_of_cold(self, histories: Histories) -> None:
        """Say which of these users get the list for users with no history."""
        cold = np.flatnonzero(self.scorer.cold(histories))
        if cold.size:
            names = ", ".join(histories.users.text.gather(cold[:3]).to_list())
            warn(
                f"{len(cold):,} of {len(histories):,} users like no item that the model knows, and "
                f"get the {self.fallback_name} list: {names}{', …' if len(cold) > 3 else '.'}"
            )

    @property
    def fallback_name(self) -> str:
        return "popular" if self.histories.timeline is None else "trending"

    def without_users(self) -> "Pipeline":
        """Return a small copy that serves only users who bring their histories."""
        nobody = self.histories.take(np.arange(0))
        return replace(self, histories=nobody, scorer=self.scorer.without_users())

    def verify(self) -> None:
        parts = [
            (self.histories, Histories),
            (self.items, Items | None),
            (self.reading, Reading),
            (self.task, Task),
            (self.scorer, FittedScorer),
            (self.fallback, SharedScorer),
        ]
        require(all(isinstance(part, kind) for part, kind in parts), "a stage is missing")
        require(self.reranker is None or isinstance(self.reranker, Reranker), "no such re-ranker")
        require(len(self.catalogue), "the catalogue is empty")
        require(self.items is None or len(self.items) == len(self.catalogue), "items do not fit")
        require(type(self.n) is int and self.n > 0, "the lists have no length")
        require(not self.task.is_timed or self.histories.timeline, "the events are missing")
        require(self.trend_half_life is None or self.trend_half_life > 0, "there is no half-life")
        require(self.drift >= 0, "the drift is negative")
        self.scorer.require_fits(self.histories)
        self.fallback.require_fits(self.histories)


def _within_rules(
    source: CandidateSource,
    rules: Rules,
    n: int,
    reranker: Reranker | None,
    histories: Histories | None,
    threads: int | None,
) -> Run:
    if reranker is None:
        return ruled_lists(source, rules, n)
    return ruled_lists(
        source, rules, n, reranker.depth(n), lambda run: reranker.apply(run, histories, n, threads)
    )
