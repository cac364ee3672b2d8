"""What is known about each item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, require_choice
from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Frame, Mask, Offsets, PathLike, Singles
from rankwise.data.catalogue.encoder import EncodedText, Encoder
from rankwise.data.catalogue.variants import Variants
from rankwise.data.catalogue.words import Words
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.tables.columns import ITEMS, Columns, column_called
from rankwise.data.tables.documents import dense_values
from rankwise.data.tables.items import checked_matrix, item_fields, with_named
from rankwise.data.tables.table import Table

# The fields of `Items` that have one row for each item, which `taken` can pick from.
ROW_FIELDS = ["tags", "words", "vectors", "titles", "groups", "available"]


@dataclass(frozen=True, eq=False)
class Tags(Stored, kind="tags"):
    """Each item's distinct tags, as rising codes into `names`."""

    names: Ids
    offsets: Offsets
    tag: Codes

    def take(self, rows: Codes) -> "Tags":
        offsets, at = take_rows(self.offsets, rows)
        return Tags(self.names, offsets, self.tag[at])

    def having(self, tags: Codes) -> Mask:
        """Mark the items that have any of these tags."""
        marked = np.zeros(len(self.offsets) - 1, np.bool_)
        marked[row_of_each(self.offsets)[np.isin(self.tag, tags)]] = True
        return marked

    def to_lists(self) -> list[list[str]]:
        names = self.names.text.gather(self.tag).to_list()
        return [names[self.offsets[i] : self.offsets[i + 1]] for i in range(len(self.offsets) - 1)]

    def verify(self) -> None:
        require_codes("a tag", self.tag, len(self.names))
        require_offsets("the tag index", self.offsets, len(self.offsets) - 1, len(self.tag))


@dataclass(frozen=True, eq=False, repr=False)
class Items(Stored, kind="items"):
    """Items with their tags, words, vectors or distances, and perhaps titles and groups.

    Distances come from the first there is of `matrix`, `words`, `vectors` and `tags`. An item is
    untagged, and has no distances, if it has NaN on the diagonal, a zero vector, or none of those
    words or tags. An item is retired, and is in no list, where `available` is 0. NaN says nothing.
    `numbers` holds the table's other columns of numbers, such as a price, with NaN for a blank.
    """

    ids: Ids
    tags: Tags | None = None
    vectors: Singles | None = None
    matrix: Singles | None = None
    titles: pl.Series | None = None
    groups: pl.Series | None = None
    distance: str = "cosine"
    words: Words | None = None
    available: Singles | None = None
    numbers: dict[str, Singles] | None = None
    encoded: EncodedText | None = None
    variants: Variants | None = None

    def __post_init__(self) -> None:
        require_choice("distance", self.distance, ["cosine", "jaccard"])

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        distance: str = "cosine",
        group: str | None = None,
        text: str | None = None,
        encoder: PathLike | None = None,
        parent: str | None = None,
        like: "Items | None" = None,
        columns: Columns = None,
    ) -> "Items":
        """Build from a frame of ids with tags, text, vectors or distances.

        Args:
            frame: One row for each item, or several that each hold more of its tags or text.
            distance: "cosine", "jaccard", or "matrix" if the frame holds the distances.
            group: The column of each item's group, such as its artist or seller.
            text: The column, or several with commas between, whose words describe each item.
            encoder: A sentence encoder to download, or its folder. It makes vectors of the text.
            parent: The column of each variant's product. The items are then those products.
            like: A model's items. With no `text`, the columns that held their text are read.
            columns: Names columns outright, as a dict or as "item=sku,tags=labels".

        >>> Items.from_frame({"id": [1, 2], "genres": ["Crime|Drama", ""]})
        Items(2 items, 1 with distances)
        >>> Items.from_frame({"id": [1, 2], "title": ["Red mug", "Red teapot"]}, text="title")
        Items(2 items, 2 with distances)
        """
        named = with_named(columns, group=group, text=text)
        table = Table.of(frame, ITEMS, named)
        return items_of(table, distance, group, named.get("text"), like, encoder, parent)

    @staticmethod
    def from_vectors(vectors: Any, ids: "IdsLike | None" = None) -> "Items":
        """Build from a matrix with a row for each item. Ids are row numbers unless given."""
        rows = dense_values(vectors)
        if np.isnan(rows).any():
            raise InputError("The vectors hold NaN. Give an item with no vector a row of zeros.")
        return Items(Ids.along(ids, len(rows), "vectors"), vectors=rows)

    @staticmethod
    def from_matrix(distances: Any, ids: "IdsLike | None" = None) -> "Items":
        """Build from a symmetric matrix of distances. Ids are row numbers unless given."""
        matrix = dense_values(distances)
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"A matrix of distances must be square, not {matrix.shape}.")
        named = Ids.along(ids, len(matrix), "rows")
        return Items(named, matrix=checked_matrix(matrix, "The matrix"))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Items({len(self):,} items, {int(self.tagged.sum()):,} with distances)"

    @property
    def tagged(self) -> Mask:
        """Mark the items that have distances."""
        if self.matrix is not None:
            return ~np.isnan(self.matrix.diagonal())
        if self.words is not None:
            return np.diff(self.words.offsets) > 0
        if self.vectors is not None:
            return np.asarray(self.vectors.any(axis=1))
        if self.tags is not None:
            return np.diff(self.tags.offsets) > 0
        return np.zeros(len(self), np.bool_)

    @property
    def described(self) -> Mask:
        """Mark the items that have any tags, words or vector."""
        marked = np.zeros(len(self), np.bool_) if self.vectors is None else self.vectors.any(axis=1)
        for terms in filter(None, [self.tags, self.words]):
            marked |= np.diff(terms.offsets) > 0
        return np.asarray(marked)

    @cached_property
    def retired(self) -> Mask | None:
        """Mark the items that are not available, if there are any."""
        return None if self.available is None or self.available.all() else self.available == 0

    def aligned(self, ids: Ids) -> "Items":
        """Return a row for each of these ids, in their order. An absent item is untagged."""
        if ids is self.ids:
            return self
        rows = self.ids.find(ids)
        matrix = None
        if self.matrix is not None:
            matrix = self.matrix[np.ix_(rows, rows)]
            matrix[rows < 0] = matrix[:, rows < 0] = np.nan
        fields = {name: taken(getattr(self, name), rows) for name in ROW_FIELDS}
        numbers = self.numbers and {name: taken(own, rows) for name, own in self.numbers.items()}
        return replace(self, ids=ids, matrix=matrix, numbers=numbers, **fields)

    def to_frame(self) -> pl.DataFrame:
        """Return the column item, then whichever of title, tags, vector, group, available."""
        tags = None if self.tags is None else self.tags.to_lists()
        said = self.available
        columns = {
            "item": self.ids.values,
            "title": self.titles,
            "tags": None if tags is None else pl.Series(tags, dtype=pl.List(pl.String)),
            "vector": None if self.vectors is None else pl.Series(self.vectors),
            "group": self.groups,
            "available": None if said is None else pl.Series(said, nan_to_null=True) > 0,
        }
        return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    def verify(self) -> None:
        count = len(self)
        for terms in (self.tags, self.words):
            require(terms is None or len(terms.offsets) == count + 1, "tags do not fit items")
        if self.vectors is not None:
            require_finite("the item vectors", self.vectors, np.float32, count, None)
        if self.matrix is not None:
            fits = self.matrix.shape == (count, count) and self.matrix.dtype == np.float32
            require(fits, "the distance matrix does not fit the items")
        for column in (self.titles, self.groups, self.available, *(self.numbers or {}).values()):
            require(column is None or len(column) == count, "a column does not fit the items")


def taken(field: Any, rows: Codes) -> Any:
    """Return some rows of a field of `Items`. Row -1 is blank, which for a vector is zeros."""
    if isinstance(field, pl.Series):
        return field.gather(pl.Series(rows).scatter(np.flatnonzero(rows < 0), None))
    if isinstance(field, np.ndarray):
        cells = field[rows] if len(field) else np.empty((len(rows), *field.shape[1:]), field.dtype)
        cells[rows < 0] = np.nan if cells.ndim == 1 else 0
        return cells
    return None if field is None else field.take(rows)


def items_of(
    table: Table,
    distance: str,
    group: str | None,
    text: str | None,
    like: Items | None,
    encoder: PathLike | None = None,
    parent: str | None = None,
) -> Items:
    """Build items from a table, whether it came from a file or a frame."""
    variants = None if like is None else like.variants
    if variants is not None:
        parent = parent or column_called(variants.column, table.frame.columns)
    if parent is not None:
        variants = Variants.of(table, parent)
    if variants is not None:
        table = variants.folded(table)
    if text is None and like is not None and (by_text := like.words or like.encoded):
        usual = [column_called(name, table.frame.columns) for name in by_text.columns]
        text = ",".join(filter(None, usual))
    numbers = (None if like is None else like.numbers) or {}
    fields = item_fields(table, distance, group, text, numbers, has_variants=variants is not None)
    tags = fields.pop("tags", None)
    items = Items(**fields, tags=tags and Tags(*tags), variants=variants)
    if encoder is not None and items.words is None:
        raise InputError("An encoder needs the items' text. Name its column with --text.")
    if encoder is not None:
        return _encoded(items, table, Encoder.named(encoder))
    if like is not None and like.encoded is not None and items.words is not None:
        return _encoded(items, table, like.encoded.encoder)
    return items


def _encoded(items: Items, table: Table, encoder: Encoder) -> Items:
    """Put vectors of the items' text in place of its words."""
    assert items.words is not None
    columns, frame = items.words.columns, table.frame
    cells = [pl.col(n).list.join(" ") if frame[n].dtype.is_nested() else pl.col(n) for n in columns]
    rows = frame.select(text=pl.concat_str(cells, separator=" ", ignore_nulls=True))
    rows = rows.with_columns(item=items.ids.find(table.ids("item"))).unique(maintain_order=True)
    texts = rows.group_by("item").agg(pl.col("text").str.join(" ")).sort("item")["text"]
    vectors = encoder.documents(texts.to_list())
    return replace(items, words=None, vectors=vectors, encoded=EncodedText(encoder, columns))
