"""Running a backtest, from the log to the report."""

from concurrent.futures import Executor
from pathlib import Path

import polars as pl

from rankwise.backtesting.findings import Findings
from rankwise.backtesting.fitting import fit_and_rank, is_built_in, lists_of
from rankwise.backtesting.page import write_page
from rankwise.backtesting.plan import ModelsLike, Plan
from rankwise.backtesting.results import Tally
from rankwise.backtesting.windows import Window, steps_back, task_on, timed
from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.diversity import Diversified
from rankwise.io.writers import write_results
from rankwise.measures.measure import MeasuresLike
from rankwise.recipe.settings import SETTINGS
from rankwise.reports.cells import Cells, Result
from rankwise.reports.commands import Files, train_command
from rankwise.reports.folders import check_folder
from rankwise.tasks.timed import TimedTask

FILES = ["results.csv", "report.html"]


def backtest(
    data: Interactions | Frame,
    models: ModelsLike = (),
    out: PathLike | None = None,
    *,
    horizon: str | float,
    windows: int | None = None,
    repeats: bool = False,
    items: Items | Frame | None = None,
    new_items: bool = False,
    baseline: str | None = None,
    measures: "MeasuresLike | None" = None,
    n: int = 20,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Judge models on a log's latest windows, each trained only on what came before.

    Args:
        data: A log with times.
        models: Names, recommenders or `Scorer`s, or a dict of them by name. Each is given the
            horizon. `trending` and `again` are always added.
        out: A folder for results.csv and report.html. Finished fits are kept there, so a backtest
            that was stopped goes on where it was.
        horizon: A window's length, such as "28d", or "next" for each user's next like.
        windows: How many. By default four, or as many as the log holds.
        repeats: Lists may hold what the user already has, and repeats are judged too.
        items: The items' tags, text or vectors, for the models and for ILD.
        new_items: The models' catalogue is all of `items`.
        baseline: The model to compare with. By default `again` with repeats, or else `trending`.
        measures: Of accuracy. The report leads with the first. By default nDCG and recall.
        n: Each list's length.
        seed: For the models that are given by name.
        threads: The most threads for each fit.
        executor: Runs the fits side by side, such as a Dask client's `get_executor()`.

    Returns:
        A row for each window, model, group of likes and measure. The window "all" pools them.

    >>> from rankwise.synthetic.shop import generate_shop
    >>> log, _ = generate_shop(users=60, items=40, events=900)
    >>> rows = backtest(log, "popular", horizon="28d", windows=2, repeats=True)
    >>> rows.filter(window="all", group="all", measure="ndcg@20")["model"].to_list()
    ['popular', 'trending', 'again']
    """
    plan = Plan.of(
        models,
        horizon,
        windows=windows,
        repeats=repeats,
        new_items=new_items,
        baseline=baseline,
        measures=measures,
        n=n,
        seed=seed,
    )
    if out is not None:
        check_folder(out, FILES)
    known, folder = None if items is None else as_items(items), None if out is None else Path(out)
    return run_backtest(plan, as_interactions(data), known, folder, threads, executor).results


def run_backtest(
    plan: Plan,
    data: Interactions,
    items: Items | None,
    out: Path | None,
    threads: int | None = None,
    executor: Executor | None = None,
    files: Files | None = None,
) -> Findings:
    """Fit and judge. With `out`, keep the fits there, and write the table and the report."""
    if plan.new_items and items is None:
        raise SettingError("--new-items takes its catalogue from --items. Add that.")
    if plan.repeats and data.reading.hide is not None:
        raise SettingError("--repeats lists everything again, and --hide does not. Give one.")
    log = timed(data.events)
    task = task_on(log, plan.horizon)
    backs = steps_back(log, task, plan.windows)
    done = _fit_all(plan, task, backs, (log, items), out, threads, executor)
    tally, fits = Tally(plan, items, threads), []
    for back in backs:
        window = Window(log, task, back)
        tally.add(window, {name: lists_of(done[back, name]) for name in plan.models})
        for name in plan.models:
            kept = {key: done[back, name][key] for key in ("seconds", "chosen")}
            fits.append({"window": window.label, "model": name} | kept)
    for name in plan.models:
        for warning in done[backs[-1], name]["warnings"]:
            warn(f"{name}: {warning}")
    found = Findings(plan, tally.to_frame(), pl.DataFrame(fits))
    if found.rows().is_empty():
        raise InputError("Every like in these windows is of an item already seen. Add --repeats.")
    note(found.verdict())
    if out is not None:
        write_results(found.results, out / "results.csv")
        command = _command(found, data.reading, files or Files(), has_items=items is not None)
        note(f"The report is {write_page(found, out, command)}.")
    return found


def _command(found: Findings, reading: Reading, files: Files, *, has_items: bool) -> str | None:
    """Return the command that trains the best model."""
    model, settings = found.plan.models[found.ranked["model"][0]], {}
    if isinstance(model, Diversified):
        own = model.get_params()
        settings = {name: own[name] for name in own.keys() & SETTINGS.keys() - {"model", "threads"}}
        model, settings["diversity"] = model.model, own["method"]
    return train_command(model, reading, files, has_items=has_items, **settings)


def _fit_all(
    plan: Plan,
    task: TimedTask,
    backs: list[int],
    data: tuple[Events, Items | None],
    out: Path | None,
    threads: int | None,
    executor: Executor | None,
) -> dict[tuple[int, str], Result]:
    """Return each window's and model's cell. A user's own code is always run again."""
    done: dict[tuple[int, str], Result] = {}
    for built_in in (True, False):
        models = {
            name: model.use_threads(threads or model.threads)
            for name, model in plan.models.items()
            if is_built_in(model) == built_in
        }
        cells = {
            (back, name): {"model": model, "task": task, "back": back, "n": plan.n}
            for back in backs
            for name, model in models.items()
        }
        folder = out / "cells" if out is not None and built_in else None
        results = Cells(folder, data, executor).run(fit_and_rank, list(cells.values()), "Training")
        done |= zip(cells, results, strict=True)
    return done
