"""`rankwise clicks`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options


def clicks(
    log: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="A row for each result: query, item, position and click."),
    ],
    out: Annotated[
        Path | None,
        Option(help="Also write grades from 0 to 4, as .qrels, .csv, .tsv or .parquet."),
    ] = None,
    events: options.Events = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Show the chance of a look at each position, and turn clicks into judgments."""
    from rankwise.cli.output import emit
    from rankwise.core.progress import note
    from rankwise.data.tables.table import counted
    from rankwise.io.atomic import check_output
    from rankwise.io.clicks import read_clicks
    from rankwise.io.writers import write

    if out is not None:
        check_output(out, log)
    read = read_clicks(log, events=events, columns=columns, encoding=encoding)
    if out is not None:
        judgments = read.to_judgments()
        write(judgments, out)
        note(f"Wrote {out}: {counted(len(judgments.item), 'judgment')}.")
    emit(read.curve(), None)
