"""The comparison of forecasters, after Goh's thesis of 2021."""

from rankwise.studies.forecast.study import study_forecast
from rankwise.studies.forecast.tables import ForecastStudy

__all__ = ["ForecastStudy", "study_forecast"]
