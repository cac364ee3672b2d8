"""The checks' verdicts in words. Each alarm ends with what to do."""

import math
from collections.abc import Sequence

from rankwise.data.tables.table import counted
from rankwise.monitoring.accuracy import BIAS, COVERAGE, KENDALL, QUALITY, R2, SkillCheck
from rankwise.monitoring.drift import Drift
from rankwise.monitoring.verdicts import BROKEN, HOLDS, TOO_LITTLE, worst

_NAMED = 5
_RETRAIN = "Train again on recent data, and do not act on these forecasts until then."
_ALARMS = [
    (
        [QUALITY],
        "the lists themselves are worse than in training",
        "Check the inputs and that the truth is complete, then train the model on recent data.",
    ),
    ([R2, KENDALL], "the forecasts have lost skill", _RETRAIN),
    ([BIAS], "the forecasts are too high or too low", _RETRAIN),
    ([COVERAGE], "the intervals miss too often", "Set them anew with --recalibrate."),
]


def on_drift(drift: Drift | None) -> list[str]:
    """Say whether the lists look like training's."""
    if drift is None or not drift.shifts:
        return ["Drift was not checked. That needs today's data, and a record of training's lists."]
    lists, limit = f"{drift.lists:,} lists", drift.shifts[0].limit
    if drift.verdict == BROKEN:
        finding = (
            f"Alarm: these {lists} differ from training's in {_some(drift.moved)}. Check where "
            "those come from. If the change is real, train again on recent data."
        )
    elif drift.verdict == HOLDS:
        finding = f"These {lists} look like training's. A shift under {limit:.2f} would not show."
    else:
        finding = (
            f"Too little to tell about drift: with these {lists} and training's, only a shift "
            f"above {limit:.2f} would show. Check more lists at once."
        )
    unchecked = f"Not checked, since today's data lacks them: {_some(drift.unchecked)}."
    return [finding, unchecked] if drift.unchecked else [finding]


def on_skill(checks: Sequence[SkillCheck], lists: int) -> list[str]:
    """Say how the forecasts and the lists fared on so many judged ones."""
    if not checks:
        return ["The forecasts themselves were not checked. That needs --truth."]
    verdict, judged = worst(check.verdict for check in checks), counted(lists, "judged list")
    if verdict == HOLDS:
        return [f"The forecasts hold on {judged}, and the lists are about as good as in training."]
    found = [check for check in checks if check.verdict == verdict]
    if verdict == TOO_LITTLE:
        return [
            f"Too little to tell: {judged} cannot rule out a fault in {_figures(found)}. "
            "Judge more lists, and check again."
        ]
    return [
        f"Alarm: on {judged}, {what}: {_figures(own)}. {remedy}"
        for figures, what, remedy in _ALARMS
        if (own := [check for check in found if check.figure in figures])
    ]


def _figures(checks: Sequence[SkillCheck]) -> str:
    def shown(value: float | None) -> str:
        return "none" if value is None or math.isnan(value) else f"{value:.3f}".replace("-", "−")

    return _some(
        [f"{c.measure}'s {c.figure} ({shown(c.real)}, from {shown(c.printed)})" for c in checks]
    )


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return "; ".join(names[:_NAMED]) + (f"; and {more} more" if more > 0 else "")
