"""Putting forecasts on the lists that they were made for."""

from rankwise.core.errors import warn
from rankwise.pipeline.pipeline import Response
from rankwise.pipeline.request import ForecastOptions
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.schemas import Forecasting


def forecast_options(asked: Forecasting) -> ForecastOptions | None:
    """Return what a request asks to be told of its lists' quality."""
    return ForecastOptions(asked.level, asked.below, floor=asked.floor) if asked.forecast else None


def attach_forecasts(answer: Answer, response: Response, level: float) -> None:
    """Give the answer's lists any forecasts, and warn of whatever may keep those from holding."""
    forecasts = response.forecasts
    if forecasts is None or not len(forecasts.rows):
        return
    position = {row: at for at, row in enumerate(forecasts.rows.tolist())}
    for row, at in position.items():
        answer.lists[row]["forecasts"] = forecasts.of_list(at)
    for warning in forecasts.warnings:
        warn(warning)

    def for_monitor(row: int) -> Fields:
        at = position[row]
        signals = forecasts.signals_of(at)
        return {"level": level, "forecasts": forecasts.of_list(at), "signals": signals}

    answer.log_forecast = for_monitor
