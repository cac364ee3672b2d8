"""`rankwise experiment`"""

from typing import Annotated

from typer import Argument, Exit, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.terminal import say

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
        str | None, Option(metavar="ARM", help="The arm to beat. Default: control.")
    ] = None,
    before: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Each user's earlier value, to cut the noise."),
    ] = None,
    final: Annotated[
        bool, Option("--final", help="This is the only look, so use the narrower fixed test.")
    ] = False,
    shares: Annotated[
        list[str] | None,
        Option("--share", metavar="ARM=SHARE", help="An arm's intended share. Default: even."),
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, Option(metavar="METRIC", help="A metric that should fall.")
    ] = None,
    min_lift: Annotated[
        float, Option(min=0, help="The least gain worth waiting for, as a share.")
    ] = 0.02,
    planned: Annotated[
        int, Option(min=1, help="Intervals are tightest near this many users.")
    ] = 5000,
    out: options.OutReport = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Say whether a change paid: ship it, stop, or go on.

    The exit status is 0 with a verdict, 1 if the assignment is broken, and 2 on bad input.
    """
    from rankwise.cli.output import emit
    from rankwise.experiments.assignment import parse_shares
    from rankwise.reports.folders import check_folder

    if out is not None:
        check_folder(out, ["report.html"], [data])
    result = rw.experiment(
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
