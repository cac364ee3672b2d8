"""The comparison of forecasters, after Goh's thesis of 2021."""

from rankwise.research.forecast_study.study import study_forecast
from rankwise.research.forecast_study.tables import ForecastStudy

__all__ = ["ForecastStudy", "study_forecast"]
