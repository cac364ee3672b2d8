"""What only a whole log can show: its scale of ratings, its types, and its guests' shared id."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.types import Array, Doubles
from rankwise.data.ids import Ids
from rankwise.data.log.events import Events
from rankwise.data.log.reading import Reading, spelt
from rankwise.data.log.vocabulary import INTEREST, LIKES, TAKEN_BACK, UNUSED, event_type

# These bounds are judgments, each set far from any honest log that we have, and none was tuned.
_SAMPLE = 100_000
_SCALES = (5, 10, 20, 100)
_FEWEST_HIGH = 0.2  # of ratings in the scale's upper half. Counts have far fewer there.
_SLIP = 1000  # times the weight that all but one row in a hundred stay within
_FREQUENT = 0.01  # of the rows

_GUEST = re.compile(
    r"(guest|anon(ymous)?)[ _-]?(user|customer|checkout)?|unknown|undefined|\(not set\)"
    r"|0{8}(-0{4}){3}-0{12}"
)
_PLACEHOLDER = re.compile(r"0+|-1|-?9{3,}|n/?a|nan|null|none|nil|-")
_BUSIEST = 5  # users whose names are looked at
_PLACEHOLDER_LEAD, _PLACEHOLDER_ROWS = 3, 5  # times the next user's rows, and at least so many
_ANY_LEAD, _ANY_SHARE, _FEWEST_USERS = 10, 0.2, 20


class Survey(NamedTuple):
    """A summary of some rows. Those of several files can be joined.

    Attributes:
        ratings, weights: A sample of those that are given.
        types: The rows of each event type.
        rated: The types that have a rating other than 0.
    """

    ratings: Doubles
    weights: Doubles
    types: Counter[str]
    rated: frozenset[str]

    @staticmethod
    def of(events: Events) -> "Survey":
        types, rating = events.types, events.rating
        counts = Counter[str]() if types is None else types.counts()
        rated = () if types is None or rating is None else types.counts(np.abs(rating) > 0)
        weights = _sample(events.weight if events.is_raw else events.amount)
        return Survey(_sample(rating), weights, counts, frozenset(rated))

    @staticmethod
    def joined(parts: Sequence["Survey"]) -> "Survey":
        return Survey(
            _sample(np.concatenate([part.ratings for part in parts])),
            _sample(np.concatenate([part.weights for part in parts])),
            sum((part.types for part in parts), Counter[str]()),
            frozenset().union(*(part.rated for part in parts)),
        )

    def completed(self, reading: Reading, users: Ids, rows: Array) -> Reading:
        """Return the reading with all that the caller left open. `rows` counts each user's."""
        meanings = self._meanings(reading)
        weights = {name: event_type(name).weight for name in meanings if meanings[name] in LIKES}
        is_open = reading.weight is None and reading.events is None
        unrated = [name for name in meanings if name not in self.rated] if self.rated else []
        return replace(
            reading,
            scale=None if reading.min_rating is not None else rating_scale(self.ratings),
            meanings=meanings,
            type_weights=weights if is_open and len(set(weights.values())) > 1 else None,
            unrated_types=unrated,
            weight_limit=_weight_limit(self.weights),
            guests=shared_ids(users, rows) if reading.guests is None else reading.guests,
        )

    def _meanings(self, reading: Reading) -> dict[str, str]:
        names = [name for name, _ in self.types.most_common() if name]
        if reading.events is not None:
            return {name: reading.meaning_of(name) for name in sorted(names)}
        meanings = {name: event_type(name).meaning for name in sorted(names)}
        unknown = [name for name in names if meanings[name] == UNUSED]
        if not unknown:
            return meanings
        if len(set(names) - {TAKEN_BACK}) == 1:  # nothing to tell apart
            return meanings | {unknown[0]: INTEREST}
        if sum(self.types[name] for name in unknown) >= _FREQUENT * self.types.total():
            listed = ", ".join(f"{name[:40]} ({self.types[name]:,} rows)" for name in unknown[:10])
            known = [f"{n}={event_type(n).weight:g}" for n in names if meanings[n] in LIKES]
            flag = ",".join(known + [f"{name[:40]}=WEIGHT" for name in unknown[:10]])
            raise InputError(
                f"These event types are not known, and may not be likes: {listed}. Say what each "
                f"type weighs with --events '{flag}', where 0 leaves it out and -1 marks a "
                "dislike. If the column holds no event types, give --columns event=."
            )
        return meanings


def inferred_reading(events: Events, reading: Reading) -> Reading:
    """Return the reading with all that the caller left open, as a whole log suggests it."""
    rows = np.bincount(events.user, minlength=len(events.users))
    return Survey.of(events).completed(reading, events.users, rows)


def rating_scale(ratings: Doubles) -> float | None:
    """Return the top of the scale, or None for thumbs, ratings around 0, and counts.

    >>> [rating_scale(np.array(r)) for r in ([1, 9, 8], [1, -1], [1, 1, 1, 2, 1, 7])]
    [10.0, None, None]
    """
    positive = ratings[ratings > 0]
    if not len(positive) or ratings.min() < -1:  # a lone -1 often means unrated
        return None
    top = np.quantile(positive, 0.99, method="higher")
    scale = next((scale for scale in _SCALES if 3 < top <= scale), None)
    if scale is None or (positive >= scale / 2).mean() < _FEWEST_HIGH:
        return None
    return float(scale)


def shared_ids(users: Ids, rows: Array) -> list[str]:
    """Return the ids that stand for everyone who was not signed in, by their names and rows."""
    if len(users) < 2:
        return []
    busiest = np.argsort(-rows, kind="stable")[:_BUSIEST]
    names = [str(name) for name in users.take(busiest).text]
    shared = [name for name in names if _GUEST.fullmatch(spelt(name))]
    counts = rows[[user for user, name in zip(busiest, names, strict=True) if name not in shared]]
    if len(counts) < 2:
        return shared if len(counts) else []
    first = next(name for name in names if name not in shared)
    if _PLACEHOLDER.fullmatch(spelt(first)):
        is_shared = counts[0] >= max(_PLACEHOLDER_LEAD * counts[1], _PLACEHOLDER_ROWS)
    else:
        towers = counts[0] >= max(_ANY_LEAD * counts[1], _ANY_SHARE * rows.sum())
        is_shared = towers and len(users) >= _FEWEST_USERS
    return [*shared, first] if is_shared else shared


def _weight_limit(weights: Doubles) -> float | None:
    """It is a power of ten, so that a few more rows seldom change it."""
    positive = weights[weights > 0]
    if len(positive) < 2:
        return None
    usual = max(float(np.quantile(positive, 0.99, method="lower")), 1)
    return _SLIP * 10.0 ** round(math.log10(usual))


def _sample(values: Array | None) -> Doubles:
    if values is None:
        return np.zeros(0)
    if len(values) > _SAMPLE:
        given = ~np.isnan(values)
        values = values if given.all() else values[given]
    if len(values) > _SAMPLE:
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]
    return np.asarray(values[~np.isnan(values)], np.float64)
