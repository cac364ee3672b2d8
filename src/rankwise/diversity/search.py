"""Finding the strength that gives a gain in diversity, or that spends a budget of nDCG."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import DivergenceError, InputError, warn
from rankwise.core.progress import note, track
from rankwise.data.catalogue.distances import Space
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.diversity.adjusting import AdjustableDiversity
from rankwise.diversity.method import DiversityMethod, Setup
from rankwise.measures.accuracy import per_query
from rankwise.measures.diversity import per_list
from rankwise.measures.measure import Measure
from rankwise.pipeline.pipeline import Pipeline

# Where lists' gains spread by 0.07, this sample puts their mean within about 0.001. A loss of nDCG
# is far noisier, and gets more.
LISTS_FOR_A_GAIN, _LISTS_FOR_A_BUDGET = 5_000, 20_000
_MOST_TRIES = 40
_BOLD_TRIES = 6  # a smooth curve needs about four; one that takes more has steps in it
_WIDEST = 2.0**12
_NEAR_ENOUGH = 0.005


class SearchResult(NamedTuple):
    """A strength, what it gains, and the share of held-out nDCG that it costs, if that is known."""

    strength: float
    gain: float
    cost: float | None = None


class StrengthSearch:
    """One method on any plain pipeline, tried on a sample of the queries in `setup`.

    A budget is spent on `truth`, and then only the queries that it judges are sampled.
    """

    def __init__(
        self,
        method: DiversityMethod,
        setup: Setup,
        truth: Judgments | None = None,
        most: int = LISTS_FOR_A_GAIN,
    ) -> None:
        plain, candidates, goal, training, threads = setup
        rows = np.arange(len(candidates.queries))
        if truth is not None and goal.budget is not None:
            rows, most = rows[truth.queries.find(candidates.queries) >= 0], _LISTS_FOR_A_BUDGET
            if not len(rows):
                raise InputError(
                    "The held-out data judges none of the lists' queries. Check that the ids match."
                )
        sample = candidates.take(sample_rows(rows, most, training.seed if training else 0))
        self.variants = method.variants(
            setup._replace(plain=replace(plain, n=goal.n), sample=sample)
        )
        previous = None if training is None else training.previous
        last = previous.strengths.get(method.name, 0) if previous else 0
        self.start = last if 0 < last < method.most else self.variants.start
        self.method, self.goal, self.truth = method, goal, truth
        self.space, self.threads = sample.space, threads

    def solve(self) -> SearchResult:
        """Meet the goal."""
        goal = self.goal
        if goal.strength is not None:
            return self.at(goal.strength)
        if goal.budget is None:
            return self.for_gain(goal.gain or 0)
        assert self.truth is not None
        return self.for_budget(goal.budget, self.truth)

    def adopt(self, found: SearchResult) -> Pipeline[Any]:
        """Say what was found, and return the pipeline at that strength."""
        name, strength, scale = self.method.name, float(found.strength), self.variants.scale
        scaled = "" if scale is None else f" and scale {scale:g}"
        cost = "" if found.cost is None else f" for {found.cost:.1%} of held-out nDCG@{self.goal.n}"
        note(
            f"{name} at strength {strength:.6g}{scaled} adds {found.gain:.3f} to "
            f"{self.goal.measure.heading}{cost}."
        )
        diversity = AdjustableDiversity(name, strength) if self.method.is_adjustable else None
        return replace(self.variants.pipeline_at(strength), diversity=diversity)

    def at(self, strength: float) -> SearchResult:
        """Measure what a strength gains."""
        lists, plain = self.variants.lists_at(strength), self.variants.plain
        gain = self._diversity(lists) - self._diversity(plain)
        return SearchResult(strength, gain if math.isfinite(gain) else 0.0)

    def for_gain(self, gain: float) -> SearchResult:
        """Land on the gain or just above it. If that cannot be done, come as near as it can."""
        plain, tolerance = self._plain_diversity, 0.0005 if self.method.is_adjustable else 0.002
        aim, tries = gain + tolerance / 2, {0.0: 0.0}
        if gain:
            tries |= self._search(lambda run: self._diversity(run) - plain, aim, tolerance / 2)
        nearest = min(abs(value - aim) for value in tries.values())
        # Past the point where the gain levels off, more strength only costs accuracy.
        slack = tolerance if max(filter(math.isfinite, tries.values())) < gain else 0
        strength = min(s for s, value in tries.items() if abs(value - aim) <= nearest + slack)
        if abs(tries[strength] - gain) > _NEAR_ENOUGH:
            warn(
                f"A gain of {gain:g} is out of reach for {self.method.name} on these lists, whose "
                f"{self.goal.measure.heading} is {plain:.3f}. The nearest is {tries[strength]:.3f}."
            )
        return SearchResult(strength, tries[strength])

    def for_budget(self, budget: float, truth: Judgments) -> SearchResult:
        """Return the most diverse setting seen that loses at most this share of nDCG."""
        measure = [Measure.parse(f"ndcg@{self.goal.n}")]

        def accuracy(run: Run) -> float:
            return float(np.nansum(per_query(measure, run, truth, threads=self.threads)))

        plain, whole = self._plain_diversity, accuracy(self.variants.plain)
        if not whole:
            raise InputError(
                "The plain lists hold nothing that the held-out data marks relevant, so a budget "
                "cannot be measured. Check that the ids match, or use --gain."
            )
        gains: dict[float, float] = {}

        def cost(run: Run) -> float:
            spent = 1 - accuracy(run) / whole
            gains[spent] = self._diversity(run) - plain
            return spent

        tries = self._search(cost, budget * 0.975, budget * 0.025)
        within = [
            SearchResult(s, gains[spent], spent) for s, spent in tries.items() if spent <= budget
        ]
        return max([SearchResult(0.0, 0.0, 0.0), *within], key=lambda found: found.gain)

    def _diversity(self, run: Run) -> float:
        """Return the mean of the goal's measure, or NaN if no list has a value."""
        values = per_list(self.goal.measure, run, self.space, threads=self.threads)
        return math.nan if np.isnan(values).all() else float(np.nanmean(values))

    @cached_property
    def _plain_diversity(self) -> float:
        mean = self._diversity(self.variants.plain)
        if math.isnan(mean):
            raise InputError(
                f"No list has two tagged items in its top {self.goal.measure.cutoff or self.goal.n}"
                ", so there is no diversity to measure. Are the ids in --items those of the lists?"
            )
        return mean

    def _search(
        self, read: Callable[[Run], float], aim: float, tolerance: float
    ) -> dict[float, float]:
        """Bracket the aim, then close in. Return each strength tried, with its reading.

        The search moves by ratios: of the strength, or of its odds if it is bounded.
        """
        most = self.method.most if self.method.is_bounded else None
        x = start = self.start if most is None else self.start / (most - self.start)
        below, above = _Reading(0.0, 0.0), _Reading(math.inf, math.inf)
        tries: dict[float, float] = {}
        for _ in track(iter(range(_MOST_TRIES)), "Finding the strength"):
            strength = float(f"{x if most is None else most * x / (1 + x):.6g}")  # as it is printed
            try:
                value = read(self.variants.lists_at(strength))
            except DivergenceError:
                value = math.inf
            tries[strength] = value = math.inf if math.isnan(value) else value
            if value < aim:
                below = _Reading(x, value)
            else:
                above = _Reading(x, value)
            too_far = below.x > start * _WIDEST or above.x < start / _WIDEST
            if abs(value - aim) <= tolerance or too_far or above.x < below.x * 1.0001:
                break
            smooth = self.method.is_adjustable and len(tries) <= _BOLD_TRIES
            x = _next_try(below, above, aim, smooth=smooth)
        return tries


def require_some_tagged(space: Space) -> None:
    """Refuse items of which none has distances."""
    if not space.tagged.any():
        raise InputError(
            "None of the listed items has tags or a vector in --items. Check that the ids match."
        )


class _Reading(NamedTuple):
    x: float
    value: float


def _next_try(below: _Reading, above: _Reading, aim: float, *, smooth: bool) -> float:
    """Interpolate on a smooth curve, and move by cautious steps on any other.

    A regulariser's useful strengths are a sliver beside a cliff.
    """
    if above.x == math.inf:
        shortfall = aim / below.value if below.value > 0 else math.inf
        return below.x * (min(max(shortfall**2, 1.1), 8) if smooth else 2)
    if not below.x:
        return above.x / (min(max((above.value / aim) ** 2, 1.1), 8) if smooth else 2)
    share = (aim - below.value) / (above.value - below.value) if above.value < math.inf else 0.5
    margin = 0.02 if smooth else 0.25
    return float(below.x * (above.x / below.x) ** min(max(share, margin), 1 - margin))
