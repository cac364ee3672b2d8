"""rankwise split"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli.options import Columns, Encoding, Events, MinRating, OutFolder


def split(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Interactions, documents, clicks or judgments.")
    ],
    out: OutFolder,
    test: Annotated[
        float | None, Option(help="The share to hold out. Default: what train infers, or 0.2.")
    ] = None,
    by: Annotated[
        str | None, Option(help="time or random. Default: time, where there are times.")
    ] = None,
    per_user: Annotated[
        bool, Option("--per-user", help="Hold out that share of each user's rows.")
    ] = False,
    horizon: Annotated[
        str | None, Option(help="Hold out the last 28d or 12h, or each user's 'next' step.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="DATE", help="Hold out everything from then on.")
    ] = None,
    min_rating: MinRating = None,
    events: Events = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**31 - 1, help="Split at random, by this seed.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Write train and test files. Documents are split by query."""
    from rankwise.data.splits import Split
    from rankwise.io.splitting import split_file

    how = Split(test, by, per_user, seed, horizon, at)
    split_file(
        data, out, how, min_rating=min_rating, events=events, columns=columns, encoding=encoding
    )
