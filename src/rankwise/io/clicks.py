"""Reading click logs from files."""

from dataclasses import replace

from rankwise.core.progress import note
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.search.clicks import ClickLog, graded_documents
from rankwise.data.search.documents import Documents
from rankwise.data.tables.click_features import LoggedFeatures
from rankwise.data.tables.clicks import Impressions, Weights, click_kind, impressions_of
from rankwise.data.tables.columns import Columns
from rankwise.data.tables.documents import FeatureChoice
from rankwise.data.tables.shown import complete_events
from rankwise.data.tables.table import Table
from rankwise.io import remarks
from rankwise.io.files import Files
from rankwise.io.finding import Paths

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
    return log_in(Files.of(paths, columns, encoding, separator, decimal), events)


def log_in(files: Files, events: EventWeights) -> ClickLog:
    """Read logs for their clicks alone."""
    return _summed(_impressions(files, Reading.of(events=events).events))


def documents_in(
    files: Files, events: EventWeights, choice: FeatureChoice, by_search: bool
) -> Documents:
    """Read logs whose rows hold the features too."""
    weights = Reading.of(events=events).events
    kind = click_kind(weights)
    header = files.header(kind)

    def read(numbers: list[str], text: list[str]) -> list[Table]:
        roles = {f"feature {name}": name for name in numbers + text if name in header.other_columns}
        numeric = [*kind.numeric, *(f"feature {name}" for name in numbers)]
        wider = replace(kind.with_roles(dict.fromkeys(roles, ())), numeric=numeric)
        tables = replace(files, named=files.named | roles).tables(wider)
        complete_events(tables)
        return tables

    logged = LoggedFeatures(header, choice, read)
    rows = _impressions(files, weights, feature=len(logged.columns))
    return graded_documents(logged, rows, _summed(rows), weights, by_search)


def _impressions(files: Files, weights: Weights, **more: int) -> Impressions:
    """Read the rows, and say how many there are of each thing, and of `more`."""
    tables = files.tables(click_kind(weights))
    rows = impressions_of(tables, weights)
    clicked = rows.value > 0
    sizes = {"impression": len(rows.pair), "click": int(clicked.sum())}
    if "impressions" in tables[0] and rows.weight is not None:
        sizes = {"impression": int(rows.weight.sum()), "click": int(rows.weight[clicked].sum())}
    remarks.say(tables, sizes | {"query": len(rows.queries), "item": len(rows.items)} | more)
    return rows


def _summed(rows: Impressions) -> ClickLog:
    log = ClickLog.of(rows)
    chances = ", ".join(f"{chance:.2f}" for chance in log.looks.chance[:_PLACES_SAID])
    more = ", …" if len(log.looks.chance) > _PLACES_SAID else ""
    given = "" if rows.propensity is None else ", as given"
    note(f"The chance of a look at each position{given}: {chances}{more}.")
    return log
