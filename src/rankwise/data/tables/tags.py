"""Tags from text cells, list cells, or a 0/1 column for each tag."""

import numpy as np
import polars as pl

from rankwise.core.ragged import offsets_of
from rankwise.core.types import Codes
from rankwise.data.ids import Ids
from rankwise.data.items import Tags
from rankwise.data.tables.table import Table

_UNTAGGED = ["", "(no genres listed)"]
_FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}


def tags_from_cells(cells: pl.Series, item: Codes, items: int) -> Tags:
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    lists = cells if isinstance(cells.dtype, pl.List) else _split(cells.cast(pl.String))
    pairs = pl.DataFrame({"item": item, "tag": lists}).explode("tag")
    return _tags(pairs, items)


def tags_from_flags(table: Table, item: Codes, items: int) -> Tags | None:
    """Each column of only 0 and 1 is a tag, provided that there are several."""
    parts = []
    for name in table.other_columns:
        if table.frame[name].dtype.is_nested():
            continue
        text = table.frame[name].cast(pl.String).str.to_lowercase().replace("", None)
        if text.null_count() < len(text) and text.is_in(list(_FLAGS)).all():
            marked = text.replace_strict(_FLAGS, default=False).to_numpy()
            parts.append(pl.DataFrame({"item": item[marked]}).with_columns(tag=pl.lit(name)))
    if len(parts) < 2:
        return None
    # MovieLens 100K marks a film with no genres in a column called unknown.
    return _tags(pl.concat(parts).filter(pl.col("tag") != "unknown"), items)


def _split(text: pl.Series) -> pl.Series:
    """Split on |, or else on commas. A tag that has a comma between bars stays whole everywhere."""
    text = text.str.strip_chars()
    barred = text.str.contains("|", literal=True)
    between_bars = text.filter(barred).str.split("|").explode().str.strip_chars().unique()
    cell = pl.col("cell")
    printed_list = cell.str.extract_all(r"""'[^']*'|"[^"]*\"""").list.eval(
        pl.element().str.slice(1).str.head(-1)
    )
    parts = (
        pl.when(cell.str.contains(r"""^\[\s*(['"].*['"]\s*)?\]$"""))
        .then(printed_list)
        .when(barred | text.is_in(between_bars.implode()))
        .then(cell.str.split("|"))
        .otherwise(cell.str.split(","))
    )
    return text.to_frame("cell").select(parts).to_series()


def _tags(pairs: pl.DataFrame, items: int) -> Tags:
    pairs = pairs.with_columns(pl.col("tag").cast(pl.String).str.strip_chars())
    pairs = pairs.filter(~pl.col("tag").str.to_lowercase().is_in(_UNTAGGED)).unique()
    names, tag = Ids.encode(pairs["tag"], sort=True)
    item = pairs["item"].to_numpy()
    return Tags(names, offsets_of(np.bincount(item, minlength=items)), tag[np.lexsort((tag, item))])
