"""Whose an event is: sessions, signing in, and erasure. Each function works in a transaction."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Column, Connection, bindparam, delete, func, insert, select, update

from rankwise.store.records import GUEST, NewEvent
from rankwise.store.schema import events, head, lists, sessions

_MOST_PARAMETERS = 10_000  # both databases limit those of one statement


def among(statement: Any, column: Column[Any]) -> Any:
    """Narrow a statement to the values that `rows_with` is given.

    Building a statement takes longer than running it, so the usual ones are built once.
    """
    return statement.where(column.in_(bindparam("wanted", expanding=True)))


def rows_with(connection: Connection, statement: Any, values: Collection[Any]) -> Iterator[Any]:
    """Yield the rows of a statement from `among` that have one of these values."""
    listed = list(values)
    for start in range(0, len(listed), _MOST_PARAMETERS):
        wanted = listed[start : start + _MOST_PARAMETERS]
        yield from connection.execute(statement, {"wanted": wanted})


_ADVANCE = (
    update(head).values(position=head.c.position + bindparam("count")).returning(head.c.position)
)
_LISTS_PEOPLE = among(select(lists.c.session, lists.c.person), lists.c.session)
_THEIR_EVENTS = among(select(events.c.position, events.c.person), events.c.person)
_SIGNED_IN = among(select(sessions.c.session, sessions.c.person), sessions.c.session)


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
    owners |= dict(rows_with(connection, _LISTS_PEOPLE, given))
    asked = {*given, *(person.removeprefix(GUEST) for person in owners.values())}
    rows = rows_with(connection, _SIGNED_IN, asked)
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
    found = sorted(rows_with(connection, _THEIR_EVENTS, owners))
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


def with_their_sessions(connection: Connection, people: Collection[str]) -> set[str]:
    """Return these people, and the guests that they were before they signed in."""
    theirs = rows_with(connection, among(select(sessions.c.session), sessions.c.person), people)
    return {*people, *(GUEST + session for (session,) in theirs)}
