"""`rankwise similar`"""

from typing import Annotated

from typer import Argument

from rankwise.cli import options
from rankwise.core.errors import SettingError


def similar(
    model: options.ModelFile,
    items: Annotated[
        list[str] | None, Argument(metavar="[ITEM]...", help="Item ids. Default: every item.")
    ] = None,
    n: options.Length = 20,
    out: options.OutTable = None,
    only: options.Only = None,
    exclude: options.Exclude = None,
    exclude_tags: options.ExcludeTags = None,
    max_per_group: options.MaxPerGroup = None,
    min_distance: options.MinDistance = None,
    boost: options.Boost = None,
    pin: options.Pin = None,
    item_table: options.ItemsFile = None,
    distance: options.Distance = "cosine",
    group: options.Group = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """List the items that are most like each item."""
    from rankwise.cli.inputs import Inputs, RuleFlags, load_pipeline
    from rankwise.cli.output import emit
    from rankwise.data.coerce import as_ids
    from rankwise.io.writers import check_table_output
    from rankwise.pipeline.request import Request

    flags = RuleFlags(only, exclude, exclude_tags, max_per_group, min_distance, boost, pin)
    check_table_output(out, [model, item_table, *flags.files], run=True)
    pipeline = load_pipeline(model, threads)
    if pipeline.stage.serves != "users":
        raise SettingError(f"{model} is a search model, and knows no items. Give a recommender.")
    inputs = Inputs(columns, encoding)
    pipeline = pipeline.with_items(inputs.items(item_table, distance, group, pipeline.stage.items))
    wanted = as_ids(items, "item") if items else pipeline.stage.catalogue
    request = Request(n=n, similar_to=wanted, rules=flags.read(inputs))
    emit(pipeline.answer(request, threads).run, out)
