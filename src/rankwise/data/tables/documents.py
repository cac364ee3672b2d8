"""From feature tables, and from flat rows, to the fields of `Documents`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError, SettingError
from rankwise.core.ragged import group_by_row, place_in_row
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.search.categories import category_text, encode_categories
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import DOCUMENTS, INTERACTIONS, column_called, some
from rankwise.data.tables.names import QUERY_WORDS, plain
from rankwise.data.tables.numbers import numbers
from rankwise.data.tables.pairs import first_repeat
from rankwise.data.tables.table import Table, by_table, counted, joined_ids

Names: TypeAlias = Sequence[str] | str | None
Fields: TypeAlias = tuple[Ids, Ids, Offsets, Codes, Singles, Features, Doubles | None]


class FeatureChoice(NamedTuple):
    """The caller's features, or None for the usual ones; those to ignore; the categorical ones."""

    features: list[str] | None
    ignore: list[str]
    categorical: list[str]

    @staticmethod
    def of(
        features: Names = None, ignore: Names = None, categorical: Names = None
    ) -> "FeatureChoice":
        chosen = None if features is None else listed(features)
        return FeatureChoice(chosen, listed(ignore), listed(categorical))

    def columns_of(self, table: Table) -> list[str]:
        """Features go in the natural order of their names, whatever the order of the columns."""
        usual = [name for name in table.other_columns if not _holds_the_query(table, name)]
        chosen = usual if self.features is None else _columns(table, self.features)
        chosen += _columns(table, self.categorical)
        ignored = {column_called(name, table.frame.columns) for name in self.ignore}
        chosen = [name for name in dict.fromkeys(chosen) if name not in ignored]
        if table.roles.get("grade") in chosen:
            raise SettingError(f"The grade column {table.roles['grade']} cannot also be a feature.")
        if not chosen:
            remedy = "Give a table with a numeric column for each feature."
            raise table.lacks("feature columns", remedy)
        return sorted(chosen, key=natural_key)

    def among(self, every: Features) -> list[int]:
        """Return the positions of the chosen features, which may be given by name or number."""
        wanted, numbers = set(self.features or []), every.numbers or every.names
        keys = [{name, str(number)} for name, number in zip(every.names, numbers, strict=True)]
        if unknown := wanted.difference(*keys):
            remedy = "Give their numbers, or name them with --feature-names"
            remedy = remedy if every.numbers else f"It has: {some(every.names)}"
            raise InputError(f"The data lacks the features {some(sorted(unknown))}. {remedy}.")
        kept = [
            at
            for at, own in enumerate(keys)
            if own.isdisjoint(self.ignore) and (not wanted or own & wanted)
        ]
        if not kept:
            raise SettingError("No feature is left. Ignore fewer of them.")
        return kept


def names_documents(names: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether a table with these columns has queries, and not users."""
    of_queries = {role: name for role, name in named.items() if role != "user"}
    of_users = {role: name for role, name in named.items() if role != "query"}
    roles = DOCUMENTS.naming(of_queries).roles_in(names)
    has_users = "user" in replace(INTERACTIONS, last_resorts={}, named=of_users).roles_in(names)
    if "query" not in roles or ("user" in named and has_users):
        return False
    return "query" in named or "grade" in roles or not has_users


def document_fields(tables: Sequence[Table], choice: FeatureChoice) -> Fields:
    """Return the fields of the documents in these tables."""
    names = choice.columns_of(tables[0])
    return grouped(tables, *feature_matrix(tables, names, choice.categorical))


def feature_matrix(
    tables: Sequence[Table], names: list[str], categorical: list[str]
) -> tuple[Singles, Features]:
    """Return these columns of every row, as numbers or as the codes of categories."""
    rows = sum(len(table) for table in tables)
    require_dense_size(tables[0].source, rows, len(names))
    as_text = _columns(tables[0], categorical)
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
    if infinite := cap_infinite(values):
        tables[0].note(f"{counted(infinite, 'infinite value')} read as the lowest or highest")
    return values, Features(names, categories=categories)


def grouped(tables: Sequence[Table], values: Singles, features: Features) -> Fields:
    """Bring each query's rows together. A row with no item is named by its position."""
    queries, query = Ids.encode(joined_ids(tables, "query"))
    offsets, order = group_by_row(query, len(queries))
    position = np.empty(len(query), np.int64)
    position[order] = place_in_row(offsets)
    columns = [
        table.ids("item") if "item" in table else pl.Series(part)
        for table, part in by_table(tables, position)
    ]
    items, item = Ids.encode(concat_ids(columns))
    if (repeat := first_repeat(query, item)) is not None:
        name = items.values[int(item[repeat])]
        for table, rows in by_table(tables, np.arange(len(item)) == repeat):
            if rows.any():
                row = int(rows.argmax())
                twice = f"query {table['query'][row]} has the item {name} twice"
                raise table.error(row, f"{twice}. Remove one of the two rows.")
    grade = _grades(tables)
    if (np.diff(query) < 0).any():
        item, values, grade = item[order], values[order], None if grade is None else grade[order]
    return queries, items, offsets, item, values, features, grade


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


def _grades(tables: Sequence[Table]) -> Doubles | None:
    """Documents can be ranked before they are all judged. What needs grades refuses them."""
    if any("grade" not in table for table in tables):
        return None
    parts = [numbers(table, table.roles["grade"]) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        table.refuse(np.isinf(part), table["grade"], "the grade {} is not finite.")
        if np.isnan(part).any():
            where = table.error(int(np.isnan(part).argmax()), "blank")
            table.note(f"no grades are used, since some are missing ({where})")
            return None
    return np.asarray(np.fmax(np.concatenate(parts), 0.0))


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
    table.require_single(table.frame[name], "Give one category a row, as a number or text.")
    return category_text(table.frame[name])


def cap_infinite(values: Singles) -> int:
    """Make each infinity the largest number of its sign, and count them."""
    infinite = np.isinf(values)
    if count := np.count_nonzero(infinite):
        values[infinite] = np.copysign(np.finfo(np.float32).max, values[infinite])
    return int(count)
