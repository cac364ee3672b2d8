"""The store: a journal of events, items and erasures, and the lists that were served."""

import json
import math
import secrets
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, case, func, insert, inspect, select, update

from rankwise.core.errors import StoreError
from rankwise.core.types import PathLike
from rankwise.store import people, schema
from rankwise.store.database import Database
from rankwise.store.location import Location
from rankwise.store.people import delete_with, next_positions, rows_with
from rankwise.store.records import (
    EARLIEST_DATE,
    GUEST,
    LONGEST_ID,
    Head,
    NewEvent,
    ServedList,
    StoredEvents,
    digest_of,
    to_json,
)
from rankwise.store.schema import erasures, events, head, items, lists, sessions

_PRUNED_AT_ONCE = 10_000  # so that no write waits long
_READ_AT_ONCE = 50_000  # some 15 MB of them
_CREATION_LOCK = 0x72616E6B  # any number would do
_HEAD = f"SELECT {', '.join(Head._fields)} FROM {head.name}"
_PEEK = f"""SELECT position,
    (SELECT person FROM {sessions.name} WHERE session = :session),
    EXISTS (SELECT 1 FROM {lists.name} WHERE session = :session)
FROM {head.name}"""
_LOCKED_HEAD = select(*head.c[Head._fields]).with_for_update()
_NEW_EVENTS = insert(events)
_EVENTS_BETWEEN = f"""SELECT {", ".join(StoredEvents._fields)} FROM {events.name}
WHERE position > :after AND position <= :last ORDER BY position LIMIT :most"""


class Added(NamedTuple):
    """How many events were stored, were there already, or date from before a person's erasure."""

    stored: int
    duplicates: int
    erased: int


class Erased(NamedTuple):
    """Who was erased, under every name that they had, and how many events and lists went."""

    people: set[str]
    events: int
    lists: int


class NoStoreError(StoreError):
    """A database has no store in it."""


class Store:
    """A store, which any number of threads, processes and machines may share.

    Args:
        location: A SQLite file or a PostgreSQL URL.
        create: Whether to make the store if it is not there.

    >>> with Store("events.db", create=True) as store:
    ...     store.add_events([NewEvent("ann", "tea", 1.7e9, id="e1")] * 2)
    Added(stored=1, duplicates=1, erased=0)
    """

    def __init__(self, location: PathLike, *, create: bool = False) -> None:
        self.database = Database(Location.of(location), create=create)
        self.location = self.database.location
        with self.database.reading() as connection:
            exists = inspect(connection).has_table(head.name)
        if not exists:
            if not create:
                self.database.__exit__()
                raise NoStoreError(f"{self.location} holds no store. Make one with serve --store.")
            self._create()
        with self.database.reading() as connection:
            version = connection.execute(select(head.c.version)).scalar_one()
            if version != schema.VERSION:
                raise StoreError(
                    f"{self.location} is a store of version {version}, and this release reads "
                    f"version {schema.VERSION}. Upgrade rankwise."
                )
            self.name: str = connection.execute(select(head.c.name)).scalar_one()

    @classmethod
    def find(cls, location: PathLike) -> Self | None:
        """Open the store in a database, if that holds one."""
        try:
            return cls(location)
        except NoStoreError:
            return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.database.__exit__()

    def head(self) -> Head:
        """Return how far the store has got."""
        return Head(*self.database.cells(_HEAD))

    def peek(self, session: str | None) -> tuple[int, str | None, bool]:
        """Return the position, who signed in with a session, and whether that is a list's id."""
        position, user, is_list = self.database.cells(_PEEK, session=session)
        return position, user, bool(is_list)

    def digest_of(self, person: str) -> bytes:
        """Return what stands for a person once they are erased."""
        return digest_of(person, self.name)

    def owner_of(self, session: str) -> str:
        """Return the person whom a session, or a list's id, stands for."""
        with self.database.reading() as connection:
            return people.owners_of(connection, [session])[session]

    def add_events(self, new: Sequence[NewEvent]) -> Added:
        """Store all of these events or none. They are on disk when this returns."""
        now = time.time()
        with self._changing() as (connection, before):
            unseen = _without_duplicates(connection, new)
            owners, joined = people.people_of(connection, unseen, now)
            people.move_events(connection, joined)
            erased_at = self._erasure_times(connection, set(owners) if before.last_erasure else ())
            kept = [
                (each, person)
                for each, person in zip(unseen, owners, strict=True)
                if not EARLIEST_DATE <= each.time <= erased_at.get(person, -math.inf)
            ]
            positions = next_positions(connection, len(kept))
            rows = [
                each._asdict() | {"position": position, "person": person, "received": now}
                for (each, person), position in zip(kept, positions, strict=True)
            ]
            if rows:
                connection.execute(_NEW_EVENTS, rows)
        return Added(len(kept), len(new) - len(unseen), len(unseen) - len(kept))

    def events_between(self, after: int, last: int) -> Iterator[StoredEvents]:
        """Yield the events above one position and up to another, in order and in blocks."""
        width = len(StoredEvents._fields)
        while after < last:
            cells = self.database.cells(_EVENTS_BETWEEN, after=after, last=last, most=_READ_AT_ONCE)
            block = StoredEvents(*(cells[at::width] for at in range(width)))
            if cells:
                yield block
            after = block.position[-1] if len(block.position) == _READ_AT_ONCE else last

    def latest_events(self, most: int) -> list[dict[str, Any]]:
        """Return the events that were stored last, newest first."""
        columns = events.c["position", "person", "item", "event", "received"]
        latest = select(*columns).order_by(events.c.position.desc()).limit(most)
        with self.database.reading() as connection:
            return [dict(row) for row in connection.execute(latest).mappings()]

    def change_items(self, changes: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
        """Lay these fields over what has been said of each item."""
        with self._changing() as (connection, _):
            found = rows_with(connection, items.c.item, dict(changes), items.c.fields)
            fields = {item: json.loads(own) for item, own in found}
            delete_with(connection, items.c.item, fields)
            for item, change in changes:
                fields.setdefault(item, {}).update(change)
            [position] = next_positions(connection, 1)
            connection.execute(update(head).values(items_changed=position))
            rows = [
                {"item": item, "position": position, "fields": json.dumps(own)}
                for item, own in fields.items()
            ]
            connection.execute(insert(items), rows)

    def items_after(self, position: int) -> dict[str, dict[str, Any]]:
        """Return all that has been said of each item which changed after this position."""
        changed = select(items.c.item, items.c.fields).where(items.c.position > position)
        with self.database.reading() as connection:
            rows = connection.execute(changed.order_by(items.c.item))
            return {item: json.loads(own) for item, own in rows}

    def add_lists(self, served: Sequence[ServedList]) -> None:
        """Store lists that were sent. An event that came before its list now joins it."""
        with self._changing() as (connection, before):
            everyone = {each.person for each in served} if before.last_erasure else ()
            erased_at = self._erasure_times(connection, everyone)
            kept = [each for each in served if each.time > erased_at.get(each.person, -math.inf)]
            # A commit may have held though its answer was lost, and the lists then come again.
            known = set(rows_with(connection, lists.c.session, [each.session for each in kept]))
            kept = [each for each in kept if (each.session,) not in known]
            if not kept:
                return
            connection.execute(insert(lists), [_row_of(each) for each in kept])
            early = {GUEST + each.session for each in kept} - {each.person for each in kept}
            found = rows_with(connection, events.c.person, early)
            owners = people.owners_of(connection, {name.removeprefix(GUEST) for (name,) in found})
            people.move_events(connection, {GUEST + name: own for name, own in owners.items()})

    def latest_entries(self, most: int) -> list[list[dict[str, Any]]]:
        """Return the entries of the lists that were sent last."""
        latest = select(lists.c.entries).order_by(lists.c.time.desc()).limit(most)
        with self.database.reading() as connection:
            return [json.loads(entries) for entries in connection.scalars(latest)]

    def latest_experiment(self) -> str | None:
        """Return the name of the experiment that served a list last."""
        setups = select(lists.c.experiment).where(lists.c.experiment.is_not(None))
        with self.database.reading() as connection:
            setup = connection.scalar(setups.order_by(lists.c.time.desc()).limit(1))
        return None if setup is None else str(json.loads(setup)["name"])

    def erase(self, persons: Collection[str]) -> Erased:
        """Delete some people's events, lists and sessions, and keep a digest of each one's id."""
        with self._changing() as (connection, _):
            theirs = rows_with(connection, sessions.c.person, persons, sessions.c.session)
            names = {*persons, *(GUEST + session for _, session in theirs)}
            counts = [delete_with(connection, each.c.person, names) for each in (events, lists)]
            delete_with(connection, sessions.c.person, names)
            digests = [self.digest_of(name) for name in names]
            delete_with(connection, erasures.c.digest, digests)
            [position] = next_positions(connection, 1)
            connection.execute(update(head).values(last_erasure=position))
            marks = {"position": position, "time": time.time()}
            connection.execute(insert(erasures), [marks | {"digest": each} for each in digests])
        return Erased(names, *counts)

    def erased_between(self, after: int, last: int) -> set[bytes]:
        """Return the digests of those erased above one position and up to another."""
        wanted = select(erasures.c.digest).where(erasures.c.position.between(after + 1, last))
        with self.database.reading() as connection:
            return set(connection.execute(wanted).scalars())

    def prune(self, before: float) -> tuple[int, int]:
        """Delete what is older than a time in seconds since 1970. Count the events and lists."""
        happened = case((events.c.time >= EARLIEST_DATE, events.c.time), else_=events.c.received)
        ages = [(events, happened), (lists, lists.c.time), (sessions, sessions.c.received)]
        counts = []
        for table, when in ages:
            [key] = table.primary_key
            with self.database.reading() as connection:
                old = connection.execute(select(key).where(when < before)).scalars().all()
            for start in range(0, len(old), _PRUNED_AT_ONCE):
                with self._changing() as (connection, _):
                    delete_with(connection, key, old[start : start + _PRUNED_AT_ONCE])
            counts.append(len(old))
        return counts[0], counts[1]

    def scrub(self) -> None:
        """Clear out the bytes that erased rows left behind."""
        self.database.scrub([table.name for table in (events, lists, sessions)])

    @contextmanager
    def _changing(self) -> Iterator[tuple[Connection, Head]]:
        """Yield a transaction that no other change runs beside, and the head before it."""
        with self.database.writing() as connection:
            yield connection, Head(*connection.execute(_LOCKED_HEAD).one())

    def _erasure_times(self, connection: Connection, persons: Collection[str]) -> dict[str, float]:
        names = {self.digest_of(person): person for person in persons}
        rows = rows_with(connection, erasures.c.digest, names, erasures.c.time)
        return {names[digest]: when for digest, when in rows}

    def _create(self) -> None:
        if self.location.is_file:
            with self.database.reading() as connection:
                # Readers then wait for no writer.
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.database.writing() as connection:
            if not self.location.is_file:  # several machines may start at once
                connection.execute(select(func.pg_advisory_xact_lock(_CREATION_LOCK)))
            schema.metadata.create_all(connection)
            if connection.execute(select(head.c.name)).first() is None:
                first = {"version": schema.VERSION, "name": secrets.token_hex(16)}
                connection.execute(insert(head), first | Head(0, 0, 0)._asdict())


def _without_duplicates(connection: Connection, new: Sequence[NewEvent]) -> list[NewEvent]:
    ids = {each.id for each in new if each.id is not None}
    known = {found for (found,) in rows_with(connection, events.c.id, ids)}
    unseen = []
    for each in new:
        if each.id not in known:
            unseen.append(each)
            if each.id is not None:
                known.add(each.id)
    return unseen


def _row_of(served: ServedList) -> dict[str, Any]:
    # PostgreSQL refuses a NUL, and a key that is too long, and would then take no list at all.
    person, query = (str(each).replace("\0", "") for each in (served.person, served.query))
    return served._asdict() | {
        "person": person[:LONGEST_ID],
        "query": None if query == person else query,
        "entries": to_json(served.entries).decode(),
    }
