"""The sources that `stack` fits unasked, for a log with times and for one without."""

import numpy as np

from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.log.rhythm import VISIT_PAUSE_SECONDS
from rankwise.pipeline.source import Source
from rankwise.sources.content_scorer import content_of
from rankwise.sources.ease import most_liked, train_ease, weighed_items
from rankwise.sources.sequence import fading
from rankwise.sources.transitions import Transitions
from rankwise.sources.trends import trend_scorer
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
from rankwise.tasks import TrainingSet

# EASE weighs only the most liked items that hold this share of the likes, since it costs the cube
# of their number. On films and anime, the rest add under 0.5% to the stack's nDCG.
_SHARE_WEIGHED, _FEWEST_WEIGHED = 0.9, 4096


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
            "trending": trend_scorer(histories, half_life),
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


def ease_size(training: TrainingSet) -> int:
    """Return how many items the EASE of `by_likes` weighs."""
    head = most_liked(training.histories, _SHARE_WEIGHED, _FEWEST_WEIGHED)
    return weighed_items(training) if head is None else len(head)
