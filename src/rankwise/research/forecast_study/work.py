"""Running the grid, in three kinds of cell. Each sees test grades only to judge what it said."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.types import Doubles
from rankwise.data.ids import concat_ids
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods import ForecastMethod
from rankwise.forecast.methods.tuning import SearchLimits, tuned
from rankwise.forecast.predictors.predictor import SKILL_LEVEL, Predictor
from rankwise.forecast.queries.cross_fitting import cross_fit
from rankwise.forecast.queries.subject import QuerySubject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training import ListFold
from rankwise.pipeline.listed import ListedCandidates
from rankwise.pipeline.request import ForecastOptions
from rankwise.rankers.base import Ranker
from rankwise.rankers.fingerprints import fingerprints
from rankwise.reports.cells import Cells, Result
from rankwise.research.forecast_study.folds import fold_of
from rankwise.research.forecast_study.plan import ForecastGrid

_NUMBERS = ["truth", "forecast", "low", "high", "chance_below", "base_rate"]


def run_grid(plan: ForecastGrid, cells: Cells) -> tuple[pl.DataFrame, ...]:
    """Return every test forecast, each cell's settings, and each query's change by feedback."""
    pairs = list(product(plan.rankers, plan.folds))
    ranking: list[dict[str, Any]] = [{"ranker": plan.rankers[r], "fold": f} for r, f in pairs]
    ranked = cells.run(rank_fold, ranking, "Training the rankers")
    lists = {
        (ranker, fold): {"fold": fold, "scores": result["scores"], "convention": plan.convention}
        for (ranker, fold), result in zip(pairs, ranked, strict=True)
    }

    grid = list(product(plan.rankers, plan.methods, plan.folds))
    forecasting = [lists[ranker, fold] | _forecasting(plan, name) for ranker, name, fold in grid]
    said = cells.run(forecast_fold, forecasting, "Training the forecasters")
    frames, settings = [], []
    for (ranker, forecaster, fold), result in zip(grid, said, strict=True):
        keys, missing = {"ranker": ranker, "forecaster": forecaster}, result["truth"] * np.nan
        for at, measure in enumerate(plan.measures):
            numbers = {name: result.get(name, missing)[:, at] for name in _NUMBERS}
            frames.append(pl.DataFrame(keys | {"measure": measure, "fold": fold} | numbers))
        chosen = ", ".join(f"{key}={value}" for key, value in result["settings"].items())
        settings.append(keys | {"fold": fold, "settings": chosen})
    queries = concat_ids([result["query"] for result in said for _ in plan.measures])
    forecasts = pl.concat(frames).insert_column(4, queries.alias("query")).fill_nan(None)

    featured = {"measure": plan.measure, "method": plan.methods[plan.forecaster]}
    feeding = [lists[r, fold] | featured | {"ranker": plan.rankers[r]} for r, fold in pairs]
    fed = zip(pairs, cells.run(feed_back, feeding, "Feeding the forecasts back"), strict=True)
    feedback = pl.concat(pl.DataFrame({"ranker": ranker, **result}) for (ranker, _), result in fed)
    return forecasts, pl.DataFrame(settings), feedback


def _forecasting(plan: ForecastGrid, name: str) -> dict[str, Any]:
    method = plan.methods[name]
    return {
        "measures": plan.measures,
        "method": method,
        "fixed": [key for key in plan.fixed if key in method.setting_names()],
        "budget": plan.budget,
        "below": plan.below if name == plan.forecaster else None,
    }


def rank_fold(parts: Sequence[Documents], *, fold: int, ranker: Ranker) -> Result:
    """Score the test queries, and each other query with a copy that never saw it."""
    *known, test = fold_of(parts, fold)
    fitted = _fitted(ranker, known)
    scores = cross_fit(fitted, known, None, sum(map(len, known)), ranker.seed)[0]
    return {"scores": [*scores, fitted.score(test)]}


def forecast_fold(
    parts: Sequence[Documents],
    *,
    fold: int,
    scores: list[Doubles],
    measures: list[str],
    convention: str,
    method: ForecastMethod,
    fixed: list[str],
    budget: SearchLimits,
    below: float | None,
) -> Result:
    """Forecast the test queries. With `below`, add intervals and the chance of scoring under it."""
    documents = fold_of(parts, fold)
    known, test = _examples(documents, scores, measures, convention)
    method = tuned(method, known, budget, fixed).clone()
    ids, settings = documents[-1].queries.values, method.own_settings
    result: Result = {"query": ids, "truth": test.target, "settings": settings}
    if below is None:
        return result | {"forecast": method.fit(known).predict(test.lists)}
    forecasts = Predictor.fit(method, known).forecasts(
        test.lists, ForecastOptions(SKILL_LEVEL, below)
    )
    base_rate = np.tile((known.target < below).mean(axis=0), (len(test), 1))
    return result | forecasts.columns() | {"base_rate": base_rate}


def feed_back(
    parts: Sequence[Documents],
    *,
    fold: int,
    scores: list[Doubles],
    measure: str,
    convention: str,
    method: ForecastMethod,
    ranker: Ranker,
) -> Result:
    """Train the ranker again, with each query's cross-fitted forecast as one more feature."""
    documents = fold_of(parts, fold)
    known, test = _examples(documents, scores, [measure], convention)
    method = method.clone()
    forecast = np.r_[_cross_fitted(method, known), method.predict(test.lists)][:, 0]
    starts = np.cumsum([len(part) for part in documents[:-1]])
    *fed, fed_test = map(_with_column, documents, np.split(forecast, starts))
    after = known.measures.of_run(_fitted(ranker, fed).rank(fed_test), fed_test.to_judgments())
    return {"before": test.target[:, 0], "after": after[:, 0]}


def judged_lists(documents: Documents, score: Doubles, measures: TargetMeasures) -> JudgedLists:
    """Describe and judge each query's documents in the order of their scores."""
    subject = QuerySubject(None, measures, documents.features)
    listed, truth = ListedCandidates.scored(documents, score), documents.to_judgments()
    fold = ListFold(subject.pipeline_for_runs(), listed, truth, subject, fingerprints(documents))
    return fold.judged(measures)


def _fitted(ranker: Ranker, known: Sequence[Documents]) -> Ranker:
    return ranker.clone().fit(known[0], valid=known[1] if known[1:] else None)


def _examples(
    fold: list[Documents], scores: list[Doubles], measures: list[str], convention: str
) -> tuple[JudgedLists, JudgedLists]:
    top = max(float(part.grades().max()) for part in fold[:-1])
    target = TargetMeasures(measures, convention, top or 1.0)
    *known, test = (judged_lists(*pair, target) for pair in zip(fold, scores, strict=True))
    return JudgedLists.concat(known), test


def _cross_fitted(method: ForecastMethod, examples: JudgedLists) -> Doubles:
    """Fit the method, and forecast every query with a copy that never saw it."""
    forecast, fold = method.fit_checked(examples), examples.folds(method.seed)
    for number in np.unique(fold[np.isnan(forecast[:, 0])]):
        held = fold == number
        forecast[held] = method.clone().fit(examples.take(~held)).predict(examples.take(held).lists)
    return forecast


def _with_column(documents: Documents, forecast: Doubles) -> Documents:
    """The features get one more number, and one more name that none of them can have."""
    column = np.repeat(forecast, np.diff(documents.offsets)).astype(np.float32)
    names, numbers = documents.features.names, documents.features.numbers
    name = max(names, key=len) + " forecast"
    features = Features([*names, name], numbers and [*numbers, numbers[-1] + 1])
    return replace(documents, values=np.column_stack([documents.values, column]), features=features)
