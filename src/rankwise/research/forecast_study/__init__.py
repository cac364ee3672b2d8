"""The comparison of forecasters, after Goh's thesis of 2021."""

from rankwise.research.forecast_study.analysis import ForecastStudy
from rankwise.research.forecast_study.study import study_forecast

__all__ = ["ForecastStudy", "study_forecast"]
