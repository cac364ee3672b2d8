"""Running the comparison, from the split to the report."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.backtesting.plan import ModelsLike
from rankwise.backtesting.study import FILES
from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items
from rankwise.data.log.interactions import Interactions
from rankwise.io.writers import write_results
from rankwise.reports.cells import Cells
from rankwise.reports.commands import StudyFiles
from rankwise.reports.folders import check_folder
from rankwise.research.diversity_study import trials
from rankwise.research.diversity_study.analysis import analyse
from rankwise.research.diversity_study.choice import advice
from rankwise.research.diversity_study.findings import DiversityFindings
from rankwise.research.diversity_study.page import write_page
from rankwise.research.diversity_study.plan import DiversityPlan
from rankwise.research.diversity_study.points import PLAIN, RANDOM, Baseline, Point


def study_diversity(
    data: Interactions | Frame,
    items: Items | Frame,
    out: PathLike,
    *,
    models: ModelsLike | None = None,
    methods: Sequence[str] | str | None = None,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
    n: int = 20,
    gain: float = 0.1,
    gain_of: str | None = None,
    candidates: int | None = None,
    test: float = 0.2,
    horizon: str | float | None = None,
    repeats: bool = False,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Compare ways to diversify, write report.html and results.csv in `out`, and return the rows.

    Args:
        data: Interactions, or a frame with user and item columns.
        items: The items' tags, vectors or distances.
        out: The folder. Finished work is kept there, so a study that was stopped goes on.
        models: The first is the base, which gets every method. The others get the first method.
        methods: The names of diversity methods. By default, all of them.
        settings: The base's settings.
        preset: "paper" has the settings of Wasilewski and Hurley (2016).
        n, candidates: As for `Diversified`.
        gain, gain_of: The headline is nDCG@n at this gain over the base's plain lists.
        test: The share of likes to hold out at random, where there is no horizon.
        horizon: Hold out the log's last "28d", or each user's "next" like, and train for that.
        repeats: Whether lists may hold, and are judged on, what the user already has.
        seed: Fixes every random choice.
        threads: The most threads to use.
        executor: Runs the study's parts, as on a cluster.
    """
    plan = DiversityPlan(
        models,
        methods,
        settings=settings,
        preset=preset,
        n=n,
        gain=gain,
        gain_of=gain_of,
        candidates=candidates,
        test=test,
        horizon=horizon,
        repeats=repeats,
        seed=seed,
    )
    check_folder(out, FILES)
    likes, catalogue = as_interactions(data), as_items(items)
    return run_study(plan, likes, catalogue, Path(out), threads, executor, StudyFiles())


def run_study(
    plan: DiversityPlan,
    data: Interactions,
    items: Items,
    out: Path,
    threads: int | None,
    executor: Executor | None,
    files: StudyFiles,
) -> pl.DataFrame:
    train, truth = plan.split(data, items)
    items, folder = items.aligned(train.items), out / "cells"
    for model in plan.models.values():
        model.use_threads(threads)
    [fitted] = Cells(folder, (train, items), executor).run(
        trials.fit_base, [{"model": plan.models[plan.base]}], f"Training {plan.base}"
    )
    base = fitted["model"].use_threads(threads)
    baseline = Baseline(train, truth, items, base, plan.n, plan.seed, plan.measure)

    cells = _cells(plan)
    results = Cells(folder, baseline, executor).run(trials.trial, cells, "Trying the methods")
    done = list(zip(cells, results, strict=True))
    points = [Point(**point) for result in results for point in result["points"]]
    problems = {f"{c['name']} + {c['method']}": r["problem"] for c, r in done if r["problem"]}
    if not any(point.target for point in points):
        raise SettingError(f"No method could run. {next(iter(problems.values()))}")
    [analysis] = Cells(folder, items, executor).run(
        analyse, [{"seed": plan.seed}], "Analysing the regularisers"
    )
    models = {cell["name"]: result for cell, result in done if "settings" in result}
    found = DiversityFindings(plan, baseline, points, models, problems, analysis)

    for name, problem in problems.items():
        warn(f"The study goes on without {name}. {problem}")
    table = found.to_frame()
    write_results(table, out / "results.csv")
    report = write_page(found, out, files)
    note(advice(found))
    note(f"The report is {report}.")
    return table


def _cells(plan: DiversityPlan) -> list[dict[str, Any]]:
    """The first model gets every method, and the others get the first method."""
    (base, _), *rivals = plan.models.items()
    curve = trials.Curve(plan.gains, plan.gain, plan.candidates)
    fixed = [PLAIN, RANDOM, *["mmr"] * ("mmr" in plan.methods)]
    cells: list[dict[str, Any]] = [{"name": base, "method": method} for method in fixed]
    cells += [{"name": base, "method": method, "curve": curve} for method in plan.methods]
    first = {"method": plan.methods[0], "curve": curve}
    return cells + [{"name": name, "rival": model} | first for name, model in rivals]
