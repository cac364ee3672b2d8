"""`rankwise study forecast`"""

from pathlib import Path
from typing import Annotated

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
    rel: Annotated[float, Option(help="The lowest relevant grade, for the default p and rr.")] = 1,
    convention: options.Convention = "default",
    below: Annotated[float, Option(help="A list that scores under this fails.")] = 0.3,
    preset: Annotated[
        str | None, Option(help="'thesis' trains the networks as the thesis did.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting, for the forecasters that have it."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Tune each forecaster in each fold, with the same budget.")
    ] = False,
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
    """Compare rankers × forecasters × measures, and write results.csv and report.html."""
    from rankwise.cli.inputs import Inputs
    from rankwise.cluster.connection import executor_on
    from rankwise.recipe.declaring import parse_settings
    from rankwise.reports.commands import StudyFiles
    from rankwise.reports.folders import check_folder
    from rankwise.research.forecast_study import study
    from rankwise.research.forecast_study.folds import letor_files
    from rankwise.tuning.hyperband import USUAL_TRIALS

    paths = [file for path in data for file in letor_files(path)]
    check_folder(out, study.FILES, paths)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    with executor_on(cluster, threads) as executor:
        found = study.study_forecast(
            [inputs.documents(path) for path in paths],
            out,
            rankers=rankers,
            forecasters=forecasters,
            measures=measures,
            folds=folds,
            rel=rel,
            convention=convention,
            below=below,
            preset=preset,
            settings=parse_settings(settings),
            trials=USUAL_TRIALS if tune and trials is None and minutes is None else trials,
            minutes=minutes,
            seed=seed,
            threads=1 if cluster else threads,
            executor=executor,
            files=StudyFiles(paths, settings=vars(inputs)),
        )
    terminal.show_table(found.overall.rename({"r2": "mean r2"}))
