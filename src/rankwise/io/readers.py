"""Reading each noun from files.

Every reader says in one line what it read. These arguments are common to them:

- The path may be a file, a folder or glob of parts, or a zip archive.
- `columns` names columns outright, as a dict or as "user=visitor,item=sku". Roles that belong to
  another kind of file are passed over, and so is a name that the file lacks.
- `encoding`, `separator`, `decimal` ("point" or "comma") and `dates` ("day-first" or
  "month-first") settle what a text file leaves open.
"""

from contextlib import suppress

import polars as pl

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.data.catalogue.items import Items, items_of
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import EventTypes, EventWeights, IdList, Reading
from rankwise.data.rule_table import RuleTable, as_rule_table, rule_table_of
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.segments import SEGMENTS, Segments, segments_of
from rankwise.data.tables import columns as kinds
from rankwise.data.tables.columns import Columns, Kind
from rankwise.data.tables.documents import FeatureChoice, Names, document_fields
from rankwise.data.tables.interactions import build_events, new_events_kind, raw_events, with_weight
from rankwise.data.tables.items import with_named
from rankwise.data.tables.judgments import judgment_fields
from rankwise.data.tables.names import plain
from rankwise.data.tables.runs import run_fields
from rankwise.data.tables.table import counted, joined_ids
from rankwise.io import clicks, remarks
from rankwise.io.dialect import rows_among
from rankwise.io.feature_names import FeatureNames, with_names
from rankwise.io.files import Files
from rankwise.io.finding import Paths
from rankwise.io.known_layouts import data_lines
from rankwise.io.source import Source
from rankwise.io.stored_logs import for_training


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
    named = with_weight(columns, weight)
    files = Files.of(paths, named, encoding, separator, decimal, dates, part="ratings")
    tables = files.tables(kinds.INTERACTIONS)
    reading = for_training(tables, files.sources, reading)
    interactions = Interactions.of(build_events(tables, reading))
    remarks.on_interactions(tables, interactions)
    return interactions


def read_new_events(
    paths: Paths, reading: Reading, *, columns: Columns = None, encoding: str | None = None
) -> Events:
    """Read events for a model that is trained, whose `rank` gives them its `reading`."""
    tables = Files.of(paths, columns, encoding, part="ratings").tables(new_events_kind(reading))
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
    named = with_named(columns, group=group, text=text)
    table = Files.of(path, named, encoding, separator, decimal, part="items").table(kinds.ITEMS)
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
    return _letor(Files.of(paths, columns, encoding), feature_names, threads)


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
    files = Files.of(paths, columns, encoding, separator, decimal)
    choice = FeatureChoice.of(features, ignore, categorical)
    logs = [source for source in files.sources if files.is_log(source)]
    if events is not None and not logs:
        raise SettingError("--events has no use without a click log. Leave it out.")
    others = files.only([source for source in files.sources if source not in logs])
    if logs and all(source.is_blank for source in others.sources):
        return clicks.documents_in(files.only(logs), events, choice, by_search)
    log = clicks.log_in(files.only(logs), events) if logs else None
    if any(source.form == "LETOR" for source in others.sources):
        documents = _letor(others, feature_names, threads).with_choice(choice)
    else:
        # With a role, a column's 007 stays as typed and is not read as 7.
        as_typed = {f"categorical {n}": [plain(n)] for n in choice.categorical if plain(n)}
        tables = others.tables(kinds.DOCUMENTS.with_roles(as_typed))
        documents = Documents(*document_fields(tables, choice))
        remarks.on_documents(tables, documents)
    return documents if log is None else log.to_documents(documents)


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
    table = Files.of(path, columns, encoding, separator, decimal).table(kinds.RUN)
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
    files = Files.of(path, columns, encoding, separator, decimal, dates, part="ratings")
    if files.first.form == "LETOR":
        return _letor(files).to_judgments().at_least(min_rating)
    if files.is_log(files.first):
        return clicks.log_in(files, events).to_judgments().at_least(min_rating)
    if _has_features_and_no_item(files):
        table = files.table(kinds.DOCUMENTS)
        with suppress(InputError):  # a column of text may be the items, which is said below
            judgments = Documents(*document_fields([table], FeatureChoice.of())).to_judgments()
            table.note("an item is its row's position in its query, for want of --columns item=")
            remarks.on_lists(table, judgments)
            return judgments.at_least(min_rating)
    table = files.table(kinds.JUDGMENTS)
    judgments = Judgments(*judgment_fields(table, min_rating, graded=graded, events=events))
    if not len(judgments):
        raise InputError(f"{table.source} has no row that counts as a like. Lower --min-rating.")
    remarks.on_lists(table, judgments)
    return judgments


def read_ids(
    path: PathLike, role: str, *, columns: Columns = None, encoding: str | None = None
) -> Ids:
    """Read a filter: one id a line, or any table with a column for the role."""
    tables = Files.of(path, columns, encoding).tables(kinds.ID_LISTS[role], may_be_empty=True)
    ids = Ids.of(joined_ids(tables, role))
    remarks.say(tables, {role: len(ids)})
    return ids


def read_rule(
    path: PathLike, kind: Kind, *, columns: Columns = None, encoding: str | None = None
) -> RuleTable:
    """Read the lines, if any, of a `FILTER`, `BOOSTS` or `PINS`. Each may be for one user."""
    files = Files.of(path, columns, encoding)
    if not any(map(_has_lines, files.sources)):
        note(f"Read {files.sources[0].name}: no lines.")
        return as_rule_table([], kind)
    tables = files.tables(kind, may_be_empty=True)
    rule = rule_table_of(tables, kind)
    if rule.users is None or rule.user is None:
        remarks.say(tables, {"line": len(rule)})
    else:
        shared = {"with no user, and so for everyone": int((rule.user < 0).sum())}
        remarks.say(tables, {"line": len(rule), "user": len(rule.users)}, shared)
    return rule


def read_segments(
    path: PathLike, *, columns: Columns = None, encoding: str | None = None
) -> Segments:
    """Read a table with a query (or user) column, and one called segment or only one other."""
    table = Files.of(path, columns, encoding).table(SEGMENTS)
    segments = segments_of(table)
    remarks.say([table], {"row": len(table), "segment": len(segments)})
    return segments


def _has_lines(source: Source) -> bool:
    if source.is_blank:
        return False
    return source.is_binary or source.form == "JSON" or bool(rows_among(source.head))


def _has_features_and_no_item(files: Files) -> bool:
    """Whether a table has a query, a grade and features. One other column may be an item's."""
    if files.named.get("item"):
        return False
    header = files.header(kinds.DOCUMENTS)
    return list(header.roles) == ["query", "grade"] and header.frame.width > 3


def _letor(files: Files, names: FeatureNames = None, threads: int | None = None) -> Documents:
    from rankwise.io.letor import scan_letor  # Numba is slow to import

    for source in files.sources:
        if source.form != "LETOR" and (source.is_binary or data_lines(source.head)):
            raise InputError(
                f"{source.name} is not a LETOR file, whose rows look like: 2 qid:17 1:0.5 2:0.1. "
                "Give only LETOR files, or only tables."
            )
    documents, tables = scan_letor(files.filled, threads, files.named.get("item", ""))
    queries = pl.concat([table["query"].cast(pl.String).unique() for table in tables])
    if shared := queries.filter(queries.is_duplicated()).n_unique():
        warn(f"{counted(shared, 'query')} appeared in more than one file. Their rows are joined.")
    documents = with_names(documents, names)
    remarks.on_documents(tables, documents)
    return documents
