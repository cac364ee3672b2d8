"""Making lists that obey the rules: filters, value, boosts, limits, a re-ranker and pins."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import keep_entries, row_of_each
from rankwise.core.types import Array, Codes, Offsets
from rankwise.data.run import Run
from rankwise.rules.lines import Lines
from rankwise.rules.pins import in_their_places, led_by, pinned
from rankwise.rules.rules import Rules
from rankwise.rules.sources import (
    NO_CHANCES,
    Bans,
    CandidateSource,
    contained,
    cut,
    items_at,
    joined,
    lists_at,
    united,
)

_MOST_ENTRIES = 2**22  # of candidates at once, which take about 100 bytes each
# A least distance may leave room for few spare candidates, which are not worth the whole catalogue.
_FAR_ENOUGH = 8


def ruled_lists(
    source: CandidateSource,
    rules: Rules,
    n: int,
    depth: int | None = None,
    rerank: Callable[[Run], Run] | None = None,
) -> Run:
    """Return each query's n best items within the rules.

    Args:
        source: The queries, and a model's scores for them.
        rules: What the lists must obey.
        n: Each list's length.
        depth: How many candidates `rerank` needs.
        rerank: Picks n of each list's candidates. It must keep first the pins that lead them.

    >>> from rankwise.rules import ListedSource
    >>> run = Run.from_frame({"query": [1, 1, 1], "item": ["a", "b", "c"], "rank": [1, 2, 3]})
    >>> ruled_lists(ListedSource(run), Rules.of(run.items, exclude=["a"], pin={"c": 1}), 2)[1]
    ['c', 'b']
    """
    pins = place = None
    if rules.pins is not None:
        pins, place = pinned(rules.pins, rules.filters, source, rules.catalogue, n)
        if rules.spacing is not None:
            rules.spacing.require_fits(pins)
    run = _Candidates(source, rules, pins, n).best(depth or n)
    run = run if rerank is None else rerank(run)
    if pins is not None and place is not None:
        run = in_their_places(run, pins, place)
    is_reordered = any(rule is not None for rule in (pins, rules.boosts, rules.values))
    return run.counting_down(n) if is_reordered else run


class _Candidates:
    """Asks a source for each query's best items, and looks deeper where rules leave too few."""

    def __init__(self, source: CandidateSource, rules: Rules, pins: Run | None, n: int) -> None:
        self.source, self.rules, self.pins, self.n = source, rules, pins, n
        queries, filters = source.queries, rules.filters
        self.banned = _own_items(filters.exclude, self._users_in(filters.exclude))
        if pins is not None:
            self.banned = united(*self.banned, pins.offsets, pins.item)
        self.only_user = self._users_in(filters.only)
        self.boost_user = self._users_in(None if rules.boosts is None else rules.boosts.items)
        self.reach = np.ones(len(queries))
        if rules.boosts is not None:
            # Rounded up, so that queries whose boosts reach about as far are asked for together.
            self.reach = 2 ** np.ceil(np.log2(rules.boosts.reach(self.boost_user)))

    def _users_in(self, lines: Lines | None) -> Codes:
        if lines is None:
            return np.full(len(self.source.queries), -1, np.int32)
        return lines.users_among(self.source.queries)

    def best(self, wanted: int) -> Run:
        """Return so many candidates for each query, after its pins, or all that there are."""
        spacing, filters, queries = self.rules.spacing, self.rules.filters, self.source.queries
        if spacing is not None:
            possible = filters.unbanned if (self.only_user >= 0).any() else filters.allowed
            wanted = max(min(wanted, spacing.room(possible)), 1)
        start = wanted if spacing is None else 2 * wanted
        start = start if self.rules.values is None else self.rules.values.depth(start)
        waiting = [(np.flatnonzero(self.reach == each), start) for each in np.unique(self.reach)]
        parts: list[tuple[Array, Run]] = []
        waiting = waiting or [(np.arange(0), start)]
        while waiting:
            rows, depth = waiting.pop()
            reach = float(self.reach[rows].max(initial=1))
            deep = min(math.ceil(depth * reach), len(self.rules.catalogue) + 1)
            if len(rows) > 1 and len(rows) * deep > _MOST_ENTRIES:
                waiting += [(half, depth) for half in np.array_split(rows, 2)]
                continue
            run, is_all = self._within_rules(rows, deep, reach, wanted)
            done = is_all | (run.lengths == wanted)
            if spacing is not None and spacing.min_distance and depth >= _FAR_ENOUGH * wanted:
                done |= run.lengths >= self.n
            parts.append((rows[done], lists_at(run, np.flatnonzero(done))))
            if not done.all():
                waiting.append((rows[~done], 4 * depth))
        filled = [part for part in parts if len(part[0])] or parts
        return filled[0][1] if len(filled) == 1 else joined(filled, queries)

    def _within_rules(self, rows: Array, depth: int, reach: float, most: int) -> tuple[Run, Array]:
        """Return what the top `depth` settles of each list, and whether that was all there is."""
        run, rules = self._filtered(rows, depth), self.rules
        is_all = run.lengths < depth
        if rules.values is not None:
            run = rules.values.applied(self._with_chances(rows, run), self.n)
        if rules.boosts is not None:
            sure_below = np.where(is_all, np.inf, (depth + 1) / reach)
            run = rules.boosts.applied(run, self.boost_user[rows], sure_below)
        if self.pins is not None:
            run = led_by(lists_at(self.pins, rows), run)
        if rules.spacing is not None:
            return run.keep(rules.spacing.within(run, most)), is_all
        return cut(run, most), is_all

    def _with_chances(self, rows: Array, run: Run) -> Run:
        chance = self.source.chances(rows, run)
        if chance is None:
            raise SettingError(f"--value needs chances. {NO_CHANCES}")
        return replace(run, chance=chance)

    def _filtered(self, rows: Array, depth: int) -> Run:
        filters = self.rules.filters
        if (self.only_user[rows] < 0).all():
            return self._top(rows, depth)
        parts = [(np.arange(len(rows)), self._own_choices(rows))]
        if filters.allowed.any():
            parts.append((np.arange(len(rows)), self._top(rows, depth)))
        run = joined(parts, parts[0][1].queries)
        order = np.lexsort((run.item, -run.score, row_of_each(run.offsets)))
        return cut(run.gather(run.offsets, order), depth)

    def _top(self, rows: Array, depth: int) -> Run:
        bans = Bans(*items_at(*self.banned, rows), self.rules.filters.allowed)
        return self.source.top(rows, depth, bans)

    def _own_choices(self, rows: Array) -> Run:
        """Score the items of users' own lines in --only. The rest of the catalogue is not read."""
        filters = self.rules.filters
        offsets, item = _own_items(filters.only, self.only_user[rows])
        kept = filters.unbanned[item] & ~contained(offsets, item, *items_at(*self.banned, rows))
        if filters.shared_only is not None:
            kept &= ~filters.shared_only[item]
        offsets, item = keep_entries(offsets, kept), item[kept]
        score = self.source.scores(rows, offsets, item)
        run = Run(self.source.queries.take(rows), self.rules.catalogue, offsets, item, score)
        return run.keep(~np.isnan(score))


def _own_items(lines: Lines | None, user: Codes) -> tuple[Offsets, Codes]:
    if lines is None:
        return np.zeros(len(user) + 1, np.int64), np.zeros(0, np.int32)
    offsets, at = lines.own(user)
    return offsets, lines.code[at]
