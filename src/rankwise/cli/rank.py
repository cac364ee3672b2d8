"""`rankwise rank`"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.options import refuse_flags
from rankwise.core.errors import InputError, collected_warnings
from rankwise.core.limits import require_list_length
from rankwise.core.progress import note


def rank(
    model: options.ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(
            metavar="[DATA]...",
            help="Queries, documents for a ranker, or a recommender's new events.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        Option("-n", help="Each list's length. Default: a recommender's 20, or all documents."),
    ] = None,
    out: options.OutTable = None,
    users: Annotated[Path | None, Option(help="List only these users.")] = None,
    hits: Annotated[
        Path | None, Option("--run", help="Your own engine's run, to re-rank from its text.")
    ] = None,
    only: options.Only = None,
    exclude: options.Exclude = None,
    exclude_tags: options.ExcludeTags = None,
    keep_seen: Annotated[bool, Option("--keep-seen", help="List seen items too.")] = False,
    max_per_group: options.MaxPerGroup = None,
    min_distance: options.MinDistance = None,
    boost: options.Boost = None,
    pin: options.Pin = None,
    value: Annotated[
        str | None, Option(metavar="COLUMN", help="Order by chance times this column of the items.")
    ] = None,
    budget: Annotated[
        float | None, Option(help="The share of a list's accuracy that --value may cost.")
    ] = None,
    truth: Annotated[
        Path | None, Option(help="Held-out data, on which to say what the rules cost.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add a column that says why each item is listed.")
    ] = False,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    features: options.FeatureColumns = None,
    ignore: options.IgnoreColumns = None,
    feature_names: options.FeatureNames = None,
    cluster: options.Cluster = None,
    threads: options.Threads = None,
) -> None:
    """Write each user's or query's list, as query, item, rank and score."""
    from rankwise.cli.inputs import Inputs, RuleFlags, load_pipeline
    from rankwise.cli.output import emit
    from rankwise.io.atomic import is_stream
    from rankwise.io.writers import check_table_output
    from rankwise.pipeline.request import Request

    flags = RuleFlags(only, exclude, exclude_tags, max_per_group, min_distance, boost, pin)
    files = [model, *(data or []), users, hits, *flags.files, truth, items, feature_names]
    is_folder = out and not out.suffix and not is_stream(out) and out.parent != Path("/dev")
    folder = out if cluster is not None and is_folder else None
    if folder is None:
        check_table_output(out, files, run=True)
    else:
        from rankwise.cluster.folders import check_folder

        check_folder(folder, files)
        refuse_flags("for a folder of lists", truth=truth)
    if n is not None:
        require_list_length(n)
    if out is not None and out.name.lower().endswith((".trec", ".trec.gz")):
        refuse_flags("for a .trec file, which has no column for it", explain=explain)
    pipeline = load_pipeline(model, threads, mapped=cluster is not None)
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    rules = flags.read(inputs) | ({} if value is None else {"value": value})
    if value is None:
        refuse_flags("without --value", budget=budget)
    if not rules:
        refuse_flags("without a rule to cost", truth=truth)
    pipeline = pipeline.with_items(inputs.items_for(pipeline, items, distance, group, value))
    given_data = inputs.request_data(data, pipeline)
    asked = Request(given_data, n, inputs.ids(users, "user"), run=inputs.run(hits))
    min_rating = pipeline.stage.reading.least_like if pipeline.stage.serves == "users" else None
    held = None if truth is None else rw.read_judgments(truth, min_rating=min_rating, **inputs.text)

    def request_for(*, explain: bool = False, **given: Any) -> Request:
        given |= {"budget": budget} if "value" in given else {}
        return replace(asked, rules={"keep_seen": keep_seen} | given, explain=explain)

    def lists(**given: Any) -> rw.Run:
        if workers is not None:
            return workers.lists(pipeline, request_for(**given))
        return pipeline.answer(request_for(**given), threads).run

    if cluster is not None:
        rw.Cluster.require_suits(pipeline)
    with nullcontext() if cluster is None else rw.Cluster(cluster, threads=threads) as workers:
        if workers is not None and folder is not None:
            workers.lists_to(folder, pipeline, request_for(**rules, explain=explain))
            return
        run = lists(**rules, explain=explain)
        if held is not None:
            _say_cost(lists, rules, run, held, n or int(run.lengths.max(initial=1)))
    emit(run, out)


def _say_cost(
    rank: Callable[..., "rw.Run"],
    rules: dict[str, Any],
    ruled: "rw.Run",
    truth: "rw.Judgments",
    n: int,
) -> None:
    """Say how nDCG@n changes with each rule, over the judged queries that were ranked."""
    from rankwise.measures.measure import Measure
    from rankwise.rules.cost import ALL, cost_of_rules, of_ranked_queries

    judged = of_ranked_queries(truth, ruled)
    if not len(judged):
        raise InputError("--truth judges none of the lists. Check that the ids match.")
    measure = Measure.parse(f"ndcg@{n}")
    with collected_warnings():  # the ruled lists have given each of them
        costs = cost_of_rules(rank, rules, ruled, judged, measure.text)
    plain, *others = costs.iter_rows(named=True)
    note(f"With no rules, {measure.heading} is {plain['value']:.4f} over {len(judged):,} lists.")
    for row in others if plain["value"] else []:
        flag = "--" + row["run"].replace("_", "-").replace("tags", "tag")
        which = ALL if row["run"] == ALL else f"{flag} alone"
        change, low, high = (
            (row[end] or 0) / plain["value"] for end in ("difference", "low", "high")
        )
        interval = "" if row["low"] is None else f" (95% interval {low:+.1%} to {high:+.1%})"
        note(f"With {which} it is {row['value']:.4f}: {change:+.1%}{interval}.")
