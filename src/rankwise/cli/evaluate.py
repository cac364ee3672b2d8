"""rankwise evaluate"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from rankwise.cli import options
from rankwise.cli.run_names import name_runs
from rankwise.cli.terminal import say

if TYPE_CHECKING:
    from rankwise.data.judgments import Judgments
    from rankwise.data.search.clicks import ClickLog
    from rankwise.measures.comparison import Comparison


def _list_measures(asked: bool) -> None:
    if asked:
        from rankwise.measures.registry import describe

        print(describe())
        raise Exit


def evaluate(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="Held-out interactions, qrels, LETOR or clicks.")
    ],
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Tables or TREC files of lists.")],
    measures: Annotated[
        list[str],
        Option("--measure", "-m", help="Such as ndcg@10, p(rel=3)@5, map or ild@20. Repeat it."),
    ],
    per_query: Annotated[bool, Option("--per-query", help="Give each query's values.")] = False,
    segments: Annotated[
        Path | None,
        Option("--segments", help="A table of query and segment. Give each segment's figures too."),
    ] = None,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    history: options.History = None,
    convention: Annotated[
        str, Option("--convention", help="default, trec, ranklib, lightgbm or letor.")
    ] = "default",
    baseline: Annotated[
        str | None,
        Option("--baseline", metavar="RUN", help="The run to compare with. Default: the first."),
    ] = None,
    test: Annotated[
        str, Option("--test", help="paired (t-test), randomisation, or unpaired (t-test).")
    ] = "paired",
    worst: Annotated[
        int | None, Option("--worst", metavar="N", min=1, help="List the queries that lost most.")
    ] = None,
    min_rating: options.MinRating = None,
    graded: Annotated[bool, Option("--graded", help="Use each rating as its grade.")] = False,
    events: options.Events = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    out: Annotated[
        Path | None, Option("--out", help="A .csv, .tsv, .parquet or .tex file. Default: print it.")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    list_measures: Annotated[
        bool,
        Option(
            "--list-measures", callback=_list_measures, is_eager=True, help="Show every measure."
        ),
    ] = False,
) -> None:
    """Measure runs against the truth, and test their differences."""
    from rankwise.cli.inputs import refuse_flags
    from rankwise.io import readers
    from rankwise.io.clicks import holds_clicks, read_clicks
    from rankwise.io.segments import read_segments
    from rankwise.measures import evaluation
    from rankwise.measures.measure import parse_measures

    named, baseline = name_runs(runs, baseline)
    inputs = [truth, *named.values(), items, history, segments]
    _check_request(out, inputs, per_query, worst, len(named))
    parsed = parse_measures(measures)
    evaluation.check_request(parsed, convention, test, truth=truth, items=items, history=history)
    judged: Judgments | ClickLog
    if is_click_log := holds_clicks(truth, columns=columns, encoding=encoding):
        refuse_flags("for a click log", min_rating=min_rating, graded=graded)
        judged = read_clicks(truth, events=events, columns=columns, encoding=encoding)
    else:
        judged = readers.read_judgments(
            truth,
            min_rating=min_rating,
            graded=graded,
            events=events,
            columns=columns,
            encoding=encoding,
        )
    lists = {
        name: readers.read_run(path, columns=columns, encoding=encoding)
        for name, path in named.items()
    }
    catalogue = past = groups = None
    if segments is not None:
        groups = read_segments(segments, columns=columns, encoding=encoding)
    if items is not None:
        catalogue = readers.read_items(items, distance=distance, columns=columns, encoding=encoding)
    if history is not None:
        past_events = None if is_click_log else events
        past = readers.read_interactions(
            history, min_rating=min_rating, events=past_events, columns=columns, encoding=encoding
        )
    comparison = evaluation.evaluate(
        judged,
        lists,
        parsed,
        items=catalogue,
        history=past,
        segments=groups,
        convention=convention,
        baseline=baseline,
        test=test,
        seed=seed,
        threads=threads,
    )
    _show(comparison, per_query, worst, out)


def _is_latex(out: Path | None) -> bool:
    return out is not None and out.suffix.lower() == ".tex"


def _check_request(
    out: Path | None, inputs: list[Path | None], per_query: bool, worst: int | None, runs: int
) -> None:
    from rankwise.core.errors import SettingError
    from rankwise.io.atomic import check_output
    from rankwise.io.writers import check_table_output

    if worst and per_query:
        raise SettingError("--worst and --per-query ask for different tables. Choose one.")
    if worst and runs < 2:
        raise SettingError("--worst needs another run to compare with. Give it with --baseline.")
    if out is None or not _is_latex(out):
        check_table_output(out, inputs)
    elif worst or per_query:
        raise SettingError("A .tex file holds only the means. Write this table to a .csv file.")
    else:
        check_output(out, filter(None, inputs))


def _show(comparison: "Comparison", per_query: bool, worst: int | None, out: Path | None) -> None:
    from rankwise.cli.output import emit
    from rankwise.io.atomic import write_text

    if out is None and sys.stdout.isatty() and not (per_query or worst):
        print(comparison)
        return
    for remark in comparison.notes():
        say(remark)
    if out is not None and _is_latex(out):
        write_text(out, comparison.to_latex())
    elif worst:
        emit(comparison.worst(worst), out)
    else:
        emit(comparison.per_query() if per_query else comparison.to_frame(), out)
