"""The candidates that a request needs beyond the usual ones, for its length and its rules."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.types import Codes, Singles
from rankwise.data.ids import Ids
from rankwise.rules import Rules
from rankwise.rules.lines import Lines
from rankwise.text.features import DEPTH, best_of


@dataclass(frozen=True, eq=False)
class Widening:
    """A filter searches again among what it allows, so a narrow one still fills its list."""

    queries: Ids
    n: int | None = None
    rules: Rules | None = None

    def candidates(self, row: int, sources: list[Singles]) -> Codes:
        """Return more candidates for one of the queries, given each source's scores."""
        depth = max(self.n or 0, DEPTH)
        if self.rules is None:
            return best_of(sources, depth) if depth > DEPTH else np.zeros(0, np.int32)
        filters, pins = self.rules.filters, self.rules.pins
        allowed = filters.allowed.copy()
        only = self._own(filters.only, row)
        allowed[only] = filters.unbanned[only]
        allowed[self._own(filters.exclude, row)] = False
        pinned = [] if pins is None else [pins.code[pins.shared], self._own(pins, row)]
        return np.concatenate([best_of(sources, depth, allowed), *pinned])

    def _own(self, lines: Lines | None, row: int) -> Codes:
        if lines is None or lines.users is None:
            return np.zeros(0, np.int32)
        return lines.code[lines.own(lines.users.find([self.queries.text[row]]))[1]]
