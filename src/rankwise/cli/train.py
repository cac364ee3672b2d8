"""`rankwise train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options

_MODELS = "popular, rankals, ials, ease, stack; ranksvm, lambdamart, ranknet, column:NAME."
_DIVERSITY = (
    "msd, mmr, mmr-max, dpp, xquad, calibrated, tilt, or lapdq, dq or plapdq with -min or -max."
)


def train(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Interactions, or graded documents.")
    ],
    out: Annotated[Path, Option("--out", help="The model file to write.")],
    model: Annotated[str | None, Option("--model", metavar="NAME", help=_MODELS)] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A model's setting, or forecaster.KEY=VALUE."),
    ] = None,
    preset: Annotated[
        str | None,
        Option("--preset", help="paper: RankALS as published. thesis: the networks as published."),
    ] = None,
    valid: Annotated[
        Path | None, Option("--valid", help="Held-out data, for stopping, --tune and --budget.")
    ] = None,
    min_rating: options.MinRating = None,
    weight: options.Weight = None,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    diversity: Annotated[str | None, Option("--diversity", metavar="NAME", help=_DIVERSITY)] = None,
    strength: options.Strength = None,
    gain: options.Gain = None,
    budget: options.Budget = None,
    n: Annotated[
        int | None, Option("-n", help="The length of the diverse lists. Default: 20.")
    ] = None,
    candidates: options.Candidates = None,
    forecast: Annotated[
        list[str] | None,
        Option("--forecast", metavar="MEASURE", help="Also forecast this measure. Repeat it."),
    ] = None,
    forecaster: Annotated[
        str | None,
        Option("--forecaster", metavar="NAME", help="blend (default), lightgbm, or a network."),
    ] = None,
    source: Annotated[
        Path | None,
        Option("--from", metavar="MODEL_OR_RUN", help="Forecast for a ranker that exists."),
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Search the settings with Hyperband.")] = False,
    trials: options.Trials = None,
    minutes: options.Minutes = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Train a recommender or a search ranker, and perhaps make it diverse or forecast it."""
    from rankwise.cli import training
    from rankwise.cli.inputs import Inputs

    training.Training(
        data=data,
        out=out,
        model=model,
        source=source,
        settings=settings or [],
        preset=preset,
        valid=valid,
        min_rating=min_rating,
        weight=weight,
        items=items,
        distance=distance,
        group=group,
        diversity=diversity,
        aim={
            "strength": strength,
            "gain": gain,
            "budget": budget,
            "n": n,
            "candidates": candidates,
        },
        forecast=forecast or [],
        forecaster=forecaster,
        tune=tune or trials is not None or minutes is not None,
        trials=trials,
        minutes=minutes,
        inputs=Inputs(columns, encoding, features, ignore, feature_names),
        cluster=cluster,
        seed=seed,
        threads=threads,
    ).run()
