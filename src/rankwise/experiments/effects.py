"""Each arm's effect on each metric."""

import math
from dataclasses import dataclass

from rankwise.experiments.inference import Design, Difference, Sample, less_earlier
from rankwise.experiments.outcomes import Outcomes


@dataclass(frozen=True)
class Effect:
    """One arm on one metric, beside the baseline.

    Attributes:
        value, base: The metric in this arm, and in the baseline.
        fewest: The users of the smaller of those two.
        low, high, p: Of the difference, corrected for the number of arms.
    """

    metric: str
    arm: str
    value: float
    base: float
    fewest: int
    difference: Difference
    low: float
    high: float
    p: float

    def described(self) -> str:
        """Return the difference and its interval, as shares of the baseline if that is above 0."""
        if math.isnan(self.difference.value):
            return "an unknown amount"
        ends = self.difference.value, self.low, self.high
        texts = [f"{end / self.base:+z.1%}" if self.base > 0 else f"{end:+.3g}" for end in ends]
        value, low, high = (text.replace("-", "−") for text in texts)
        return value if math.isnan(self.low) else f"{value} ({low} to {high})"


def effects_of(outcomes: Outcomes, baseline: str, design: Design) -> list[Effect]:
    """Compare every other arm with the baseline, metric by metric."""
    members, base = outcomes.members(), outcomes.arms.index(baseline)
    compare = Difference.within if outcomes.interleaved else Difference.between
    effects = []
    for metric in outcomes.metrics:
        samples = [
            Sample.of(
                outcomes.totals(metric.column, arm)[own],
                None if metric.per is None else outcomes.totals(metric.per, arm)[own],
            )
            for arm, own in enumerate(members)
        ]
        earlier = [outcomes.earlier[own] for own in members]
        values = less_earlier([sample.values for sample in samples], earlier)
        for arm, name in enumerate(outcomes.arms):
            if arm == base:
                continue
            found = compare(values[arm], values[base])
            means, reach = (samples[arm].mean, samples[base].mean), design.reach(found)
            fewest = min(len(values[arm]), len(values[base]))
            ends = found.value - reach, found.value + reach
            effects.append(Effect(metric.name, name, *means, fewest, found, *ends, design.p(found)))
    return effects
