"""`rankwise rank`"""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rankwise.cli import options

if TYPE_CHECKING:
    from rankwise.data.run import Run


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
    users: Annotated[Path | None, Option("--users", help="List only these users.")] = None,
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
        str | None,
        Option("--value", metavar="COLUMN", help="Order by chance times this column of the items."),
    ] = None,
    budget: Annotated[
        float | None,
        Option("--budget", help="The share of a list's accuracy that --value may cost."),
    ] = None,
    truth: Annotated[
        Path | None, Option("--truth", help="Held-out data, on which to say what the rules cost.")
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
    from rankwise.cli.inputs import Inputs, refuse_flags
    from rankwise.cli.output import emit
    from rankwise.cli.rules import RuleFlags, say_cost
    from rankwise.core.limits import require_list_length
    from rankwise.formats.loading import load, ranking_model
    from rankwise.io.atomic import is_stream
    from rankwise.io.readers import read_judgments, read_run
    from rankwise.io.writers import check_table_output
    from rankwise.pipeline.pipeline import pipeline_of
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
    pipeline = pipeline_of(ranking_model(load(model, threads=threads, mapped=cluster is not None)))
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    rules = flags.read(inputs) | ({} if value is None else {"value": value})
    if value is None:
        refuse_flags("without --value", budget=budget)
    if not rules:
        refuse_flags("without a rule to cost", truth=truth)
    pipeline = pipeline.with_items(inputs.items_for(pipeline, items, distance, group, value))
    plain = Request(
        inputs.request_data(data, pipeline),
        n,
        inputs.ids(users, "user"),
        run=None if hits is None else read_run(hits, encoding=encoding),
        rules={"keep_seen": keep_seen},
    )
    min_rating = pipeline.stage.reading.least_like if pipeline.stage.serves == "users" else None
    held = None if truth is None else read_judgments(truth, min_rating=min_rating, **inputs.text)
    with ExitStack() as opened:
        workers = None
        if cluster is not None:
            from rankwise.cluster import Cluster

            Cluster.require_suits(pipeline)
            workers = opened.enter_context(Cluster(cluster, threads=threads))

        def request_for(*, explain: bool = False, **given: Any) -> Request:
            given |= {"budget": budget} if "value" in given else {}
            return replace(plain, rules={**plain.rules, **given}, explain=explain)

        def lists(**given: Any) -> "Run":
            if workers is not None:
                return workers.lists(pipeline, request_for(**given))
            return pipeline.answer(request_for(**given), threads).run

        if workers is not None and folder is not None:
            workers.lists_to(folder, pipeline, request_for(**rules, explain=explain))
            return
        run = lists(**rules, explain=explain)
        if held is not None:
            say_cost(lists, rules, run, held, n or int(run.lengths.max(initial=1)))
    emit(run, out)
