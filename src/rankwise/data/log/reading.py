"""What a log's rows mean. A model keeps this, and reads every new event by it."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Doubles, Mask, Singles

EventWeights: TypeAlias = Mapping[str, float] | str | None
EventTypes: TypeAlias = Sequence[str] | str | None

MAX_WEIGHT = 1e15  # sums and squares of such weights stay within float32
_DISLIKES = re.compile(r"dislike[ds]?|thumbs?.?down|downvote|not.?interested|return(ed)?|refund")


class Types(NamedTuple):
    """Each row's event type, as a position in `names`."""

    names: Sequence[str | None]
    code: Array


class Feedback(NamedTuple):
    """What each row says. None stands for all ones, or all true.

    A row that is not `liked` counts only as seen. One that `hides` keeps its item out of the
    user's lists. One that is not `kept` has a type that the model has no use for.
    """

    weight: Singles | None
    liked: Mask | None
    hides: Mask | None
    kept: Mask | None


@dataclass(frozen=True)
class Reading(Stored, kind="reading"):
    """How rows become likes and weights, whether they come from a file, a frame or a request.

    Attributes:
        min_rating: A row rated below this is seen, but not liked. By default, at 0 or below.
        weight: The column that weighs each row, or "count" to weigh a pair by its rows.
        events: The weight of each event type, in lower case.
        hide: The types that keep an item out of the user's lists. By default, all of them.
        columns: The column that had each role in training.

    >>> reading = Reading.of(events="view=1,purchase=10", hide="purchase")
    >>> said = reading.feedback(2, types=Types(["View", "Purchase"], np.array([0, 1])))
    >>> said.weight.tolist(), said.hides.tolist()
    ([1.0, 10.0], [False, True])
    """

    min_rating: float | None = None
    weight: str | None = None
    events: dict[str, float] | None = None
    hide: list[str] | None = None
    columns: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(
        min_rating: float | None = None,
        weight: str | None = None,
        events: EventWeights = None,
        hide: EventTypes = None,
    ) -> "Reading":
        """Check the caller's arguments. `events` and `hide` may be spelt as the flags are."""
        if min_rating is not None and math.isnan(min_rating):
            raise SettingError("The minimum rating must be a number, not nan.")
        weights, hidden = _event_weights(events), None
        if hide:
            listed = [hide] if isinstance(hide, str) else hide
            hidden = sorted({_spelt(name) for names in listed for name in str(names).split(",")})
        for name in hidden or []:
            if weights is not None and name not in weights:
                raise SettingError(f"--hide names the type {name!r}, which --events does not.")
        return Reading(min_rating, weight, weights, hidden)

    @property
    def adds(self) -> bool:
        """Whether a pair's weights are summed. Otherwise its latest weight replaces the others."""
        return self.weight == "count" or self.events is not None

    @property
    def is_weighted(self) -> bool:
        return self.weight is not None or self.events is not None

    @property
    def uses_types(self) -> bool:
        return self.events is not None or self.hide is not None

    def feedback(
        self,
        rows: int,
        *,
        rating: Doubles | None = None,
        weight: Array | None = None,
        types: Types | None = None,
    ) -> Feedback:
        """Say what some rows mean. A row with no rating is a like, and one with no weight has 1.

        Args:
            rows: How many there are.
            rating: [rows], with NaN where there is none.
            weight: [rows], the values of the weight column, with NaN where there is none.
            types: Each row's event type. A row with none counts as the lightest type.
        """
        liked = None
        if rating is not None:
            liked = ~(rating <= 0 if self.min_rating is None else rating < self.min_rating)
        if types is not None and self.events is None:
            fine = np.array(
                [not _DISLIKES.fullmatch(_spelt(name)) for name in types.names], np.bool_
            )
            liked = fine[types.code] if liked is None else liked & fine[types.code]
        weights = self._column_weights(rows, rating, weight)
        if not self.uses_types:
            return Feedback(weights, liked, None, None)
        types = types or Types([None], np.zeros(rows, np.int32))
        worth, hides = self._worth_of(types)
        if self.events is not None:
            weights = (worth if weights is None else worth * weights).astype(np.float32)
            liked = worth > 0 if liked is None else liked & (worth > 0)
        if self.hide is None:
            return Feedback(weights, liked, None, worth > 0)
        return Feedback(weights, liked, hides, hides | (worth > 0))

    def warn_of_idle_hiding(self, types: Sequence[str]) -> None:
        """Name the types in `hide` that are not among a log's, as when one is misspelt."""
        known = sorted({_spelt(name) for name in types})
        for name in self.hide or []:
            if name not in known:
                listed = ", ".join(each[:40] for each in known[:10])
                warn(f"--hide names the type {name!r}, which no row has. The log has: {listed}.")

    def _column_weights(
        self, rows: int, rating: Doubles | None, given: Array | None
    ) -> Singles | None:
        if self.weight is None:
            return None
        weights = np.full(rows, np.nan) if given is None else given
        if rating is not None and self.columns.get("rating") == self.columns.get("weight", ""):
            weights = np.where(np.isnan(weights), np.maximum(rating, 0), weights)
        if (weights < 0).any() or (weights > MAX_WEIGHT).any():
            raise InputError(f"A weight must be from 0 to {MAX_WEIGHT:g}.")
        return np.where(np.isnan(weights), 1, weights).astype(np.float32)

    def _worth_of(self, types: Types) -> tuple[Singles, Mask]:
        """Return each row's weight by its type, and whether `hide` names that type."""
        names = [_spelt(name or "") for name in types.names]
        hides = np.array([name in (self.hide or []) for name in names], np.bool_)
        if self.events is None:
            return np.ones(len(types.code), np.float32), hides[types.code]
        weights = {"": min(filter(None, self.events.values()))} | self.events
        unnamed: Counter[str] = Counter()
        for name, count in zip(names, np.bincount(types.code, minlength=len(names)), strict=True):
            if count and name not in weights:
                unnamed[name] += int(count)
        if unnamed:
            listed = ", ".join(f"{name[:40]} ({rows:,})" for name, rows in unnamed.most_common(10))
            warn(f"Leaving out the rows of event types that --events does not name: {listed}.")
        worth = np.array([weights.get(name, 0) for name in names], np.float32)
        return worth[types.code], hides[types.code]

    def verify(self) -> None:
        checked = Reading.of(self.min_rating, self.weight, self.events, self.hide)
        require(checked.events == self.events, "the event types are misspelt")
        names = [self.weight or "", *self.columns, *self.columns.values()]
        require(all(isinstance(name, str) for name in names), "a column has no name")


def _spelt(name: object) -> str:
    return str(name).strip().casefold()


def _event_weights(events: EventWeights) -> dict[str, float] | None:
    if events is None:
        return None
    try:
        if isinstance(events, str):
            pairs = [part.rsplit("=", 1) for part in events.split(",") if part.strip()]
            weights = {_spelt(name): float(weight) for name, weight in pairs}
        else:
            weights = {_spelt(name): float(weight) for name, weight in events.items()}
    except (TypeError, ValueError):
        weights = {}
    if not any(weights.values()) or not all(0 <= w <= MAX_WEIGHT for w in weights.values()):
        raise SettingError(
            "--events takes types with weights of 0 or more, such as view=1,cart=3,purchase=10, "
            f"not {events!r}."
        )
    return weights
