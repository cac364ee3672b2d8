"""`rankwise study diversity`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options
from rankwise.recipe.declaring import parse_settings
from rankwise.recipe.settings import METHODS_BELOW


def study_diversity(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Interactions.")],
    items: options.NeededItems,
    out: options.OutFolder,
    models: Annotated[
        list[str] | None,
        Option("--model", help="Repeat it; the first gets every method. Default: ials and others."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="NAME", help=f"{METHODS_BELOW} Repeat it. Default: all."),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="The first model's setting.")
    ] = None,
    preset: Annotated[
        str | None, Option(help="'paper' has Wasilewski and Hurley's settings.")
    ] = None,
    gain: Annotated[float, Option(help="The gain at which methods are compared.")] = 0.1,
    gain_of: options.GainOf = None,
    n: options.Length = 20,
    candidates: options.Candidates = None,
    test: Annotated[float, Option(help="The share to hold out.")] = 0.2,
    horizon: Annotated[
        str | None, Option(help="Hold out this last span, or next. By default, a random share.")
    ] = None,
    repeats: options.Repeats = False,
    min_rating: options.MinRating = None,
    weight: options.Weight = None,
    events: options.Events = None,
    hide: options.Hide = None,
    guests: options.Guests = None,
    drop_items: options.DropItems = None,
    distance: options.Distance = "cosine",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Compare ways to make lists diverse, and write results.csv and report.html."""
    from rankwise.backtesting.study import FILES
    from rankwise.cluster.connection import executor_on
    from rankwise.reports.commands import StudyFiles
    from rankwise.reports.folders import check_folder
    from rankwise.research.diversity_study.plan import DiversityPlan
    from rankwise.research.diversity_study.study import run_study

    plan = DiversityPlan(
        models,
        methods,
        settings=parse_settings(settings),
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
    check_folder(out, FILES, [*data, items])
    reading = {"min_rating": min_rating, "weight": weight, "events": events, "hide": hide}
    reading |= {"guests": guests, "drop_items": drop_items, "distance": distance}
    files = StudyFiles(data, items, reading | {"columns": columns, "encoding": encoding})
    log, catalogue = files.read()
    assert catalogue is not None
    with executor_on(cluster, threads) as executor:
        run_study(plan, log, catalogue, out, 1 if cluster else threads, executor, files)
