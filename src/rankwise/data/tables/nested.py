"""Nested data as flat rows: JSON of any common shape, objects in objects, and lists of items."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError
from rankwise.data.ids import id_text
from rankwise.data.tables.cells import is_printed, printed_object, printed_values
from rankwise.data.tables.columns import Kind, item_columns
from rankwise.data.tables.names import LISTED, plain

ROW = "\nrow"  # no heading holds a line end
_NUMBERS = r"^\d+([|;, ]+\d+)*$"
_THREE_NUMBERS = r"\d\D+\d+\D+\d"  # two may be one id, or one number with a decimal comma


def _entries(cell: Any) -> list[Any]:
    """Return a list's items, with each pair of an item and a number as an object.

    >>> _entries([["a", 0.9]]), _entries({"a": 0.9})
    ([{'item': 'a', 'value': 0.9}], [{'key': 'a', 'value': 0.9}])
    """
    if isinstance(cell, dict):
        return [{"key": key, "value": value} for key, value in cell.items()]
    listed = cell if isinstance(cell, list | tuple | set) else [] if cell is None else [cell]
    return [
        dict(zip(["item", "value"], entry, strict=False)) if type(entry) in (list, tuple) else entry
        for entry in listed
    ]


def records_in(value: Any, kind: Kind) -> Iterator[dict[str, Any]]:
    """Yield the rows of a JSON value, which may be keyed by id, wrapped, or saved by pandas."""
    if isinstance(value, list):
        for inner in value:
            yield from records_in(inner, kind)
        return
    if not isinstance(value, dict):
        raise TypeError("a row is not an object")
    key = kind.needed[0]
    roles = kind.roles_in(list(value))
    nested = [inner for inner in value.values() if isinstance(inner, list | dict)]
    wrapped = [
        inner
        for inner in nested
        if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        if key in kind.roles_in(list(inner[0]))
    ]
    if value.keys() >= {"columns", "data"}:
        yield from (dict(zip(value["columns"], row, strict=True)) for row in value["data"])
    elif key in roles and all(map(_is_column, value.values())):
        columns = [list(cells.values()) if isinstance(cells, dict) else cells for cells in nested]
        yield from (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))
    elif key not in roles and len(wrapped) == 1:
        yield from records_in(wrapped[0], kind)
    elif key in roles or len(nested) < len(value):
        column = roles.get("item", "")
        is_list = kind.listed and plain(column) in LISTED and type(value[column]) in (list, dict)
        yield value | {column: _entries(value[column])} if is_list else value
    elif kind.listed:
        yield from ({key: name, "items": _entries(inner)} for name, inner in value.items())
    else:
        for name, inner in value.items():
            role = "vector" if inner and isinstance(next(iter(inner)), float) else "tags"
            yield {key: name} | (inner if isinstance(inner, dict) else {role: inner})


def _is_column(cells: Any) -> bool:
    """pandas saves a column as an object whose keys are the rows' numbers."""
    return isinstance(cells, list) or (isinstance(cells, dict) and all(map(str.isdigit, cells)))


def frame_of(records: list[dict[str, Any]]) -> pl.DataFrame:
    """Return records as a frame. Objects whose keys are ids would make it grow as their square."""
    names: set[str] = set()
    pending: list[Any] = [records]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            names.update(value)
            value = value.values()
        pending += [inner for inner in value if isinstance(inner, list | dict)]
    if len(names) > min(limits.MAX_JSON_KEYS, limits.MAX_JSON_CELLS // len(records)):
        raise InputError(
            f"The JSON is past the limit of {limits.MAX_JSON_KEYS:,} distinct keys, or of "
            f"{limits.MAX_JSON_CELLS:,} keys times rows. Give each row the same keys."
        )
    return pl.from_dicts(records, strict=False, infer_schema_length=None)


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
    return frame_of([{name: _entries(cell)} for cell in cells])[name]
