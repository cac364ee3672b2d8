"""Each noun itself, or built from a frame. Every public function takes its data through these."""

from collections.abc import Sequence

from rankwise.core.types import Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog, clicked_documents
from rankwise.data.search.documents import Documents
from rankwise.data.tables.clicks import is_click_log
from rankwise.data.tables.columns import DOCUMENTS, ID_LISTS, JUDGMENTS
from rankwise.data.tables.frames import is_frame, to_polars
from rankwise.data.tables.interactions import new_events_kind, raw_events
from rankwise.data.tables.table import Table


def as_interactions(data: Events | Frame) -> Interactions:
    if isinstance(data, Interactions):
        return data
    return Interactions.of(data) if isinstance(data, Events) else Interactions.from_frame(data)


def as_new_events(data: Events | Frame, reading: Reading) -> Events:
    """Read events as a model's training rows were read. All ways in come through here."""
    rows = data.events if isinstance(data, Interactions) else as_pairs(data, reading)
    return rows.read_as(reading)


def as_pairs(data: Events | Frame, reading: Reading) -> Events:
    """Take a frame's rows as they are, finding its columns as in a model's training."""
    if isinstance(data, Events):
        return data
    return raw_events([Table.of(data, new_events_kind(reading))], reading)


def as_documents(data: Documents | Frame, categorical: Sequence[str] = ()) -> Documents:
    """`categorical` names a frame's categorical features, as a fitted model's `features_` does."""
    if isinstance(data, Documents):
        return data
    frame = to_polars(data, DOCUMENTS.what)
    if is_click_log(frame.columns, {}):
        return clicked_documents(frame, categorical)
    return Documents.from_frame(frame, categorical=categorical)


def as_items(data: Items | Frame, like: Items | None = None) -> Items:
    return data if isinstance(data, Items) else Items.from_frame(data, like=like)


def as_run(data: Run | Frame) -> Run:
    return data if isinstance(data, Run) else Run.from_frame(data)


def as_truth(data: Judgments | Interactions | Documents | ClickLog | Frame) -> Judgments | ClickLog:
    """Return a click log as one, and anything else as its judgments."""
    if isinstance(data, Judgments | ClickLog):
        return data
    if isinstance(data, Interactions | Documents):
        return data.to_judgments()
    frame = to_polars(data, JUDGMENTS.what)
    is_log = is_click_log(frame.columns, {})
    return ClickLog.from_frame(frame) if is_log else Judgments.from_frame(frame)


def as_judgments(data: Judgments | Interactions | Documents | ClickLog | Frame) -> Judgments:
    truth = as_truth(data)
    return truth.to_judgments() if isinstance(truth, ClickLog) else truth


def as_ids(data: "IdsLike | Frame", role: str) -> Ids:
    """Take ids, or the "user" or "item" column of a frame or a noun."""
    if isinstance(data, Items | Interactions | Run | Judgments):
        data = data.to_frame()
    if not is_frame(data):
        return Ids.of(data)
    frame = to_polars(data)
    if frame.width == 1:
        return Ids.of(frame.to_series())
    return Ids.of(Table.of(frame, ID_LISTS[role]).ids(role))
