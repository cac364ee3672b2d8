"""`rankwise forecast`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options
from rankwise.core.progress import note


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
        float, Option(help="The share of lists whose truth lies from low to high.")
    ] = 0.9,
    below: Annotated[
        float | None, Option(help="Add the chance that the list scores under this.")
    ] = None,
    worst: Annotated[
        float | None, Option(help="List only this share, most likely to fail first, with signals.")
    ] = None,
    floor: Annotated[
        float | None,
        Option(help="Mark lists to hold back, so that the others average this or more."),
    ] = None,
    run: options.RunOfDocuments = None,
    beside: options.Beside = None,
    users: Annotated[Path | None, Option(help="Forecast only these users.")] = None,
    n: Annotated[int | None, Option("-n", help="Forecast the lists of this length.")] = None,
    strength: Annotated[
        float | None, Option(help="Forecast the lists at this diversity strength.")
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
    from rankwise.cli.inputs import Inputs, RuleFlags, load_forecaster
    from rankwise.cli.output import emit
    from rankwise.io.writers import check_table_output

    paths = data or []
    flags = RuleFlags(only, exclude, exclude_tags, max_per_group, min_distance, boost, pin)
    named = [model, *paths, *(beside or []), *flags.files, run, users, items, feature_names]
    check_table_output(out, named)
    forecaster = load_forecaster(model, threads)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    table = forecaster.predict(
        inputs.request_data(paths, forecaster.pipeline_, has_run=run is not None),
        run=inputs.run(run),
        users=inputs.ids(users, "user"),
        beside=inputs.runs(beside),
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
