"""Tags from text cells, list cells, or a 0/1 column for each tag."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.ragged import offsets_of
from rankwise.core.types import Codes, Offsets
from rankwise.data.ids import Ids
from rankwise.data.tables.cells import is_printed, printed_object, printed_values
from rankwise.data.tables.table import Table, counted, is_compound

TagFields: TypeAlias = tuple[Ids, Offsets, Codes]

UNTAGGED = ["", "(no genres listed)", "nan", "null", "n/a", "#n/a", "<na>", "\\n", "character(0)"]
_FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_NAME_KEYS = ["name", "tag", "genre", "category", "label", "title", "description", "value", "id"]
# A column has one mark: the first of these that it uses. The last part a path's steps.
_MARKS = ["|", ";", ",", ">", "::", " / "]


def tags_from_cells(table: Table, item: Codes, items: int) -> TagFields:
    """Read the column of tags, in whichever notation it has."""
    cells = table["tags"]
    if cells.dtype == pl.List(pl.String):
        lists = cells
    elif cells.dtype.is_nested():
        lists = pl.Series([_names(cell) for cell in cells.to_list()], dtype=pl.List(pl.String))
    else:
        lists = _split(table, cells.cast(pl.String).str.strip_chars())
    return _tags(table, pl.DataFrame({"item": item, "tag": lists}).explode("tag"), items)


def tags_from_flags(table: Table, item: Codes, items: int) -> TagFields | None:
    """Each column of only 0 and 1 is a tag, provided that there are several."""
    parts = []
    for name in table.other_columns:
        if is_compound(table.frame[name]):
            continue
        text = table.frame[name].cast(pl.String).str.to_lowercase().replace("", None)
        if text.null_count() < len(text) and text.is_in(list(_FLAGS)).all():
            marked = text.replace_strict(_FLAGS, default=False).to_numpy()
            parts.append(pl.DataFrame({"item": item[marked]}).with_columns(tag=pl.lit(name)))
    if len(parts) < 2:
        return None
    table.note(f"tags from {len(parts)} columns of 0 and 1")
    # MovieLens 100K marks a film with no genres in a column called unknown.
    return _tags(table, pl.concat(parts).filter(pl.col("tag") != "unknown"), items)


def _names(value: Any) -> list[str]:
    """Return every name in nested lists. An object gives its name, or its keys if it holds counts.

    >>> _names([{"id": 5, "name": "Drama"}, ["wool", 7]]), _names({"rock": 100, "pop": 0})
    (['Drama', 'wool', '7'], ['rock'])
    """
    if isinstance(value, dict):
        given = {str(key).lower(): inner for key, inner in value.items() if inner is not None}
        if key := next((key for key in _NAME_KEYS if key in given), None):
            return _names(given[key])
        value = [k if isinstance(v, int | float) else v for k, v in value.items() if v]
    if isinstance(value, list | tuple | set):
        return [name for inner in value for name in _names(inner)]
    return [] if value is None else [str(value)]


def _split(table: Table, text: pl.Series) -> pl.Series:
    """Return each cell's tags. Bars win, but cells with none may still use commas."""
    printed = is_printed(text)
    words = text.set(printed, None)
    marks = [" "] if text.name.endswith(":token_seq") else _MARKS
    entities = words.str.replace_all(r"&#?\w+;", "")  # the semicolon of &amp; parts nothing
    mark = next((m for m in marks if entities.str.contains(m, literal=True).any()), "|")
    steps = words.drop_nulls().unique().str.split("/")
    if mark == "|" and 0 < steps.explode().n_unique() <= len(steps) < steps.list.len().sum():
        mark = mark if words.str.contains("|", literal=True).any() else "/"  # its parts recur
    if mark != "|":
        table.note(f"tags parted by {mark!r}")
    lists = words.str.split(mark)
    if mark in "|;" and words.str.contains(",", literal=True).any():
        marked = words.str.contains(mark, literal=True)
        between_marks = lists.filter(marked).explode().str.strip_chars().unique()
        lists = lists.zip_with(marked | words.is_in(between_marks.implode()), words.str.split(","))
    if printed.any():
        lists = printed_values(text).zip_with(printed, lists)
    # Objects and escaped letters need a real parser, which is slower.
    hard = printed & text.str.contains(r"""\{\s*u?['"][^'"]*['"]\s*:|\\[ux]""")
    if hard.any():
        parsed = {cell: printed_object(cell) for cell in text.filter(hard).unique()}
        unread = hard & text.is_in([cell for cell, value in parsed.items() if value is None])
        table.refuse(unread, text, "the tags {} are cut off, or not valid JSON. Correct them.")
        names = [_names(parsed.get(cell)) for cell in text]
        lists = pl.Series(names, dtype=pl.List(pl.String)).zip_with(hard, lists)
    return lists


def as_first_spelt(names: pl.Series) -> pl.Series:
    """Make one of the names that differ only in case, or in how Unicode composes their letters."""
    name = pl.col("name")
    first = name.first().over(name.str.normalize("NFKC").str.to_lowercase())
    return names.to_frame("name").select(first.alias(names.name)).to_series()


def _tags(table: Table, pairs: pl.DataFrame, items: int) -> TagFields:
    """Tags that differ only in case are one, which is spelt as it first appears."""
    spelt = pairs["tag"].cast(pl.String).str.strip_chars()
    kept = ~spelt.str.to_lowercase().is_in(UNTAGGED).fill_null(True)
    spellings, spelling = Ids.encode(spelt.filter(kept))
    names, tag = Ids.encode(as_first_spelt(spellings.values), sort=True)
    if len(names) < len(spellings):
        table.note(f"{counted(len(spellings) - len(names), 'tag')} merged with another case")
    pairs = pl.DataFrame({"item": pairs["item"].filter(kept), "tag": tag[spelling]})
    pairs = pairs.unique().sort("item", "tag")
    lengths = np.bincount(pairs["item"].to_numpy(), minlength=items)
    return names, offsets_of(lengths), pairs["tag"].to_numpy(writable=True)
