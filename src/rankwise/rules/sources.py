"""Where rules get their candidates: a recommender, the items like an item, or a scored run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.run import Run

NO_CHANCES = (
    "This model's scores are not chances. Those of stack are, once it has learned from enough "
    "events, and those of a search ranker that was trained with its report card."
)


class Bans(NamedTuple):
    """What some lists may not hold: each one's own items, and all that `allowed` leaves out."""

    offsets: Offsets
    item: Codes
    allowed: Mask


class CandidateSource(Protocol):
    """A model's view of some queries, which `rows` count through."""

    @property
    def queries(self) -> Ids:
        """The users, search queries or items to make lists for."""

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        """Return these queries' best items that are not banned."""

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        """Return the scores of given items, with NaN for one that the query can never list."""

    def chances(self, rows: Array, run: Run) -> Doubles | None:
        """Return the `chance` of each entry of these queries' lists, if the model gives any."""


@dataclass(frozen=True, eq=False)
class ListedSource:
    """Lists that hold every candidate already, such as a search ranker's."""

    run: Run

    @property
    def queries(self) -> Ids:
        return self.run.queries

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        run = lists_at(self.run, rows)
        banned = contained(run.offsets, run.item, bans.offsets, bans.item)
        return cut(run.keep(bans.allowed[run.item] & ~banned), depth)

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        keys, scores = self._sorted
        return looked_up(keys, scores, pair_keys(rows[row_of_each(offsets)], item), np.nan)

    def chances(self, rows: Array, run: Run) -> Doubles | None:
        return None

    @cached_property
    def _sorted(self) -> tuple[Positions, Doubles]:
        keys = pair_keys(row_of_each(self.run.offsets), self.run.item)
        order = np.argsort(keys)
        return keys[order], self.run.score[order]


def lists_at(run: Run, rows: Array) -> Run:
    """Return the lists at some rising rows. To take them all costs nothing."""
    return run if len(rows) == len(run) else run.take(rows)


def cut(run: Run, depth: int) -> Run:
    """Like `Run.top`, for a depth that may pass the limit on a list's length."""
    return run if run.lengths.max(initial=0) <= depth else run.top(depth)


def joined(parts: list[tuple[Array, Run]], queries: Ids) -> Run:
    """Return each query's entries from all the parts, in their order. A part is rows and lists."""
    row = np.concatenate([rows[row_of_each(run.offsets)] for rows, run in parts])
    order = np.argsort(row, kind="stable")
    offsets = np.searchsorted(row[order], np.arange(len(queries) + 1))
    return Run.concat([run for _, run in parts], queries).gather(offsets, order, queries)


def contained(offsets: Offsets, item: Codes, other_offsets: Offsets, other: Codes) -> Mask:
    """Mark the entries whose item is also in the same row of the other lists.

    >>> contained(np.array([0, 1, 2]), np.array([7, 7]), np.array([0, 0, 1]), np.array([7]))
    array([False,  True])
    """
    others = pair_keys(row_of_each(other_offsets), other)
    return among(pair_keys(row_of_each(offsets), item), others)


def united(
    offsets: Offsets, item: Codes, other_offsets: Offsets, other: Codes
) -> tuple[Offsets, Codes]:
    """Return the items that either has in each row, each once and in rising order."""
    if not len(other):
        return offsets, item
    both = [pair_keys(row_of_each(offsets), item), pair_keys(row_of_each(other_offsets), other)]
    keys = distinct_keys(np.concatenate(both))
    return np.searchsorted(keys >> 32, np.arange(len(offsets))), keys.astype(np.int32)


def items_at(offsets: Offsets, item: Codes, rows: Array) -> tuple[Offsets, Codes]:
    """Return some rows of a ragged array of items. Row -1 is empty."""
    taken, at = take_rows(offsets, rows)
    return taken, item[at]


def looked_up(keys: Positions, values: Doubles, wanted: Positions, absent: float) -> Doubles:
    """Return the value of each wanted key among some sorted keys."""
    if not len(keys):
        return np.full(len(wanted), absent, np.float64)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], absent)
