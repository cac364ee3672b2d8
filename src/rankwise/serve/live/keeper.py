"""A worker's dealings with the store that no list may wait long for, or fail by."""

import asyncio
import logging
import threading
import time
import weakref
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from rankwise.core.errors import StoreError
from rankwise.serve.metrics import Metrics
from rankwise.serve.service import Service, Slot
from rankwise.store.records import GUEST, ServedList
from rankwise.store.store import Store

_FLUSH_SECONDS = 0.1  # between writes of the lists served
_FLUSHES_PER_READ = 5  # an idle worker reads on, so that its next request has little to catch up
_MOST_WAITING_LISTS = 20_000  # some 100 MB of them
_WAIT_SECONDS, _WAIT_WHILE_DOWN_SECONDS = 2, 0.05


class Keeper:
    """Brings a model up to date before each list, and stores the lists in the background.

    Args:
        store: The store.
        slot: Holds the model.
        metrics: Counts the lists that were lost.
    """

    def __init__(self, store: Store, slot: Slot, metrics: Metrics) -> None:
        self.store, self.slot, self.metrics = store, slot, metrics
        self._reader = ThreadPoolExecutor(1, "rankwise-store")
        self._overdue: Future[str | None] | None = None
        self._waiting: dict[str, ServedList] = {}
        self._flushing = threading.Lock()
        self._is_failing = False
        threading.Thread(target=_tend, args=[weakref.ref(self)], daemon=True).start()

    async def refresh(self, service: Service, session: str | None) -> str | None:
        """Have a service know every event acknowledged so far, and return the session's person.

        Raises:
            StoreError: If the store fails, or is slow to answer.
        """
        if self.store.location.is_file:  # then a look takes less than a trip to a thread
            position, user, is_list = self.store.peek(session)
            if not is_list and not service.behind(position):
                return user or (session and GUEST + session)
        if self._overdue is None or self._overdue.done():
            seconds = _WAIT_SECONDS if self._overdue is None else _WAIT_WHILE_DOWN_SECONDS
            reading = self._reader.submit(self._read, service, session)
            try:
                # If its turn has not come by then, the read is dropped.
                person = await asyncio.wait_for(asyncio.wrap_future(reading), seconds)
            except (TimeoutError, StoreError) as error:
                self._overdue = self._reader.submit(self._recover)
                if isinstance(error, StoreError):
                    raise
            else:
                self._overdue = None
                return person
        raise StoreError(f"{self.store.location} does not answer.")

    def keep(self, lists: Sequence[ServedList]) -> None:
        """Have these lists stored shortly."""
        if len(self._waiting) >= _MOST_WAITING_LISTS:
            self.metrics.log_failures.inc()
        else:
            self._waiting.update({each.session: each for each in lists})

    def flush(self, sessions: Collection[str | None] | None = None) -> None:
        """Store the lists that are waiting, but if `sessions` are given, only for one of those."""
        if sessions is not None and not any(each in self._waiting for each in sessions):
            return
        with self._flushing:
            lists = list(self._waiting.copy().values())
            if lists:
                self.store.add_lists(lists)
            for each in lists:
                del self._waiting[each.session]

    def tend(self, reads: bool) -> None:
        """Do the work of the background once. Say when the store starts to fail."""
        try:
            self.flush()
            if reads:
                self._read(self.slot.service, None)
        except StoreError as error:
            if not self._is_failing:
                logging.getLogger("rankwise").warning("%s", error)
            self._is_failing = True
        else:
            self._is_failing &= not reads

    def _read(self, service: Service, session: str | None) -> str | None:
        position, user, is_list = self.store.peek(session)
        for each in service.behind(position):
            each.catch_up()
        if session is None:
            return None
        return self.store.owner_of(session) if is_list else user or GUEST + session

    def _recover(self) -> None:
        with suppress(StoreError):
            self._read(self.slot.service, None)
            self._overdue = None


def _tend(reference: "weakref.ref[Keeper]") -> None:
    """Work for as long as the application is in use."""
    for turn in count(1):
        time.sleep(_FLUSH_SECONDS)
        keeper = reference()
        if keeper is None:
            return
        keeper.tend(reads=turn % _FLUSHES_PER_READ == 0)
        del keeper
