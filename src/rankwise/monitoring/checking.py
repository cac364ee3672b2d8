"""Checking a forecaster on today's lists."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.types import Doubles, Frame, PathLike, Positions
from rankwise.data.coerce import as_judgments, as_new_events, as_run
from rankwise.data.ids import IdsLike
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.forecast import Forecaster
from rankwise.forecast.forecaster import RunsLike, as_runs
from rankwise.forecast.lists import FEWEST_QUERIES, RankedLists
from rankwise.forecast.predictors.predictor import SKILL_LEVEL, Predictor
from rankwise.forecast.signals.reference import observe
from rankwise.forecast.users.later import unseen_likes, within_horizon
from rankwise.forecast.users.training import NEW_USER
from rankwise.monitoring.accuracy import skill_checks
from rankwise.monitoring.drift import shifts_of
from rankwise.monitoring.page import write_page
from rankwise.monitoring.result import JudgedForecasts, Monitoring
from rankwise.monitoring.served import ServedLog
from rankwise.monitoring.verdicts import TOO_LITTLE
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.reports.folders import check_folder

_MOST_OF_HORIZON = 0.75  # not all, since a log of dates spans only six days of a week


def monitor(
    model: Forecaster,
    data: Any = None,
    *,
    truth: Any = None,
    run: Run | Frame | None = None,
    users: "IdsLike | None" = None,
    beside: RunsLike = None,
    route_to: Run | Frame | None = None,
    out: PathLike | None = None,
) -> Monitoring:
    """Say whether today's lists look like training's, and whether their forecasts still hold.

    Args:
        model: A fitted forecaster.
        data, run, users, beside: Today's lists, as `Forecaster.predict` takes them. `data` may
            also be a server's log, from `read_served_log`.
        truth: What turned out to be relevant: judgments, graded documents, or the later events.
        route_to: With `truth`, today's run of the system that the forecaster routes to.
        out: A folder to write report.html into.

    >>> import rankwise as rw
    >>> from rankwise.synthetic.documents import generate_documents
    >>> old, new = (generate_documents(300, seed=seed)[0] for seed in (0, 1))
    >>> model = rw.Forecaster(rw.ColumnRanker(column=1), method="lightgbm").fit(old)
    >>> new.values[:, 4] = 0
    >>> sorted(monitor(model, new).moved)
    ['feature 5: highest', 'feature 5: mean']
    """
    _require_checkable(model, truth, route_to)
    if out is not None:
        check_folder(out, ["report.html"])
    said: Doubles | None = None
    if isinstance(data, ServedLog):
        if run is not None or users is not None or as_runs(beside):
            raise SettingError("A server's log holds its lists. Leave out run, users and beside.")
        predictor = model.predictors_[-1]
        ranked, names, observed = data.run, data.names, data.observed.astype(np.float32)
        lists, said = _as_served(data, predictor)
    else:
        response, _, lists = model.described(Request(data, users=users, run=run), as_runs(beside))
        ranked, predictor = response.run, model.forecasting.predictor_for(lists)
        names, observed = observe(lists)
        if model.serves == "users":
            is_new = model.pipeline_.stage.histories.users.find(ranked.queries) < 0
            names, observed = [*names, NEW_USER], np.column_stack([observed, is_new])
    _require_some(len(ranked), "lists")
    shifts, unchecked, skills, judged = [], [], [], None
    # A recommender that is given nothing lists its own training's users, which cannot have moved.
    if model.references_ and any(given is not None for given in (data, run, users)):
        shifts = shifts_of(model.references_, names, observed)
        unchecked = [name for name in model.references_[0].names if name not in names]
    if truth is not None:
        judgments, is_whole = _judgments(model, truth, data)
        rows, real = _real_scores(model, ranked, judgments, route_to)
        said = None if said is None else said[rows]
        forecasts = predictor.forecasts(lists.take(rows), ForecastOptions(SKILL_LEVEL), said)
        judged = JudgedForecasts(predictor, forecasts, predictor.stated(real), is_whole)
        skills = skill_checks(predictor, forecasts, judged.truth)
        if not is_whole:
            skills = [replace(check, verdict=check.verdict and TOO_LITTLE) for check in skills]
    count = len(ranked) if shifts or judged is None else len(judged.truth)
    result = Monitoring(model, count, shifts, unchecked, skills, judged)
    if out is not None:
        write_page(out, result)
    return result


def _require_checkable(model: Forecaster, truth: Any, route_to: Any) -> None:
    if not isinstance(model, Forecaster):
        raise SettingError("Only a model that was trained with a forecaster can be monitored.")
    model.require_fitted()
    if not model.references_:
        problem = "This model is from a release that kept no record of training's lists"
        if truth is None:
            raise SettingError(f"{problem}. Train it again, or give the truth to check its skill.")
        warn(f"{problem}, so only its skill is checked.")
    needs_route = model.predictors_[0].gain and truth is not None
    if needs_route and route_to is None:
        raise SettingError("This forecaster's truth is a gain. Give the run that it routes to too.")
    if route_to is not None and not needs_route:
        raise SettingError("route_to is for checking a forecaster that routes against the truth.")


def _as_served(log: ServedLog, predictor: Predictor) -> tuple[RankedLists, Doubles]:
    """Return the lists with the signals that the server saw, and its forecasts."""
    if not set(predictor.signals) <= set(log.names) or set(predictor.measures) - set(log.forecasts):
        raise InputError("Another kind of model wrote this log. Give the model that was served.")
    signals = log.observed[:, [log.names.index(name) for name in predictor.signals]]
    bare = RankedLists.of(log.run.offsets, log.run.score)
    lists = replace(bare, signals=signals, signal_names=predictor.signals)
    said = np.column_stack([log.forecasts[measure] for measure in predictor.measures])
    return lists, predictor.in_unit(said).clip(0, 1)


def _judgments(model: Forecaster, truth: Any, data: Any) -> tuple[Judgments, bool]:
    """Return the truth, and whether it spans enough of the horizon to set against forecasts.

    A recommender's truth is the later likes that its lists were for, and were free to hold.
    """
    if model.serves != "users" or isinstance(truth, Judgments):
        return as_judgments(truth), True
    stage = model.pipeline_.stage
    later = within_horizon(stage, as_new_events(truth, stage.reading), from_first=True)
    histories = stage.histories_for(Request(None if isinstance(data, ServedLog) else data))
    timeline, span, is_whole = histories.timeline, stage.task.span(stage.histories.timeline), True
    if timeline is not None and span is not None and later.time is not None:
        is_whole = bool(np.ptp(timeline.clock.ticks(later.time)) >= _MOST_OF_HORIZON * span)
    return unseen_likes(stage, histories, later), is_whole


def _real_scores(
    model: Forecaster, ranked: Run, judgments: Judgments, route_to: Any
) -> tuple[Positions, Doubles]:
    """Return the positions of the lists that the truth judges, and their targets."""
    rows = np.flatnonzero(judgments.queries.find(ranked.queries) >= 0)
    _require_some(len(rows), "lists whose query or user is in the truth")
    if (judgments.items.find(ranked.items) < 0).all():
        raise InputError("No listed item is in the truth. Do they use the same item ids?")
    costly = None if route_to is None else as_run(route_to)
    return rows, model.target_.of_run(ranked.take(rows), judgments, costly)


def _require_some(count: int, what: str) -> None:
    if count < FEWEST_QUERIES:
        raise InputError(
            f"Monitoring needs at least {FEWEST_QUERIES} {what}, and there are {count}."
        )
