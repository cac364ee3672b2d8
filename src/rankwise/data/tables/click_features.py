"""The features that a click log holds in its own rows, as one row for each query and document."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.progress import note
from rankwise.core.types import Codes, Mask, Singles
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.tables import names as usual
from rankwise.data.tables.clicks import Impressions
from rankwise.data.tables.columns import column_called, some
from rankwise.data.tables.documents import FeatureChoice, feature_matrix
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
_Reader = Callable[[list[str], list[str]], Sequence[Table]]


def usual_features(header: Table) -> list[str]:
    """Return the columns of a log that are features unless the caller says otherwise."""
    return [
        name
        for name in header.other_columns
        if plain(name) not in _NOT_FEATURES and not _AFTER_THE_CLICK.fullmatch(plain(name))
    ]


class LoggedFeatures:
    """The features in a log's own rows. `columns` has each one's name and its column.

    Args:
        header: The log. Only its columns' names and roles are used.
        choice: Which are features. Unless the caller named them, outcomes are left out.
        read: Gives the log's tables with these columns of numbers and these of text. A long log
            is asked for a few at a time, since it has many rows for each document.
    """

    def __init__(self, header: Table, choice: FeatureChoice, read: _Reader) -> None:
        self.columns, self.choice, self.read = _columns(header, choice), choice, read

    def documents(self, rows: Impressions) -> tuple[Documents, list[str]]:
        """Return ungraded documents, and the features that vary, which get their mean."""
        names, pairs = list(self.columns), len(rows.item_of_pair)
        categorical = {column_called(name, names) for name in self.choice.categorical}
        values = np.empty((pairs, len(names)), np.float32)
        varying, outcomes, categories = [], [], {}
        for at, (name, cells, own) in enumerate(self._cells(categorical, len(rows.pair_of_row))):
            is_guess = self.choice.features is None and name not in categorical
            if is_guess and _follows_clicks(cells, rows):
                outcomes.append(name)
                continue
            values[:, at], varies = _for_each_pair(cells, rows.pair_of_row, pairs, own is not None)
            if own is not None:
                categories[name] = own
            if varies:
                varying.append(name)
        if outcomes == names:
            raise InputError(f"{some(names)} follow the click. Add features that come before it.")
        if outcomes:
            note(f"Only clicks have {some(outcomes)}, so these are no features. See --features.")
            values = values[:, [name not in outcomes for name in names]]
        features = Features([name for name in names if name not in outcomes], None, categories)
        keys = rows.queries, rows.items, rows.offsets, rows.item_of_pair
        return Documents(*keys, values, features), varying

    def _cells(
        self, categorical: set[str | None], rows: int
    ) -> Iterator[tuple[str, Singles, list[str] | None]]:
        """Yield each feature's name, its value in every row, and any categories."""
        names, size = list(self.columns), max(_MOST_CELLS // rows, 1)
        for start in range(0, len(names), size):
            batch = {name: self.columns[name] for name in names[start : start + size]}
            as_text = [batch[name] for name in batch if name in categorical]
            tables = self.read([batch[name] for name in batch if name not in categorical], as_text)
            if sum(len(table) for table in tables) != rows:
                raise InputError(
                    f"{tables[0].source} has features in rows with no query. Remove them."
                )
            for name, column in batch.items():
                cells, features = feature_matrix(tables, [column], as_text)
                yield name, cells[:, 0], features.categories.get(column)
            del tables


def _columns(header: Table, choice: FeatureChoice) -> dict[str, str]:
    if served := [name for name in header.frame.columns if name.startswith(_SERVED)]:
        bare = pl.DataFrame(schema=[name.removeprefix(_SERVED) for name in served])
        return {name: _SERVED + name for name in choice.columns_of(Table(bare, {}, header.source))}
    others = usual_features(header)
    if not (others or choice.features or choice.categorical):
        raise InputError(
            f"{header.source} is a click log with no features. Add them as columns, or give a "
            "second file that has them by query and item."
        )
    if choice.features is None:
        choice = choice._replace(features=others)
    names = choice.columns_of(header)
    for role in _OUTCOMES:
        if header.roles.get(role) in names:
            raise SettingError(f"The {role} column {header.roles[role]} cannot also be a feature.")
    return {name: name for name in names}


def _follows_clicks(column: Singles, rows: Impressions) -> bool:
    """Whether only clicked rows have a value, as with the time spent or the money paid."""
    has_value: Mask = (column != 0) & (column != -1) & ~np.isnan(column)
    return has_value.sum() >= _FEWEST_OUTCOMES and bool(rows.clicked_row[has_value].all())


def _for_each_pair(
    column: Singles, pair: Codes, pairs: int, is_category: bool
) -> tuple[Singles, bool]:
    """Return each pair's value, and whether any pair has two. A blank gives way to a value."""
    present = ~np.isnan(column)
    if not present.all():
        column, pair = column[present], pair[present]
    last = np.full(pairs, np.nan, np.float32)
    last[pair] = column
    varies = bool((last[pair] != column).any())
    if not varies or is_category:
        return last, varies
    finite = np.abs(column) < np.finfo(np.float32).max  # which stands for infinity
    count = np.bincount(pair[finite], minlength=pairs)
    mean = np.bincount(pair[finite], column[finite], pairs) / np.maximum(count, 1)
    return np.where(count > 0, mean, last).astype(np.float32), varies
