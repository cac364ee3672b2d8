"""`rankwise study forecast`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rankwise.cli import options, terminal


def study_forecast(
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA...",
            help="Graded documents: one file; training, validation and test files; or LETOR's "
            "five parts, or their folder.",
        ),
    ],
    out: options.OutFolder,
    rankers: Annotated[
        list[str] | None,
        Option("--ranker", help="Repeat it. Default: ranksvm, lambdamart and ranknet."),
    ] = None,
    forecasters: Annotated[
        list[str] | None, Option("--forecaster", help="Repeat it. Default: all of them.")
    ] = None,
    measures: Annotated[
        list[str] | None,
        Option("--measure", "-m", help="Repeat it. Default: ndcg, p, rr and err at 5 and 10."),
    ] = None,
    folds: Annotated[
        list[int] | None, Option("--fold", help="From 1 to 5. Repeat it. Default: all of them.")
    ] = None,
    rel: Annotated[
        float, Option("--rel", help="The lowest relevant grade, for the default p and rr.")
    ] = 1,
    convention: Annotated[
        str, Option("--convention", help="default, trec, ranklib, lightgbm or letor.")
    ] = "default",
    below: Annotated[float, Option("--below", help="A list that scores under this fails.")] = 0.3,
    preset: Annotated[
        str | None, Option("--preset", help="'thesis' trains the networks as the thesis did.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting, for the forecasters that have it."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Tune each forecaster in each fold, with the same budget.")
    ] = False,
    trials: Annotated[
        int | None, Option("--trials", help="Each search's trials. Default: 30.")
    ] = None,
    minutes: Annotated[float | None, Option("--minutes", help="Each search's minutes.")] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Compare rankers × forecasters × measures, and write results.csv and report.html."""
    from rankwise.io.readers import read_documents
    from rankwise.studies.forecast import study
    from rankwise.studies.forecast.folds import letor_files
    from rankwise.tuning.hyperband import USUAL_TRIALS

    paths = [file for path in data for file in letor_files(path)]
    study.check_folder(out, paths)
    reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "features": features}
    reading |= {"ignore": ignore, "feature_names": feature_names}
    grid: dict[str, Any] = {"rankers": rankers, "forecasters": forecasters, "measures": measures}
    grid |= {"folds": folds, "rel": rel, "convention": convention, "below": below}
    grid |= {"preset": preset, "settings": dict(map(_setting, settings or [])), "minutes": minutes}
    grid["trials"] = USUAL_TRIALS if tune and trials is None and minutes is None else trials
    sets = [read_documents(path, **reading) for path in paths]
    with ExitStack() as stack:
        if cluster is not None:
            from rankwise.cluster.connection import connect

            grid["executor"] = stack.enter_context(connect(cluster)).get_executor()
        found = study.study_forecast(sets, out, **grid, seed=seed, threads=threads)
    terminal.show_table(found.overall.rename({"r2": "mean r2"}))


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
