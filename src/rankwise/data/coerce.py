"""Each noun itself, or built from a frame. Every public function takes its data through these."""

from rankwise.core.types import Frame
from rankwise.data.documents import Documents
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run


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
