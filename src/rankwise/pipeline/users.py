"""A recommender's candidate stage: its users' histories, its scorer, and the fallback."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note
from rankwise.core.ragged import group_by_row, offsets_of, row_of_each
from rankwise.core.stored import Stored, require, require_array
from rankwise.core.types import Array, Codes, Doubles, Frame, Mask, Offsets
from rankwise.data.catalogue.distances import Space
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import merged
from rankwise.data.coerce import as_items
from rankwise.data.ids import Ids
from rankwise.data.log.activity import Activity
from rankwise.data.log.crowd import Crowd
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import Reading
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Serves, exclusions_of
from rankwise.pipeline.contributions import Contributions, from_one_cause
from rankwise.pipeline.explain import reasons
from rankwise.pipeline.new_events import histories_for
from rankwise.pipeline.request import Request
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.similar import SimilarCandidates
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.vectors import SharedScorer
from rankwise.rules.described import distances_of
from rankwise.rules.sources import Bans, contained, items_at, united
from rankwise.tasks import Task
from rankwise.tasks.training import TrainingSet

USUAL_LENGTH = 20


@dataclass(frozen=True, eq=False)
class UserStage(Stored, kind="user-stage"):
    """All that a recommender learned. A scorer only scores; ids and histories are kept here.

    Attributes:
        histories: Those of training.
        items: What is known of each item in the catalogue, in its order.
        reading: How the training rows were read, and so how new events are.
        fallback: What ranks for a user of whom the scorer knows nothing.
        task, new_items: What the lists are for. See `TrainingSet`.
        trend_half_life: That of the fallback, in ticks, where it is the trend.
        drift: The share of likes that have changed since a fit last learned from nothing.
        searched_on: How many likes there were when its settings were searched for, or 0 if they
            are a fallback. None stands for as many as there are.
        dormant: Marks the items that have long gone unliked, which only a pin or --only lists.
    """

    serves: ClassVar[Serves] = "users"

    histories: Histories
    items: Items | None
    reading: Reading
    scorer: FittedScorer
    fallback: SharedScorer
    task: Task
    new_items: bool = False
    trend_half_life: float | None = None
    drift: float = 0.0
    searched_on: int | None = None
    dormant: Mask | None = None
    # Only a server sets these two, so that no event makes it copy the histories.
    now: float | None = None
    crowd: Crowd | None = None

    @staticmethod
    def of(training: TrainingSet, scorer: FittedScorer) -> "UserStage":
        """Put a scorer with the data that it was trained on."""
        return UserStage(
            training.histories,
            training.items,
            training.reading,
            scorer,
            SharedScorer(training.histories.items, training.prior),
            training.task,
            training.new_items,
            trend_half_life=training.trend_half_life,
            dormant=training.dormant_items(),
        )

    def training_set(self, seed: int, threads: int | None) -> TrainingSet:
        """Return what this was trained on."""
        given = TrainingSet(self.histories, self.items, self.reading, self.task)
        trend = self.fallback.scores
        return replace(given, new_items=self.new_items, seed=seed, threads=threads, trend=trend)

    @property
    def catalogue(self) -> Ids:
        return self.histories.items

    @cached_property
    def titles(self) -> list[str]:
        """Each item's title, or else its id."""
        ids = self.catalogue.text
        titles = None if self.items is None else self.items.titles
        return (ids if titles is None else titles.fill_null(ids)).to_list()

    @property
    def fallback_name(self) -> str:
        return "popular" if self.histories.timeline is None else "trending"

    def candidates(
        self, request: Request, threads: int | None
    ) -> "UserCandidates | SimilarCandidates":
        request.refuse("for a recommender", "run")
        stage = self.with_dormant_items() if "only" in request.rules else self
        if request.similar_to is not None:
            return stage._similar(request.similar_to, threads)
        histories = self.histories_for(request)
        self._warn_of_cold(histories, request)
        return UserCandidates(stage, histories, threads, "keep_seen" in request.rules)

    def with_dormant_items(self) -> "UserStage":
        """Return this stage for a caller who says what may be listed."""
        if self.dormant is None:
            return self
        stage = replace(self, dormant=None)
        vars(stage)["titles"] = self.titles
        return stage

    def histories_for(self, request: Request) -> Histories:
        """Return the request's users, each with their stored history and their new events."""
        histories = histories_for(request, self.histories, self.reading)
        if self.now is None or histories.timeline is None:
            return histories
        return histories.timed(end=max(self.now, histories.timeline.end), crowd=self.crowd)

    @property
    def half_lives(self) -> set[float]:
        """Those of the trends that `as_of` reads."""
        assert self.histories.timeline is not None
        own = self.scorer.half_lives(self.histories.timeline.clock)
        return {*own, *filter(None, [self.trend_half_life])}

    def as_of(self, activity: Activity, crowd: Crowd) -> "UserStage":
        """Return this stage as it stands after everyone's likes since training."""
        timeline, fallback, dormant = self.histories.timeline, self.fallback, self.dormant
        assert timeline is not None
        if self.trend_half_life is not None:
            fallback = replace(fallback, scores=activity.trend(self.trend_half_life))
        if dormant is not None:
            dormant = dormant & ~(activity.last > timeline.end)
        scorer = self.scorer.as_of(activity, timeline.clock)
        later = replace(
            self, scorer=scorer, fallback=fallback, dormant=dormant, now=activity.end, crowd=crowd
        )
        vars(later)["titles"] = self.titles
        return later

    def added(self, items: Items | Frame) -> AddedItems:
        """Return the catalogue with these items, which it takes in only with `new_items`."""
        given = as_items(items, self.items)
        if self.new_items:
            return AddedItems.to(self.catalogue, given)
        unknown = np.count_nonzero(self.catalogue.find(given.ids) < 0)
        for_rules = any(part is not None for part in (given.tags, given.groups, given.retired))
        if for_rules and unknown == len(given):  # they would change nothing, and so ban nothing
            raise InputError(
                "The model knows none of these items, and only one trained with --new-items can "
                "add any. Check that --items has the same ids as the training data."
            )
        if unknown:
            note(f"Only a model trained with --new-items can list {unknown:,} of these items.")
        return AddedItems.within(self.catalogue, given)

    def extended(self, added: AddedItems) -> "UserStage":
        items = merged(self.items, added.given)
        if added.catalogue is self.catalogue:
            return replace(self, items=items)
        histories = self.histories
        return replace(
            self,
            histories=added.once(histories, lambda: histories.for_items(added.catalogue)),
            items=items,
            scorer=self.scorer.extended(added),
            fallback=self.fallback.extended(added),
            dormant=None if self.dormant is None else added.padded(self.dormant),
            crowd=None if self.crowd is None else self.crowd.for_items(len(added.catalogue)),
        )

    def top(
        self,
        histories: Histories,
        n: int,
        threads: int | None = None,
        exclusions: Exclusions | None = None,
    ) -> Run:
        """Return each user's n best items. By default, what they have seen is left out."""
        if exclusions is None:
            exclusions = exclusions_of(histories, repeats=self.task.repeats)
        if self.dormant is not None:
            exclusions = exclusions._replace(allowed=exclusions.allowed & ~self.dormant)
        cold = self._falls_back(histories)
        if not np.count_nonzero(cold):
            return self.scorer.top(histories, n, exclusions, threads)
        if cold.all():
            return self.fallback.top(histories, n, exclusions, threads)
        groups = np.flatnonzero(~cold), np.flatnonzero(cold)
        parts = [self.top(histories.take(at), n, threads, exclusions.take(at)) for at in groups]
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
        histories = self.histories_for(Request(data, users=pairs.users))
        offsets, order = group_by_row(pairs.user[known], len(histories))
        for rows in histories.blocks() if len(known) else []:
            own = offsets[rows[0] : rows[-1] + 2]
            at = known[order[own[0] : own[-1]]]
            scores[at] = self.score_pairs(histories.take(rows), own - own[0], item[at])
        return scores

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

    def without_users(self) -> "UserStage":
        """Return a small copy that serves only users who bring their histories."""
        nobody = self.histories.take(np.arange(0))
        vars(nobody)["popularity"] = self.histories.popularity  # which tells what items are new
        return replace(self, histories=nobody, scorer=self.scorer.without_users())

    def _similar(self, items: Ids, threads: int | None) -> SimilarCandidates:
        codes = self.catalogue.find(items)
        if (codes < 0).any():
            unknown = ", ".join(items.text.filter(codes < 0).head(5).to_list())
            raise InputError(f"The model does not know these items: {unknown}.")
        known = self.histories, self.items, self.dormant
        return SimilarCandidates(self.scorer, *known, codes, threads)

    def _falls_back(self, histories: Histories) -> Mask:
        """Mark the users whose scores are the fallback's."""
        return self.scorer.cold(histories) & (not self.scorer.ranks_cold_users)

    def _warn_of_cold(self, histories: Histories, request: Request) -> None:
        [cold] = self.scorer.cold(histories).nonzero()
        if not cold.size:
            return
        if request.visitors is None:
            names = histories.users.text.gather(cold[:3]).to_list()
        else:
            users = [request.visitors[at].user for at in cold[:3].tolist()]
            names = ["a visitor" if user is None else str(user)[:60] for user in users]
        more = ", …" if cold.size > 3 else "."
        warn(
            f"{len(cold):,} of {len(histories):,} users like no item that the model knows, and "
            f"get the {self.fallback_name} list: {', '.join(names)}{more}"
        )

    def verify(self) -> None:
        require(len(self.catalogue), "the catalogue is empty")
        require(self.items is None or len(self.items) == len(self.catalogue), "items do not fit")
        require(not self.task.is_timed or self.histories.timeline, "the events are missing")
        require(self.trend_half_life is None or self.trend_half_life > 0, "there is no half-life")
        require(self.drift >= 0 and (self.searched_on or 0) >= 0, "the drift is negative")
        require(self.now is None and self.crowd is None, "it holds events from after training")
        if self.dormant is not None:
            require_array("the dormant items", self.dormant, np.bool_, len(self.catalogue))
        self.scorer.require_fits(self.histories)
        self.fallback.require_fits(self.histories)


@dataclass(frozen=True, eq=False)
class UserCandidates:
    """Some users, for whom a recommender can score its whole catalogue. See `Candidates`."""

    stage: UserStage
    histories: Histories
    threads: int | None = None
    keep_seen: bool = False

    @property
    def queries(self) -> Ids:
        return self.histories.users

    @property
    def catalogue(self) -> Ids:
        return self.stage.catalogue

    @property
    def items(self) -> Items | None:
        return self.stage.items

    @property
    def space(self) -> Space:
        return distances_of(self.items)

    @property
    def known(self) -> Sequence[Ids]:
        return self.stage.histories.users, self.histories.users

    @property
    def longest(self) -> int:
        return len(self.catalogue)

    @property
    def off_scale(self) -> Mask:
        return self.histories.cold

    def best(self, depth: int) -> Run:
        return self.stage.top(self.histories, depth, self.threads)

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        own = united(*self._seen_by(rows), bans.offsets, bans.item)
        exclusions = Exclusions(*own, bans.allowed)
        return self.stage.top(self.histories.take(rows), depth, self.threads, exclusions)

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        if not len(item):
            return np.zeros(0)
        scores = self.stage.score_pairs(self.histories.take(rows), offsets, item)
        hidden = contained(offsets, item, *self._seen_by(rows)) | np.isneginf(scores)
        return np.where(hidden, np.nan, scores)

    def chances(self, rows: Array, run: Run) -> Doubles | None:
        """An entry that no source offered has a score that only keeps its list in order."""
        if not self.stage.scorer.gives_chances:
            return None
        users = self.histories if len(rows) == len(self.histories) else self.histories.take(rows)
        chance = np.where(np.repeat(users.cold, run.lengths), np.nan, run.own_score)
        unscored = ~np.isnan(chance)
        if run.source_scores is not None:
            unscored &= np.isnan(run.source_scores).all(axis=1)
        if unscored.any():
            others = run.keep(unscored)
            chance[unscored] = self.stage.score_pairs(users, others.offsets, others.item)
        return chance

    def take(self, rows: Array) -> "UserCandidates":
        return replace(self, histories=self.histories.take(rows))

    def reasons(self, run: Run) -> list[str]:
        stage = self.stage
        is_new = stage.new_items & (stage.histories.popularity[run.item] == 0)
        parts = stage.contributions(self.histories, run.offsets, run.item)
        again = "bought before" if stage.reading.likes_are_purchases else "seen before"
        return reasons(run, self.histories.likes, parts, stage.titles, is_new, again)

    @cached_property
    def _seen(self) -> tuple[Offsets, Codes]:
        if self.keep_seen:
            return np.zeros_like(self.histories.offsets), self.histories.item[:0]
        return self.histories.seen(repeats=self.stage.task.repeats)

    def _seen_by(self, rows: Array) -> tuple[Offsets, Codes]:
        return self._seen if len(rows) == len(self.histories) else items_at(*self._seen, rows)
