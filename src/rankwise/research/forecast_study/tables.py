"""What a forecasting study found."""

from dataclasses import dataclass

import polars as pl

from rankwise.research.forecast_study import analysis
from rankwise.research.forecast_study.plan import ForecastGrid
from rankwise.research.forecast_study.running import GridResults


@dataclass(frozen=True, eq=False)
class ForecastStudy:
    """Each frame is also a file of its name in the study's folder.

    Attributes:
        results: MSE, RMSE, MAE, R² and three correlations, with 95% intervals, for each ranker,
            forecaster and measure.
        overall: Each forecaster's mean R² over the measures, best first for each ranker.
        contests: Paired differences of that mean: `blend` less the best of the thesis's nine, and
            `lightgbm` less the best network.
        clusters: The errors within five K-means clusters of the forecasts.
        decisions: The featured forecaster's coverage, Brier score, and what setting aside the
            worst fifth does.
        feedback: Each ranker's score before and after it is given the forecast as a feature.
        settings: Each forecaster's settings in each fold, as tuning left them.
        forecasts: Every test query's forecast and truth.
    """

    results: pl.DataFrame
    overall: pl.DataFrame
    contests: pl.DataFrame
    clusters: pl.DataFrame
    decisions: pl.DataFrame
    feedback: pl.DataFrame
    settings: pl.DataFrame
    forecasts: pl.DataFrame

    @staticmethod
    def of(plan: ForecastGrid, outcome: GridResults) -> "ForecastStudy":
        forecasts = outcome.forecasts
        return ForecastStudy(
            analysis.results(forecasts, plan.seed),
            *analysis.overall(forecasts, plan.seed),
            analysis.clusters(forecasts, plan.seed),
            analysis.decisions(forecasts, plan.below),
            analysis.feedback(outcome.feedback),
            outcome.settings,
            forecasts,
        )

    def __repr__(self) -> str:
        return repr(self.overall)
