"""Whose an event is: sessions, signing in, and erasure. Each function works in a transaction."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, bindparam, delete, func, insert, select, update

from rankwise.store.records import GUEST, NewEvent
from rankwise.store.schema import events, head, lists, sessions

_MOST_PARAMETERS = 10_000  # both databases limit those of one statement
_WANTED: Any = bindparam("wanted", expanding=True)
_ADVANCE = (
    update(head).values(position=head.c.position + bindparam("count")).returning(head.c.position)
)


def rows_with(
    connection: Connection, key: Column[Any], values: Collection[Any], *others: Column[Any]
) -> Iterator[Any]:
    """Yield the key and the other columns of each row whose key is one of these values."""
    return _in_parts(connection, _lookup(key, *others), values)


def delete_with(connection: Connection, key: Column[Any], values: Collection[Any]) -> int:
    """Delete the rows whose key is one of these values, and count them."""
    deleting = delete(key.table).where(key.in_(_WANTED)).returning(key)
    return sum(1 for _ in _in_parts(connection, deleting, values))


@cache  # building a statement takes longer than running it
def _lookup(key: Column[Any], *others: Column[Any]) -> Any:
    return select(key, *others).where(key.in_(_WANTED))


def _in_parts(connection: Connection, statement: Any, values: Collection[Any]) -> Iterator[Any]:
    listed = list(values)
    for start in range(0, len(listed), _MOST_PARAMETERS):
        wanted = listed[start : start + _MOST_PARAMETERS]
        yield from connection.execute(statement, {"wanted": wanted})


def next_positions(connection: Connection, count: int) -> range:
    """Take the positions for some changes."""
    last = connection.execute(_ADVANCE, {"count": count}).scalar_one()
    return range(last - count + 1, last + 1)


def owners_of(connection: Connection, given: Collection[str]) -> dict[str, str]:
    """Return each session's person.

    That is the user who last signed in with it, or else whomever the list with that id was for,
    or else a guest.
    """
    owners = {session: GUEST + session for session in given}
    owners |= dict(rows_with(connection, lists.c.session, given, lists.c.person))
    asked = {*given, *(person.removeprefix(GUEST) for person in owners.values())}
    rows = rows_with(connection, sessions.c.session, asked, sessions.c.person)
    users = {GUEST + session: user for session, user in rows}
    return {
        session: users.get(GUEST + session) or users.get(person, person)
        for session, person in owners.items()
    }


def people_of(
    connection: Connection, new: Sequence[NewEvent], now: float
) -> tuple[list[str], dict[str, str]]:
    """Return each event's person, and the user whom each guest among them turned out to be.

    An event with both a user and a session signs that session in.
    """
    owners = owners_of(connection, {each.session for each in new if each.session is not None})
    people, joined, signed_in = [], {}, {}
    for each in new:
        if each.session is None:
            assert each.user is not None
            people.append(each.user)
            continue
        owner = owners[each.session]
        if each.user not in (None, owner):
            if owner.startswith(GUEST) and owner not in joined:
                joined[owner] = signed_in[owner.removeprefix(GUEST)] = each.user
            owner = owners[each.session] = signed_in[each.session] = each.user
        people.append(owner)
    for session, user in signed_in.items():
        connection.execute(delete(sessions).where(sessions.c.session == session))
        connection.execute(insert(sessions).values(session=session, person=user, received=now))
    return [joined.get(person, person) for person in people], joined


def move_events(connection: Connection, owners: Mapping[str, str]) -> None:
    """Give some guests' events to other people, at new positions so that every reader hears."""
    rows = rows_with(connection, events.c.person, owners, events.c.position)
    found = sorted((position, guest) for guest, position in rows)
    if not found:
        return
    moving = (
        update(events)
        .where(events.c.position == bindparam("old"))
        .values(
            position=bindparam("new"),
            person=bindparam("owner"),
            first_position=func.coalesce(events.c.first_position, events.c.position),
        )
    )
    places = zip(found, next_positions(connection, len(found)), strict=True)
    moves = [{"old": old, "new": new, "owner": owners[guest]} for (old, guest), new in places]
    connection.execute(moving, moves)
