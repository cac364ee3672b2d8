"""LETOR files: blocks are scanned side by side, and then laid into one dense matrix."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.threads import thread_count
from rankwise.core.types import Array, Codes, Positions, Singles
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.data.tables.documents import grouped, require_dense_size
from rankwise.data.tables.numbers import MISSING
from rankwise.data.tables.pairs import first_repeat
from rankwise.data.tables.table import Table
from rankwise.io import letor_scan
from rankwise.io.source import Source

BLOCK_BYTES = 2**20

_ROLES = ["grade", "query", "item"]
_WORD = re.compile(rb"[^\x00-\x20#]*")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class _BadLineError(Exception):
    """A line's position in its block, and what is wrong with it."""


@dataclass(eq=False)
class _Block:
    """`column` places each value among `numbers`. It is None if every row has them all."""

    line_count: int
    lines: Positions
    keys: bytes
    lengths: Positions
    numbers: Array
    values: Singles
    column: Codes | None


def parse_letor(text: str | bytes, source: str = "The text") -> Documents:
    """Read LETOR rows that are in memory.

    >>> parse_letor("2 qid:7 1:0.5 9:3 # docid = a").to_frame().row(0)
    (7, 'a', 2.0, 0.5, 3.0)
    """
    content = text.encode(errors="replace") if isinstance(text, str) else text
    return scan_letor([Source(source, content)], threads=1)[0]


def scan_letor(sources: Sequence[Source], threads: int | None) -> tuple[Documents, list[Table]]:
    """Return the documents, and for each file the query and line of each row."""
    blocks: deque[_Block] = deque()
    numbers, rows, tables = np.zeros(0, np.uint64), 0, []
    for source in sources:
        own = []
        for block in _scanned(source, thread_count(threads)):
            if not np.array_equal(numbers, block.numbers):
                numbers = np.union1d(numbers, block.numbers)
            rows += len(block.lines)
            require_dense_size(source.name, rows, len(numbers))
            own += [block] if len(block.lines) else []
        tables.append(_keys(source, own))
        blocks += own
        del own
    if not len(numbers):
        raise InputError(f"{sources[0].name} has no features. Give each row some, such as 1:0.5.")
    values = _dense(blocks, rows, numbers)
    return grouped(tables, values, Features.numbered(numbers.tolist())), tables


def _scanned(source: Source, workers: int) -> Iterator[_Block]:
    """Yield the blocks in order, with their lines counted from the start of the file."""
    line = 1
    try:
        for block in _side_by_side(source.blocks(BLOCK_BYTES), workers):
            block.lines += line
            line += block.line_count
            yield block
    except _BadLineError as error:
        raise InputError(f"{source.name}, line {line + error.args[0]}: {error.args[1]}") from None


def _side_by_side(texts: Iterator[bytes], workers: int) -> Iterator[_Block]:
    if workers == 1:
        yield from map(_scan, texts)
        return
    waiting: deque[Future[_Block]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for text in texts:
            waiting.append(pool.submit(_scan, text))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _scan(text: bytes) -> _Block:
    # The shortest row is "qid:\n" and the shortest entry "1: ". Unused pages are never touched.
    most = len(text) // 3 + 1
    keys, rows = np.empty(len(text) + 3, np.uint8), np.empty((len(text) // 5 + 1, 2), np.int64)
    numbers, values = np.empty(most, np.uint64), np.empty(most, np.float32)
    odd = np.empty((most, 2), np.int64)
    status, line_count, row_count, filled, odd_count, at = letor_scan.scan(
        np.frombuffer(text, np.uint8), keys, rows, numbers, values, odd
    )
    for entry, start in odd[:odd_count].tolist():
        values[entry] = _odd_value(text, start)
    if status == letor_scan.NO_QUERY:
        form = "A LETOR row starts with a grade and a query, such as: 2 qid:17 1:0.5"
        raise _BadLineError(line_count, f"there is no qid, or the file is cut off. {form}")
    if status == letor_scan.BAD_FEATURE:
        form = "Write a whole number, a colon and a value, such as 1:0.5"
        raise _BadLineError(
            line_count, f"{_word(text, int(at))!r} is not a feature, or is cut off. {form}."
        )

    lines, lengths = rows[:row_count, 0].copy(), np.diff(rows[:row_count, 1], prepend=0)
    count = int(lengths.sum())
    distinct, column = _columns(numbers[:count], lengths, lines)
    block = _Block(
        line_count, lines, keys[:filled].tobytes(), lengths, distinct, values[:count].copy(), column
    )
    if np.isinf(block.values).any():
        row = row_of_each(offsets_of(lengths))[np.isinf(block.values).argmax()]
        raise _BadLineError(int(lines[row]), "a value is too large. Cap it, or write nan.")
    return block


def _word(text: bytes, start: int) -> str:
    found = _WORD.match(text, start)
    return found[0].decode(errors="replace")[:400] if found else ""


def _odd_value(text: bytes, start: int) -> float:
    word = _word(text, start)
    if word and word.lower() in MISSING[1:-2]:
        return np.nan
    if len(word) < 400 and (_DECIMAL.fullmatch(word) or word.lower().lstrip("+-") == "inf"):
        value = float(word)
        return value if abs(value) < 3.4028235677973366e38 else np.inf
    problem = f"the value {word[:60]!r} is not a number" if word else "a feature has no value"
    remedy = "Write numbers such as 0.5, or nan. If the file is cut off, copy it again."
    raise _BadLineError(text.count(b"\n", 0, start), f"{problem}. {remedy}")


def _columns(numbers: Array, lengths: Positions, lines: Positions) -> tuple[Array, Codes | None]:
    """Return the distinct feature numbers, and each entry's place among them."""
    first = numbers[: lengths[0] if len(lengths) else 0]
    alike = (lengths == len(first)).all() and (first[1:] > first[:-1]).all()
    if alike and (numbers.reshape(len(lengths), len(first)) == first).all():
        return first.copy(), None
    if numbers.max() < 2**16:
        small = numbers.view(np.int64)
        used = np.bincount(small) > 0
        distinct = np.flatnonzero(used).astype(np.uint64)
        column = (np.cumsum(used, dtype=np.int32) - 1)[small]
    else:
        distinct, inverse = np.unique(numbers, return_inverse=True)
        column = inverse.astype(np.int32)
    row = row_of_each(offsets_of(lengths))
    unordered = ((column[1:] <= column[:-1]) & (row[1:] == row[:-1])).any()
    if unordered and (entry := first_repeat(row, column)) is not None:
        problem = f"feature {numbers[entry]} appears twice. Keep one of its values."
        raise _BadLineError(int(lines[row[entry]]), problem)
    return distinct, column


def _keys(source: Source, blocks: list[_Block]) -> Table:
    if not blocks:
        raise InputError(f"{source.name} is empty. Give a file that holds LETOR rows.")
    frame = pl.read_csv(
        b"".join(block.keys for block in blocks),
        has_header=False,
        separator=" ",
        quote_char=None,
        schema=dict.fromkeys(_ROLES, pl.String),
    )
    lines = np.concatenate([block.lines for block in blocks])
    table = Table(frame, {role: role for role in _ROLES}, source.name, lines, decimal="point")
    if source.ends_mid_line and len(frame) > 2:
        lengths = np.concatenate([block.lengths for block in blocks])
        fewer = (lengths[:-1] == lengths[0]).all() and lengths[-1] < lengths[0]
        if fewer or (frame["item"].null_count() == 1 and frame["item"][-1] is None):
            remedy = "It may be cut off: copy it again, or end the row with a line break."
            raise table.error(len(frame) - 1, f"the file stops inside its last row. {remedy}")
    position = pl.int_range(pl.len()).over("query").cast(pl.String)
    if frame["item"].null_count() == len(frame):
        del table.roles["item"]
    elif frame["item"].has_nulls():
        frame.replace_column(2, frame.select(pl.col("item").fill_null(position)).to_series())
    return table


def _dense(blocks: deque[_Block], rows: int, numbers: Array) -> Singles:
    """Empty the blocks into one matrix, so that the two are never both whole in memory."""
    values = np.zeros((rows, len(numbers)), np.float32)
    start = 0
    while blocks:
        block = blocks.popleft()
        part = values[start : start + len(block.lines)]
        place = np.searchsorted(numbers, block.numbers)
        if block.column is not None:
            part[row_of_each(offsets_of(block.lengths)), place[block.column]] = block.values
        else:
            where = slice(None) if len(place) == len(numbers) else place
            part[:, where] = block.values.reshape(len(part), len(place))
        start += len(part)
    return values
