"""The lines of a shop's orders that are no purchase: returns, and orders that fell through."""

import re

import numpy as np
import polars as pl

from rankwise.core.types import Singles
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import present_text
from rankwise.data.tables.table import Table, blanks

_FELL_THROUGH = "cancel|refund|return|void|fail|declin|reject|chargeback|fraud|abandon"
_NOT_QUITE = r"(^|[^a-z])(no|not|non|never)([^a-z]|$)|^(not|non|un)|partial"
_FALSE = ["0", "0.0", "false", "f", "no", "n"]


def drop_empty_lines(table: Table) -> None:
    """Drop the lines that neither add a purchase nor take one back."""
    if "quantity" in table and "event" not in table:
        table.drop(_quantities(table) == 0, "left out for a quantity of 0")
    if "status" not in table or (order := baskets(table)) is None:
        return
    # An order that is listed once, in its final state, takes nothing back from any other order.
    cancelled = _is_cancelled(table)
    lines = pl.DataFrame({"order": order, "item": table["item"], "cancelled": cancelled})
    never_stood = lines.select(pl.col("cancelled").all().over("order", "item")).to_series()
    table.drop(never_stood & order.is_not_null(), "left out as cancelled")


def signed_quantities(table: Table) -> Singles:
    """Return each row's quantity, or 1 if the table has none. That of a return is negative."""
    quantity = _quantities(table) if "quantity" in table else np.ones(len(table), np.float32)
    if "status" in table:
        returned = np.where(abs(quantity) > 0, abs(quantity), np.inf)
        quantity = np.where(_is_cancelled(table).to_numpy(), -returned, quantity)
    return quantity


def _quantities(table: Table) -> Singles:
    """A cell that is no number is blank, since a quantity matters only beside a return."""
    cells = table["quantity"]
    if cells.dtype == pl.String:
        digits = cells.str.extract(r"(\d+([.,]\d+)?)").str.replace(",", ".")
        size = digits.cast(pl.Float32, strict=False)
        cells = (-size).zip_with(cells.str.contains(r"^[-−(]\s*\d|\d-$").fill_null(False), size)
    if not cells.dtype.is_numeric():
        return np.full(len(table), np.nan, np.float32)
    return cells.cast(pl.Float32).to_numpy()


def _is_cancelled(table: Table) -> pl.Series:
    """Read a status in words, or a column such as is_returned or cancelled_at."""
    cells = table["status"]
    if cells.dtype.is_nested():
        return pl.repeat(False, len(table), eager=True)
    cells = cells.cast(pl.String)
    if (order := baskets(table)) is not None:  # some shops give it on an order's first line only
        lines = pl.DataFrame({"order": order, "status": cells.replace("", None)})
        filled = pl.col("status").forward_fill().over("order")
        cells = lines.select(pl.when(order.is_null()).then("status").otherwise(filled)).to_series()
    distinct = cells.drop_nulls().unique()
    words = present_text(distinct).str.to_lowercase()
    cancelled = words.str.contains(_FELL_THROUGH) & ~words.str.contains(_NOT_QUITE)
    name = plain(table.roles["status"])
    if re.search(_FELL_THROUGH, name) and not name.endswith("status"):
        cancelled = ~words.is_in(_FALSE) & ~words.str.contains(f"{_NOT_QUITE}|^0000-")
    return cells.is_in(distinct.filter(cancelled).implode()).fill_null(False)


def baskets(table: Table) -> pl.Series | None:
    """Return each row's basket or order, with null where it has none."""
    if "basket" not in table or table["basket"].dtype.is_nested():
        return None
    return table["basket"].set(blanks(table["basket"]), None)
