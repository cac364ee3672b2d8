"""Pooling the sources' candidates, and gathering their signals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.stored import Stored, require
from rankwise.core.types import Codes, Doubles, Offsets, Positions
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.selection import Exclusions, keep_best, key_of, select
from rankwise.pipeline.source import Pool, Signals, Source

USERS_AT_ONCE = 100  # a power of two would make a candidate's signals compete for the cache
TOP = 20  # a source's scores are divided by the mean of so many of the user's best

_FUSION = 10.0  # as in reciprocal rank fusion; small, so that each source's best get in
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class FirstStage(Stored, kind="sources"):
    """The sources by name. Each gives `depth` candidates, of which `size` make a user's pool.

    The `silent` ones give only signals. The methods take a few users at a time, and share their
    work through those histories.
    """

    sources: dict[str, Source]
    depth: int
    size: int
    repeats: bool
    silent: Sequence[str] = ()

    def candidates(self, histories: Histories, exclusions: Exclusions) -> Run:
        """Return the items that the most sources rank the highest for each user."""
        ranking = [s for name, s in self.sources.items() if s.ranks and name not in self.silent]
        if exclusions.equals(self.unfiltered(histories)):
            runs = [self._plain_top(source, histories, self.depth) for source in ranking]
        else:
            runs = [source.top(histories, self.depth, exclusions, 1) for source in ranking]
        starts = offsets_of(np.array([len(run.item) for run in runs]))
        offsets = np.array([run.offsets for run in runs]) + starts[:-1, None]
        item = np.concatenate([run.item for run in runs])
        fill = partial(_fuse, offsets, item, len(histories.items))
        return select(histories.users, histories.items, self.size, fill, 1)

    def signals(self, histories: Histories, offsets: Offsets, item: Codes) -> Signals:
        """Return every source's signals of these candidates."""
        return joined(self.by_source(histories, offsets, item))

    def by_source(self, histories: Histories, offsets: Offsets, item: Codes) -> dict[str, Signals]:
        pool, found = Pool(histories, offsets, item, lambda of: self._unit(of, histories)), {}
        for name, source in self.sources.items():
            found[name] = source.signals(name, pool)
            pool.signals.update(found[name])
        return found

    def layout(self, histories: Histories) -> dict[str, Signals]:
        """Return each source's signals of no candidates, for their names."""
        return self.by_source(block_of(histories, 0, 0), np.zeros(1, "i8"), np.zeros(0, "i4"))

    def own_scores(self, histories: Histories) -> list[str]:
        """Return the names of the signals that are the sources' own scores."""
        layout = self.layout(histories)
        return [next(iter(layout[name])) for name, source in self.sources.items() if source.ranks]

    def _unit(self, source: Source, histories: Histories) -> Doubles:
        """Return the mean of each user's top scores, or 1 where that is not positive."""

        def unit() -> Doubles:
            top = self._plain_top(source, histories, TOP)
            return _mean_of_best(top.offsets, top.score)

        return histories.once((source, self.repeats, "unit"), unit)

    def _plain_top(self, source: Source, histories: Histories, n: int) -> Run:
        """Return at least n of the lists that no rule touched."""
        runs: dict[Source, tuple[int, Run]] = histories.once((FirstStage, self.repeats), dict)
        if source not in runs or runs[source][0] < n:
            runs[source] = n, source.top(histories, n, self.unfiltered(histories), 1)
        return runs[source][1]

    def unfiltered(self, histories: Histories) -> Exclusions:
        """Return what no list may hold, whatever the rules."""

        def exclusions() -> Exclusions:
            everything = np.ones(len(histories.items), np.bool_)
            return Exclusions(*histories.seen(repeats=self.repeats), everything)

        return histories.once((Exclusions, self.repeats), exclusions)

    def extended(self, added: AddedItems) -> "FirstStage":
        return replace(self, sources={name: s.extended(added) for name, s in self.sources.items()})

    def without_users(self) -> "FirstStage":
        return replace(self, sources={name: s.without_users() for name, s in self.sources.items()})

    def require_fits(self, training: Histories) -> None:
        sizes = type(self.depth) is type(self.size) is int and 0 < self.depth <= self.size
        require(sizes and "ials" in self.sources.keys() - self.silent, "there are no candidates")
        for source in self.sources.values():
            source.require_fits(training)


def joined(by_source: dict[str, Signals]) -> Signals:
    return {name: values for own in by_source.values() for name, values in own.items()}


def block_of(histories: Histories, start: int, stop: int) -> Histories:
    """Return some users as a new object, which holds the work on them for no longer than needed."""
    if stop - start == len(histories):
        return replace(histories)
    return histories.take(np.arange(start, stop))


@kernel
def _mean_of_best(offsets: Offsets, score: Doubles) -> Doubles:
    means = np.empty(len(offsets) - 1)
    for row in range(len(means)):
        count, total = min(offsets[row + 1] - offsets[row], TOP), 0.0
        for at in range(count):
            total += score[offsets[row] + at]
        means[row] = total / count if total > _TINY * count else 1.0
    return means


@kernel
def _fuse(
    offsets: Offsets, item: Codes, items: int, start: int, stop: int, best: Positions
) -> None:
    """Offer each item the sum over lists of 1 / (constant + its place)."""
    votes, keys = np.zeros(items, np.float32), np.empty(items + 1, np.int64)
    for row in range(stop - start):
        for own in offsets:
            for entry in range(own[start + row], own[start + row + 1]):
                votes[item[entry]] += 1 / (_FUSION + entry - own[start + row])
        count = 0
        for own in offsets:
            for listed in item[own[start + row] : own[start + row + 1]]:
                keys[count] = key_of(votes[listed], listed)
                count += votes[listed] > 0
                votes[listed] = 0
        keep_best(keys, count, best[row])
