"""Reading each noun from files.

Every reader says in one line what it read. These arguments are common to them:

- `columns` names columns outright, as a dict or as "user=visitor,item=sku". Roles that belong to
  another kind of file are passed over, and so is a name that the file lacks.
- `encoding`, `separator`, `decimal` ("point" or "comma") and `dates` ("day-first" or
  "month-first") settle what a text file leaves open.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from rankwise.core.errors import InputError, require_choice, warn
from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.data.documents import Documents
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.tables import columns as kinds
from rankwise.data.tables.columns import Columns, Kind, parse_columns
from rankwise.data.tables.documents import Names, build_documents, chosen_features
from rankwise.data.tables.interactions import build_interactions, with_weight
from rankwise.data.tables.items import build_items, with_group
from rankwise.data.tables.lists import build_judgments, build_run
from rankwise.data.tables.table import Table, counted
from rankwise.io import remarks
from rankwise.io.feature_names import FeatureNames, with_names
from rankwise.io.finding import (
    Paths,
    has_features_and_no_item,
    holds_documents,
    source_of,
    sources_of,
)
from rankwise.io.known_layouts import data_lines
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import read_table, text_form

__all__ = [
    "holds_documents",
    "read_documents",
    "read_ids",
    "read_interactions",
    "read_items",
    "read_judgments",
    "read_letor",
    "read_run",
]


def read_interactions(
    paths: Paths,
    *,
    min_rating: float | None = None,
    weight: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Interactions:
    """Read who did what with which item, from one file, several, or a named data set.

    A repeated pair counts once. A row below `min_rating` is seen but not liked. `weight` is a
    column's name, or "count" for the number of times that a pair appears.
    """
    style, named = Style.of(encoding, separator, decimal, dates), with_weight(columns, weight)
    sources = sources_of(paths, style.encoding, "ratings")
    tables = filled_tables(sources, kinds.INTERACTIONS, named, style)
    interactions = build_interactions(tables, min_rating, weight)
    note(remarks.on_interactions(sources, tables, interactions))
    return interactions


def read_items(
    path: PathLike,
    *,
    distance: str = "cosine",
    group: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Items:
    """Read items' tags or vectors, or with `distance="matrix"` the distances between them.

    `group` names the column of each item's group, such as its artist or seller.
    """
    style = Style.of(encoding, separator, decimal)
    source = source_of(path, style.encoding, "items")
    (table,) = filled_tables([source], kinds.ITEMS, with_group(columns, group), style)
    items = build_items(table, distance, group)
    note(remarks.on_items(source, table, items))
    return items


def read_letor(
    paths: Paths,
    *,
    feature_names: FeatureNames = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Documents:
    """Read rows of `grade qid:QUERY number:value ... # docid = ITEM`, from one file or several.

    `feature_names` is a list, a dict by feature number, or a file with one name a line.
    """
    return _letor(sources_of(paths, Style.of(encoding).encoding), feature_names, threads)


def read_documents(
    paths: Paths,
    *,
    columns: Columns = None,
    features: Names = None,
    ignore: Names = None,
    feature_names: FeatureNames = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    threads: int | None = None,
) -> Documents:
    """Read LETOR files, or tables with a query column, perhaps items and grades, and features.

    The features are those in `features`, or else all the other columns, less those in `ignore`.
    """
    style = Style.of(encoding, separator, decimal)
    sources = sources_of(paths, style.encoding)
    if any(text_form(source) == "LETOR" for source in sources):
        return chosen_features(_letor(sources, feature_names, threads), features, ignore)
    tables = filled_tables(sources, kinds.DOCUMENTS, parse_columns(columns), style)
    documents = build_documents(tables, features, ignore)
    note(remarks.on_documents(sources, tables[0], documents))
    return documents


def read_run(
    path: PathLike,
    *,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Run:
    """Read a table, ordered by rank or else by score, or a TREC run, ordered by score."""
    style = Style.of(encoding, separator, decimal)
    source = source_of(path, style.encoding)
    (table,) = filled_tables([source], kinds.RUN, parse_columns(columns), style)
    run = build_run(table, by_score=text_form(source) == "TREC run")
    note(remarks.on_lists(source, table, run))
    return run


def read_judgments(
    path: PathLike,
    *,
    min_rating: float | None = None,
    graded: bool = False,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Judgments:
    """Read qrels, a table with grades, a LETOR file, or held-out interactions.

    An interaction has the grade 1, or its rating if `graded`. One below `min_rating` is left
    out, and a grade below it counts as 0.
    """
    style = Style.of(encoding, separator, decimal, dates)
    source = source_of(path, style.encoding, "ratings")
    if text_form(source) == "LETOR":
        return _letor([source], None, None).to_judgments().at_least(min_rating)
    named = parse_columns(columns)
    if has_features_and_no_item(source, named, style):
        tables = filled_tables([source], kinds.DOCUMENTS, named, style)
        with suppress(InputError):  # a column of text may be the items, which is said below
            judgments = build_documents(tables).to_judgments().at_least(min_rating)
            note(remarks.on_lists(source, tables[0], judgments))
            warn(
                f"{source.name} has no item column, so an item is its row's position in its query. "
                "If it has one, give --columns item=NAME."
            )
            return judgments
    (table,) = filled_tables([source], kinds.JUDGMENTS, named, style)
    judgments = build_judgments(table, min_rating, graded=graded)
    if not len(judgments):
        raise InputError(f"{source.name} has no row that counts as a like. Lower --min-rating.")
    note(remarks.on_lists(source, table, judgments))
    return judgments


def read_ids(
    path: PathLike, role: str = "user", *, columns: Columns = None, encoding: str | None = None
) -> Ids:
    """Read a filter: one id a line, or any table with a column for the role."""
    require_choice("role", role, kinds.ID_LISTS)
    style = Style.of(encoding)
    source = source_of(path, style.encoding)
    table = read_table(source, kinds.ID_LISTS[role], parse_columns(columns), style)
    ids = Ids.of(table.ids(role))
    note(f"Read {source.name}: {counted(len(ids), role)}.")
    return ids


def filled_tables(
    sources: Sequence[Source],
    kind: Kind,
    named: Mapping[str, str],
    style: Style,
    *,
    verbatim: bool = False,
) -> list[Table]:
    tables = [read_table(source, kind, named, style, verbatim=verbatim) for source in sources]
    for table in tables:
        if not len(table):
            raise InputError(f"{table.source} has no rows. Give a file that holds {kind.what}.")
    return tables


def _letor(sources: list[Source], names: FeatureNames, threads: int | None) -> Documents:
    from rankwise.io.letor import scan_letor  # Numba is slow to import

    for source in sources:
        if text_form(source) != "LETOR" and (text_form(source) is None or data_lines(source.head)):
            raise InputError(
                f"{source.name} is not a LETOR file, whose rows look like: 2 qid:17 1:0.5 2:0.1. "
                "Give only LETOR files, or only tables."
            )
    documents, tables = scan_letor(sources, threads)
    queries = pl.concat([table["query"].unique() for table in tables])
    if shared := queries.filter(queries.is_duplicated()).n_unique():
        warn(f"{counted(shared, 'query')} appeared in more than one file. Their rows are joined.")
    documents = with_names(documents, names, Style.of().encoding)
    note(remarks.on_documents(sources, None, documents))
    return documents
