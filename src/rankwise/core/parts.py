"""Sums over parts of some data, which on one machine is a single part."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Parts:
    """A cluster's subclass leaves each part on a worker. So `work` must not be a closure.

    >>> Parts([[1, 2], [3]]).map(len).total(pow, 2)
    5
    """

    values: list[Any]

    def map(self, work: Callable[..., Any], *arguments: Any) -> "Parts":
        """Return `work(part, *arguments)` for each part, as new parts."""
        return Parts([work(part, *arguments) for part in self.values])

    def each(self, work: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """Yield `work(part, *arguments)` for each part."""
        return (work(part, *arguments) for part in self.values)

    def total(
        self, work: Callable[..., T], *arguments: Any, combine: Callable[[T, T], T] = add
    ) -> T:
        """Return the sum of `work(part, *arguments)` over the parts."""
        return reduce(combine, self.each(work, *arguments))
