"""`rankwise audience`"""

from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options
from rankwise.core.progress import note


def audience(
    model: options.ModelFile,
    item: Annotated[str, Argument(metavar="ITEM", help="The item's id.")],
    n: Annotated[int, Option("-n", help="How many users to list.")] = 100,
    out: options.OutTable = None,
    threads: options.Threads = None,
) -> None:
    """List the users most likely to want an item, and say how many of them will."""
    from rankwise.audiences import audience_in
    from rankwise.cli.inputs import load_pipeline
    from rankwise.cli.output import emit
    from rankwise.io.writers import check_table_output

    check_table_output(out, [model])
    pipeline = load_pipeline(model, threads)
    found = audience_in(pipeline, item, n, threads)
    if found.takers is not None:
        note(
            f"In {pipeline.stage.task.about}, about {found.takers:,.1f} of these "
            f"{len(found.users):,} users will want it, and {found.takers_in_all:,.1f} of all."
        )
    emit(found.users, out)
