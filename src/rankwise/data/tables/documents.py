"""From feature tables, and from flat rows, to the fields of `Documents`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError, SettingError
from rankwise.core.ragged import group_by_row, place_in_row
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.search.categories import category_text, encode_categories
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import Kind, column_called, some
from rankwise.data.tables.names import QUERY_WORDS, plain
from rankwise.data.tables.numbers import numbers
from rankwise.data.tables.pairs import first_repeat
from rankwise.data.tables.table import Table, counted, joined_ids, locate

Names: TypeAlias = Sequence[str] | str | None
Fields: TypeAlias = tuple[Ids, Ids, Offsets, Codes, Singles, Features, Doubles | None]


def document_fields(
    tables: Sequence[Table], features: Names = None, ignore: Names = None, categorical: Names = None
) -> Fields:
    """Return the fields of the documents in these tables."""
    names = feature_columns(tables[0], features, ignore, categorical)
    return grouped(tables, *feature_matrix(tables, names, categorical))


def feature_matrix(
    tables: Sequence[Table], names: list[str], categorical: Names = None
) -> tuple[Singles, Features]:
    """Return these columns of every row, as numbers or as the codes of categories."""
    rows = sum(len(table) for table in tables)
    require_dense_size(tables[0].source, rows, len(names))
    as_text = _columns(tables[0], listed(categorical))
    found = [(table, _columns(table, names)) for table in tables]
    values = np.empty((rows, len(names)), np.float32)
    categories = {}
    for at, name in enumerate(names):
        if name in as_text:
            text = pl.concat([_category_cells(table, own[at]) for table, own in found])
            categories[name], values[:, at] = encode_categories(name, text)
        else:
            with np.errstate(over="ignore"):
                values[:, at] = np.concatenate([_numbers(table, own[at]) for table, own in found])
    infinite = cap_infinite(values)
    if infinite:
        tables[0].note(f"{counted(infinite, 'infinite value')} read as the lowest or highest")
    return values, Features(names, categories=categories)


def with_categorical(kind: Kind, categorical: Names) -> Kind:
    """Give these columns roles, so that a file's 007 stays as typed and is not read as 7."""
    roles = {f"categorical {name}": [plain(name)] for name in listed(categorical) if plain(name)}
    return replace(kind, usual={**kind.usual, **roles})


def grouped(tables: Sequence[Table], values: Singles, features: Features) -> Fields:
    """Bring each query's rows together. A row with no item is named by its position."""
    queries, query = Ids.encode(joined_ids(tables, "query"))
    offsets, order = group_by_row(query, len(queries))
    position = np.empty(len(query), np.int64)
    position[order] = place_in_row(offsets)
    items, item = _items(tables, position)
    if (repeat := first_repeat(query, item)) is not None:
        table, row = locate(tables, repeat)
        twice = f"query {table['query'][row]} has the item {items.values[int(item[repeat])]} twice"
        raise table.error(row, f"{twice}. Remove one of the two rows.")
    grade = _grades(tables)
    if (np.diff(query) < 0).any():
        item, values, grade = item[order], values[order], None if grade is None else grade[order]
    return queries, items, offsets, item, values, features, grade


def chosen_features(every: Features, features: Names, ignore: Names) -> list[int]:
    """Return the positions of some of a LETOR file's features, given by name or number."""
    wanted, ignored = set(listed(features)), set(listed(ignore))
    have = list(zip(every.names, every.numbers or [], strict=True))
    if unknown := wanted - {str(key) for both in have for key in both}:
        raise InputError(
            f"The data lacks the features {some(sorted(unknown))}. "
            "Give their numbers, or name them with --feature-names."
        )
    kept = [
        at
        for at, (name, number) in enumerate(have)
        if not {name, str(number)} & ignored and (not wanted or {name, str(number)} & wanted)
    ]
    if not kept:
        raise SettingError("No feature is left. Ignore fewer of them.")
    return kept


def dense_values(values: Any) -> Singles:
    """Return a NumPy or SciPy matrix in single precision."""
    try:
        rows, features = np.shape(values)
        require_dense_size("The matrix", rows, features)
        with np.errstate(over="ignore"):
            dense = values.astype(np.float32).toarray() if hasattr(values, "toarray") else values
            matrix = np.ascontiguousarray(dense, np.float32)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError("Expected a matrix of numbers, with two dimensions.") from error
    if np.isinf(matrix).any():
        raise InputError("The matrix has values that are too large. Cap them, or make them NaN.")
    return matrix


def natural_key(name: str) -> tuple[list[tuple[int, str]], str]:
    """
    >>> sorted(["f10", "bm25", "f2"], key=natural_key)
    ['bm25', 'f2', 'f10']
    """
    parts = [part.lstrip("0") for part in re.split(r"([0-9]+)", name.casefold())]
    return [(len(part) * (at % 2), part) for at, part in enumerate(parts)], name


def require_dense_size(source: str, rows: int, features: int) -> None:
    if features > limits.MAX_FEATURES:
        raise InputError(
            f"{source} has more than {limits.MAX_FEATURES:,} distinct features, which is the "
            "limit. Keep the useful ones, or hash them into fewer."
        )
    if rows * features * 4 > limits.MAX_DENSE_BYTES:
        raise InputError(
            f"{source} has {rows:,} rows and {features:,} features, which as a dense matrix is "
            f"past the limit of {limits.MAX_DENSE_BYTES / 2**30:g} GiB. Keep fewer of either."
        )


def _items(tables: Sequence[Table], position: np.ndarray) -> tuple[Ids, Codes]:
    parts = np.split(position, np.cumsum([len(table) for table in tables[:-1]], dtype=np.int64))
    columns = [
        table.ids("item") if "item" in table else pl.Series(part)
        for table, part in zip(tables, parts, strict=True)
    ]
    return Ids.encode(concat_ids(columns))


def _grades(tables: Sequence[Table]) -> Doubles | None:
    """Documents can be ranked before they are all judged. What needs grades refuses them."""
    if any("grade" not in table for table in tables):
        return None
    parts = [numbers(table, table.roles["grade"]) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        table.refuse(pl.Series(np.isinf(part)), table["grade"], "the grade {} is not finite.")
        if np.isnan(part).any():
            where = table.error(int(np.isnan(part).argmax()), "blank")
            table.note(f"no grades are used, since some are missing ({where})")
            return None
    return np.asarray(np.fmax(np.concatenate(parts), 0.0))


def feature_columns(table: Table, features: Names, ignore: Names, categorical: Names) -> list[str]:
    """Features go in the natural order of their names, whatever the order of the columns."""
    usual = [name for name in table.other_columns if not _holds_the_query(table, name)]
    chosen = usual if features is None else _columns(table, listed(features))
    chosen = chosen + _columns(table, listed(categorical))
    ignored = {column_called(name, table.frame.columns) for name in listed(ignore)}
    chosen = [name for name in dict.fromkeys(chosen) if name not in ignored]
    if table.roles.get("grade") in chosen:
        raise SettingError(f"The grade column {table.roles['grade']} cannot also be a feature.")
    if not chosen:
        raise InputError(
            f"{table.source} has no feature columns. Its columns are: "
            f"{some(table.frame.columns)}. Give a table with a numeric column for each feature."
        )
    return sorted(chosen, key=natural_key)


def _holds_the_query(table: Table, column: str) -> bool:
    """The words that were typed often stand beside the query's id."""
    return plain(column) in QUERY_WORDS and not table.frame[column].dtype.is_numeric()


def listed(names: Names) -> list[str]:
    """Return the names in a list, or in text with commas between them."""
    parts = names.split(",") if isinstance(names, str) else names or []
    return [str(name).strip() for name in parts if str(name).strip()]


def _columns(table: Table, wanted: Sequence[str]) -> list[str]:
    have = table.frame.columns
    exact = set(have)
    found = [name if name in exact else column_called(name, have) for name in wanted]
    if missing := [name for name, column in zip(wanted, found, strict=True) if column is None]:
        raise InputError(
            f"{table.source} lacks the feature columns {some(missing)}. "
            f"Its columns are: {some(have)}. Add them, or correct their names."
        )
    return [column for column in found if column is not None]


def _numbers(table: Table, name: str) -> Doubles:
    remedy = (
        f"If the column holds categories, give --categorical {name}. "
        f"Or leave it out with --ignore {name}."
    )
    return numbers(table, name, remedy)


def _category_cells(table: Table, name: str) -> pl.Series:
    cells = table.frame[name]
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise InputError(
            f"{table.source} has {cells.dtype} values in its column {name}. "
            "Give one category a row, as a number or text."
        )
    return category_text(cells)


def cap_infinite(values: Singles) -> int:
    """Make each infinity the largest number of its sign, and count them."""
    infinite = np.isinf(values)
    if count := np.count_nonzero(infinite):
        values[infinite] = np.copysign(np.finfo(np.float32).max, values[infinite])
    return int(count)
