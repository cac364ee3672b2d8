"""Reading each file on a worker, and taking a census of all that they hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import collected_warnings
from rankwise.core.types import Positions
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.log.clock import Clock
from rankwise.data.log.events import Events
from rankwise.data.log.reading import Reading
from rankwise.data.log.survey import Survey
from rankwise.data.tables.columns import INTERACTIONS, Columns
from rankwise.data.tables.interactions import surveyed_events, with_weight
from rankwise.io.files import Files
from rankwise.io.finding import sources_of
from rankwise.io.style import Style

_MOST_REMARKS = 5  # of each kind; a thousand files may each have their own count of one fault


class FileFormat(NamedTuple):
    """All that a worker needs to read a file as one machine would."""

    reading: Reading
    columns: Columns
    style: Style


class Remarks(NamedTuple):
    """What the readers counted, guessed and warned of, for the client to say once."""

    counts: Counter[str]
    guesses: list[str]
    warnings: list[str]

    @staticmethod
    def joined(parts: Sequence["Remarks"]) -> "Remarks":
        guesses = dict.fromkeys(line for part in parts for line in part.guesses)
        warnings = dict.fromkeys(line for part in parts for line in part.warnings)
        counts = sum((part.counts for part in parts), Counter[str]())
        return Remarks(counts, list(guesses)[:_MOST_REMARKS], list(warnings)[:_MOST_REMARKS])


def read_file(file: str, form: FileFormat) -> tuple[Events | None, Remarks]:
    """Return a file's events, as yet with no meaning, or None if it has none."""
    sources = sources_of(file, form.style.encoding)
    empty = None, Remarks(Counter({"empty files": 1}), [], [])
    if all(source.is_blank for source in sources):
        return empty
    named = with_weight(form.columns, form.reading.weight)
    with collected_warnings() as warnings:
        tables = Files(sources, named, form.style).tables(INTERACTIONS, may_be_empty=True)
        if not len(tables[0]):
            return empty
        events, reading = surveyed_events(tables, form.reading)
    events = replace(events, reading=reading, amount=events.weight)
    counts = sum((table.counts for table in tables), Counter[str]())
    guesses = [guess for table in tables for guess in table.notes]
    return events or None, Remarks(counts, guesses, [f"{file}: {line}" for line in warnings])


def usable_rows(events: Events, reading: Reading) -> Events:
    """Drop the rows that count for nothing, whatever the other files hold."""
    with collected_warnings():  # the client gives them once, for all files
        kept = events.kept_by(reading, reading.feedback(len(events), types=events.types))
    return events if kept is None else events.keep(kept)


@dataclass(frozen=True, eq=False)
class Census:
    """What some files hold.

    Attributes:
        users, items: Their ids, sorted.
        rows: Each user's number of rows.
        columns: The optional columns of `Events` that some file has, or for weights every file.
        clock: None unless every file has times, and all dates or all numbers.
    """

    users: Ids
    rows: Positions
    items: Ids
    columns: frozenset[str]
    reading: Reading
    survey: Survey
    clock: Clock | None
    time_problem: str | None

    @staticmethod
    def of(events: Events) -> "Census":
        optional = "rating", "weight", "event", "quantity"
        present = [name for name in optional if getattr(events, name) is not None]
        return Census(
            events.users,
            np.bincount(events.user, minlength=len(events.users)),
            events.items,
            frozenset(present),
            events.reading,
            Survey.of(events),
            None if events.time is None else events.clock,
            events.time_problem,
        )

    @staticmethod
    def of_all(parts: Iterator["Census"]) -> "Census":
        held = [next(parts)]
        for part in parts:
            held.append(part)
            # Joining only when the total has doubled keeps both time and memory linear.
            if sum(len(some.users) for some in held) > 2 * len(held[0].users):
                held = [Census.joined(held)]
        return Census.joined(held)

    @staticmethod
    def joined(parts: Sequence["Census"]) -> "Census":
        users, user = Ids.encode(concat_ids([part.users.values for part in parts]), sort=True)
        items, _ = Ids.encode(concat_ids([part.items.values for part in parts]), sort=True)
        rows = np.bincount(user, np.concatenate([part.rows for part in parts])).astype(np.int64)
        columns = frozenset[str]().union(*(part.columns for part in parts))
        reading, survey = parts[0].reading, Survey.joined([part.survey for part in parts])
        if any("weight" not in part.columns for part in parts):
            columns -= {"weight"}
            reading = replace(reading, weight="count" if reading.weight == "count" else None)
        problem = next((part.time_problem for part in parts if part.time_problem), None)
        dated = {part.clock and part.clock.dated for part in parts}
        if len(dated) > 1:
            problem = problem or "The files do not all have times, or not all of one kind."
        clock = parts[0].clock if len(dated) == 1 else None
        return Census(users, rows, items, columns, reading, survey, clock, problem)
