"""From each list's value to a card."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankwise.card.chances import HeldOut, calibration_for
from rankwise.core.types import Codes, Doubles
from rankwise.measures.significance import mean_by_user
from rankwise.model.card import ReportCard
from rankwise.pipeline.pipeline import pipeline_of


class Verdict(NamedTuple):
    """A card, and the name of the best baseline if that beat the model."""

    card: ReportCard
    lost_to: str | None
    held: Sequence[HeldOut] = ()  # for a search model

    def calibrate(self, fitted: Any) -> ReportCard:
        """Give a search model its chances, and return the card with how well they hold."""
        found = self.held and calibration_for(pipeline_of(fitted).stage.scorer, self.held)
        if not found:
            return self.card
        fitted.calibrate(found[0])
        return replace(self.card, reliability=found[1])


def verdict_on(
    model: tuple[str, Doubles],
    baselines: Mapping[str, Doubles],
    owner: Codes,
    measure: str,
    judged_on: str,
    widening: float = 1.0,
) -> Verdict:
    """Compare the lists in pairs. Those of one `owner`, a user or a query, count as one.

    With values x for the model and b for a baseline, the gain is g = x̄/b̄ − 1. By the delta method
    its error is that of the mean of x − (1 + g)·b, over b̄, which is then times the `widening`.
    """
    name, own = model
    rows: list[list[Any]] = [[name, float(own.mean())]]
    for other, values in sorted(baselines.items(), key=lambda pair: -pair[1].mean()):
        rows.append([other, base := float(values.mean())])
        if base > 0:
            gain = float(own.mean()) / base - 1
            error = mean_by_user(own - (1 + gain) * values, owner)
            reach = widening * (error.high - error.low) / 2 / base
            rows[-1] += [gain] if np.isnan(reach) else [gain, max(gain - reach, -1.0), gain + reach]
    lost = len(rows) > 1 and rows[1][1] > rows[0][1]
    return Verdict(ReportCard(measure, judged_on, rows), rows[1][0] if lost else None)
