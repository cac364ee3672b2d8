"""rankwise evaluate"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.run_names import name_runs
from rankwise.cli.terminal import say
from rankwise.core.errors import SettingError


def _list_measures(asked: bool) -> None:
    if asked:
        from rankwise.measures.registry import describe

        print(describe())
        raise Exit


def evaluate(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="Held-out interactions, qrels, LETOR or clicks.")
    ],
    runs: options.Runs,
    measures: Annotated[
        list[str],
        Option("--measure", "-m", help="Such as ndcg@10, p(rel=3)@5, map or ild@20. Repeat it."),
    ],
    per_query: Annotated[bool, Option("--per-query", help="Give each query's values.")] = False,
    segments: Annotated[
        Path | None, Option(help="A table of query and segment. Give each segment's figures too.")
    ] = None,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    history: options.History = None,
    convention: options.Convention = "default",
    baseline: Annotated[
        str | None, Option(metavar="RUN", help="The run to compare with. Default: the first.")
    ] = None,
    test: Annotated[
        str, Option(help="paired (t-test), randomisation, or unpaired (t-test).")
    ] = "paired",
    worst: Annotated[
        int | None, Option(metavar="N", min=1, help="List the queries that lost most.")
    ] = None,
    min_rating: options.MinRating = None,
    graded: options.Graded = False,
    events: options.Events = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    out: Annotated[
        Path | None, Option(help="A .csv, .tsv, .parquet or .tex file. Default: print it.")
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
    from rankwise.cli.output import emit
    from rankwise.io.atomic import check_output, write_text
    from rankwise.io.files import Files
    from rankwise.io.readers import read_segments
    from rankwise.io.writers import check_table_output
    from rankwise.measures.evaluation import check_request
    from rankwise.measures.measure import parse_measures

    named, baseline = name_runs(runs, baseline)
    inputs = [truth, *named.values(), items, history, segments]
    latex = out if out is not None and out.suffix.lower() == ".tex" else None
    if worst and per_query:
        raise SettingError("--worst and --per-query ask for different tables. Choose one.")
    if worst and len(named) < 2:
        raise SettingError("--worst needs another run to compare with. Give it with --baseline.")
    if latex is None:
        check_table_output(out, inputs)
    elif worst or per_query:
        raise SettingError("A .tex file holds only the means. Write this table to a .csv file.")
    else:
        check_output(latex, filter(None, inputs))
    parsed = parse_measures(measures)
    check_request(parsed, convention, test, truth=truth, items=items, history=history)

    text: dict[str, Any] = {"columns": columns, "encoding": encoding}
    as_log: dict[str, Any] = text | {"min_rating": min_rating}
    judged: rw.Judgments | rw.ClickLog
    if Files.of(truth, columns, encoding, part="ratings").holds_clicks():
        options.refuse_flags("for a click log", min_rating=min_rating, graded=graded)
        judged = rw.read_clicks(truth, events=events, **text)
    else:
        as_log["events"] = events
        judged = rw.read_judgments(truth, graded=graded, **as_log)
    comparison = rw.evaluate(
        judged,
        {name: rw.read_run(path, **text) for name, path in named.items()},
        parsed,
        segments=None if segments is None else read_segments(segments, **text),
        items=None if items is None else rw.read_items(items, distance=distance, **text),
        history=None if history is None else rw.read_interactions(history, **as_log),
        convention=convention,
        baseline=baseline,
        test=test,
        seed=seed,
        threads=threads,
    )

    if out is None and sys.stdout.isatty() and not (per_query or worst):
        print(comparison)
        return
    for remark in comparison.notes():
        say(remark)
    if latex is not None:
        write_text(latex, comparison.to_latex())
    elif worst:
        emit(comparison.worst(worst), out)
    else:
        emit(comparison.per_query() if per_query else comparison.to_frame(), out)
