"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A file from train, or a RankLib or LightGBM text model.")
]
OutTable = Annotated[
    Path | None,
    Option("--out", help="A .csv, .tsv, .parquet or, for runs, .trec file. Default: print it."),
]
OutFolder = Annotated[Path, Option("--out", help="The folder to write.")]

Columns = Annotated[
    str | None, Option("--columns", help="Name the columns outright: user=visitor,item=sku.")
]
Encoding = Annotated[
    str | None, Option("--encoding", help="For text that is not UTF-8, UTF-16 or Windows-1252.")
]
MinRating = Annotated[
    float | None, Option("--min-rating", help="Only rows rated this or higher are likes.")
]
Weight = Annotated[
    str | None, Option("--weight", help="Weigh each like by 'count', its repeats, or by a column.")
]

ItemsFile = Annotated[Path | None, Option("--items", help="A table of items' tags or vectors.")]
Distance = Annotated[
    str, Option("--distance", help="cosine, jaccard, or matrix if --items holds the distances.")
]
Group = Annotated[
    str | None, Option("--group", help="The column of --items that names each item's group.")
]
History = Annotated[Path | None, Option("--history", help="The users' past interactions.")]

Strength = Annotated[float | None, Option("--strength", help="The method's own λ.")]
Gain = Annotated[float | None, Option("--gain", help="The rise in mean ILD to reach, such as 0.1.")]
Budget = Annotated[
    float | None, Option("--budget", help="The share of held-out nDCG to spend, such as 0.02.")
]
Candidates = Annotated[
    int | None, Option("--candidates", help="How many items a method chooses among. Default: 5n.")
]

Trials = Annotated[int | None, Option("--trials", min=1, help="Each search's trials. Default: 30.")]
Minutes = Annotated[float | None, Option("--minutes", help="Each search's most minutes.")]

FeatureColumns = Annotated[
    str | None, Option("--features", help="A table's feature columns, with commas between.")
]
IgnoreColumns = Annotated[
    str | None, Option("--ignore", help="A table's columns that are not features.")
]
FeatureNames = Annotated[
    Path | None, Option("--feature-names", help="Names for a LETOR file's features, one a line.")
]

Seed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, help="Fixes every random choice.")]
Cluster = Annotated[
    str | None, Option("--cluster", help="Work on Dask: 'local', or a scheduler's address.")
]


def _limit_threads(threads: int | None) -> int | None:
    # Polars and BLAS size their pools when first imported, which is after this.
    if threads is not None:
        for name in ("RANKWISE_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ[name] = str(threads)
    return threads


Threads = Annotated[
    int | None, Option("--threads", min=1, callback=_limit_threads, help="Default: all cores.")
]
