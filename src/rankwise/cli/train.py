"""`rankwise train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options
from rankwise.cli.forecast import Beside
from rankwise.cli.help import METHODS, MODELS


def train(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Interactions, graded documents or clicks.")
    ],
    out: Annotated[Path, Option("--out", help="The model file to write.")],
    model: Annotated[str | None, Option("--model", metavar="NAME", help=MODELS)] = None,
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
    previous: Annotated[
        Path | None,
        Option(
            "--previous", metavar="MODEL", help="Keep this model's settings, and start from it."
        ),
    ] = None,
    min_rating: options.MinRating = None,
    weight: options.Weight = None,
    events: options.Events = None,
    hide: options.Hide = None,
    horizon: options.Horizon = None,
    repeats: options.Repeats = False,
    items: options.ItemsFile = None,
    new_items: options.NewItems = False,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    diversity: Annotated[str | None, Option("--diversity", metavar="NAME", help=METHODS)] = None,
    strength: options.Strength = None,
    gain: options.Gain = None,
    gain_of: options.GainOf = None,
    scale: options.Scale = None,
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
    beside: Beside = None,
    route_to: Annotated[
        Path | None,
        Option("--route-to", metavar="RUN", help="Forecast what this costlier run gains instead."),
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Search the settings with Hyperband.")] = False,
    trials: options.Trials = None,
    minutes: options.Minutes = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    categorical: options.Categorical = None,
    monotone: Annotated[
        list[str] | None,
        Option("--monotone", metavar="NAME=up|down", help="How a feature may move the score."),
    ] = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Train a recommender or a search ranker, and perhaps make it diverse or forecast it."""
    from rankwise.cli import training
    from rankwise.cli.inputs import Inputs

    flags = training.TrainFlags(
        data=data,
        out=out,
        model=model,
        source=source,
        settings=settings or [],
        preset=preset,
        valid=valid,
        previous=previous,
        min_rating=min_rating,
        weight=weight,
        hide=hide,
        horizon=horizon,
        repeats=repeats,
        new_items=new_items,
        items=items,
        distance=distance,
        group=group,
        diversity=diversity,
        aim={
            "strength": strength,
            "gain": gain,
            "gain_of": gain_of,
            "scale": scale,
            "budget": budget,
            "n": n,
            "candidates": candidates,
        },
        forecast=forecast or [],
        forecaster=forecaster,
        beside=beside or [],
        route_to=route_to,
        tune=tune or trials is not None or minutes is not None,
        trials=trials,
        minutes=minutes,
        inputs=Inputs(
            columns, encoding, features, ignore, feature_names, categorical or (), events
        ),
        monotone=monotone or [],
        cluster=cluster,
        seed=seed,
        threads=threads,
    )
    training.run(flags)
