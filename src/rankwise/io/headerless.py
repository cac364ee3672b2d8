"""A first row that does not name the needed columns: is it data, and if so what are its columns?"""

import re

from rankwise.data.tables.columns import ITEM_IDS, ITEMS, JUDGMENTS, RUN, USUAL_NAMES, Kind
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import MISSING

_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[\d.,:/ eETZ+-]*")
_HEADER_WORD = re.compile(
    r"(visitor|sku|client|person|listener|viewer|reader|buyer|shopper|session|account|content"
    r"|who|what|when|source|column\d*|col\d+)(id|name|no|key|code)?"
)
_COULD_BE_ITEMS = {"book", "game", "film", "movie", "song", "video", "date", "time", "stars"}


def is_number(cell: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(cell) is not None


def is_header(first: list[str], others: list[list[str]]) -> bool:
    """Whether the first row is words that are unlike the cells below them.

    >>> is_header(["kunde", "artikel"], [["7", "12"]]), is_header(["ana", "tea"], [["ben", "jam"]])
    (True, False)
    """
    if _numbers_its_columns(first):
        return True
    if any(map(is_number, first)):  # as in query,grade,1,2
        return len({plain(cell) for cell in first} & (USUAL_NAMES - _COULD_BE_ITEMS)) > 1
    for at, cell in enumerate(first):
        below = [row[at] for row in others if at < len(row) and row[at].lower() not in MISSING]
        if cell.lower() in MISSING or cell in below:
            continue
        if plain(cell) in USUAL_NAMES or _HEADER_WORD.fullmatch(plain(cell)):
            if at == 0 or len(set(below)) == len(below) or plain(cell) not in _COULD_BE_ITEMS:
                return True
        elif below and all(map(is_number, below)):
            return True
    digits = [[bool(re.search(r"\d", cell)) for cell in row[:2]] for row in [first, *others]]
    return len(others) > 2 and not any(digits[0]) and all(all(row) for row in digits[1:])


def roles_by_position(kind: Kind, rows: list[list[str]], width: int) -> dict[str, str]:
    """Return each role's column, counted from 1."""
    order = list(kind.unheaded)
    second = [row[1] for row in rows if len(row) > 1]
    if kind == ITEM_IDS and width > 1:
        order = []  # the item is first in a table of items, but second in one of interactions
    elif kind == JUDGMENTS and width == 4 and (set(second) <= {"0", "Q0"} or _by_subtopic(rows)):
        order = ["query", "subtopic", "item", "grade"]
    elif kind == RUN and width > 4 and set(second) <= {"0", "Q0"}:
        order = ["query", "", "item", "rank", "score"]
    elif kind == ITEMS and width > 2 and all(is_number(c) for row in rows for c in row[1:width]):
        order = ["item"]
    elif kind == ITEMS and width == 2 and _are_tags(second):
        order = ["item", "tags"]
    return {role: str(at + 1) for at, role in enumerate(order[:width]) if role}


def _by_subtopic(rows: list[list[str]]) -> bool:
    """Qrels have small numbers second and last. Ratings have one third, and few repeats."""
    if not all(re.fullmatch(r"\d\d? -?\d", " ".join(row[1::2])) for row in rows):
        return False
    rated = all(re.fullmatch(r"-?(\d|10)([.,]\d+)?", row[2]) for row in rows)
    return not rated or 2 * len({(row[0], row[1]) for row in rows}) <= len(rows)


def _numbers_its_columns(first: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, after a blank if it saves the index."""
    counted = first[1:] if first[0] == "" else first
    return len(first) > 2 and counted == [str(n) for n in range(len(counted))]


def _are_tags(cells: list[str]) -> bool:
    """Tags have bars between them, or repeat. Titles do neither."""
    words = [cell for cell in cells if not is_number(cell)]
    return any("|" in cell for cell in words) or 1.2 * len(set(words)) < len(words)
