"""Reading each noun from files.

Every reader says in one line what it read. These arguments are common to them:

- The path may be a file, a folder or glob of parts, or a zip archive.
- `columns` names columns outright, as a dict or as "user=visitor,item=sku". Roles that belong to
  another kind of file are passed over, and so is a name that the file lacks.
- `encoding`, `separator`, `decimal` ("point" or "comma") and `dates` ("day-first" or
  "month-first") settle what a text file leaves open.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from rankwise.core.errors import InputError, SettingError, require_choice, warn
from rankwise.core.types import PathLike
from rankwise.data.catalogue.items import Items, items_of
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import EventTypes, EventWeights, IdList, Reading
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.tables import columns as kinds
from rankwise.data.tables.columns import Columns, match_roles, parse_columns
from rankwise.data.tables.documents import (
    Names,
    chosen_features,
    document_fields,
    listed,
    with_categorical,
)
from rankwise.data.tables.interactions import build_events, new_events_kind, raw_events, with_weight
from rankwise.data.tables.items import with_named
from rankwise.data.tables.judgments import judgment_fields, names_only_grades
from rankwise.data.tables.runs import run_fields
from rankwise.data.tables.table import counted, joined_ids
from rankwise.io import clicks, remarks
from rankwise.io.feature_names import FeatureNames, with_names
from rankwise.io.finding import Paths, sources_of
from rankwise.io.known_layouts import data_lines
from rankwise.io.source import Source
from rankwise.io.stored_logs import for_training
from rankwise.io.style import Style
from rankwise.io.tables import column_names, filled_tables, one_table
from rankwise.io.typed import text_form


def read_interactions(
    paths: Paths,
    *,
    min_rating: float | None = None,
    weight: str | None = None,
    events: EventWeights = None,
    hide: EventTypes = None,
    guests: IdList = None,
    drop_items: IdList = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Interactions:
    """Read who did what with which item, from one file, several, or a named data set.

    The arguments from `min_rating` to `drop_items` are those of `Interactions.from_frame`.

    >>> _ = Path("log.csv").write_text("CustomerID,StockCode\\n17850.0,85A\\n,71\\n")
    >>> read_interactions("log.csv").to_frame().rows()
    [(17850, '85A')]
    """
    reading = Reading.of(min_rating, weight, events, hide, guests, drop_items)
    style, named = Style.of(encoding, separator, decimal, dates), with_weight(columns, weight)
    sources = sources_of(paths, style.encoding, "ratings")
    tables = filled_tables(sources, kinds.INTERACTIONS, named, style)
    reading = for_training(tables, sources, reading)
    interactions = Interactions.of(build_events(tables, reading))
    remarks.on_interactions(tables, interactions)
    return interactions


def read_new_events(
    paths: Paths, reading: Reading, *, columns: Columns = None, encoding: str | None = None
) -> Events:
    """Read events for a model that is trained, whose `rank` gives them its `reading`."""
    style = Style.of(encoding)
    sources = sources_of(paths, style.encoding, "ratings")
    tables = filled_tables(sources, new_events_kind(reading), parse_columns(columns), style)
    events = raw_events(tables, reading)
    remarks.on_interactions(tables, events)
    return events


def read_items(
    path: PathLike,
    *,
    distance: str = "cosine",
    group: str | None = None,
    text: str | None = None,
    encoder: PathLike | None = None,
    parent: str | None = None,
    like: Items | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Items:
    """Read items' tags, text or vectors, or with `distance="matrix"` the distances between them.

    `group` names the column of each item's group, such as its artist or seller. `text` names the
    column, or several with commas between, whose words become TF-IDF features. Without it, the
    text is read from the same columns as that of the items `like` these, such as a model's. A
    sentence `encoder`, to download or in a folder, makes vectors of the text instead. `parent`
    names the column of each variant's product, and the items are then those products.

    >>> _ = Path("films.csv").write_text("id,genres\\n1,Crime;Drama\\n2,\\n")
    >>> read_items("films.csv")
    Items(2 items, 1 with distances)
    """
    style = Style.of(encoding, separator, decimal)
    sources = sources_of(path, style.encoding, "items")
    named = with_named(columns, group=group, text=text)
    table = one_table(sources, kinds.ITEMS, named, style)
    items = items_of(table, distance, group, named.get("text"), like, encoder, parent)
    remarks.on_items(table, items)
    return items


def read_letor(
    paths: Paths,
    *,
    feature_names: FeatureNames = None,
    columns: Columns = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Documents:
    """Read rows of `grade qid:QUERY number:value ... # docid = ITEM`, from one file or several.

    `feature_names` is a list, a dict by feature number, or a file with one name a line. With
    `columns="item=comment"`, a comment's first word is the item. `threads` scan side by side.

    >>> _ = Path("train.txt").write_text("2 qid:7 1:0.5 # a\\n")
    >>> read_letor("train.txt", columns="item=comment").to_frame().rows()
    [(7, 'a', 2.0, 0.5)]
    """
    sources = sources_of(paths, Style.of(encoding).encoding)
    return _letor(sources, feature_names, threads, parse_columns(columns))


def read_documents(
    paths: Paths,
    *,
    columns: Columns = None,
    features: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    events: EventWeights = None,
    feature_names: FeatureNames = None,
    by_search: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    threads: int | None = None,
) -> Documents:
    """Read LETOR files, feature tables by query, or click logs, which give their own grades.

    Args:
        paths: The files. A click log's features are in its own rows, or in the other files.
        features: The feature columns. By default, all that have no role.
        ignore: Columns that are not features.
        categorical: Features whose values are categories, as text or numbers.
        events: What each signal in a click log counts for, as "click=1,purchase=10".
        feature_names: Names for a LETOR file's features, as in `read_letor`.
        by_search: Where a log's features differ between a query's searches, take each search as
            a query of its own, as `train` does. Otherwise they are averaged.

    >>> _ = Path("train.csv").write_text("qid,label,bm25\\n7,2,9.1\\n7,0,3.0\\n")
    >>> read_documents("train.csv")
    Documents(1 queries, 2 rows, 1 features)
    """
    style, named = Style.of(encoding, separator, decimal), parse_columns(columns)
    sources = sources_of(paths, style.encoding)
    logs = [source for source in sources if clicks.is_log(source, named, style)]
    if events is not None and not logs:
        raise SettingError("--events has no use without a click log. Leave it out.")
    others = [source for source in sources if source not in logs]
    if logs and all(source.is_blank for source in others):
        chosen = {"features": features, "ignore": ignore, "categorical": categorical}
        return clicks.documents_in(logs, named, style, events, **chosen, by_search=by_search)
    log = clicks.log_in(logs, named, style, events) if logs else None
    if any(text_form(source) == "LETOR" for source in others):
        documents = some_features(_letor(others, feature_names, threads, named), features, ignore)
        if categorical:
            documents = documents.with_categorical(listed(categorical))
    else:
        tables = filled_tables(others, with_categorical(kinds.DOCUMENTS, categorical), named, style)
        documents = Documents(*document_fields(tables, features, ignore, categorical))
        remarks.on_documents(tables, documents)
    return documents if log is None else log.to_documents(documents)


def some_features(documents: Documents, features: Names, ignore: Names) -> Documents:
    kept = chosen_features(documents.features, features, ignore)
    if len(kept) == len(documents.features):
        return documents
    values = documents.stored[:, kept]
    return replace(documents, values=values, features=documents.features.take(kept))


def read_run(
    path: PathLike,
    *,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Run:
    """Read a table, ordered by rank or else by score, a TREC run, or each query's list of items.

    >>> _ = Path("run.json").write_text('{"q": {"a": 0.2, "b": 0.9}}')
    >>> read_run("run.json")["q"]
    ['b', 'a']
    """
    style = Style.of(encoding, separator, decimal)
    sources = sources_of(path, style.encoding)
    table = one_table(sources, kinds.RUN, parse_columns(columns), style)
    run = Run(*run_fields(table))
    remarks.on_lists(table, run)
    return run


def read_judgments(
    path: PathLike,
    *,
    min_rating: float | None = None,
    graded: bool = False,
    events: EventWeights = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Judgments:
    """Read qrels, a table with grades, a LETOR file, a click log, or held-out interactions.

    An interaction has the grade 1, or its rating if `graded`. One below `min_rating` is left
    out, and a grade below it counts as 0. `events` says which types of event are likes.

    >>> _ = Path("qrels.txt").write_text("7 0 a 2\\n7 0 b 0\\n")
    >>> read_judgments("qrels.txt").to_frame().rows()
    [(7, 'a', 2.0), (7, 'b', 0.0)]
    """
    style = Style.of(encoding, separator, decimal, dates)
    sources = sources_of(path, style.encoding, "ratings")
    source, named = first_filled(sources), parse_columns(columns)
    if text_form(source) == "LETOR":
        return _letor(sources, None, None, named).to_judgments().at_least(min_rating)
    if clicks.is_log(source, named, style):
        return clicks.log_in(sources, named, style, events).to_judgments().at_least(min_rating)
    if _has_features_and_no_item(source, named, style):
        table = one_table(sources, kinds.DOCUMENTS, named, style)
        with suppress(InputError):  # a column of text may be the items, which is said below
            judgments = Documents(*document_fields([table])).to_judgments().at_least(min_rating)
            table.note("an item is its row's position in its query, for want of --columns item=")
            remarks.on_lists(table, judgments)
            return judgments
    table = one_table(sources, kinds.JUDGMENTS, named, style)
    judgments = Judgments(*judgment_fields(table, min_rating, graded=graded, events=events))
    if not len(judgments):
        raise InputError(f"{table.source} has no row that counts as a like. Lower --min-rating.")
    remarks.on_lists(table, judgments)
    return judgments


def read_ids(
    path: PathLike, role: str = "user", *, columns: Columns = None, encoding: str | None = None
) -> Ids:
    """Read a filter: one id a line, or any table with a column for the role."""
    require_choice("role", role, kinds.ID_LISTS)
    style = Style.of(encoding)
    sources = sources_of(path, style.encoding)
    kind = kinds.ID_LISTS[role]
    tables = filled_tables(sources, kind, parse_columns(columns), style, may_be_empty=True)
    ids = Ids.of(joined_ids(tables, role))
    remarks.say(tables, {role: len(ids)}, {})
    return ids


def holds_documents(
    path: PathLike, *, columns: Columns = None, encoding: str | None = None
) -> bool:
    """Whether a file is LETOR, or a table with a query column, and so not interactions."""
    style, named = Style.of(encoding), parse_columns(columns)
    source = first_filled(sources_of(path, style.encoding, "ratings"))
    if (form := text_form(source)) not in (None, "table", "MovieLens", "JSON"):
        return form == "LETOR"
    if source.query_sizes or clicks.is_log(source, named, style):
        return True
    own = {role: name for role, name in named.items() if role != "user"}
    return names_documents(column_names(source, kinds.DOCUMENTS, own, style), named)


def holds_only_grades(
    path: PathLike, *, columns: Columns = None, encoding: str | None = None
) -> bool:
    """Whether a file is a table of judgments, with no features."""
    style, named = Style.of(encoding), parse_columns(columns)
    source = first_filled(sources_of(path, style.encoding, "ratings"))
    is_table = text_form(source) in (None, "table", "JSON")
    return is_table and names_only_grades(
        column_names(source, kinds.JUDGMENTS, named, style), named
    )


def names_documents(names: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether a table with these columns has queries, and not users."""
    own = {role: name for role, name in named.items() if role != "user"}
    roles = match_roles(names, kinds.DOCUMENTS, own)
    with_users = replace(kinds.INTERACTIONS, last_resorts={})
    users = match_roles(names, with_users, {r: n for r, n in named.items() if r != "query"})
    if "query" not in roles or ("user" in named and "user" in users):
        return False
    return "query" in named or "grade" in roles or "user" not in users


def first_filled(sources: Sequence[Source]) -> Source:
    """Return the file that shows what the others hold."""
    return next((source for source in sources if not source.is_blank), sources[0])


def _has_features_and_no_item(source: Source, named: Mapping[str, str], style: Style) -> bool:
    """Whether a table has a query, a grade and features. One other column may be an item's."""
    if text_form(source) not in (None, "table", "JSON") or named.get("item"):
        return False
    names = column_names(source, kinds.DOCUMENTS, named, style)
    return list(match_roles(names, kinds.DOCUMENTS, named)) == ["query", "grade"] and len(names) > 3


def _letor(
    sources: list[Source], names: FeatureNames, threads: int | None, named: Mapping[str, str]
) -> Documents:
    from rankwise.io.letor import scan_letor  # Numba is slow to import

    for source in sources:
        if text_form(source) != "LETOR" and (text_form(source) is None or data_lines(source.head)):
            raise InputError(
                f"{source.name} is not a LETOR file, whose rows look like: 2 qid:17 1:0.5 2:0.1. "
                "Give only LETOR files, or only tables."
            )
    documents, tables = scan_letor(sources, threads, named)
    queries = pl.concat([table["query"].cast(pl.String).unique() for table in tables])
    if shared := queries.filter(queries.is_duplicated()).n_unique():
        warn(f"{counted(shared, 'query')} appeared in more than one file. Their rows are joined.")
    documents = with_names(documents, names, Style.of().encoding)
    remarks.on_documents(tables, documents)
    return documents
