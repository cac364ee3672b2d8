"""`rankwise study diversity`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options


def study_diversity(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Interactions.")],
    items: Annotated[Path, Option("--items", help="A table of items' tags or vectors.")],
    out: options.OutFolder,
    models: Annotated[
        list[str] | None,
        Option("--model", help="Repeat it; the first gets every method. Default: all, ials first."),
    ] = None,
    methods: Annotated[
        list[str] | None, Option("--method", help="Repeat it. Default: all of them.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="The first model's setting.")
    ] = None,
    preset: Annotated[
        str | None, Option("--preset", help="'paper' has Wasilewski and Hurley's settings.")
    ] = None,
    gain: Annotated[float, Option("--gain", help="The ILD at which methods are compared.")] = 0.1,
    n: Annotated[int, Option("-n", help="Each list's length.")] = 20,
    candidates: options.Candidates = None,
    test: Annotated[float, Option("--test", help="The share to hold out.")] = 0.2,
    min_rating: options.MinRating = None,
    weight: options.Weight = None,
    distance: options.Distance = "cosine",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Compare ways to make lists diverse, and write results.csv and report.html."""
    from rankwise.cluster.connection import executor_on
    from rankwise.formats.names import parse_settings
    from rankwise.io.readers import read_interactions, read_items
    from rankwise.studies.diversity.plan import Plan
    from rankwise.studies.diversity.study import FILES, run_study
    from rankwise.studies.folders import check_folder

    plan = Plan.of(
        models or None,
        methods,
        settings=parse_settings(settings),
        preset=preset,
        n=n,
        gain=gain,
        candidates=candidates,
        test=test,
        seed=seed,
    )
    check_folder(out, FILES, [*data, items])
    likes = read_interactions(
        data, min_rating=min_rating, weight=weight, columns=columns, encoding=encoding
    )
    catalogue = read_items(items, distance=distance, columns=columns, encoding=encoding)
    with executor_on(cluster, threads) as executor:
        run_study(plan, likes, catalogue, out, 1 if cluster else threads, executor)
