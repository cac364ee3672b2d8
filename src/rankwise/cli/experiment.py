"""`rankwise experiment`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rankwise.cli import options

BROKEN = 1


def experiment(
    data: Annotated[
        str, Argument(metavar="DATA", help="A store, or a table with a user, an arm and outcomes.")
    ],
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            "-m",
            metavar="COLUMN",
            help="A column, or a ratio such as clicks/lists. Repeat it. The first one decides.",
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="ARM", help="The arm to beat. Default: control.")
    ] = None,
    before: Annotated[
        list[str] | None,
        Option("--before", metavar="COLUMN", help="Each user's earlier value, to cut the noise."),
    ] = None,
    final: Annotated[
        bool, Option("--final", help="This is the only look, so use the narrower fixed test.")
    ] = False,
    shares: Annotated[
        list[str] | None,
        Option("--share", metavar="ARM=SHARE", help="An arm's intended share. Default: even."),
    ] = None,
    lower_is_better: Annotated[
        list[str] | None,
        Option("--lower-is-better", metavar="METRIC", help="A metric that should fall."),
    ] = None,
    min_lift: Annotated[
        float, Option("--min-lift", min=0, help="The least gain worth waiting for, as a share.")
    ] = 0.02,
    planned: Annotated[
        int, Option("--planned", min=1, help="Intervals are tightest near this many users.")
    ] = 5000,
    out: Annotated[Path | None, Option("--out", help="A folder for the report.")] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Say whether a change paid: ship it, stop, or go on.

    The exit status is 0 with a verdict, 1 if the assignment is broken, and 2 on bad input.
    """
    from rankwise.cli.output import emit
    from rankwise.cli.terminal import say
    from rankwise.experiments import analysis
    from rankwise.experiments.assignment import parse_shares
    from rankwise.reports.folders import check_folder

    if out is not None:
        check_folder(out, ["report.html"], [data])
    result = analysis.experiment(
        data,
        metrics or (),
        baseline=baseline,
        before=before or (),
        final=final,
        shares=parse_shares(shares or ()),
        lower_is_better=lower_is_better or (),
        min_lift=min_lift,
        planned=planned,
        columns=columns,
        encoding=encoding,
        out=out,
    )
    if out is not None:
        say(f"Wrote {out / 'report.html'}.")
    emit(result.to_frame(), None)
    for line in result.notes():
        say(line)
    if result.decision == "no verdict":
        raise Exit(BROKEN)
