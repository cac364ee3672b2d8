"""The whole study, from documents to a folder of results."""

import dataclasses
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from rankwise.core.errors import SettingError
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.coerce import as_documents
from rankwise.data.search.documents import Documents
from rankwise.forecast.methods.tuning import SearchLimits
from rankwise.forecast.target import measure_texts
from rankwise.io.writers import write_results
from rankwise.measures.conventions import convention_named
from rankwise.model.settings import Positive, Share, check_setting
from rankwise.rankers.base import Ranker
from rankwise.reports.cells import Cells
from rankwise.reports.commands import StudyFiles
from rankwise.reports.folders import check_folder
from rankwise.research.forecast_study.analysis import ForecastStudy
from rankwise.research.forecast_study.folds import chosen_folds, parts_of
from rankwise.research.forecast_study.page import write_page
from rankwise.research.forecast_study.plan import (
    ForecastGrid,
    methods_of,
    rankers_of,
    thesis_measures,
)
from rankwise.research.forecast_study.work import run_grid

_TABLES = {field.name: f"{field.name}.csv" for field in dataclasses.fields(ForecastStudy)} | {
    "forecasts": "forecasts.parquet"
}
FILES = [*_TABLES.values(), "report.html"]


def study_forecast(
    data: Documents | Frame | Sequence[Documents | Frame],
    out: PathLike,
    *,
    rankers: Sequence[str] | Mapping[str, Ranker] | None = None,
    forecasters: Sequence[str] | None = None,
    measures: Sequence[str] | None = None,
    folds: Sequence[int] | None = None,
    rel: float = 1,
    convention: str = "default",
    below: float = 0.3,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    files: StudyFiles | None = None,
) -> ForecastStudy:
    """Run rankers × forecasters × measures, and write the tables and report.html into `out`.

    Finished cells are kept there, so the same call resumes a study that was killed.

    Args:
        data: Graded documents, which are dealt into five folds; or a list of training, perhaps
            validation, and test documents; or a list of LETOR's five parts.
        rankers, forecasters, measures, folds: A part of the grid. By default: the thesis's three
            rankers, every forecaster, the thesis's eight measures, and every fold from 1.
        rel: The lowest grade that the default precision and RR count as relevant.
        below: The score under which a list has failed.
        settings: Settings for the forecasters that have them, such as `epochs`.
        trials, minutes: Tune each forecaster in each fold, within this budget.
        executor: Runs the cells, in place of this process.
        files: What the data was read from, for the command in the report.
    """
    check_setting("rel", rel, Positive)
    check_setting("below", below, Share)
    if measures and rel != 1:
        raise SettingError("rel shapes the default measures. Put it in your own, as in p(rel=3)@5.")
    convention_named(convention)
    shared = {"seed": seed, "threads": threads}
    texts = sorted(measure_texts(measures)) if measures else measure_texts(thesis_measures(rel))
    models = rankers_of(rankers, shared), methods_of(forecasters, preset, settings or {}, shared)
    budget = SearchLimits(trials, minutes)
    check_folder(out, FILES)
    sets = data if isinstance(data, list | tuple) else [data]
    parts = parts_of([as_documents(documents) for documents in sets], seed)
    numbers = chosen_folds(parts, folds)
    plan = ForecastGrid(
        *models, texts, numbers, convention, sorted(settings or ()), budget, below, seed
    )

    folder = Path(out)
    study = ForecastStudy.of(plan, *run_grid(plan, Cells(folder / "cells", parts, executor)))
    for name, file in _TABLES.items():
        write_results(getattr(study, name), folder / file)
    note(f"Wrote {write_page(folder, plan, study, parts, files or StudyFiles())}.")
    return study
