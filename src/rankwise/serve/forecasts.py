"""Putting forecasts on the lists that they were made for."""

from collections.abc import Sequence

from rankwise.core.errors import warn
from rankwise.forecast.forecasts import Forecasts
from rankwise.serve.answers import Answer, Fields


def attach_forecasts(
    answer: Answer, rows: Sequence[int], forecasts: Forecasts, level: float, caveat: str
) -> None:
    """Give lists their forecasts, and warn of whatever may keep those from holding.

    Args:
        answer: Its lists are changed in place.
        rows: The position in the answer of each list that was forecast.
        forecasts: One for each of `rows`.
        level: The share that the intervals cover.
        caveat: What the forecaster says of its own skill, or "".
    """
    for at, row in enumerate(rows):
        answer.lists[row]["forecasts"] = forecasts.of_list(at)
    for remark in dict.fromkeys([caveat, *(forecasts.remarks or [])]):
        if remark:
            warn(remark)
    position = {row: at for at, row in enumerate(rows)}

    def for_monitor(row: int) -> Fields:
        at = position[row]
        signals = forecasts.signals_of(at)
        return {"level": level, "forecasts": forecasts.of_list(at), "signals": signals}

    answer.log_forecast = for_monitor
