"""Everyone's latest likes in order of time, from which live signals are read as of any moment.

A signal at a moment follows from the `MEMORY` likes before it and nothing else. So training sees
what a server would have seen, an event costs the same however long the log is, and the order in
which events arrived makes no difference.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_array, require_codes, require_finite
from rankwise.core.types import Array, Codes, Doubles, Positions, Singles

MEMORY = 8192
_MIX = np.int64(0x2545F4914F6CDD1D)  # odd, so that multiplying by it loses nothing


@dataclass(frozen=True, eq=False)
class Crowd(Stored, kind="crowd"):
    """Likes, oldest first.

    Attributes:
        user: A number that tells users apart. See `user_keys`.
        born: For each item of the catalogue, the time of its first like, or infinity.
    """

    user: Positions
    item: Codes
    time: Doubles
    weight: Singles
    born: Doubles

    def __len__(self) -> int:
        return len(self.time)

    def take(self, at: Array | slice) -> "Crowd":
        return Crowd(self.user[at], self.item[at], self.time[at], self.weight[at], self.born)

    def in_order(self) -> "Crowd":
        return self.take(np.lexsort((self.item, self.user, self.time)))

    def joined(self, later: "Crowd") -> "Crowd":
        """Return the latest `MEMORY` of both. Some of the later ones may have come late."""
        first = np.searchsorted(self.time, later.time.min(initial=np.inf))
        merged = _after(self.take(slice(first, None)), later).in_order()
        both = _after(self.take(slice(first)), merged).take(slice(-MEMORY, None))
        born = self.born.copy()
        np.minimum.at(born, later.item, later.time)
        return replace(both, born=born)

    def without(self, users: Positions) -> "Crowd":
        return self.take(~np.isin(self.user, users))

    def for_items(self, count: int) -> "Crowd":
        """Return this for a longer catalogue."""
        more = np.full(count - len(self.born), np.inf)
        return replace(self, born=np.append(self.born, more)) if len(more) else self

    @cached_property
    def pairs(self) -> Positions:
        """A number that tells each pair of user and item apart."""
        return np.asarray(self.user * _MIX + self.item)

    @cached_property
    def links(self) -> tuple[Codes, Codes]:
        """Each like's predecessor by the same user, and by the same user of the same item."""
        return _predecessors(self.user), _predecessors(self.pairs)

    def fading(self, half_lives: tuple[float, ...]) -> Singles:
        """Return [likes, half-lives]: the decay from the like before each one to that one."""
        made: dict[tuple[float, ...], Singles] = vars(self).setdefault("_fading", {})
        if half_lives not in made:
            gaps = np.diff(self.time, prepend=self.time[:1])[:, None] / -np.array(half_lives)
            made[half_lives] = np.exp2(gaps.astype(np.float32))
        return made[half_lives]

    def verify(self) -> None:
        require_finite("the latest times", self.time, np.float64, None)
        require_array("the latest users", self.user, np.int64, len(self))
        require_finite("the latest weights", self.weight, np.float32, len(self))
        require_array("the items' first times", self.born, np.float64, None)
        require_codes("a latest item", self.item, len(self.born))
        require(len(self.item) == len(self), "the latest likes do not fit")


def user_keys(names: Iterable[object]) -> Positions:
    """Return a digest of each user's id, which is the same in training and in every server."""
    digests = b"".join(blake2b(str(name).encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def _after(first: Crowd, second: Crowd) -> Crowd:
    columns = [(each.user, each.item, each.time, each.weight) for each in (first, second)]
    user, item, time, weight = map(np.concatenate, zip(*columns, strict=True))
    return Crowd(user, item, time, weight, first.born)


@kernel
def _predecessors(keys: Positions) -> Codes:
    """Return the last earlier position with the same key, or -1, by open addressing."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    table, found = np.full(size, -1, np.int32), np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        slot = (keys[at] * _MIX >> 32) & (size - 1)
        while table[slot] >= 0 and keys[table[slot]] != keys[at]:
            slot = (slot + 1) & (size - 1)
        found[at], table[slot] = table[slot], at
    return found
