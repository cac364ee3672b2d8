"""Pins, which put an item at a place."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Array, Codes, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import pair_keys
from rankwise.data.rule_table import RuleTable
from rankwise.data.run import PINNED, Run
from rankwise.rules.filters import Filters
from rankwise.rules.lines import Lines, item_lines
from rankwise.rules.sources import CandidateSource, joined


def pin_lines(catalogue: Ids, table: RuleTable) -> Lines:
    """Return the pins, and refuse two that cannot both hold."""
    lines = item_lines(table, catalogue, "--pin")
    item, place = lines.code, lines.value.astype(np.int64)
    if (line := lines.clash) is not None:
        raise InputError(
            f"--pin puts {catalogue.text[int(item[line])]} at both place {place[line]} and place "
            f"{place[line + 1]}{lines.whose(line)}. Keep one of the two lines."
        )
    slots = pair_keys(lines.user, place)
    order = np.argsort(slots, kind="stable")
    twice = np.flatnonzero(slots[order[1:]] == slots[order[:-1]])
    if len(twice):
        both = order[twice[0] : twice[0] + 2]
        first, second = catalogue.text.gather(item[both])
        raise InputError(
            f"--pin puts both {first} and {second} at place {place[both[0]]}"
            f"{lines.whose(both[0])}. Move one of them."
        )
    return lines


def pinned(
    lines: Lines, filters: Filters, source: CandidateSource, catalogue: Ids, n: int
) -> tuple[Run, Positions]:
    """Return each query's pins that hold, from the top down, and the place of each from 0.

    A user's own pin that holds wins over one for everyone with the same item or place.
    """
    queries = source.queries
    everyone = np.flatnonzero(lines.value[lines.shared] <= n)
    own_offsets, own = lines.own(lines.users_among(queries))
    rows = np.arange(len(queries))
    row = np.concatenate([row_of_each(own_offsets), np.repeat(rows, len(everyone))])
    line = np.concatenate([own, np.tile(everyone, len(queries))])
    holds = lines.value[line] <= n
    for banned in filters.banned_by(queries, row, lines.code[line]).values():
        holds &= ~banned
    order = np.flatnonzero(holds)[np.argsort(row[holds], kind="stable")]
    row, line = row[order], line[order]
    item, place = lines.code[line], lines.value[line].astype(np.int64) - 1
    score = source.scores(rows, _offsets(row, len(queries)), item)
    at = np.flatnonzero(~np.isnan(score))
    at = np.sort(_first_of_each(at, row, item))
    at = _first_of_each(at, row, place)
    run = Run(queries, catalogue, _offsets(row[at], len(queries)), item[at], score[at], score[at])
    return run.marked(np.ones(len(at), np.bool_), PINNED), place[at]


def led_by(pins: Run, others: Run) -> Run:
    """Put the pins first, each with its list's top score, so that scores still fall."""
    top = np.append(others.score, 1.0)[np.where(others.lengths > 0, others.offsets[:-1], -1)]
    rows = np.arange(len(pins))
    pins = replace(pins, score=np.repeat(top, pins.lengths))
    return joined([(rows, pins), (rows, others)], others.queries)


def in_their_places(run: Run, pins: Run, place: Positions) -> Run:
    """Move the pins that lead each list to their places. A short list ends with them."""
    row, nth = row_of_each(pins.offsets), place_in_row(pins.offsets)
    latest = (run.lengths - pins.lengths)[row] + nth
    leading, target = run.offsets[row] + nth, run.offsets[row] + np.minimum(place, latest)
    entries = np.arange(len(run.item))
    order = np.empty_like(entries)
    order[target] = leading
    order[np.delete(entries, target)] = np.delete(entries, leading)
    return run.gather(run.offsets, order)


def _first_of_each(at: Positions, row: Array, key: Codes | Positions) -> Positions:
    """Keep the first entry for each row and key, and return them in that order."""
    return at[np.unique(pair_keys(row[at], key[at]), return_index=True)[1]]


def _offsets(rising_row: Array, rows: int) -> Positions:
    return np.searchsorted(rising_row, np.arange(rows + 1))
