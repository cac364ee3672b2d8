"""Each noun itself, or built from a frame. Every public function takes its data through these."""

from collections.abc import Mapping

from rankwise.core.types import Frame
from rankwise.data.documents import Documents
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.tables.columns import ID_LISTS
from rankwise.data.tables.frames import to_polars
from rankwise.data.tables.table import Table


def as_interactions(data: Interactions | Frame) -> Interactions:
    return data if isinstance(data, Interactions) else Interactions.from_frame(data)


def as_documents(data: Documents | Frame) -> Documents:
    return data if isinstance(data, Documents) else Documents.from_frame(data)


def as_items(data: Items | Frame) -> Items:
    return data if isinstance(data, Items) else Items.from_frame(data)


def as_run(data: Run | Frame) -> Run:
    return data if isinstance(data, Run) else Run.from_frame(data)


def as_judgments(data: Judgments | Interactions | Documents | Frame) -> Judgments:
    if isinstance(data, Interactions | Documents):
        return data.to_judgments()
    return data if isinstance(data, Judgments) else Judgments.from_frame(data)


def as_ids(data: "IdsLike | Frame", role: str) -> Ids:
    """Take ids, or the "user" or "item" column of a frame or a noun."""
    if isinstance(data, Items | Interactions | Run | Judgments):
        data = data.to_frame()
    # A pandas Series answers to its own labels, so ask the type.
    if not isinstance(data, Mapping) and not hasattr(type(data), "columns"):
        return Ids.of(data)
    frame = to_polars(data)
    if frame.width == 1:
        return Ids.of(frame.to_series())
    return Ids.of(Table.of(frame, ID_LISTS[role], None).ids(role))
