"""`rankwise forecast`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rankwise.cli import options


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
    run: Annotated[
        Path | None, Option("--run", help="Another system's run, where DATA holds its features.")
    ] = None,
    users: Annotated[Path | None, Option("--users", help="Forecast only these users.")] = None,
    out: options.OutTable = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    threads: options.Threads = None,
) -> None:
    """Forecast how good each list is, with an interval. Needs no grades."""
    from rankwise.cli.inputs import Inputs
    from rankwise.cli.output import emit
    from rankwise.core.errors import InputError, SettingError
    from rankwise.core.progress import note
    from rankwise.forecast import Forecaster
    from rankwise.formats.loading import load
    from rankwise.io import readers
    from rankwise.io.writers import check_table_output
    from rankwise.recommenders import Recommender

    paths = data or []
    check_table_output(out, [model, *paths, run, users, feature_names])
    forecaster = load(model, threads=threads)
    if not isinstance(forecaster, Forecaster):
        raise SettingError(
            f"{model} holds no forecaster. Train with --forecast ndcg@10, or add one with: "
            f"rankwise train DATA --from {model} --forecast ndcg@10 --out NEW_MODEL"
        )
    inner, inputs = forecaster.model_, Inputs(columns, encoding, features, ignore, feature_names)
    given: Any = None
    if isinstance(inner, Recommender):
        given = inputs.events(paths, inner)
    elif paths and inner is None and run is None:
        if paths[1:]:
            raise InputError(f"{model} forecasts one run. Beside feature files, give --run RUN.")
        given = readers.read_run(paths[0], **inputs.text)
    elif paths:
        given = inputs.documents(paths)
    table = forecaster.predict(
        given,
        run=None if run is None else readers.read_run(run, encoding=encoding),
        users=inputs.ids(users, "user"),
        level=level,
        below=below,
        worst=worst,
    )
    if isinstance(inner, Recommender):
        note(f"A forecast stands for {forecaster.stands_for_}.")
    emit(table, out)
