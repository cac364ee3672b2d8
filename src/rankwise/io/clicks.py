"""Reading click logs from files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from rankwise.core.progress import note
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.search.clicks import ClickLog, LoggedFeatures
from rankwise.data.search.documents import Documents
from rankwise.data.tables.click_features import logged_columns, usual_features
from rankwise.data.tables.clicks import (
    CLICKS,
    Impressions,
    click_kind,
    impressions_of,
    is_click_log,
    require_named_columns,
)
from rankwise.data.tables.columns import Columns, Kind, match_roles, parse_columns
from rankwise.data.tables.documents import Names
from rankwise.data.tables.shown import complete_events
from rankwise.data.tables.table import Table
from rankwise.io import remarks
from rankwise.io.finding import Paths, sources_of
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import column_names, filled_tables
from rankwise.io.typed import text_form

_PLACES_SAID = 10


def read_clicks(
    paths: Paths,
    *,
    events: EventWeights = None,
    columns: Columns = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> ClickLog:
    """Read a log with a row for each result shown: its query, item, position and click.

    Args:
        paths: One file, several, or a folder of parts.
        events: What each signal counts for, as "click=1,cart=3,purchase=10".
        columns: The column of each role, such as position, click, weight or propensity.
        encoding, separator, decimal: What a text file leaves open, as in the other readers.
    """
    style = Style.of(encoding, separator, decimal)
    return log_in(sources_of(paths, style.encoding), parse_columns(columns), style, events)


def holds_clicks(paths: Paths, *, columns: Columns = None, encoding: str | None = None) -> bool:
    """Whether a file is a click log, which its columns show."""
    style, named = Style.of(encoding), parse_columns(columns)
    sources = sources_of(paths, style.encoding, "ratings")
    return any(is_log(source, named, style) for source in sources[:2])  # a first part may be empty


def holds_only_clicks(
    paths: Paths, *, columns: Columns = None, encoding: str | None = None
) -> bool:
    """Whether the files are all click logs with no features, which give judgments and no more."""
    style, named = Style.of(encoding), parse_columns(columns)
    return all(
        is_log(source, named, style) and not usual_features(_header(source, CLICKS, named, style))
        for source in sources_of(paths, style.encoding, "ratings")
        if not source.is_blank
    )


def is_log(source: Source, named: Mapping[str, str], style: Style) -> bool:
    """Whether one source has the columns of a click log."""
    if source.is_blank or text_form(source) not in (None, "table", "JSON"):
        return False
    return is_click_log(column_names(source, CLICKS, named, style), named)


def log_in(
    sources: Sequence[Source], named: Mapping[str, str], style: Style, events: EventWeights = None
) -> ClickLog:
    """Read logs for their clicks alone."""
    weights = Reading.of(events=events).events
    tables = filled_tables(sources, click_kind(weights), named, style)
    rows = _impressions(tables, named, weights)
    _say(tables, rows, {})
    del tables
    return _summed(rows)


def documents_in(
    sources: Sequence[Source],
    named: Mapping[str, str],
    style: Style,
    events: EventWeights,
    *,
    features: Names,
    ignore: Names,
    categorical: Names,
    by_search: bool,
) -> Documents:
    """Read logs whose rows hold the features too."""
    weights = Reading.of(events=events).events
    kind = click_kind(weights)
    header = _header(sources[0], kind, named, style)
    columns = logged_columns(header, features, ignore, categorical)
    tables = filled_tables(sources, kind, named, style)
    rows = _impressions(tables, named, weights)
    _say(tables, rows, {"feature": len(columns)})
    del tables

    def read(numbers: list[str], text: list[str]) -> list[Table]:
        roles = {f"feature {name}": name for name in numbers + text if name in header.other_columns}
        numeric = [*kind.numeric, *(f"feature {name}" for name in numbers)]
        wider = replace(kind, usual={**kind.usual, **dict.fromkeys(roles, ())}, numeric=numeric)
        wider_tables = filled_tables(sources, wider, {**named, **roles}, style)
        complete_events(wider_tables)
        return wider_tables

    logged = LoggedFeatures(columns, categorical, read, features is not None)
    return logged.documents(rows, _summed(rows), weights, by_search=by_search)


def _header(source: Source, kind: Kind, named: Mapping[str, str], style: Style) -> Table:
    names = column_names(source, kind, named, style)
    return Table(pl.DataFrame(schema=names), match_roles(names, kind, named), source.name)


def _impressions(
    tables: list[Table], named: Mapping[str, str], weights: Mapping[str, float] | None
) -> Impressions:
    for table in tables:
        require_named_columns(table, named)
    return impressions_of(tables, weights)


def _say(tables: list[Table], rows: Impressions, more: dict[str, int]) -> None:
    clicked = rows.value > 0
    sizes = {"impression": len(rows.pair), "click": int(clicked.sum())}
    if "impressions" in tables[0] and rows.weight is not None:
        sizes = {"impression": int(rows.weight.sum()), "click": int(rows.weight[clicked].sum())}
    sizes |= {"query": len(rows.queries), "item": len(rows.items)}
    remarks.say(tables, sizes | more, {})


def _summed(rows: Impressions) -> ClickLog:
    log = ClickLog.of(rows)
    chances = ", ".join(f"{chance:.2f}" for chance in log.looks.chance[:_PLACES_SAID])
    more = ", …" if len(log.looks.chance) > _PLACES_SAID else ""
    given = "" if rows.propensity is None else ", as given"
    note(f"The chance of a look at each position{given}: {chances}{more}.")
    return log
