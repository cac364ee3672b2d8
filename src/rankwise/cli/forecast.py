"""`rankwise forecast`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options

Beside = Annotated[list[Path] | None, options.option("beside")]
RunOfDocuments = Annotated[
    Path | None, Option("--run", help="Another system's run, where DATA holds its features.")
]


def forecast(
    model: options.ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(
            metavar="[DATA]...",
            help="Documents for a ranker, new events for a recommender, or another system's run.",
        ),
    ] = None,
    level: Annotated[
        float, Option("--level", help="The share of lists whose truth lies from low to high.")
    ] = 0.9,
    below: Annotated[
        float | None, Option("--below", help="Add the chance that the list scores under this.")
    ] = None,
    worst: Annotated[
        float | None,
        Option("--worst", help="List only this share, most likely to fail first, with signals."),
    ] = None,
    floor: Annotated[
        float | None,
        Option("--floor", help="Mark lists to hold back, so that the others average this or more."),
    ] = None,
    run: RunOfDocuments = None,
    beside: Beside = None,
    users: Annotated[Path | None, Option("--users", help="Forecast only these users.")] = None,
    n: Annotated[int | None, Option("-n", help="Forecast the lists of this length.")] = None,
    strength: Annotated[
        float | None, Option("--strength", help="Forecast the lists at this diversity strength.")
    ] = None,
    only: options.Only = None,
    exclude: options.Exclude = None,
    exclude_tags: options.ExcludeTags = None,
    max_per_group: options.MaxPerGroup = None,
    min_distance: options.MinDistance = None,
    boost: options.Boost = None,
    pin: options.Pin = None,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    out: options.OutTable = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    threads: options.Threads = None,
) -> None:
    """Forecast how good each list is, with an interval. Needs no grades."""
    from rankwise.cli import forecast_inputs as files
    from rankwise.cli.inputs import Inputs
    from rankwise.cli.output import emit
    from rankwise.cli.rules import RuleFlags
    from rankwise.core.progress import note
    from rankwise.io.writers import check_table_output

    paths = data or []
    flags = RuleFlags(only, exclude, exclude_tags, max_per_group, min_distance, boost, pin)
    named = [model, *paths, *(beside or []), *flags.files, run, users, items, feature_names]
    check_table_output(out, named)
    forecaster = files.load_forecaster(model, threads)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    table = forecaster.predict(
        inputs.request_data(paths, forecaster.pipeline_, has_run=run is not None),
        run=files.read_run(run, inputs),
        users=inputs.ids(users, "user"),
        beside=files.read_runs(beside, inputs),
        n=n,
        strength=strength,
        level=level,
        below=below,
        worst=worst,
        floor=floor,
        items=inputs.items(items, distance, group, forecaster.pipeline_.stage.items),
        **flags.read(inputs),
    )
    note(f"A forecast stands for {forecaster.stands_for_}.")
    emit(table, out)
