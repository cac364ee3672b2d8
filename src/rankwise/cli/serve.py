"""`rankwise serve`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rankwise as rw
from rankwise.cli import options
from rankwise.serve.limits import Limits


def serve(
    model: options.ModelFile,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 serves other machines.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="RANKWISE_TOKEN", help="Require this bearer token.")
    ] = None,
    workers: Annotated[
        int, Option(min=1, max=256, help="Processes that answer, one for each core.")
    ] = 1,
    watch: Annotated[
        bool, Option("--watch", help="Take up the model and --items whenever they change.")
    ] = False,
    log: Annotated[
        Path | None, Option(help="Add each served list to this JSON Lines file.")
    ] = None,
    store: Annotated[
        str | None,
        Option(
            envvar="RANKWISE_STORE",
            help="Keep events, items and lists in this SQLite file, or at this PostgreSQL URL.",
        ),
    ] = None,
    arms: Annotated[
        list[str] | None,
        Option("--arm", metavar="NAME=MODEL", help="An experiment's arm, or NAME=strength:0.5."),
    ] = None,
    shares: Annotated[
        list[str] | None,
        Option("--share", metavar="NAME=SHARE", help="An arm's share of users. Default: even."),
    ] = None,
    interleave: Annotated[
        bool, Option("--interleave", help="Give everyone a team draft of two arms' lists.")
    ] = False,
    experiment: Annotated[
        str | None, Option(help="Its name. A new one assigns the users afresh.")
    ] = None,
    explore: Annotated[
        float, Option(help="The share of places for items with little exposure.")
    ] = 0.0,
    drain: Annotated[
        int, Option(min=0, help="Seconds to answer on after SIGTERM, failing /ready.")
    ] = 0,
    keep_alive: Annotated[
        int, Option(min=1, help="Seconds for which an idle connection stays open.")
    ] = 5,
    max_n: Annotated[int, Option(min=1, help="The longest list to give.")] = Limits.n,
    max_body: Annotated[int, Option(min=1, help="The largest body, in bytes.")] = Limits.body,
    max_lists: Annotated[
        int, Option(min=1, help="The most users or queries in one request.")
    ] = Limits.lists,
    max_rows: Annotated[
        int, Option(min=1, help="The most documents or listed items in one request.")
    ] = Limits.rows,
    items: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Serve a model over HTTP, with a page for looking at it."""
    from rankwise.core.extras import require_extra

    require_extra("serve", "Serving")
    from rankwise.experiments.assignment import CONTROL, parse_shares
    from rankwise.serve.guards import checked_token
    from rankwise.serve.log import check_log
    from rankwise.serve.options import Options
    from rankwise.serve.ports import allowed_hosts, bound_socket
    from rankwise.serve.releases import Watcher
    from rankwise.serve.supervisor import Supervisor
    from rankwise.serve.trial import Trial, parse_arms

    token, others = checked_token(token), parse_arms(arms or [])
    trial = Trial.of(others, parse_shares(shares or []), interleave, experiment, model)
    models = {CONTROL: model} | {arm: own for arm, own in others.items() if isinstance(own, Path)}
    if log is not None:
        check_log(log)
    limits = Limits(max_n, max_body, max_lists, max_rows)
    if items is None:
        options.refuse_flags("without --items", group=group)

    def read_items(copy: Path) -> Any:
        if items is None:
            return None
        from rankwise.cli.inputs import Inputs
        from rankwise.pipeline.pipeline import pipeline_of

        pipeline = pipeline_of(rw.load(copy, mapped=True))
        return Inputs(columns, encoding).items_for(pipeline, items, distance, group)

    watcher = Watcher([*models.values(), *filter(None, [items])], follows_changes=watch)
    with bound_socket(host, port) as bound:
        hosts = allowed_hosts(bound, token, store is not None)
        how = Options(limits, token, log, store, hosts, trial, explore)
        if store is not None:
            from rankwise.store.store import Store

            with Store(store, create=True):
                pass
        Supervisor(
            models,
            read_items,
            watcher,
            bound,
            how,
            workers=workers,
            drain=drain,
            keep_alive=keep_alive,
        ).run()
