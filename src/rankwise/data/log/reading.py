"""What a log's rows mean. A model keeps this, and reads every new event by it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Doubles, Mask, Singles
from rankwise.data.catalogue.variants import Variants
from rankwise.data.log.undoing import still_owned
from rankwise.data.log.vocabulary import (
    INTEREST,
    LIKES,
    MEANINGS,
    NEGATIVE,
    PURCHASE,
    RETURN,
    SHOWN,
    TAKEN_BACK,
    UNDO,
    UNUSED,
    event_type,
)

EventWeights: TypeAlias = Mapping[str, float] | str | None
EventTypes: TypeAlias = Sequence[str] | str | None
IdList: TypeAlias = Sequence[str | int] | str | None

MAX_WEIGHT = 1e15  # sums and squares of such weights stay within float32
_DISLIKE = -1  # as a weight in --events
_MOST_NAMED = 12


class Types(NamedTuple):
    """Each row's event type, as a position in `names`."""

    names: Sequence[str | None]
    code: Array

    def counts(self, rows: Mask | None = None) -> Counter[str]:
        """Count each type's rows, or only the marked ones. Those with no type are under ""."""
        code = self.code if rows is None else self.code[rows]
        counts: Counter[str] = Counter()
        for name, count in zip(self.names, np.bincount(code).tolist(), strict=False):
            counts[spelt(name or "")] += count
        return +counts


class Feedback(NamedTuple):
    """What each row says. None stands for all ones, or all true.

    A row that is not `liked` takes back its pair's earlier likes. One that `hides` keeps its item
    out of the user's lists. One that is not `kept` changes nothing.
    """

    weight: Singles | None
    liked: Mask | None
    hides: Mask | None
    kept: Mask | None


@dataclass(frozen=True)
class Reading(Stored, kind="reading"):
    """How rows become likes and weights, whether they come from a file, a frame or a request.

    The caller gives the attributes down to `variants`. The others are inferred from the log.

    Attributes:
        min_rating: A row rated below this is seen, but not liked.
        weight: The column that weighs each row, or "count" to weigh a pair by its rows.
        events: The weight of each event type, in lower case.
        hide: The types that keep an item out of the user's lists. By default, all of them.
        columns: The column that had each role in training, or "" if the caller declined it.
        guests: The user ids that many people share. None leaves them to be found.
        drop_items: The items whose rows are left out.
        variants: The items that are read as their parents.
        scale: The top of the ratings' scale. Without `min_rating`, a like has half of it or more.
        meanings: That of each type in training.
        otherwise: That of every other type. With None, the vocabulary says.
        type_weights: Those of the types in training, where they differ and `events` is None.
        unrated_types: The types for which a rating of 0 stands for none.
        weight_limit: A larger weight is a slip, and the row counts as having none.
        store_positions: How far each store was read, by its name. A server replays the rest.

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
    guests: list[str] | None = None
    drop_items: list[str] = field(default_factory=list)
    variants: Variants | None = None
    scale: float | None = None
    meanings: dict[str, str] = field(default_factory=dict)
    otherwise: str | None = None
    type_weights: dict[str, float] | None = None
    unrated_types: list[str] = field(default_factory=list)
    weight_limit: float | None = None
    store_positions: dict[str, int] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(
        min_rating: float | None = None,
        weight: str | None = None,
        events: EventWeights = None,
        hide: EventTypes = None,
        guests: IdList = None,
        drop_items: IdList = None,
    ) -> "Reading":
        """Check the caller's arguments. Lists and weights may be spelt as the flags are."""
        if min_rating is not None and math.isnan(min_rating):
            raise SettingError("The minimum rating must be a number, not nan.")
        weights, hidden = _event_weights(events), None
        if hide:
            listed = [hide] if isinstance(hide, str) else hide
            hidden = sorted({spelt(name) for names in listed for name in str(names).split(",")})
        for name in hidden or []:
            if weights is not None and name not in weights:
                raise SettingError(f"--hide names the type {name!r}, which --events does not.")
        shared = None if guests is None else [name for name in _ids(guests) if name != "none"]
        return Reading(min_rating, weight, weights, hidden, {}, shared, _ids(drop_items or []))

    @property
    def least_like(self) -> float | None:
        """The lowest rating that is a like. With None, any above 0 is."""
        return self.scale / 2 if self.min_rating is None and self.scale else self.min_rating

    @property
    def event_weights(self) -> dict[str, float] | None:
        """The weight of each event type, whether it was given or is the usual one."""
        return self.type_weights if self.events is None else self.events

    @property
    def adds(self) -> bool:
        """Whether a pair's weights are summed. Otherwise its latest weight replaces the others."""
        return self.weight == "count" or self.event_weights is not None

    @property
    def is_weighted(self) -> bool:
        return self.weight is not None or self.event_weights is not None

    @property
    def likes_are_purchases(self) -> bool:
        """False if some event type is a like of another kind, such as a view."""
        return INTEREST not in self.meanings.values()

    def has_same_likes(self, other: "Reading") -> bool:
        """Whether a model that was fitted by one reading is a fair start for the other."""
        names = "least_like", "weight", "events", "adds"
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def meaning_of(self, name: str) -> str:
        """Return what an event type means. A row with none is a like."""
        if name in self.meanings:
            return self.meanings[name]
        if not name or self.otherwise:
            return (name and self.otherwise) or INTEREST
        usual = event_type(name).meaning
        if self.events is None:
            return INTEREST if usual == UNUSED and not self.meanings else usual
        weight = self.events.get(name)
        if weight == _DISLIKE:
            return NEGATIVE
        if weight:
            return PURCHASE if usual == PURCHASE else INTEREST
        if usual in (*LIKES, UNUSED):
            return UNUSED if weight is None else SHOWN
        return usual

    def feedback(
        self,
        rows: int,
        *,
        rating: Doubles | None = None,
        weight: Array | None = None,
        types: Types | None = None,
        pair: Array | None = None,
        time: Doubles | None = None,
        quantity: Array | None = None,
    ) -> Feedback:
        """Say what some rows mean. A row with no rating is a like, and one with no weight has 1.

        Args:
            rows: How many there are.
            rating: [rows], with NaN where there is none.
            weight: [rows], the values of the weight column, with NaN where there is none.
            types: Each row's event type. A row with none counts as the lightest type.
            pair, time, quantity: [rows]. Rows with one `pair` have the same user and item. With
                these, a return of part of a purchase leaves the pair liked.
        """
        if self.columns.get("rating") == "":
            rating = None
        if types is None and (self.event_weights is not None or self.hide is not None):
            types = Types([None], np.zeros(rows, np.int32))
        if types is None:
            return Feedback(self._weights(rows, rating, weight), self._liked(rating), None, None)

        names = [spelt(name or "") for name in types.names]
        if self.columns.get("event") == "":
            names = [name if name == TAKEN_BACK else "" for name in names]
        meanings = [self.meaning_of(name) for name in names]
        if UNUSED in meanings:
            self.warn_of_unused(Types(names, types.code).counts())

        def rows_with(each: Sequence[str], *wanted: str) -> Mask:
            return np.array([value in wanted for value in each], np.bool_)[types.code]

        if rating is not None and self.unrated_types:
            rating = np.where((rating == 0) & rows_with(names, *self.unrated_types), np.nan, rating)
        liked, weights = rows_with(meanings, *LIKES), self._weights(rows, rating, weight)
        if (by_rating := self._liked(rating)) is not None:
            liked &= by_rating
        if self.event_weights is not None:
            worth = np.array([self._weight_of(name) for name in names], np.float32)[types.code]
            weights = worth if weights is None else worth * weights

        kept, hides = ~rows_with(meanings, SHOWN, UNUSED), None
        if self.hide is not None:
            hides = rows_with(names, *self.hide) | rows_with(meanings, NEGATIVE, RETURN)
            kept |= hides
            if by_rating is not None:
                hides |= ~by_rating
        if pair is not None and {UNDO, RETURN} & set(meanings):
            bought, returned = rows_with(meanings, PURCHASE), rows_with(meanings, RETURN)
            for undoing, owning in [
                (rows_with(meanings, UNDO), bought),
                (returned, bought | rows_with(names, "")),
            ]:
                if undoing.any():
                    kept &= ~(undoing & still_owned(pair, time, quantity, owning, returned))
        return Feedback(weights, liked, hides, kept)

    def decisions(self) -> list[str]:
        """Say how ratings, guests and event types are read."""
        said = []
        if self.scale is not None:
            said.append(
                f"ratings out of {self.scale:g}, so a like is {self.least_like:g} or more "
                "(see --min-rating)"
            )
        if self.guests:
            names = ", ".join(name[:40] for name in self.guests)
            said.append(f"the user {names} stands for guests (see --guests)")
        types = [
            f"{name[:40]}={self._weight_of(name):g}"
            if meaning in LIKES
            else f"{name[:40]} ({meaning})"
            for name, meaning in self.meanings.items()
            if name != TAKEN_BACK
        ]
        if len(types) > 1:
            more = ", …" if types[_MOST_NAMED:] else ""
            said.append(f"event types {', '.join(types[:_MOST_NAMED])}{more} (see --events)")
        return said

    def _liked(self, rating: Doubles | None) -> Mask | None:
        if rating is None:
            return None
        return ~(rating <= 0 if self.least_like is None else rating < self.least_like)

    def _weight_of(self, name: str) -> float:
        weights = self.event_weights
        if weights is None:
            return 1
        lightest = min(weight for weight in weights.values() if weight > 0)
        return max(weights.get(name, event_type(name).weight or lightest), 0)

    def _weights(self, rows: int, rating: Doubles | None, given: Array | None) -> Singles | None:
        if self.weight is None:
            return None
        weights = np.full(rows, np.nan) if given is None else given
        if rating is not None and self.columns.get("rating") == self.columns.get("weight", ""):
            weights = np.where(np.isnan(weights), np.maximum(rating, 0), weights)
        if (weights < 0).any() or (weights > MAX_WEIGHT).any():
            raise InputError(f"A weight must be from 0 to {MAX_WEIGHT:g}.")
        slips = weights > (self.weight_limit or MAX_WEIGHT)
        if slips.any():
            warn(
                f"{slips.sum():,} of {rows:,} rows have weights far above all the others, such as "
                f"{weights[slips].max():g}. They are taken for slips, and weigh 1."
            )
        return np.where(np.isnan(weights) | slips, 1, weights).astype(np.float32)

    def warn_of_unused(self, rows: Counter[str]) -> None:
        """Name the event types that are left out, given the rows of each."""
        unused = [each for each in rows.most_common() if self.meaning_of(each[0]) == UNUSED]
        if listed := ", ".join(f"{name[:40]} ({count:,})" for name, count in unused[:10]):
            why = "are not known, and that " if self.events is None else ""
            warn(f"Leaving out the event types that {why}--events does not name: {listed}.")

    def verify(self) -> None:
        checked = Reading.of(self.min_rating, self.weight, self.events, self.hide)
        require(checked.events == self.events, "the event types are misspelt")
        require(_event_weights(self.type_weights) == self.type_weights, "a type is misspelt")
        names = [self.weight or "", *self.columns, *self.columns.values(), *self.unrated_types]
        names += [*(self.guests or []), *self.drop_items]
        require(all(isinstance(name, str) for name in names), "a column or an id has no name")
        meanings = [self.otherwise or UNUSED, *self.meanings.values()]
        require(all(meaning in MEANINGS for meaning in meanings), "a type has no known meaning")
        sizes = [self.scale or 1, self.weight_limit or 1]
        require(all(isinstance(size, int | float) and size > 0 for size in sizes), "a bad scale")


def spelt(name: object) -> str:
    return str(name).strip().casefold()


def _ids(ids: Sequence[str | int] | str) -> list[str]:
    listed = ids.split(",") if isinstance(ids, str) else ids
    return [str(each).strip() for each in listed if str(each).strip()]


def _event_weights(events: EventWeights) -> dict[str, float] | None:
    if events is None:
        return None
    try:
        if isinstance(events, str):
            pairs = [part.rsplit("=", 1) for part in events.split(",") if part.strip()]
            weights = {spelt(name): float(weight) for name, weight in pairs}
        else:
            weights = {spelt(name): float(weight) for name, weight in events.items()}
    except (TypeError, ValueError):
        weights = {}
    sound = all(0 <= weight <= MAX_WEIGHT or weight == _DISLIKE for weight in weights.values())
    if not sound or max(weights.values(), default=0) <= 0:
        raise SettingError(
            "--events takes types with weights of 0 or more, or -1 for a dislike, such as "
            f"view=1,cart=3,purchase=10, not {events!r}."
        )
    return weights
