"""Variants of one product, such as its sizes, which are learned and listed as their parent."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from rankwise.core.stored import Stored, require
from rankwise.data.ids import Ids, id_text, typed_ids
from rankwise.data.tables.columns import column_called
from rankwise.data.tables.numbers import present_text
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class Variants(Stored, kind="variants"):
    """The `parent` of each of some items, as text, and the `column` of the items that named it."""

    column: str
    ids: Ids
    parent: pl.Series

    @staticmethod
    def of(table: Table, name: str) -> "Variants":
        """Read a table of items. One with a blank parent is its own."""
        column = column_called(name, table.frame.columns)
        if column is None or table.frame[column].dtype.is_nested():
            raise table.lacks(f"column {name!r} of ids", "Give --parent one of them.")
        item = id_text(table.ids("item"))
        parent = present_text(id_text(table.frame[column])).str.replace(r"^(\d+)\.0$", "${1}")
        pairs = pl.DataFrame({"item": item, "parent": parent})
        pairs = pairs.filter(pl.col("item") != pl.col("parent")).unique(maintain_order=True)
        twice = pairs["item"].filter(pairs["item"].is_duplicated())
        table.refuse(item.is_in(twice.to_list()), item, "the item {} has two parents. Give it one.")
        problem = "the parent {} has a parent of its own. Name that one for all its variants."
        table.refuse(parent.is_in(pairs["item"].to_list()).fill_null(False), parent, problem)
        return Variants(column, Ids(pairs["item"]), pairs["parent"])

    def parents_of(self, items: pl.Series) -> pl.Series:
        """Return each item's parent, or else the item itself.

        >>> variants = Variants("product", Ids.of(["7-S", "7-M"]), pl.Series(["7", "7"]))
        >>> variants.parents_of(pl.Series(["7-M", "8"])).to_list()
        [7, 8]
        """
        return typed_ids(id_text(items).replace(self.ids.text, self.parent))

    def parent_of(self, item: Any) -> Any:
        return self._by_id.get(str(item), item)

    def folded(self, table: Table) -> Table:
        """Return a table of items in which each variant's row describes its parent."""
        parents = self.parents_of(table.ids("item")).alias(table.roles["item"])
        unused = {self.column} - {*table.roles.values()}
        return replace(table, frame=table.frame.with_columns(parents).drop(unused, strict=False))

    @cached_property
    def _by_id(self) -> dict[str, str]:
        return dict(zip(self.ids.text, self.parent, strict=True))

    def verify(self) -> None:
        require(len(self.ids) == len(self.parent), "the variants do not fit their parents")
