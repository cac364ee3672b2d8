"""`rankwise similar`"""

from typing import Annotated

from typer import Argument, Option

from rankwise.cli import options


def similar(
    model: options.ModelFile,
    items: Annotated[
        list[str] | None, Argument(metavar="[ITEM]...", help="Item ids. Default: every item.")
    ] = None,
    n: Annotated[int, Option("-n", help="Each list's length.")] = 20,
    out: options.OutTable = None,
    threads: options.Threads = None,
) -> None:
    """List the items that are most like each item."""
    from rankwise.cli.output import emit
    from rankwise.core.errors import SettingError
    from rankwise.formats.loading import load, ranking_model
    from rankwise.io.writers import check_table_output
    from rankwise.recommenders import Recommender

    check_table_output(out, [model], run=True)
    recommender = ranking_model(load(model, threads=threads))
    if not isinstance(recommender, Recommender):
        raise SettingError(f"{model} is a search model, and knows no items. Give a recommender.")
    emit(recommender.similar(items or None, n), out)
