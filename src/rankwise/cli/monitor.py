"""`rankwise monitor`"""

import hashlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from rankwise.cli import options
from rankwise.cli.forecast import Beside, RunOfDocuments

ALARM = 1

_CALM_ROWS = 5


def monitor(
    model: options.ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA]...", help="What forecast takes, or the log of serve --log."),
    ] = None,
    truth: Annotated[
        Path | None,
        Option("--truth", help="Judgments, graded documents, or the events that came afterwards."),
    ] = None,
    recalibrate: Annotated[
        Path | None,
        Option("--recalibrate", help="With --truth, write a model with its intervals set anew."),
    ] = None,
    run: RunOfDocuments = None,
    beside: Beside = None,
    route_to: Annotated[
        Path | None, Option("--route-to", help="With --truth, today's run of the costlier system.")
    ] = None,
    users: Annotated[Path | None, Option("--users", help="Check only these users.")] = None,
    out: Annotated[Path | None, Option("--out", help="A folder for the report.")] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    threads: options.Threads = None,
) -> None:
    """Say whether today's lists look like training's, and whether the forecasts still hold.

    The exit status is 0 with no alarm, 1 on an alarm, and 2 on bad input.
    """
    from rankwise import monitoring
    from rankwise.cli import forecast_inputs as files
    from rankwise.cli.inputs import Inputs, refuse_flags
    from rankwise.cli.output import emit
    from rankwise.core.errors import SettingError
    from rankwise.core.progress import note
    from rankwise.io.atomic import check_output
    from rankwise.monitoring.page import write_page
    from rankwise.monitoring.served import holds_served_log
    from rankwise.reports.folders import check_folder

    paths, others = data or [], beside or []
    named = [model, *paths, *others, truth, run, route_to, users, feature_names]
    read = [path for path in named if path is not None]
    if truth is None:
        refuse_flags("without --truth", recalibrate=recalibrate, route_to=route_to)
        if not paths and run is None and users is None:
            raise SettingError("There is nothing to check. Give today's data, or --truth.")
    if recalibrate is not None:
        check_output(recalibrate, read)
    if out is not None:
        check_folder(out, ["report.html"], read)
    forecaster = files.load_forecaster(model, threads)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    given: Any
    if paths and holds_served_log(paths):
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
        given = monitoring.read_served_log(paths, model=digest)
    else:
        given = inputs.request_data(paths, forecaster.pipeline_, has_run=run is not None)
    result = monitoring.monitor(
        forecaster,
        given,
        truth=None if truth is None else files.read_truth(forecaster, truth, paths, inputs),
        run=files.read_run(run, inputs),
        users=inputs.ids(users, "user"),
        beside=files.read_runs(others, inputs),
        route_to=files.read_run(route_to, inputs),
    )
    if out is not None:
        note(f"Wrote {write_page(out, result, model)}.")
    if recalibrate is not None:
        result.recalibrated().save(recalibrate)
        note(f"Wrote {recalibrate}, with its intervals and skill from this truth.")
    emit(result.to_frame(_CALM_ROWS), None)
    for line in result.findings():
        note(line)
    if result.alarm:
        raise Exit(ALARM)
