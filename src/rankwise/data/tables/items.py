"""From a table to the fields of `Items`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, require_choice
from rankwise.core.types import Codes, Singles
from rankwise.data.catalogue.words import Words
from rankwise.data.ids import Ids
from rankwise.data.tables.availability import availability
from rankwise.data.tables.columns import Columns, column_called, parse_columns
from rankwise.data.tables.documents import natural_key
from rankwise.data.tables.numbers import may_be_prices, numbers, present_text, prices
from rankwise.data.tables.table import Table
from rankwise.data.tables.tags import as_first_spelt, tags_from_cells, tags_from_flags

_MOST_NUMBERS = 20  # columns; a table with more holds features, which no rule goes by


def with_named(columns: Columns, **roles: str | None) -> dict[str, str]:
    """Return the named columns, with those that have an argument of their own."""
    return parse_columns(columns) | {role: name for role, name in roles.items() if name is not None}


def item_fields(
    table: Table,
    distance: str,
    group: str | None,
    text: str | None,
    known_numbers: Iterable[str],
    has_variants: bool,
) -> dict[str, Any]:
    """Return the fields by name, with those of `Tags` for the tags.

    An item may have several rows, each with more of its tags, or one for each variant.
    `known_numbers` names the columns of numbers that a model has, in which no cell may be bad.
    """
    require_choice("distance", distance, ["cosine", "jaccard", "matrix"])
    group_column = table.roles.get("group") if group is None else table.column(group, "--group")
    ids, item = Ids.encode(table.ids("item"))
    titles = _commonest(table, table.roles.get("title"), item, len(ids))
    groups = _commonest(table, group_column, item, len(ids))
    groups = None if groups is None else as_first_spelt(groups)
    words = _words(table, text, item, len(ids)) if text else None
    if titles is None and words is not None:
        titles = _commonest(table, words.columns[0], item, len(ids))
    available = _available(table, item, len(ids))
    fields = {"ids": ids, "titles": titles, "groups": groups, "words": words}
    if distance == "matrix":
        return fields | {"matrix": _matrix(table, ids, item), "available": available}

    tags = tags_from_cells(table, item, len(ids)) if "tags" in table else None
    numbered = [] if "tags" in table or words else _numbered_columns(table)
    if tags is None and "vector" not in table and (distance == "jaccard" or not numbered):
        tags = tags_from_flags(table, item, len(ids))
    vectors = None
    if distance == "cosine" and ("vector" in table or numbered):
        vectors = _vectors(table, numbered, item, has_variants)
    known = [column_called(name, table.other_columns) for name in known_numbers]
    wanted = [name for name in (table.roles.get("amount"), *known) if name]
    amounts = _amounts(table, [] if vectors is None else numbered, wanted, item, len(ids))
    has_repeats = len(ids) < len(item)
    has_only_numbers = 0 < len(amounts) == len(table.other_columns)
    is_price_list = has_only_numbers and (has_variants or not has_repeats)
    is_group_list = groups is not None and not has_repeats
    is_described = any(field is not None for field in (tags, vectors, words, available))
    is_bare = table.frame.width == 1  # ids alone are a catalogue
    if not (is_described or is_price_list or wanted or is_group_list or is_bare):
        raise table.lacks(
            "tags, which Jaccard distance needs" if distance == "jaccard" else "tags or vectors",
            "If it does describe items, say which with --columns tags=NAME or vector=NAME, "
            "or name a column of titles or descriptions with --text.",
        )
    described = {"tags": tags, "vectors": vectors, "distance": distance}
    return fields | described | {"available": available, "numbers": amounts or None}


def _available(table: Table, item: Codes, items: int) -> Singles | None:
    """An item with several rows, such as one for each size or warehouse, needs only one."""
    if (rows := availability(table)) is None:
        return None
    available = np.full(items, np.nan, np.float32)
    np.fmax.at(available, item, rows)
    return available


def _amounts(
    table: Table, taken: list[str], wanted: list[str], item: Codes, items: int
) -> dict[str, Singles]:
    """Return the columns that hold only numbers. Of an item's rows, the last with one counts."""
    columns, found = [name for name in table.other_columns if name not in taken], {}
    spare = [n for n in columns if may_be_prices(table, n)] if len(columns) <= _MOST_NUMBERS else []
    for name in dict.fromkeys([*spare, *wanted]):
        try:
            values = prices(table, name)
        except InputError:
            if name in wanted:
                raise
            continue
        given, found[name] = ~np.isnan(values), np.full(items, np.nan, np.float32)
        found[name][item[given]] = values[given]
    return found


def checked_matrix(matrix: Singles, source: str) -> Singles:
    """An item with NaN on the diagonal has no distances. All the others' must be sound."""
    known = ~np.isnan(matrix.diagonal())
    among = matrix if known.all() else matrix[np.ix_(known, known)]
    if not np.isfinite(among).all() or (among < -1e-6).any():
        raise InputError(f"{source} has missing, infinite or negative distances. Correct them.")
    if (np.abs(among.diagonal()) > 1e-5).any():
        raise InputError(
            f"{source} does not have 0 on its diagonal. If these are similarities, give 1 - s."
        )
    if not np.allclose(among, among.T, rtol=1e-4, atol=1e-6):
        raise InputError(f"{source} is not symmetric. Average it with its transpose.")
    sound = np.maximum((matrix + matrix.T) / 2, 0)
    np.fill_diagonal(sound, 0)
    sound[~known] = sound[:, ~known] = np.nan
    return sound


def _commonest(table: Table, column: str | None, item: Codes, items: int) -> pl.Series | None:
    """Return each item's usual text, or the first of those that tie. A blank gives way."""
    if column is None or table.frame[column].dtype.is_nested():
        return None
    text = present_text(table.frame[column])
    if items == len(item):
        return text
    rows = pl.DataFrame({"item": item, "text": text})
    counts = rows.group_by("item", "text", maintain_order=True).len()
    best = pl.col("text").get((pl.col("len") * pl.col("text").is_not_null()).arg_max())
    return counts.group_by("item").agg(best).sort("item")["text"].alias(column)


def _words(table: Table, text: str, item: Codes, items: int) -> Words:
    """`text` names one column, or several with commas between."""
    wanted = [text] if text in table.frame.columns else [name.strip() for name in text.split(",")]
    columns, parts = [], []
    for name in dict.fromkeys(wanted):
        column = table.column(name, "--text")
        cells = table.frame[column]
        if cells.dtype == pl.List(pl.String):
            cells = cells.list.join(" ")
        if cells.dtype.is_nested():
            raise InputError(f"The column {column!r} of {table.source} does not hold text.")
        rows = pl.DataFrame({"item": item, "text": present_text(cells)})
        columns.append(column)
        parts.append(rows.unique())  # a row that comes twice says no more than once
    texts = pl.concat(parts)
    words = Words.of(texts["text"], texts["item"].to_numpy(), items, columns)
    if not len(words.names):
        raise InputError(f"{table.source} has no words in {text!r}. Give --text another column.")
    return words


def _require_one_row_each(table: Table, item: Codes) -> None:
    problem = "the item {} appears again. A table of vectors or distances has one row an item."
    table.refuse(~pl.Series(item).is_first_distinct(), table["item"], problem)


def _numbered_columns(table: Table) -> list[str]:
    """Return the largest family of columns such as e0, e1, e2."""
    families = defaultdict(list)
    for name in table.other_columns:
        if found := re.fullmatch(r"(\D*)\d+", name):
            families[found[1]].append(name)
    largest = max(families.values(), key=len, default=[])
    return sorted(largest, key=natural_key) if len(largest) > 1 else []


def _block(table: Table, columns: list[str]) -> Singles:
    block = np.empty((len(table), len(columns)), np.float32)
    with np.errstate(over="ignore"):
        for at, name in enumerate(columns):
            block[:, at] = numbers(table, name)
    return block


def _listed_vectors(table: Table) -> Singles:
    cells = table["vector"]
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if not isinstance(cells.dtype, pl.List):
        cells = cells.cast(pl.String).str.extract_all(r"[^\s,;|\[\]()]+")
    lengths = cells.list.len().fill_null(0)
    width = int(lengths.to_numpy().max(initial=0))
    problem = f"this vector is shorter than the longest, which has {width} numbers. Correct it."
    table.refuse((lengths > 0) & (lengths < width), cells, problem)
    vectors = np.full((len(table), max(width, 1)), np.nan, np.float32)
    if width:
        flat = cells.filter(lengths > 0).explode().cast(pl.Float32, strict=False)
        vectors[(lengths > 0).to_numpy()] = flat.fill_null(np.inf).to_numpy().reshape(-1, width)
    return vectors


def _vectors(table: Table, numbered: list[str], item: Codes, has_variants: bool) -> Singles:
    """An item whose whole vector is missing is untagged. A product has its first variant's."""
    if not has_variants:
        _require_one_row_each(table, item)
    if "vector" in table:
        vectors = _listed_vectors(table)
    else:
        vectors = _block(table, numbered)
        table.note(f"vectors from the columns {numbered[0]} to {numbered[-1]}")
    vectors[np.isnan(vectors).all(axis=1)] = 0
    problem = "the vector of {} has a value that is missing or not a finite number. Correct it."
    table.refuse(np.asarray(~np.isfinite(vectors).all(axis=1)), table["item"], problem)
    return vectors[np.unique(item, return_index=True)[1]] if has_variants else vectors


def _matrix(table: Table, ids: Ids, item: Codes) -> Singles:
    _require_one_row_each(table, item)
    columns = table["item"].cast(pl.String).to_list() if table.headed else table.other_columns
    if table.headed and not set(columns) <= set(table.frame.columns):
        columns = ids.text.to_list()
    if len(columns) != len(ids) or not set(columns) <= set(table.frame.columns):
        raise InputError(
            f"{table.source} is not a square matrix of distances. It needs a column of item ids, "
            "and then a column for each item, headed by its id."
        )
    return checked_matrix(_block(table, columns), table.source)
