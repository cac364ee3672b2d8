"""The features that a click log holds in its own rows, as one row for each query and document."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.progress import note
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Codes, Mask, Singles
from rankwise.data.search.features import Features
from rankwise.data.tables import names as usual
from rankwise.data.tables.clicks import Impressions
from rankwise.data.tables.columns import column_called, some
from rankwise.data.tables.documents import Fields, Names, feature_columns, feature_matrix, listed
from rankwise.data.tables.names import plain
from rankwise.data.tables.table import Table

# These tell of the visit or of its outcome, not of the document, so they are not features unasked.
_NOT_FEATURES = {*usual.TIME, *usual.USER, *usual.QUERY_WORDS, "weight"}
_AFTER_THE_CLICK = re.compile(
    r"(dwell(time)?|timeonpage|timespent|(watch|read|click|engagement)time|scrolldepth)"
    r"(ms|msec|s|sec|secs|seconds)?|(revenue|ordervalue|grossbookings|gmv)(usd|eur)?|converted"
)
_FEWEST_OUTCOMES = 10  # fewer rows may all be clicks by chance
_OUTCOMES = ["position", "click", "cart", "purchase", "propensity"]
_MOST_CELLS = 80_000_000  # of a log's features in memory at once: 640 MB as doubles
_SERVED = "features."  # the server's log keeps the features in an object of this name


def usual_features(header: Table) -> list[str]:
    """Return the columns of a log that are features unless the caller says otherwise."""
    return [
        name
        for name in header.other_columns
        if plain(name) not in _NOT_FEATURES and not _AFTER_THE_CLICK.fullmatch(plain(name))
    ]


def logged_columns(
    header: Table, features: Names, ignore: Names, categorical: Names
) -> dict[str, str]:
    """Return each feature's name and its column. Only the table's column names are used."""
    served = [name for name in header.frame.columns if name.startswith(_SERVED)]
    if served:
        bare = pl.DataFrame(schema=[name.removeprefix(_SERVED) for name in served])
        names = feature_columns(Table(bare, {}, header.source), features, ignore, categorical)
        return {name: _SERVED + name for name in names}
    others = usual_features(header)
    if not others and not listed(features) and not listed(categorical):
        raise InputError(
            f"{header.source} is a click log with no features. Add them as columns, or give a "
            "second file that has them by query and item."
        )
    names = feature_columns(header, others if features is None else features, ignore, categorical)
    for role in _OUTCOMES:
        if header.roles.get(role) in names:
            raise SettingError(f"The {role} column {header.roles[role]} cannot also be a feature.")
    return {name: name for name in names}


def logged_fields(
    rows: Impressions,
    columns: dict[str, str],
    categorical: Names,
    read: Callable[[list[str], list[str]], Sequence[Table]],
    *,
    are_chosen: bool,
) -> tuple[Fields, list[str]]:
    """Return the fields of ungraded documents, and the features that vary, which get their mean.

    Args:
        rows: The log's impressions.
        columns: Each feature's name and its column.
        categorical: The features that are categorical.
        read: Gives the log's tables with these columns of numbers and these of text. A long log
            is asked for a few at a time, since it has many rows for each document.
        are_chosen: Whether the caller named the features. If not, outcomes are left out.
    """
    names, pairs = list(columns), len(rows.item_of_pair)
    wanted = {column_called(name, names) for name in listed(categorical)}
    values = np.empty((pairs, len(names)), np.float32)
    varying, outcomes, categories = [], [], {}
    size = max(_MOST_CELLS // len(rows.pair_of_row), 1)
    for start in range(0, len(names), size):
        batch = names[start : start + size]
        as_text = [columns[name] for name in batch if name in wanted]
        tables = read([columns[name] for name in batch if name not in wanted], as_text)
        if sum(len(table) for table in tables) != len(rows.pair_of_row):
            raise InputError(f"{tables[0].source} has features in rows with no query. Remove them.")
        for at, name in enumerate(batch, start):
            cells, kinds = feature_matrix(tables, [columns[name]], as_text)
            if not are_chosen and name not in wanted and _follows_clicks(cells[:, 0], rows):
                outcomes.append(name)
                continue
            values[:, at], varies = _for_each_pair(cells[:, 0], rows.pair_of_row, pairs, kinds)
            if kinds.categories:
                categories[name] = kinds.categories[columns[name]]
            if varies:
                varying.append(name)
        del tables
    if outcomes:
        if outcomes == names:
            raise InputError(f"{some(names)} follow the click. Add features that come before it.")
        note(f"Only clicks have {some(outcomes)}, so these are no features. See --features.")
        values = values[:, [name not in outcomes for name in names]]
        names = [name for name in names if name not in outcomes]
    keys = rows.queries, rows.items, offsets_of(np.bincount(rows.query_of_pair)), rows.item_of_pair
    return (*keys, values, Features(names, categories=categories), None), varying


def _follows_clicks(column: Singles, rows: Impressions) -> bool:
    """Whether only clicked rows have a value, as with the time spent or the money paid."""
    has_value: Mask = (column != 0) & (column != -1) & ~np.isnan(column)
    return has_value.sum() >= _FEWEST_OUTCOMES and bool(rows.clicked_row[has_value].all())


def _for_each_pair(
    column: Singles, pair: Codes, pairs: int, read: Features
) -> tuple[Singles, bool]:
    """Return each pair's value, and whether any pair has two. A blank gives way to a value."""
    present = ~np.isnan(column)
    if not present.all():
        column, pair = column[present], pair[present]
    last = np.full(pairs, np.nan, np.float32)
    last[pair] = column
    varies = bool((last[pair] != column).any())
    if not varies or read.categories:
        return last, varies
    finite = np.abs(column) < np.finfo(np.float32).max  # which stands for infinity
    count = np.bincount(pair[finite], minlength=pairs)
    mean = np.bincount(pair[finite], column[finite], pairs) / np.maximum(count, 1)
    return np.where(count > 0, mean, last).astype(np.float32), varies
