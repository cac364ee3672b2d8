"""What is forecast: some measures of a list, or their gain from using another system's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Doubles, Offsets
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.accuracy import of_grades, per_query
from rankwise.measures.conventions import convention_named
from rankwise.measures.measure import Measure, parse_measures

_ROUNDING = 1e-9


@dataclass(frozen=True)
class TargetMeasures(Stored, kind="forecast-aim"):
    """The measures to forecast, and how they are computed.

    Attributes:
        measures: Each as it was asked for.
        convention: Whose definitions they follow.
        top: The highest grade in training, which ERR keeps as its own. None takes the truth's.
        gain: Whether the target is another run's measure less this one's.

    >>> TargetMeasures(["ndcg@10", "p@5"], "default", 1.0).deepest_cutoff
    10
    """

    measures: list[str]
    convention: str
    top: float | None
    gain: bool = False

    @cached_property
    def parsed(self) -> list[Measure]:
        parsed = [Measure.parse(text) for text in self.measures]
        return parsed if self.top is None else [measure.with_top(self.top) for measure in parsed]

    @cached_property
    def deepest_cutoff(self) -> int:
        """The last place that a measure with a cutoff reads, or 0 if none has one."""
        return max(measure.cutoff or 0 for measure in self.parsed)

    def of_run(self, run: Run, truth: Judgments, route_to: Run | None = None) -> Doubles:
        """Return [lists, measures], with NaN for a list that nobody judged.

        With `route_to`, they are what that run would gain, moved from −1…1 to 0…1.
        """
        own = per_query(self.parsed, run, truth.as_grades(), self.convention)
        if route_to is None:
            return own
        row = route_to.queries.find(run.queries)
        if missing := int((row < 0).sum()):
            raise InputError(
                f"The run to route to has no list for {missing:,} of the {len(run):,} judged "
                f"queries, such as {run.queries.text.filter(row < 0)[0]}. Run both systems on the "
                "same queries."
            )
        if (truth.items.find(route_to.items) < 0).all():
            raise InputError(
                "No item of the run to route to is judged. Does it use the same item ids?"
            )
        return (np.nan_to_num(self.of_run(route_to.take(row), truth)) - own + 1) / 2

    def of_grades(self, grades: Array, offsets: Offsets) -> Doubles:
        """Return [lists, measures] for lists of grades that hold all that is relevant."""
        rules = self.convention
        return of_grades(self.parsed, grades, offsets, convention=rules, top=self.top, threads=1)

    def require_in_range(self, target: Doubles) -> None:
        """Refuse a user's own measure that leaves 0 to 1, where all forecasts lie."""
        inside = (target >= -_ROUNDING) & (target <= 1 + _ROUNDING)
        for text, sound in zip(self.measures, inside.T, strict=True):
            if not sound.all():
                raise InputError(f"{text} cannot be forecast: it is not always from 0 to 1.")

    def verify(self) -> None:
        convention_named(self.convention)
        require(self.top is None or self.top > 0, "the top grade is not above 0")
        sound = all(measure.record.is_forecastable for measure in self.parsed)
        require(self.measures and sound, "a measure is wrong")


def measure_texts(measures: Sequence[str] | str) -> list[str]:
    """Return the measures as they were asked for, if each can be forecast."""
    parsed = parse_measures(measures)
    for measure in parsed:
        measure.require_forecastable()
    return [measure.text for measure in parsed]
