"""Finding the strength that gives a gain in ILD, or that spends a budget of nDCG."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import DivergenceError, InputError, warn
from rankwise.core.progress import track
from rankwise.data.distances import Space
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.diversity.methods import Method
from rankwise.measures.accuracy import per_query
from rankwise.measures.distance import ild
from rankwise.measures.measure import Measure

MOST_LISTS = 20_000  # a sample this large puts the mean gain within about 0.0005
_MOST_TRIES = 40
_WIDEST = 2.0**12
_NEAR_ENOUGH = 0.005


class Found(NamedTuple):
    strength: float
    gain: float
    cost: float | None = None

    def describe(self, method: str, n: int) -> str:
        cost = "" if self.cost is None else f" for {self.cost:.1%} of held-out nDCG@{n}"
        return f"{method} at strength {self.strength:.6g} adds {self.gain:.3f} to ILD@{n}{cost}."


@dataclass(frozen=True)
class Dial:
    """One method on fixed users: their plain lists, and their lists at any strength."""

    method: Method
    plain: Run
    lists_at: Callable[[float], Run]
    space: Space
    n: int
    start: float
    threads: int | None

    def mean_ild(self, run: Run) -> float:
        """Return NaN if no list has an ILD."""
        values = ild(run, self.space, self.n, threads=self.threads)
        return math.nan if np.isnan(values).all() else float(np.nanmean(values))

    def plain_ild(self) -> float:
        if math.isnan(mean := self.mean_ild(self.plain)):
            raise InputError(
                f"No list has two tagged items in its top {self.n}, so there is no diversity to "
                "measure. Are the ids in --items those of the lists?"
            )
        return mean

    def for_gain(self, gain: float) -> Found:
        """Land on the gain or just above it. If that cannot be done, come as near as it can."""
        plain, tolerance = self.plain_ild(), 0.002 if self.is_touchy else 0.0005
        aim, tries = gain + tolerance / 2, {0.0: 0.0}
        if gain:
            tries |= self._search(lambda run: self.mean_ild(run) - plain, aim, tolerance / 2)
        nearest = min(abs(value - aim) for value in tries.values())
        # Past the point where the gain levels off, more strength only costs accuracy.
        slack = tolerance if max(filter(math.isfinite, tries.values())) < gain else 0
        strength = min(s for s, value in tries.items() if abs(value - aim) <= nearest + slack)
        if abs(tries[strength] - gain) > _NEAR_ENOUGH:
            warn(
                f"A gain of {gain:g} is out of reach for {self.method.name} on these lists, whose "
                f"ILD@{self.n} is {plain:.3f}. The nearest is {tries[strength]:.3f}."
            )
        return Found(strength, tries[strength])

    def for_budget(self, budget: float, truth: Judgments) -> Found:
        """Return the most diverse setting seen that loses at most this share of nDCG."""
        measure = [Measure.parse(f"ndcg@{self.n}")]

        def accuracy(run: Run) -> float:
            return float(np.nansum(per_query(measure, run, truth, threads=self.threads)))

        plain, whole, gains = self.plain_ild(), accuracy(self.plain), {}
        if not whole:
            raise InputError(
                "The plain lists hold nothing that the held-out data marks relevant, so a budget "
                "cannot be measured. Check that the ids match, or use --gain."
            )

        def cost(run: Run) -> float:
            spent = 1 - accuracy(run) / whole
            gains[spent] = self.mean_ild(run) - plain
            return spent

        tries = self._search(cost, budget * 0.975, budget * 0.025)
        within = [Found(s, gains[spent], spent) for s, spent in tries.items() if spent <= budget]
        return max([Found(0.0, 0.0, 0.0), *within], key=lambda found: found.gain)

    @property
    def is_touchy(self) -> bool:
        """A regulariser's useful strengths are a sliver beside a cliff, and each try is a fit."""
        return self.method.family == "regulariser"

    def _search(
        self, read: Callable[[Run], float], aim: float, tolerance: float
    ) -> dict[float, float]:
        """Bracket the aim, then close in. Return each strength tried, with its reading.

        The search moves by ratios: of the strength, or of its odds if it cannot pass 1.
        """
        blend, growth = self.method.blend, 2 if self.is_touchy else 3
        x = start = self.start / (1 - self.start) if blend else self.start
        (low, under), (high, over) = (0.0, 0.0), (math.inf, math.inf)
        tries: dict[float, float] = {}
        for _ in track(iter(range(_MOST_TRIES)), "Finding the strength"):
            strength = float(f"{x / (1 + x) if blend else x:.6g}")  # as it will be printed
            try:
                value = read(self.lists_at(strength))
            except DivergenceError:
                value = math.inf
            tries[strength] = value = math.inf if math.isnan(value) else value
            if value < aim:
                low, under = x, value
            else:
                high, over = x, value
            exhausted = low > start * _WIDEST or high < start / _WIDEST or high < low * 1.0001
            if abs(value - aim) <= tolerance or exhausted:
                break
            if high == math.inf or not low:
                x = x * growth if low else x / growth
            else:
                share = (aim - under) / (over - under) if over < math.inf else 0.5
                x = low * (high / low) ** min(max(share, 0.25), 0.75)
        return tries
