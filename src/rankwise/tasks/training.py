"""All that one fit is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Mask, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.log.clock import Horizon
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading
from rankwise.data.log.timeline import Timeline
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.als.alternation import Sides
from rankwise.sources.als.losses import Loss
from rankwise.sources.content_scorer import ContentScorer
from rankwise.tasks.previous import Previous


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The data to train on, and what the lists are for.

    Attributes:
        histories: Every user's, with a timeline if the model or the horizon needs one.
        items: What is known of each item in the catalogue, in its order.
        horizon: What the lists are for. None judges inner choices on a random hold-out.
        repeats: Whether lists may hold what the user already has.
        new_items: Whether the catalogue may hold items that nobody has liked.
        trend: Each item's score for a user with no history, where that is not its popularity.
        open_sides: Where factor models find the likes, if a cluster holds them.
        is_inner: Whether some of the caller's data is held out of this.
        previous: The earlier fit to start from.
        trend_half_life: That of `trend`, in ticks.
    """

    histories: Histories
    items: Items | None = None
    reading: Reading = field(default_factory=Reading)
    horizon: Horizon | None = None
    repeats: bool = False
    new_items: bool = False
    seed: int = 0
    threads: int | None = None
    trend: Singles | None = None
    open_sides: Callable[[Loss, int], Sides] | None = None
    is_inner: bool = False
    previous: Previous | None = None
    trend_half_life: float | None = None

    @property
    def prior(self) -> Singles:
        """Each item's score for a user with no history."""
        return self.histories.popularity if self.trend is None else self.trend

    @property
    def timeline(self) -> Timeline:
        assert self.histories.timeline is not None
        return self.histories.timeline

    @property
    def previous_scorer(self) -> FittedScorer | None:
        """What the earlier fit learned, if this one may start from it."""
        return None if self.previous is None else self.previous.scorer

    def starting_from(self, scorer: FittedScorer | None) -> "TrainingSet":
        """Return this for a fit that starts from one part of the earlier fit, or from nothing."""
        if self.previous is None:
            return self
        return replace(self, previous=self.previous.with_scorer(scorer))

    @cached_property
    def content(self) -> ContentScorer:
        """The ridge from the liked items' features, which every model of this set shares."""
        assert self.items is not None
        return ContentScorer.fit(self.items, self.histories.popularity > 0, self.seed)

    def with_items(self, items: Items | None) -> "TrainingSet":
        """Return this with what is known of the catalogue's items."""
        catalogue = self.histories.items
        if items is not None and (items.ids.find(catalogue) < 0).all():
            warn("--items has none of the items that were liked. Check that the ids match.")
        return replace(self, items=None if items is None else items.aligned(catalogue))

    def less(self, histories: Histories) -> "TrainingSet":
        """Return the same task on some of the histories, and nothing that was learned from all."""
        items = None if self.items is None else self.items.aligned(histories.items)
        unlearned = replace(self, trend=None, trend_half_life=None, open_sides=None, previous=None)
        return replace(unlearned, histories=histories, items=items, is_inner=True)

    def before(self, events: Mask) -> "TrainingSet":
        """Return the task as it stood when only the marked events of the timeline had happened.

        Users, catalogue, limits and "now" all follow from those events alone. With `new_items`
        the catalogue also has the items that were described. One that is known only from a later
        event stays out, since its being there would tell of that event.
        """
        whole, rows = self.histories, self.timeline.rows().take(events)
        known = rows.item[rows.weight > 0]
        if self.new_items and self.items is not None:
            known = np.append(known, np.flatnonzero(self.items.described))
        items = whole.items.in_use(known)[0]
        rows = rows._replace(item=items.find(whole.items)[rows.item])
        rows = rows.take(np.flatnonzero(rows.item >= 0))
        users, user = whole.users.in_use(rows.user)
        clock, adds = self.timeline.clock, self.reading.adds
        earlier = Histories.of_events(users, items, rows._replace(user=user), clock, adds=adds)
        return self.less(earlier.limited() if self.reading.is_weighted else earlier)
