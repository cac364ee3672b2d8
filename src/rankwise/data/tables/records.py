"""JSON values of any common shape as records, which are rows with named cells."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.names import LISTED, plain


def entries(cell: Any) -> list[Any]:
    """Return a list's items, with each pair of an item and a number as an object.

    >>> entries([["a", 0.9]]), entries({"a": 0.9})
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
        yield value | {column: entries(value[column])} if is_list else value
    elif kind.listed:
        yield from ({key: name, "items": entries(inner)} for name, inner in value.items())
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
