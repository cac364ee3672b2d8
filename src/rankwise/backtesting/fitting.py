"""The cells of a backtest: each is one model's lists for one window."""

import time
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankwise.backtesting.replay import replayed_lists
from rankwise.core.errors import RankwiseError, collected_warnings
from rankwise.data.catalogue.items import Items
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.model.base import Model
from rankwise.reports.cells import Cells, Result
from rankwise.sources import Recommender
from rankwise.tasks import Task
from rankwise.tasks.outer import OuterFold


def fit_all(
    models: dict[str, Recommender],
    windows: list[OuterFold],
    items: Items | None,
    n: int,
    out: Path | None,
    executor: Executor | None,
) -> dict[tuple[int, str], Result]:
    """Return the cell of each window's cut and model's name. A user's own code is never kept."""
    done: dict[tuple[int, str], Result] = {}
    for built_in in (True, False):
        cells = {
            (window.cut, name): {"model": model, "task": window.task, "cut": window.cut, "n": n}
            for window in windows
            for name, model in models.items()
            if _is_built_in(model) == built_in
        }
        folder = out / "cells" if out is not None and built_in else None
        runner = Cells(folder, (windows[0].log, items), executor)
        done |= zip(cells, runner.run(fit_and_rank, list(cells.values()), "Training"), strict=True)
    return done


def fit_and_rank(
    data: tuple[Events, Items | None], model: Recommender, task: Task, cut: int, n: int
) -> Result:
    """Train on all before the window, and list for each user who likes something in it."""
    log, items = data
    window = OuterFold(log, task, cut)
    started = time.perf_counter()
    try:
        with collected_warnings() as warnings:
            training = model.training_set(_read_for(model, window.known), items)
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
    chosen = ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in fitted.pipeline_.stage.scorer.chosen.items()
    )
    lists = [run.queries, run.items, run.offsets, run.item, run.score]
    return {"lists": lists, "seconds": seconds, "chosen": chosen, "warnings": warnings}


def _read_for(model: Recommender, known: Interactions) -> Interactions:
    """A model that lists repeats has no use for hidden types."""
    if known.reading.hide is None or not model.plain.get_params().get("repeats"):
        return known
    reading = replace(known.reading, hide=None)
    return Interactions.of(replace(known.events, hides=None, reading=reading))


def _is_built_in(value: Any) -> bool:
    """Whether a model's settings say all about it. A user's code may change between runs."""
    if isinstance(value, Model):
        own = type(value).__module__.startswith("rankwise.")
        return own and _is_built_in(list(value.get_params().values()))
    if isinstance(value, list | tuple):
        return all(_is_built_in(part) for part in value)
    return isinstance(value, str | int | float | None)
