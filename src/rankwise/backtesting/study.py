"""Running a backtest, from the log to the report."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import polars as pl

from rankwise.backtesting.findings import Findings
from rankwise.backtesting.fitting import fit_all
from rankwise.backtesting.page import write_page
from rankwise.backtesting.plan import ModelsLike, Plan
from rankwise.backtesting.results import Tally
from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.io.writers import write_results
from rankwise.measures.measure import MeasuresLike
from rankwise.reports.commands import StudyFiles, train_command
from rankwise.reports.folders import check_folder
from rankwise.tasks.outer import outer_folds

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
    plan = Plan(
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
    files: StudyFiles | None = None,
) -> Findings:
    """Fit and judge. With `out`, keep the fits there, and write the table and the report."""
    if plan.new_items and items is None:
        raise SettingError("--new-items takes its catalogue from --items. Add that.")
    if plan.task.repeats and data.reading.hide is not None:
        raise SettingError("--repeats lists everything again, and --hide does not. Give one.")
    windows = outer_folds(plan.task, data.events, plan.windows)
    for model in plan.models.values():
        model.use_threads(threads or model.threads)
    done = fit_all(plan.models, windows, items, plan.n, out, executor)
    tally, fits = Tally(plan, items, threads), []
    for window in windows:
        cells = {name: done[window.cut, name] for name in plan.models}
        # A copy is judged, so that only one window's rows are ever in memory.
        tally.add(replace(window), [Run(*cell["lists"]) for cell in cells.values()])
        for name, cell in cells.items():
            kept = {"seconds": cell["seconds"], "chosen": cell["chosen"]}
            fits.append({"window": window.label, "model": name} | kept)
    for name in plan.models:
        for warning in done[windows[-1].cut, name]["warnings"]:
            warn(f"{name}: {warning}")
    found = Findings(plan, tally.to_frame(), pl.DataFrame(fits))
    if found.rows().is_empty():
        raise InputError("Every like in these windows is of an item already seen. Add --repeats.")
    note(found.verdict())
    if out is not None:
        write_results(found.results, out / "results.csv")
        files = files or (StudyFiles(items=None) if items is None else StudyFiles())
        command = train_command(plan.models[found.ranked["model"][0]], data.reading, files)
        note(f"The report is {write_page(found, out, command)}.")
    return found
