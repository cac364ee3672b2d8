"""What a server that explores knows of each item's exposure."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from rankwise.core.types import Mask
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.pipeline.exploring import Exploration, least_exposed
from rankwise.pipeline.users import UserStage
from rankwise.serve.answers import Fields

STORED_LISTS = 20_000  # the latest, which a worker counts when it takes up a model
_SHOWINGS_PER_LIKE = 20  # an assumption: training has likes, but not what was shown to get them
_LISTS_PER_COUNT = 50  # finding the least exposed takes a pass over the catalogue


class Explorer:
    """Counts how often each item is listed, and says which have had too little exposure.

    Args:
        share: Of the places.
        earlier: The entries of lists that were served before.
    """

    def __init__(self, share: float, earlier: Iterable[Sequence[Fields]] = ()) -> None:
        self.share = share
        self._shown = Counter(str(entry["item"]) for entries in earlier for entry in entries)
        self._lock = threading.Lock()
        self._lists_since = 0
        self._marked_for: tuple[Ids, Items | None] | None = None
        self._marked = np.zeros(0, np.bool_)

    def exploration(self, stage: UserStage, sessions: Sequence[str]) -> Exploration:
        """Return how the lists with these ids explore. Each id seeds its own list's draws."""
        seeds = [int.from_bytes(session.encode()) for session in sessions]
        return Exploration(self.share, self._little_exposed(stage), seeds)

    def count(self, lists: Sequence[Sequence[Fields]]) -> None:
        """Note the entries of lists that were served."""
        with self._lock:
            self._shown.update(str(entry["item"]) for entries in lists for entry in entries)
            self._lists_since += len(lists)

    def _little_exposed(self, stage: UserStage) -> Mask:
        with self._lock:
            known = stage.catalogue, stage.items
            if known != self._marked_for or self._lists_since >= _LISTS_PER_COUNT:
                codes = stage.catalogue.find(list(self._shown))
                # An item that the model lacks has the code -1, and so falls in the bin left out.
                shown = np.bincount(codes + 1, list(self._shown.values()), len(stage.catalogue) + 1)
                exposure = shown[1:] + _SHOWINGS_PER_LIKE * stage.histories.popularity
                retired = None if stage.items is None else stage.items.retired
                self._marked = least_exposed(exposure, retired)
                self._lists_since, self._marked_for = 0, known
            return self._marked
