"""Whether an item can be listed, from a table's columns of stock, availability or status."""

import numpy as np
import polars as pl

from rankwise.core.types import Singles
from rankwise.data.tables import names as usual
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import MISSING
from rankwise.data.tables.table import Table, is_compound

# A cell's words, without case, spaces or punctuation. Yes and no answer the column's name.
_YES, _NO = "true|yes|y|t|x|on", "false|no|n|f|off"
_AVAILABLE = (
    "instock|available|active|live|publish(ed)?|enabled|listed|(on|for)sale|(low|limited)stock"
    "|limitedavailability|pre(order|sale)|(on)?backorder|madetoorder|onlineonly"
)
_GONE = (
    "(outof|no|notin)stock|sold(out)?|(un|not)available|inactive|disabled|discontinued|retired"
    "|archived|deleted|removed|(de|un)listed|unpublished|draft|hidden|expired|withdrawn|recalled"
    "|banned|blocked|instoreonly"
)
_NUMBER = r"^[-+]?\d[\d.,]*$"


def availability(table: Table) -> Singles | None:
    """Return 1 for each row that can be listed, 0 for one that cannot, and NaN where it is blank.

    Any of the table's columns can rule a row out, unless the caller named one.

    >>> from rankwise.data.tables.columns import ITEMS
    >>> rows = {"item": [1, 2, 3], "stock": [4, 0, 7], "status": ["active", "active", "Archived"]}
    >>> availability(Table.of(rows, ITEMS)).tolist()
    [1.0, 0.0, 0.0]
    """
    if "available" not in table:
        return None
    columns, named = [table.roles["available"]], "available" in table.named
    if not named:
        columns += [name for name in table.other_columns if plain(name) in usual.AVAILABILITY]
    read = {name: _of_column(table, name, named) for name in columns}
    said = {name: values for name, values in read.items() if values is not None}
    if not said:
        del table.roles["available"]
        return None
    table.roles["available"] = next(iter(said))
    for name in list(said)[1:]:
        table.note(f"{name} also says what is available")
    return np.asarray(np.fmin.reduce(list(said.values())), np.float32)


def _of_column(table: Table, column: str, named: bool) -> Singles | None:
    """Return None for a column that only has such a name, as `published` does when it is a year."""
    cells, name = table.frame[column], plain(column)
    if is_compound(cells):
        return None
    text = cells.cast(pl.String).str.strip_chars().str.to_lowercase()
    blank = text.is_in(MISSING).fill_null(True).to_numpy()
    words = text.str.replace_all(r"^https?://schema\.org/|[\W_]", "")
    yes = 0 if name in usual.UNAVAILABLE else 1
    values = np.full(len(table), np.nan, np.float32)
    for meaning, spellings in [(1, _AVAILABLE), (0, _GONE)]:
        values[words.str.contains(f"^({spellings})$").fill_null(False).to_numpy()] = meaning
    if name in usual.ITEM_STATUS and not named:  # its other words and codes may mean anything
        return None if np.isnan(values).all() else values
    for meaning, spellings in [(yes, _YES), (1 - yes, _NO)]:
        values[words.str.contains(f"^({spellings})$").fill_null(False).to_numpy()] = meaning

    is_number = text.str.contains(_NUMBER).fill_null(False)
    digits = text.filter(is_number).str.replace_all(r"[.,]0*$|^\+", "")
    if named or name in usual.STOCK or digits.is_in(["0", "1"]).all():
        is_above_zero = digits.str.contains(r"^[^-]*[1-9]") & ~digits.str.starts_with("-")
        values[is_number.to_numpy()] = np.where(is_above_zero.to_numpy(), yes, 1 - yes)
    unknown = np.isnan(values) & ~blank
    if not named and unknown.any() and np.isnan(values).all():
        return None
    problem = (
        f"cannot tell from {column} = {{}} whether the item is available. Write yes, no or a "
        "count, or ignore the column with --columns available=."
    )
    table.refuse(unknown, cells, problem)
    return values
