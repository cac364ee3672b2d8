"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[
    Path,
    Argument(metavar="MODEL", help="A file from train, or a RankLib, LightGBM or XGBoost model."),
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
    float | None,
    Option("--min-rating", help="The lowest rating that is a like. Default: half the scale."),
]
Weight = Annotated[
    str | None, Option("--weight", help="Weigh each like by 'count', its repeats, or by a column.")
]
Events = Annotated[
    str | None, Option("--events", help="Weights by type of event: click=1,cart=3,purchase=10.")
]

Hide = Annotated[
    str | None, Option("--hide", help="The event types that count as seen. Default: all of them.")
]
Horizon = Annotated[
    str | None,
    Option("--horizon", help="What lists are for: the next 28d or 12h, or each 'next' event."),
]
Repeats = Annotated[bool, Option("--repeats", help="Lists may hold what the user already has.")]
NewItems = Annotated[
    bool, Option("--new-items", help="List all of --items, even those that nobody has liked.")
]

ItemsFile = Annotated[Path | None, Option("--items", help="A table of items' tags or vectors.")]
Distance = Annotated[
    str, Option("--distance", help="cosine, jaccard, or matrix if --items holds the distances.")
]
Text = Annotated[
    str | None,
    Option("--text", metavar="COLUMN", help="The column of --items whose words describe them."),
]
Group = Annotated[
    str | None, Option("--group", help="The column of --items that names each item's group.")
]
History = Annotated[Path | None, Option("--history", help="The users' past interactions.")]

Only = Annotated[
    Path | None, Option("--only", help="List only these items. A line may name its user or query.")
]
Exclude = Annotated[
    Path | None, Option("--exclude", help="Never list these items. A line may name its user too.")
]
ExcludeTags = Annotated[
    list[str] | None,
    Option("--exclude-tag", metavar="TAG", help="Never list items with this tag. Repeat it."),
]
MaxPerGroup = Annotated[
    int | None, Option("--max-per-group", help="The most items from one group in a list.")
]
MinDistance = Annotated[
    float | None, Option("--min-distance", help="The least distance between two items of a list.")
]
Boost = Annotated[
    Path | None,
    Option("--boost", help="A table of item or tag, and amount. 1 halves a place; -1 doubles it."),
]
Pin = Annotated[Path | None, Option("--pin", help="A table of item, and its position from 1.")]

Strength = Annotated[float | None, Option("--strength", help="The method's own λ.")]
Gain = Annotated[float | None, Option("--gain", help="The rise in mean ILD to reach, such as 0.1.")]
GainOf = Annotated[
    str | None,
    Option("--gain-of", metavar="MEASURE", help="What --gain raises, such as eild@20 or ild@5."),
]
Scale = Annotated[
    float | None,
    Option("--scale", help="What msd divides all scores by. Default: the lists' median."),
]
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
Categorical = Annotated[
    list[str] | None,
    Option("--categorical", metavar="NAME", help="A feature of categories. Repeat it."),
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
