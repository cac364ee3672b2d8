"""`rankwise backtest`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.options import refuse_flags
from rankwise.core.errors import SettingError
from rankwise.recipe.declaring import parse_settings


def backtest(
    data: Annotated[list[Path], Argument(metavar="LOG...", help="Interactions with times.")],
    horizon: Annotated[
        str, Option(help="A window's length, such as 28d, or each user's 'next' event.")
    ],
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME", help="Repeat it. trending and again are always added."),
    ] = None,
    out: Annotated[Path | None, Option(help="A folder for results.csv and report.html.")] = None,
    windows: Annotated[int | None, Option(help="How many. Default: 4, or as many as fit.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="The first model's setting, or MODEL.KEY=VALUE."),
    ] = None,
    repeats: options.Repeats = False,
    baseline: Annotated[
        str | None, Option(help="Default: again with --repeats, or else trending.")
    ] = None,
    measures: Annotated[
        list[str] | None,
        Option("--measure", "-m", help="Of accuracy. Repeat it. Default: ndcg and recall at n."),
    ] = None,
    n: options.Length = 20,
    items: options.ItemsFile = None,
    new_items: Annotated[
        bool, Option("--new-items", help="The models' catalogue is all of --items.")
    ] = False,
    diversity: Annotated[
        str | None, Option(metavar="NAME", help="Also judge the first model with this method.")
    ] = None,
    gain: options.Gain = None,
    distance: options.Distance = "cosine",
    min_rating: options.MinRating = None,
    weight: options.Weight = None,
    events: options.Events = None,
    hide: options.Hide = None,
    guests: options.Guests = None,
    drop_items: options.DropItems = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Judge recommenders on a log's latest windows, each trained on what came before."""
    from rankwise.backtesting.plan import Plan, recommender_of
    from rankwise.backtesting.study import FILES, run_backtest
    from rankwise.cli.output import emit
    from rankwise.cluster.connection import executor_on
    from rankwise.reports.commands import StudyFiles
    from rankwise.reports.folders import check_folder

    own = _settings_by_model(models or [], settings)
    named: dict[str, Any] = {name: recommender_of(name, {"seed": seed} | own[name]) for name in own}
    if items is None:
        refuse_flags("without --items", new_items=new_items, diversity=diversity)
    if diversity is None:
        refuse_flags("without --diversity", gain=gain)
    elif not models:
        raise SettingError("--diversity applies to the first --model. Name one.")
    else:
        varied = rw.Diversified(named[models[0]], diversity, gain=gain, n=n, seed=seed)
        named[f"{models[0]} + {diversity}"] = varied
    plan = Plan(
        named,
        horizon,
        windows=windows,
        repeats=repeats,
        new_items=new_items,
        baseline=baseline,
        measures=measures,
        n=n,
        seed=seed,
    )
    if out is not None:
        check_folder(out, FILES, [*data, *filter(None, [items])])
    reading = {"min_rating": min_rating, "weight": weight, "events": events, "hide": hide}
    reading |= {"guests": guests, "drop_items": drop_items, "distance": distance}
    files = StudyFiles(data, items, reading | {"columns": columns, "encoding": encoding})
    log, catalogue = files.read()
    with executor_on(cluster, threads) as executor:
        found = run_backtest(plan, log, catalogue, out, 1 if cluster else threads, executor, files)
    emit(found.summary(), None)


def _settings_by_model(models: list[str], texts: list[str] | None) -> dict[str, dict[str, Any]]:
    settings: dict[str, dict[str, Any]] = {name: {} for name in models}
    for key, value in parse_settings(texts).items():
        name, _, setting = key.rpartition(".")
        name = name or next(iter(models), "")
        if name not in settings:
            raise SettingError(f"--set {key} is for a model that no --model names.")
        settings[name][setting] = value
    return settings
