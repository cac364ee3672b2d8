"""Which sources a stack has, with which settings, and which folds it learns from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.progress import note
from rankwise.core.sharing import sharing_nothing
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.log.rhythm import VISIT_PAUSE_SECONDS
from rankwise.pipeline.source import Source
from rankwise.sources import EASE, IALS, ScorerModel
from rankwise.sources.content import content_of
from rankwise.sources.ease import most_liked, train_ease, weighed_items
from rankwise.sources.sequence import fading
from rankwise.sources.transitions import Transitions
from rankwise.sources.trends import trend_scorer
from rankwise.stack.first_stage import FirstStage
from rankwise.stack.signals.demand import DemandSource
from rankwise.stack.signals.habits import HabitSource
from rankwise.stack.signals.likes import DistanceSource, MeanSource, PopularitySource
from rankwise.stack.signals.live import LiveSource
from rankwise.stack.signals.new_items import ContentSource
from rankwise.stack.signals.related import (
    NEIGHBOURS,
    EmbeddingSource,
    NeighbourSource,
    low_rank,
    sparse_ease,
)
from rankwise.stack.signals.tags import TagSource, terms_of
from rankwise.stack.signals.views import views_for
from rankwise.tasks import RandomShare, TrainingFold, TrainingSet

USERS_IN_A_FOLD = 25_000
_STEPS_IN_A_FOLD, _ENOUGH_STEPS, _MOST_REPLAYED_FOLDS = 3000, 9000, 8
MOST_COPIES = 4  # each is trained one fold earlier than the last
_TREATED_AS_NEW = 0.1  # of the items; with more, the inner sources differ too much from the final
# EASE weighs only the most liked items that hold this share of the likes, since it costs the cube
# of their number. On films and anime, the rest add under 0.5% to the stack's nDCG.
_SHARE_WEIGHED, _FEWEST_WEIGHED = 0.9, 4096


@dataclass(frozen=True)
class StackPlan:
    """A stack's sources, with all their settings decided.

    Attributes:
        others: More sources that are also models, by name.
        depth, size: As for `FirstStage`.
        most_folds, enough_users: The combiner learns from no more than that.
        scale, half_life: For a horizon, as for `by_time`. The fit decides the second.
        ease_ridge: Without one, as for `by_likes`.
    """

    ials: IALS
    others: Mapping[str, ScorerModel]
    depth: int
    size: int
    most_folds: int = 1
    enough_users: float = np.inf
    scale: float | None = None
    half_life: float | None = None
    ease_ridge: float | None = None

    @staticmethod
    def of(
        training: TrainingSet,
        ials: IALS,
        ease: EASE,
        others: Mapping[str, ScorerModel],
        candidates: int,
    ) -> "StackPlan":
        task, searched = training.task, training.starting_from(None)
        if task.is_timed:
            # Among so many sources, a search for the settings of iALS would not repay its time.
            ials = ials.clone(factors=ials.factors or 64, iterations=ials.iterations or 4)
            timeline, size = training.timeline, 2 * candidates
            scale = task.window_on(timeline.clock) or float(np.ptp(timeline.time)) / 16 or 1.0
            plan = StackPlan(ials, others, size, size, task.usual_folds, scale=scale)
            # A replayed fold has one step for each user, so a log with few users needs many folds.
            replayed = replace(plan, most_folds=_MOST_REPLAYED_FOLDS, enough_users=_ENOUGH_STEPS)
            return replace(replayed, depth=candidates) if task.is_live else plan

        ials = ials.clone(**ials.plan(searched).chosen)
        head = most_liked(training.histories, _SHARE_WEIGHED, _FEWEST_WEIGHED)
        weighed = weighed_items(training) if head is None else len(head)
        ridge = ease.ridge_for(searched) if ease.fits_in_memory(weighed) else None
        if ridge is None:
            note(f"stack goes on without ease, which would pass {ease.max_memory:g} GiB.")
        size = candidates * (2 + len(others) + training.new_items)
        return StackPlan(ials, others, candidates, size, ease_ridge=ridge)

    def for_sample(self, sample: TrainingSet, whole: TrainingSet) -> "StackPlan":
        """Return this for some of the users. A ridge follows the size of the log."""
        ratio = sample.histories.noise_level / whole.histories.noise_level
        ials_ridge, ease_ridge = (
            ridge and ridge * ratio for ridge in (self.ials.regularisation, self.ease_ridge)
        )
        return replace(self, ials=self.ials.clone(regularisation=ials_ridge), ease_ridge=ease_ridge)

    def folds(self, training: TrainingSet) -> Iterator[TrainingFold]:
        """Yield the folds that the combiner learns from, and then those that only copies need."""
        if training.task.is_timed:
            users = _STEPS_IN_A_FOLD if training.task.is_live else USERS_IN_A_FOLD
            return training.folds(users, self.most_folds + MOST_COPIES)
        task = RandomShare(as_new=_TREATED_AS_NEW * training.new_items)
        # Another draw than the one that chose the settings.
        return replace(training, task=task, seed=training.seed + 1).folds()

    def first_stage(self, known: TrainingSet, start: Source | None = None) -> FirstStage:
        """Fit the sources. iALS goes on from `start`, if that is given."""
        sources: dict[str, Source] = {"ials": self.ials.train_scorer(known.starting_from(start))}
        known = known.starting_from(None)
        with sharing_nothing():  # one may be a stack, which must not take this one's copies
            sources |= {name: model.train_scorer(known) for name, model in self.others.items()}
        if self.scale is None:
            sources |= by_likes(known, self.ease_ridge)
        else:
            assert self.half_life is not None
            sources |= by_time(known, self.scale, self.half_life)
        return FirstStage(sources, self.depth, self.size, known.task.repeats)


def by_time(known: TrainingSet, scale: float, half_life: float) -> dict[str, Source]:
    """Fit the sources that go by time.

    Args:
        known: The log.
        scale: The length of time, in ticks, that decays are relative to.
        half_life: The one that suits `trending` on this log.
    """
    histories, items, task = known.histories, known.items, known.task
    transitions = Transitions(histories, known.threads)
    nearby = transitions.neighbours(fading(0.9), fading(0.9), (0.5, 0.3), NEIGHBOURS)
    views, demand = views_for(task.span(known.timeline)), DemandSource.trained(histories, scale)
    pause = VISIT_PAUSE_SECONDS * (known.timeline.clock.per_second or 0)
    repeats, trend = task.repeats or known.reading.hide is not None, demand.trending.scores
    sources: dict[str, Source] = {
        "habits": HabitSource(views, scale, pause, repeats, demand.log_popularity),
        "nearby": NeighbourSource(views, nearby, gives_candidates=not task.is_live),
        "low rank": EmbeddingSource(views, histories.items, low_rank(nearby, known)),
    }
    if task.is_live:  # what else was counted before the cut is stale within hours
        sources["live"] = LiveSource(half_life)
    else:
        soon, nothing = fading(0.5), np.zeros(0)
        following = transitions.neighbours(soon, nothing, (0.5, 0.1), NEIGHBOURS)
        preceding = transitions.neighbours(nothing, soon, (0.5, 0.1), NEIGHBOURS // 2)
        sources |= {
            "following": NeighbourSource(views, following),
            "preceding": NeighbourSource(views, preceding, gives_candidates=False),
            "ease": NeighbourSource(views, sparse_ease(histories, trend, known.threads)),
            "demand": demand,
            "trending": trend_scorer(known, half_life),
        }
    if items is not None:
        sources |= {name: TagSource.of(views, name, items, trend) for name in terms_of(items)}
    if items is not None and items.vectors is not None:
        unit = unit_rows(items.vectors)
        sources["vectors"] = EmbeddingSource(views, histories.items, unit, items)
    if known.new_items:
        sources["content"] = ContentSource.of(views, content_of(known), demand.values[0])
    return sources


def by_likes(known: TrainingSet, ease_ridge: float | None) -> dict[str, Source]:
    """Fit the sources that need no times. They follow iALS, whose signals one of them reads."""
    popularity, items, sources = known.histories.popularity, known.items, dict[str, Source]()
    if ease_ridge is not None:
        head = most_liked(known.histories, _SHARE_WEIGHED, _FEWEST_WEIGHED)
        sources["ease"] = train_ease(known, ease_ridge, head)
    sources["mean"] = MeanSource(popularity, known.new_items)
    sources["popularity"] = PopularitySource(popularity)
    if items is not None and items.tagged.any():
        sources["distance"] = DistanceSource(popularity, items)
    if known.new_items:
        sources["content"] = content_of(known)
    return sources
