"""`rankwise monitor`"""

import hashlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.options import refuse_flags
from rankwise.core.errors import SettingError
from rankwise.core.progress import note

ALARM = 1

_CALM_ROWS = 5


def monitor(
    model: options.ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA]...", help="What forecast takes, or the log of serve --log."),
    ] = None,
    truth: Annotated[
        Path | None, Option(help="Judgments, graded documents, or the events that came afterwards.")
    ] = None,
    recalibrate: Annotated[
        Path | None, Option(help="With --truth, write a model with its intervals set anew.")
    ] = None,
    run: options.RunOfDocuments = None,
    beside: options.Beside = None,
    route_to: Annotated[
        Path | None, Option(help="With --truth, today's run of the costlier system.")
    ] = None,
    users: Annotated[Path | None, Option(help="Check only these users.")] = None,
    out: options.OutReport = None,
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
    from rankwise.cli.inputs import Inputs, load_forecaster
    from rankwise.cli.output import emit
    from rankwise.io.atomic import check_output
    from rankwise.monitoring.page import write_page
    from rankwise.monitoring.served import holds_served_log
    from rankwise.reports.folders import check_folder

    paths = data or []
    named = [model, *paths, *(beside or []), truth, run, route_to, users, feature_names]
    read = [path for path in named if path is not None]
    if truth is None:
        refuse_flags("without --truth", recalibrate=recalibrate, route_to=route_to)
        if not paths and run is None and users is None:
            raise SettingError("There is nothing to check. Give today's data, or --truth.")
    if recalibrate is not None:
        check_output(recalibrate, read)
    if out is not None:
        check_folder(out, ["report.html"], read)
    forecaster = load_forecaster(model, threads)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    given: Any
    if paths and holds_served_log(paths):
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
        given = rw.read_served_log(paths, model=digest)
    else:
        given = inputs.request_data(paths, forecaster.pipeline_, has_run=run is not None)
    if truth is None:
        judged = None
    elif forecaster.serves != "users":
        judged = rw.read_judgments(truth, **inputs.text)
    elif truth.resolve() in [path.resolve() for path in paths]:
        raise SettingError(
            f"{truth} cannot be both the history that lists are made from and their truth. "
            "Leave it out of DATA."
        )
    else:
        judged = inputs.request_data([truth], forecaster.pipeline_)
    result = rw.monitor(
        forecaster,
        given,
        truth=judged,
        run=inputs.run(run),
        users=inputs.ids(users, "user"),
        beside=inputs.runs(beside),
        route_to=inputs.run(route_to),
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
