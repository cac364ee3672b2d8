"""What a fit takes over from the last model of its kind."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankwise.core.stored import Stored
from rankwise.core.types import Singles
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading


@dataclass(frozen=True, eq=False)
class Previous:
    """An earlier fit. It has seen likes that an inner hold-out hides, so no inner fit gets it.

    Attributes:
        kind: The plain model's name.
        settings: Those that it was given, and those that it searched for.
        histories: What it was trained on.
        scorer: What it learned, or None where the new fit must learn from nothing.
        trend_half_life, drift, reading: Those of its `UserStage`.
        strengths: Its diversity strength, by the method's name.
    """

    kind: str
    settings: dict[str, Any]
    histories: Histories
    scorer: Stored | None
    trend_half_life: float | None
    drift: float
    reading: Reading
    strengths: dict[str, float] = field(default_factory=dict)

    def with_scorer(self, scorer: Stored | None) -> "Previous":
        """Return this for one part of the model, or with None, for its settings alone."""
        return replace(self, scorer=scorer)

    def reads_as(self, reading: Reading) -> bool:
        """Whether likes and their weights mean the same in both logs."""
        return self.reading.has_same_likes(reading)

    def change_to(self, histories: Histories) -> float:
        """Return the likes that items have gained or lost, as a share of all there now are."""
        before, now = self.histories.popularity, histories.popularity
        kept = carried_over(before, self.histories.items, histories.items)
        gone = before.sum(dtype=np.float64) - kept.sum(dtype=np.float64)
        return float((np.abs(now - kept).sum(dtype=np.float64) + gone) / now.sum(dtype=np.float64))


def carried_over(rows: Singles, before: Ids, now: Ids, out: Singles | None = None) -> Singles:
    """Return the row that each id had before, or zeros for a new one, in `out` if that is given.

    >>> carried_over(np.float32([1, 2]), Ids.of(["a", "b"]), Ids.of(["b", "c"])).tolist()
    [2.0, 0.0]
    """
    row = before.find(now)
    found = rows.take(row, axis=0, out=out, mode="clip")
    found[row < 0] = 0
    return found
