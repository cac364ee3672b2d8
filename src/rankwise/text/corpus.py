"""Documents as text, with their own numbers and categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Frame, Singles
from rankwise.data.catalogue.items import Items, Tags, items_of
from rankwise.data.ids import Ids, id_text
from rankwise.data.search.categories import category_text
from rankwise.data.tables.availability import availability
from rankwise.data.tables.columns import ITEMS, Columns, column_called
from rankwise.data.tables.documents import Names, listed
from rankwise.data.tables.items import with_named
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import may_be_prices, present_text, prices
from rankwise.data.tables.table import Table
from rankwise.data.tables.tags import tags_from_cells
from rankwise.data.tables.times import AmbiguousDatesError, times

_USUAL = {**ITEMS.usual, "text": ["text", "contents", "body"]}
CORPUS = replace(ITEMS, what="documents' text", usual=_USUAL, unheaded=["item", "text"])

# Columns that people search by, though they may hold only digits.
_CODE = re.compile(r".*(sku|isbn|ean|upc|gtin|mpn|code)\d*|(part|model|serial)(no|number)?")
_ID = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")
_DATE = r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?|[a-z]{3,9})[-/. ](\d\d?,?|[a-z]{3,9})[-/. ]\d{4})"
_DATE += r"([ t]\d\d?:.*)?$"
_MOST_CATEGORIES = 1000
_LEAST_REPEATS = 5  # documents to a category, on average


class Layout(NamedTuple):
    """The columns that are searched, and those that are features. One may be text and category."""

    fields: Sequence[str]
    numbers: Sequence[str]
    categories: Sequence[str]


class Choices(NamedTuple):
    """What the user said of the columns, by the flags of these names."""

    text: Names = None
    features: Names = None
    ignore: Names = None
    categorical: Names = None


@dataclass(frozen=True, eq=False)
class Corpus:
    """One row for each document.

    Attributes:
        items: Their ids, and the titles, tags, groups and availability that rules go by.
        fields: The columns of text. The first is the title, if there is one.
        attributes: The columns of numbers and of categories.
        vectors: Those that the documents bring, with length 1, or 0 for one that brings none.
    """

    items: Items
    layout: Layout
    fields: dict[str, pl.Series]
    attributes: dict[str, pl.Series]
    vectors: Singles | None

    @staticmethod
    def from_frame(
        frame: Frame,
        layout: Layout | Choices | None = None,
        *,
        group: str | None = None,
        columns: Columns = None,
    ) -> "Corpus":
        """Build from a frame with an id and any other columns.

        >>> Corpus.from_frame({"id": [1, 2], "title": ["Mug", "Jug"], "price": [4, 9]}).layout
        Layout(fields=['title'], numbers=['price'], categories=[])
        """
        return Corpus.of(Table.of(frame, CORPUS, with_named(columns, group=group)), layout)

    @staticmethod
    def of(table: Table, layout: Layout | Choices | None) -> "Corpus":
        """Build from a table. A model gives its `Layout`, of which any column may be absent."""
        if table["item"].is_duplicated().any():
            is_first = table.frame.to_struct().is_first_distinct()
            table.drop(~is_first, "repeated")
        ids = table.ids("item")
        problem = "the document {} appears again, with other values. Give it one row."
        table.refuse(~ids.is_first_distinct(), ids, problem)
        if not isinstance(layout, Layout):
            layout = _layout_of(table, layout or Choices())
        fields = {name: _text(table, name) for name in layout.fields}
        attributes = {name: _numbers(table, name) for name in layout.numbers}
        attributes |= {name: category_text(_text(table, name)) for name in layout.categories}
        tags = None
        if "tags" in table:
            tags = Tags(*tags_from_cells(table, np.arange(len(ids), dtype=np.int32), len(ids)))
        items = Items(
            Ids(ids),
            tags,
            titles=_text(table, table.roles["title"]) if "title" in table else None,
            groups=present_text(table["group"]) if "group" in table else None,
            available=availability(table),
            numbers={name: attributes[name].to_numpy() for name in layout.numbers} or None,
        )
        return Corpus(items, layout, fields, attributes, unit_vectors(table, "item"))

    @staticmethod
    def of_items(items: Items, layout: Layout) -> "Corpus":
        """Take items' titles for their first field."""
        blank = Corpus.from_frame({"item": items.ids.values}, layout)
        titles = {} if items.titles is None else {layout.fields[0]: items.titles}
        return replace(blank, items=items, fields=blank.fields | titles)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def ids(self) -> Ids:
        return self.items.ids


def unit_vectors(table: Table, key: str) -> Singles | None:
    """Return the table's column of vectors, each with length 1. `key` is the role of its ids."""
    if "vector" not in table:
        return None
    roles = {"item": table.roles[key], "vector": table.roles["vector"]}
    vectors = items_of(replace(table, roles=roles), "cosine", None, None, None).vectors
    return None if vectors is None or not vectors.any() else unit_length(vectors)


def unit_length(vectors: Singles) -> Singles:
    length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return np.asarray(vectors / np.where(length > 0, length, 1).astype(np.float32)[:, None])


def _layout_of(table: Table, said: Choices) -> Layout:
    text, features, ignored, categorical = (
        list(dict.fromkeys(table.column(name, f"--{flag}") for name in listed(names)))
        for flag, names in said._asdict().items()
    )
    others = [table.roles.get(role) for role in ("item", "vector", "available")]
    first = [table.roles[role] for role in ("title", "text", "tags", "group") if role in table]
    usable = list(dict.fromkeys([*first, *table.other_columns, *features]))
    usable = [
        name for name in usable if name not in ignored and (name in features or name not in others)
    ]
    kinds = {name: _kind_of(table, name) for name in usable}
    fields = text or [name for name in usable if kinds[name] == "text"]
    if not fields:
        raise table.lacks("column of text", "Name the ones to search with --text.")
    wanted = [name for name in features or usable if name not in categorical]
    counted = [name for name in wanted if kinds.get(name) == "number" and name not in fields]
    categories = [
        name
        for name in wanted
        if name not in counted and (name in features or _is_category(table, name, kinds[name]))
    ]
    return Layout(fields, counted, [*categorical, *categories])


def _kind_of(table: Table, name: str) -> str:
    """Return "text", "number", "id", or "unused" for a column of addresses, objects or blanks."""
    dtype = table.frame[name].dtype
    if (dtype.is_nested() and dtype != pl.List(pl.String)) or dtype in (pl.Object, pl.Binary):
        return "unused"
    sample = present_text(_text(table, name).drop_nulls().head(200)).drop_nulls()
    if not len(sample) or 2 * sample.str.contains(r"^(https?:)?//\S*$").sum() > len(sample):
        return "unused"
    if name in (table.roles.get("title"), table.roles.get("text")) or _CODE.fullmatch(plain(name)):
        return "text"
    if _ID.fullmatch(name):
        return "id"
    try:
        is_possible = sample.str.contains(_DATE).all() or may_be_prices(table, name)
        return "number" if is_possible and _numbers(table, name).count() else "text"
    except AmbiguousDatesError:  # the user can settle these
        raise
    except InputError:
        return "text"


def _is_category(table: Table, name: str, kind: str) -> bool:
    if kind not in ("text", "id") or name in (table.roles.get("title"), table.roles.get("text")):
        return False
    filled = _text(table, name).drop_nulls()
    return 1 < filled.n_unique() <= min(_MOST_CATEGORIES, len(filled) / _LEAST_REPEATS)


def _text(table: Table, name: str) -> pl.Series:
    """Return a column as text, with null for a blank. An absent column is all blank."""
    column = column_called(name, table.frame.columns)
    if column is None and plain(name) in CORPUS.usual["title"]:
        column = table.roles.get("title")
    if column is None:
        return pl.Series(name, [None] * len(table), pl.String)
    cells = table.frame[column]
    if cells.dtype == pl.List(pl.String):
        cells = cells.list.join(", ")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise InputError(f"The column {column!r} of {table.source} does not hold text.")
    text = id_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    return text.str.strip_chars().replace("", None)


def _numbers(table: Table, name: str) -> pl.Series:
    """A date counts in days, and a price may have its currency's sign."""
    text = _text(table, name)
    own = replace(table, frame=text.alias(name).to_frame(), roles={"time": name})
    if text.count() and text.drop_nulls().head(200).str.contains(_DATE).all():
        return times(own).cast(pl.Date).cast(pl.Int32).cast(pl.Float32)
    return pl.Series(prices(own, name), nan_to_null=True)
