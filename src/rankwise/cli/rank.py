"""`rankwise rank`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rankwise.cli import options


def rank(
    model: options.ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(
            metavar="[DATA]...", help="Documents for a ranker, or a recommender's new events."
        ),
    ] = None,
    n: Annotated[
        int | None,
        Option("-n", help="Each list's length. Default: a recommender's 20, or all documents."),
    ] = None,
    out: options.OutTable = None,
    users: Annotated[Path | None, Option("--users", help="List only these users.")] = None,
    only: Annotated[Path | None, Option("--only", help="List only these items.")] = None,
    exclude: Annotated[Path | None, Option("--exclude", help="Never list these items.")] = None,
    exclude_tags: Annotated[
        list[str] | None,
        Option("--exclude-tag", metavar="TAG", help="Never list items with this tag. Repeat it."),
    ] = None,
    keep_seen: Annotated[bool, Option("--keep-seen", help="List seen items too.")] = False,
    max_per_group: Annotated[
        int | None, Option("--max-per-group", help="The most items from one group in a list.")
    ] = None,
    items: options.ItemsFile = None,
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
    from rankwise.core.limits import require_list_length
    from rankwise.formats.loading import load, ranking_model
    from rankwise.io.writers import check_table_output
    from rankwise.recommenders import Recommender

    files = {"users": users, "only": only, "exclude": exclude, "items": items}
    check_table_output(out, [model, *(data or []), *files.values(), feature_names], run=True)
    n = None if n is None else require_list_length(n)
    ranker = ranking_model(load(model, threads=threads))
    inputs = Inputs(columns, encoding, features, ignore, feature_names)
    request: dict[str, Any] = {"keep_seen": keep_seen, "max_per_group": max_per_group}
    if not isinstance(ranker, Recommender):
        unused = files | request | {"exclude_tag": exclude_tags, "cluster": cluster}
        refuse_flags("for a search model", **unused)
        emit(ranker.rank(inputs.documents(data) if data else None, n), out)
        return
    request |= {
        "data": inputs.events(data, ranker),
        "n": n,
        "users": inputs.ids(users, "user"),
        "only": inputs.ids(only, "item"),
        "exclude": inputs.ids(exclude, "item"),
        "exclude_tags": exclude_tags or (),
        "items": inputs.items(items, "cosine", group),
    }
    if cluster is None:
        emit(ranker.rank(**request), out)
        return
    from rankwise.cluster import Cluster

    with Cluster(cluster, threads=threads) as workers:
        emit(workers.rank(ranker, **request), out)
