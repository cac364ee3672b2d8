"""Running the grid, and pooling its folds."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.data.ids import concat_ids
from rankwise.reports.cells import Cells, Result
from rankwise.research.forecast_study import work
from rankwise.research.forecast_study.plan import ForecastGrid

_NUMBERS = ["truth", "forecast", "low", "high", "chance_below", "base_rate"]


class GridResults(NamedTuple):
    """Every test forecast, each test query before and after feedback, and each cell's settings."""

    forecasts: pl.DataFrame
    feedback: pl.DataFrame
    settings: pl.DataFrame


def run_grid(plan: ForecastGrid, cells: Cells) -> GridResults:
    """Run every cell of the grid that is not finished, and gather the results."""
    pairs = list(product(plan.rankers, plan.folds))
    ranking: list[dict[str, Any]] = [{"ranker": plan.rankers[r], "fold": f} for r, f in pairs]
    ranked = cells.run(work.rank_fold, ranking, "Training the rankers")
    lists = {
        (ranker, fold): {"fold": fold, "scores": result["scores"], "convention": plan.convention}
        for (ranker, fold), result in zip(pairs, ranked, strict=True)
    }

    grid = list(product(plan.rankers, plan.methods, plan.folds))
    forecasting = [lists[ranker, fold] | _forecasting(plan, name) for ranker, name, fold in grid]
    said = cells.run(work.forecast_fold, forecasting, "Training the forecasters")

    featured = {"measure": plan.measure, "method": plan.methods[plan.forecaster]}
    feeding = [lists[r, fold] | featured | {"ranker": plan.rankers[r]} for r, fold in pairs]
    fed = cells.run(work.feed_back, feeding, "Feeding the forecasts back")

    feedback = [
        pl.DataFrame(result).select(pl.lit(ranker).alias("ranker"), pl.all())
        for (ranker, _), result in zip(pairs, fed, strict=True)
    ]
    return GridResults(_forecasts(plan, grid, said), pl.concat(feedback), _settings(grid, said))


def _forecasting(plan: ForecastGrid, name: str) -> dict[str, Any]:
    method = plan.methods[name]
    return {
        "measures": plan.measures,
        "method": method,
        "fixed": [key for key in plan.fixed if key in method.setting_names()],
        "budget": plan.budget,
        "below": plan.below if name == plan.forecaster else None,
    }


def _forecasts(
    plan: ForecastGrid, grid: list[tuple[str, str, int]], said: list[Result]
) -> pl.DataFrame:
    frames = []
    for (ranker, forecaster, fold), result in zip(grid, said, strict=True):
        missing = np.full(result["truth"].shape, np.nan)
        for at, measure in enumerate(plan.measures):
            keys = {"ranker": ranker, "forecaster": forecaster, "measure": measure, "fold": fold}
            numbers = {name: result.get(name, missing)[:, at] for name in _NUMBERS}
            frames.append(pl.DataFrame(keys | numbers))
    queries = concat_ids([result["query"] for result in said for _ in plan.measures])
    return pl.concat(frames).insert_column(4, queries.alias("query")).fill_nan(None)


def _settings(grid: list[tuple[str, str, int]], said: list[Result]) -> pl.DataFrame:
    rows = [
        (*cell, ", ".join(f"{key}={value}" for key, value in result["settings"].items()))
        for cell, result in zip(grid, said, strict=True)
    ]
    return pl.DataFrame(rows, ["ranker", "forecaster", "fold", "settings"], orient="row")
