"""rankwise split"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli.options import Columns, Encoding, MinRating, OutFolder, Seed


def split(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Interactions, a LETOR file or a feature table.")
    ],
    out: OutFolder,
    test: Annotated[float, Option("--test", help="The share to hold out.")] = 0.2,
    by: Annotated[
        str, Option("--by", help="random, or time to hold out the latest rows.")
    ] = "random",
    per_user: Annotated[
        bool, Option("--per-user", help="Hold out that share of each user's rows.")
    ] = False,
    min_rating: MinRating = None,
    seed: Seed = 0,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Write train and test files. Documents are split by query."""
    from rankwise.io.splitting import split_file

    split_file(
        data,
        out,
        test,
        by=by,
        per_user=per_user,
        min_rating=min_rating,
        seed=seed,
        columns=columns,
        encoding=encoding,
    )
