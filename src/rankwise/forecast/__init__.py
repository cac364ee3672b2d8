"""Forecasts of how good each list is, with intervals and measured skill."""

from rankwise.forecast.forecaster import Forecaster
from rankwise.forecast.methods import METHODS

__all__ = ["METHODS", "Forecaster"]
