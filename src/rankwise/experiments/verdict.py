"""What to do about an experiment, in plain words."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rankwise.experiments.effects import Effect
from rankwise.experiments.inference import Design

FEWEST_USERS = 20  # in an arm, below which a mean is too far from normal for any verdict
MIN_LIFT = 0.02


class Verdict(NamedTuple):
    """The decision and its sentences, with the users that "go on" may take or the arm to ship."""

    decision: Literal["ship", "stop", "go on", "no verdict"]
    lines: list[str]
    more_users: int | None = None
    winner: str | None = None


@dataclass(frozen=True)
class Goal:
    """What counts as a win.

    Attributes:
        metric: The one that decides. Looking for a win in several would find one by chance.
        baseline: The arm to beat.
        min_lift: The least gain worth waiting for, as a share of the baseline's value.
        lower_is_better: The metrics that should fall.
    """

    metric: str
    baseline: str
    min_lift: float = MIN_LIFT
    lower_is_better: Collection[str] = ()

    def gain(self, effect: Effect) -> tuple[float, float, float]:
        """Return the difference and its least and most, signed so that more is better."""
        if effect.metric in self.lower_is_better:
            return -effect.difference.value, -effect.high, -effect.low
        return effect.difference.value, effect.low, effect.high

    def worthwhile(self, effect: Effect) -> float:
        return self.min_lift * abs(effect.base)


def decide(effects: Sequence[Effect], goal: Goal, design: Design, users: int) -> Verdict:
    """Ship a clear winner, stop when no arm can still be one, and otherwise go on."""
    deciding = [effect for effect in effects if effect.metric == goal.metric]
    measured = [each for each in deciding if each.fewest >= FEWEST_USERS and each.p >= 0]
    winners = [each for each in measured if goal.gain(each)[1] > 0]
    if winners:
        return _ship(max(winners, key=goal.gain), effects, goal)
    if len(measured) < len(deciding):
        need = f"Each arm needs at least {FEWEST_USERS} users with a value for {goal.metric}"
        return Verdict("go on", [f"Go on: it is too early to tell. {need}."])
    findings = [_finding(each, goal) for each in deciding]
    hopeful = [each for each in deciding if goal.gain(each)[2] >= goal.worthwhile(each)]
    if design.final or not hopeful:
        return Verdict("stop", [f"Stop, and keep {goal.baseline}.", *findings])
    growth = min(_growth(each, goal, design) for each in hopeful)
    if math.isinf(growth):
        return Verdict("go on", ["Go on: too little has happened to say for how long.", *findings])
    more = int(float(f"{max(users * (growth - 1), 10):.2g}"))
    basis = (
        f"If the difference stays as it is, that is enough to show a gain or to rule out one of "
        f"{100 * goal.min_lift:g}%."
    )
    return Verdict("go on", [f"Go on for about {more:,} more users.", *findings, basis], more)


def _ship(best: Effect, effects: Sequence[Effect], goal: Goal) -> Verdict:
    costs = [
        f"But it is worse in {each.metric}: {each.described()}. Weigh that first."
        for each in effects
        if each.arm == best.arm and goal.gain(each)[2] < 0
    ]
    return Verdict("ship", [f"Ship {best.arm}.", _finding(best, goal), *costs], winner=best.arm)


def _finding(effect: Effect, goal: Goal) -> str:
    _, least, most = goal.gain(effect)
    how = "is better than" if least > 0 else "is worse than" if most < 0 else None
    how = how or "shows no clear difference from"
    return f"In {effect.metric}, {effect.arm} {how} {goal.baseline}: {effect.described()}."


def _growth(effect: Effect, goal: Goal, design: Design) -> float:
    """Return the growth in users at which the interval leaves out 0, or any worthwhile gain."""
    gain = goal.gain(effect)[0]
    return design.growth_for(effect.difference, max(gain, goal.worthwhile(effect) - gain))
