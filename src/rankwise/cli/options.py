"""Options that several commands share. Those of a recipe are declared there."""

import os
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from typer import Argument, Option

from rankwise.recipe.declaring import flag_of, no_use
from rankwise.recipe.settings import SETTINGS, TYPES


def flag_type(name: str) -> Any:
    """Return the type that a setting's flag takes, which is the first that it may have."""
    return _first(TYPES[name])


def _first(hint: Any) -> Any:
    if get_origin(hint) in (Annotated, Union, UnionType):
        return _first(get_args(hint)[0])
    if get_origin(hint) is dict:
        return list[str]
    return list[_first(get_args(hint)[0])] if get_origin(hint) is list else hint  # type: ignore[misc]


def option(name: str) -> Any:
    """Return the flag of a setting."""
    flag, setting = flag_of(name), SETTINGS[name]
    if flag_type(name) is bool and setting.stored:
        flag = f"{flag}/--no-{flag[2:]}"
    return Option(flag, metavar=setting.metavar, help=setting.help, **_PARSED_AS.get(name, {}))


def refuse_flags(situation: str, **flags: Any) -> None:
    """Refuse any of these flags that was given, since ignoring it would mislead."""
    for name, value in flags.items():
        if value is not None and value is not False and value != []:
            raise no_use(name, situation)


def _limit_threads(threads: int | None) -> int | None:
    # Polars and BLAS size their pools when first imported, which is after this.
    if threads is not None:
        for name in ("RANKWISE_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ[name] = str(threads)
    return threads


_PARSED_AS: dict[str, dict[str, Any]] = {
    "seed": {"min": 0, "max": 2**31 - 1},
    "trials": {"min": 1},
    "threads": {"min": 1, "callback": _limit_threads},
}

ModelFile = Annotated[
    Path,
    Argument(metavar="MODEL", help="A file from train, or a RankLib, LightGBM or XGBoost model."),
]
OutTable = Annotated[
    Path | None,
    Option("--out", help="A .csv, .tsv, .parquet or, for runs, .trec file. Default: print it."),
]
OutFolder = Annotated[Path, Option("--out", help="The folder to write.")]
OutReport = Annotated[Path | None, Option("--out", help="A folder for the report.")]
Length = Annotated[int, Option("-n", help="Each list's length.")]

Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Tables or TREC files of lists.")]
Beside = Annotated[list[Path] | None, option("beside")]
RunOfDocuments = Annotated[
    Path | None, Option("--run", help="Another system's run, where DATA holds its features.")
]
Graded = Annotated[bool, Option("--graded", help="Use each rating as its grade.")]
Convention = Annotated[str, Option(help="default, trec, ranklib, lightgbm or letor.")]

Columns = Annotated[str | None, option("columns")]
Encoding = Annotated[str | None, option("encoding")]
MinRating = Annotated[float | None, option("min_rating")]
Weight = Annotated[str | None, option("weight")]
Events = Annotated[str | None, option("events")]

Hide = Annotated[str | None, option("hide")]
Guests = Annotated[str | None, option("guests")]
DropItems = Annotated[str | None, option("drop_items")]
Repeats = Annotated[bool, option("repeats")]

ItemsFile = Annotated[Path | None, option("items")]
NeededItems = Annotated[Path, option("items")]
Distance = Annotated[str, option("distance")]
Group = Annotated[str | None, option("group")]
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

Strength = Annotated[float | None, option("strength")]
Gain = Annotated[float | None, option("gain")]
GainOf = Annotated[str | None, option("gain_of")]
Scale = Annotated[float | None, option("scale")]
Budget = Annotated[float | None, option("budget")]
Candidates = Annotated[int | None, option("candidates")]

Trials = Annotated[int | None, option("trials")]
Minutes = Annotated[float | None, option("minutes")]

FeatureColumns = Annotated[str | None, option("features")]
IgnoreColumns = Annotated[str | None, option("ignore")]
FeatureNames = Annotated[Path | None, option("feature_names")]

Seed = Annotated[int, option("seed")]
Cluster = Annotated[str | None, option("cluster")]
Threads = Annotated[int | None, option("threads")]
