"""One cell of a backtest: one model's lists for one window."""

import time
from dataclasses import replace
from typing import Any

from rankwise.backtesting.replay import replayed_lists
from rankwise.backtesting.windows import Window
from rankwise.core.errors import RankwiseError, collected_warnings
from rankwise.data.catalogue.items import Items
from rankwise.data.log.events import Events
from rankwise.data.run import Run
from rankwise.model.base import Model
from rankwise.reports.cells import Result
from rankwise.sources import Recommender
from rankwise.tasks.timed import TimedTask


def fit_and_rank(
    data: tuple[Events, Items | None], model: Recommender, task: TimedTask, back: int, n: int
) -> Result:
    """Train on all before the window, and list for each user who likes something in it."""
    log, items = data
    window = Window(log, task, back)
    repeats = any(key.endswith("repeats") and on for key, on in model.get_params(True).items())
    started = time.perf_counter()
    try:
        with collected_warnings() as warnings:
            training = model.training_set(window.training(repeats=repeats), items)
            # A model that was trained elsewhere may have seen the window, and refuses this.
            fitted = model.clone().fit_on(replace(training, is_inner=True))
    except RankwiseError as error:
        raise type(error)(f"{model.kind} failed on the window {window.label}. {error}") from error
    seconds = time.perf_counter() - started
    with collected_warnings():  # that new users get the trending list is a result, not a surprise
        if task.is_live:
            run = replayed_lists(fitted.pipeline_, window, n)
        else:
            run = fitted.rank(users=window.likes.users, n=n)
    chosen = ", ".join(f"{k}={_short(v)}" for k, v in fitted.pipeline_.stage.scorer.chosen.items())
    lists = [run.queries, run.items, run.offsets, run.item, run.score]
    return {"lists": lists, "seconds": seconds, "chosen": chosen, "warnings": warnings}


def lists_of(result: Result) -> Run:
    return Run(*result["lists"])


def is_built_in(value: Any) -> bool:
    """Whether a model's settings say all about it. A user's code may change between runs."""
    if isinstance(value, Model):
        own = type(value).__module__.startswith("rankwise.")
        return own and is_built_in(list(value.get_params().values()))
    if isinstance(value, list | tuple):
        return all(is_built_in(part) for part in value)
    return isinstance(value, str | int | float | None)


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
