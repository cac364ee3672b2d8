"""Nested columns as flat rows: objects within objects, and one row that lists many items."""

from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.ids import id_text
from rankwise.data.tables.cells import is_printed, printed_object, printed_values
from rankwise.data.tables.columns import Kind, item_columns
from rankwise.data.tables.names import LISTED, plain
from rankwise.data.tables.records import entries, frame_of

ROW = "\nrow"  # no heading holds a line end
_NUMBERS = r"^\d+([|;, ]+\d+)*$"
_THREE_NUMBERS = r"\d\D+\d+\D+\d"  # two may be one id, or one number with a decimal comma


def unnested(frame: pl.LazyFrame, kind: Kind) -> pl.LazyFrame:
    """Give each field of an object a column, such as user.id. An object of tags stays whole."""
    schema = frame.collect_schema()
    whole = kind.roles_in(schema.names()).get("tags")
    objects = [name for name, dtype in schema.items() if dtype == pl.Struct and name != whole]
    if not objects:
        return frame
    fields = [pl.col(name).name.prefix_fields(f"{name}.").struct.unnest() for name in objects]
    return unnested(frame.with_columns(fields).drop(objects), kind)


def exploded(
    frame: pl.DataFrame, roles: dict[str, str], kind: Kind
) -> tuple[pl.DataFrame, dict[str, str]] | None:
    """If the item column holds lists, return a row for each item, with its `ROW`, and the roles."""
    family = item_columns(frame.columns, roles["item"])
    if len(family) > 1:
        joined = pl.concat_list(id_text(frame[name]) for name in family).list.drop_nulls()
        frame = frame.with_columns(joined).drop(family[1:])
    lists = _lists(frame[roles["item"]])
    if lists is None:
        return None
    guessed = frame[lists.name].dtype == pl.String and plain(lists.name) not in LISTED
    if guessed and frame[roles[kind.needed[0]]].is_duplicated().any():
        return None  # ids that only look like lists, since a user has several rows
    column, lengths = lists.name, lists.list.len()
    others = [_lists(frame[name]) for name in set(roles.values()) - {column}]
    beside = [c for c in others if c is not None and (c.list.len() == lengths).all()]
    rows = frame.with_columns(lists, *beside).with_row_index(ROW).filter(lengths > 0)
    rows = rows.explode(column, *(cells.name for cells in beside))
    fields = rows[column].struct.fields if rows[column].dtype == pl.Struct else []
    if fields:
        inner = _roles_within(rows[column].struct.unnest(), kind)
        parts = [rows[column].struct[name].alias(f"{column}.{name}") for name in fields]
        rows = rows.with_columns(parts).drop(column)
        roles = roles | {role: f"{column}.{name}" for role, name in inner.items()}
    is_ordered = fields != ["key", "value"]  # the keys of a map are not
    if "rank" in kind.unheaded and "rank" not in roles and is_ordered:
        rows = rows.with_columns(place=pl.int_range(1, pl.len() + 1).over(ROW))
        roles = roles | {"rank": "place"}
    return rows, roles


def _roles_within(objects: pl.DataFrame, kind: Kind) -> dict[str, str]:
    """Whatever their names, a pair of fields is an item and its number."""
    roles = kind.roles_in(objects.columns)
    roles.setdefault("item", "id" if "id" in objects.columns else objects.columns[0])
    spare = [name for name in objects.columns if name not in roles.values()]
    if kind.listed and objects.width == 2 and spare and objects[spare[0]].dtype.is_numeric():
        roles[kind.listed] = spare[0]
    return roles


def _lists(cells: pl.Series) -> pl.Series | None:
    """Return a column as lists of values or of objects, or None if it holds single values."""
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List) and not isinstance(cells.dtype.inner, pl.List | pl.Array):
        return cells
    if cells.dtype.is_nested():
        return _listed(cells.name, cells.to_list())
    if cells.dtype != pl.String or not cells.head(100).count():
        return None
    sample, by_name = cells.head(100).drop_nulls().str, plain(cells.name) in LISTED
    marks = [mark for mark in "|;, " if sample.contains(mark, literal=True).any()]
    if is_printed(cells.head(100).drop_nulls()).all() and (by_name or marks):
        if sample.contains(r"^.\s*[\[({]|^\{.*:").any():
            return _listed(cells.name, [_parsed(cell or "[]") for cell in cells])
        values = printed_values(cells)
        if sample.contains(r"^\[([^\s,:]+:[-\d.]+[,\]]|\])").all():  # Mahout's [item:score,...]
            pairs = [[pair.rsplit(":", 1) for pair in row or []] for row in values.to_list()]
            return _listed(cells.name, pairs)
        return values
    by_cells = sample.contains(_NUMBERS).all() and sample.contains(_THREE_NUMBERS).any()
    if marks and (by_name or by_cells):
        return cells.str.extract_all(rf"[^\s{marks[0]}]([^{marks[0]}]*[^\s{marks[0]}])?")
    return None


def _parsed(cell: str) -> Any:
    value = printed_object(cell)
    if value is None:
        raise InputError(f"The list {cell[:60]!r} cannot be read. Write it as JSON.")
    return value


def _listed(name: str, cells: list[Any]) -> pl.Series:
    return frame_of([{name: entries(cell)} for cell in cells])[name]
