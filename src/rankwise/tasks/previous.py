"""What a fit takes over from the last model of its kind."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankwise.core.stored import Stored
from rankwise.core.types import Frame, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions
from rankwise.data.ids import Ids
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading

_MOST_GROWTH = 2  # so that all the searches of a growing log cost no more than twice the last
_SPANS = {"horizon", "half_life"}


@dataclass(frozen=True, eq=False)
class Previous:
    """An earlier fit. It has seen likes that an inner hold-out hides, so no inner fit gets it.

    Attributes:
        kind: The plain model's name.
        given: The settings that it was given, with None for the open ones.
        settings: Those, and the ones that it searched for.
        histories: What it was trained on.
        scorer: What it learned, or None where the new fit must learn from nothing.
        trend_half_life, drift, searched_on, reading, items: Those of its `UserStage`.
        inferred: Which of "horizon" and "repeats" it read from its log.
        seconds_per_tick: That of its log, where the new log's unit is another.
        strengths: Its diversity strength, by the method's name.
    """

    kind: str
    given: dict[str, Any]
    settings: dict[str, Any]
    histories: Histories
    scorer: Stored | None
    trend_half_life: float | None
    drift: float
    searched_on: int
    reading: Reading
    items: Items | None
    inferred: Sequence[str]
    seconds_per_tick: float | None = None
    strengths: dict[str, float] = field(default_factory=dict)

    def with_scorer(self, scorer: Stored | None) -> "Previous":
        """Return this for one part of the model, or with None, for its settings alone."""
        return replace(self, scorer=scorer)

    def for_log(self, data: Interactions) -> "Previous":
        """Return this with its lengths of time in the unit of the new log."""
        timeline = self.histories.timeline
        if timeline is None or not data.events.has_usable_times:
            return self
        before, now = timeline.clock, data.events.clock
        if before == now:
            return self
        ratio = now.ticks_per(before)
        if ratio is None or before.per_second is None:
            return replace(self, searched_on=0)
        other = replace(
            self,
            scorer=self.scorer if ratio == 1 else None,
            trend_half_life=self.trend_half_life and self.trend_half_life * ratio,
            seconds_per_tick=1 / before.per_second,
        )
        return replace(other, settings=other._converted(self.settings))

    def is_outgrown_by(self, likes: int) -> bool:
        """Whether what it chose was a fallback, or was chosen on far fewer likes than these."""
        return likes > _MOST_GROWTH * self.searched_on

    def stated_for(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that it was given, and that the new model's `own` do not change."""
        kept = {
            name: value
            for name, value in self.given.items()
            if value is not None and name != "threads" and own[name] in (None, value)
        }
        return self._converted(kept)

    def task_for(self, own: Mapping[str, Any], data: Interactions) -> dict[str, Any]:
        """Return the horizon and repeats that the new model takes over."""
        is_outgrown = self.is_outgrown_by(int(np.count_nonzero(data.like_weight)))
        inferred = () if is_outgrown and own["horizon"] is None else self.inferred
        kept = {name: self.settings[name] for name in inferred if own[name] is None}
        kept |= self.stated_for(own)
        names = ["horizon"] if data.reading.hide else ["horizon", "repeats"]
        return {name: kept[name] for name in names if kept.get(name) is not None}

    def _converted(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A plain number is in the old log's unit, so it becomes a number of seconds."""
        converted = dict(settings)
        if self.seconds_per_tick is not None:
            for name in settings.keys() & _SPANS:
                with suppress(TypeError, ValueError):
                    converted[name] = f"{float(settings[name]) * self.seconds_per_tick:.12g}s"
        return converted

    def reads_as(self, reading: Reading) -> bool:
        """Whether likes and their weights mean the same in both logs."""
        return self.reading.has_same_likes(reading)

    def change_to(self, histories: Histories) -> float:
        """Return the likes that items have gained or lost, as a share of all there now are."""
        before, now = self.histories.popularity, histories.popularity
        kept = carried_over(before, self.histories.items, histories.items)
        gone = before.sum(dtype=np.float64) - kept.sum(dtype=np.float64)
        return float((np.abs(now - kept).sum(dtype=np.float64) + gone) / now.sum(dtype=np.float64))


def read_like(data: Events | Frame, reading: Reading | None) -> Interactions:
    """Read a frame with all that the user said of an earlier log. A noun is read already."""
    if reading is None or isinstance(data, Events):
        return as_interactions(data)
    names = "min_rating", "weight", "events", "hide", "drop_items", "columns"
    return Interactions.from_frame(data, **{name: getattr(reading, name) for name in names})


def carried_over(rows: Singles, before: Ids, now: Ids, out: Singles | None = None) -> Singles:
    """Return the row that each id had before, or zeros for a new one, in `out` if that is given.

    >>> carried_over(np.float32([1, 2]), Ids.of(["a", "b"]), Ids.of(["b", "c"])).tolist()
    [2.0, 0.0]
    """
    row = before.find(now)
    found = rows.take(row, axis=0, out=out, mode="clip")
    found[row < 0] = 0
    return found
