"""LETOR files: blocks are scanned side by side, and then laid into one matrix."""

import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.threads import thread_count
from rankwise.core.types import Array, Codes, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.search.sparse import LeftOut, Matrix, compressed, is_worth_sparse
from rankwise.data.tables.documents import cap_infinite, grouped, require_dense_size
from rankwise.data.tables.numbers import MISSING
from rankwise.data.tables.pairs import first_repeat
from rankwise.data.tables.table import Table, joined_ids
from rankwise.io import letor_scan
from rankwise.io.source import Source

# Small enough for an allocator to reuse, where 1 MiB took fresh pages each time.
BLOCK_BYTES = 2**18

_WORD = re.compile(rb"[^\x00-\x20#]*")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class _BadLineError(Exception):
    """A line's position in its block, and what is wrong with it."""


class _Scratch(threading.local):
    """A thread's room for the kernel. Taking fresh pages for each block can double the time."""

    size = 0

    def arrays(self, size: int) -> tuple[Array, ...]:
        if size > self.size:
            # The shortest row is "0\n" and the shortest entry "1: ". Unused pages cost nothing.
            self.size = most = 2 * size
            entries = most // 3 + 1
            keys, rows = np.empty(3 * most, np.uint8), np.empty((most // 2, 2), np.int64)
            numbers, values = np.empty(entries, np.uint64), np.empty(entries, np.float32)
            self.kept = keys, rows, numbers, values, np.empty((entries, 2), np.int64)
        return self.kept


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
    infinite: int

    def put(self, values: Array, rows: Array, numbers: Array) -> None:
        """Put a value for each entry in its cell of `rows`, whose columns are these `numbers`."""
        place = np.searchsorted(numbers, self.numbers)
        if self.column is not None:
            rows[row_of_each(offsets_of(self.lengths)), place[self.column]] = values
        else:
            where = slice(None) if len(place) == len(numbers) else place
            rows[:, where] = values.reshape(len(rows), len(place))


def parse_letor(text: str | bytes, source: str = "The text") -> Documents:
    """Read LETOR rows that are in memory.

    >>> parse_letor("2 qid:7 1:0.5 9:3 # docid = a").to_frame().row(0)
    (7, 'a', 2.0, 0.5, 3.0)
    """
    content = text.encode(errors="replace") if isinstance(text, str) else text
    return scan_letor([Source(source, content)], 1, "")[0]


def scan_letor(
    sources: Sequence[Source], threads: int | None, key: str
) -> tuple[Documents, list[Table]]:
    """Return the documents, and for each file the query and line of each row.

    `key` is what comes before the item in a comment, if that is not docid.
    """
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
        tables.append(_keys(source, own, key))
        blocks += own
        del own
    if not len(numbers):
        raise InputError(f"{sources[0].name} has no features. Give each row some, such as 1:0.5.")
    present = sum(len(block.values) for block in blocks)
    sparse = is_worth_sparse(rows, len(numbers), present)
    if sparse and not any(block.infinite or np.isnan(block.values).any() for block in blocks):
        values, left_out = _sparse(blocks, numbers), None
    else:
        left_out = _left_out(blocks, numbers, tables) if present < rows * len(numbers) else None
        values = _dense(blocks, rows, numbers)
    fields = grouped(tables, values, Features.numbered(numbers.tolist()))
    return Documents(*fields, left_out=left_out), tables


def _left_out(blocks: Iterable[_Block], numbers: Array, tables: list[Table]) -> LeftOut:
    parts = []
    for block in blocks:
        cells = np.ones((len(block.lines), len(numbers)), np.bool_)
        block.put(np.zeros(len(block.values), np.bool_), cells, numbers)
        parts.append(np.packbits(cells, axis=1))
    by_query = np.argsort(Ids.encode(joined_ids(tables, "query"))[1], kind="stable")
    return LeftOut(numbers.tolist(), np.concatenate(parts)[by_query])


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
    scan = partial(_scan, _Scratch())
    if workers == 1:
        yield from map(scan, texts)
        return
    waiting: deque[Future[_Block]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for text in texts:
            waiting.append(pool.submit(scan, text))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _scan(scratch: _Scratch, text: bytes) -> _Block:
    keys, rows, numbers, values, odd = scratch.arrays(len(text))
    line_count, row_count, filled, odd_count, at = letor_scan.scan(
        np.frombuffer(text, np.uint8), keys, rows, numbers, values, odd
    )
    for entry, start in odd[:odd_count].tolist():
        values[entry] = _odd_value(text, start)
    if at < len(text):
        form = "Write a whole number, a colon and a value, such as 1:0.5"
        problem = f"{_word(text, int(at))!r} is not a feature, or is cut off. {form}."
        raise _BadLineError(line_count, problem)
    lines, lengths = rows[:row_count].T.copy()
    count = int(lengths.sum())
    distinct, column = _columns(numbers[:count], lengths, lines)
    kept, named = values[:count].copy(), keys[:filled].tobytes()
    infinite = cap_infinite(kept) if odd_count else 0
    return _Block(line_count, lines, named, lengths, distinct, kept, column, infinite)


def _word(text: bytes, start: int) -> str:
    found = _WORD.match(text, start)
    return found[0].decode(errors="replace")[:400] if found else ""


def _odd_value(text: bytes, start: int) -> float:
    word = _word(text, start)
    if word and word.lower() in MISSING[1:-2]:
        return np.nan
    if len(word) < 400 and (
        _DECIMAL.fullmatch(word) or word.lower().lstrip("+-") in ("inf", "infinity")
    ):
        value = float(word)
        return value if abs(value) < 3.4028235677973366e38 else value * np.inf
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


def _keys(source: Source, blocks: list[_Block], key: str) -> Table:
    """Return each row's grade, query and item, which its comment gives under `key` or as docid."""
    if not blocks:
        raise InputError(f"{source.name} is empty. Give a file that holds LETOR rows.")
    frame = pl.read_csv(
        b"".join(block.keys for block in blocks),
        has_header=False,
        separator=chr(letor_scan.FIELD_END),
        quote_char=None,
        schema=dict.fromkeys(["grade", "query", "item", "comment"], pl.String),
    )
    keyed = rf"(?i)[\s#,;](?:doc[_-]?(?:id|no)|{pl.escape_regex(key or 'docid')})\s*[=:]\s*(\S+)"
    commented = frame["comment"].str.extract(r"^[\s#]*([^\s#]\S*)" if key == "comment" else keyed)
    item = frame["item"].fill_null(commented)
    lines = np.concatenate([block.lines for block in blocks])
    roles = {"grade": "grade", "query": "query"}
    table = Table(
        frame.drop("item", "comment"), roles, source.name, lines, decimal="point", form="LETOR"
    )
    table.count("infinite values read as the lowest or highest", sum(b.infinite for b in blocks))
    if frame["query"].null_count() == len(frame) and source.query_sizes:
        table.frame = table.frame.with_columns(query=source.queries(len(frame)))
        table.note("queries from the file of their sizes")
    problem = (
        "there is no qid, or the file is cut off. Start each row as in 2 qid:17 1:0.5, "
        f"or give each query's number of rows in {source.name}.query."
    )
    table.refuse(table["query"].is_null(), table["query"], problem)
    if source.ends_mid_line and len(frame) > 2:
        lengths = np.concatenate([block.lengths for block in blocks])
        fewer = (lengths[:-1] == lengths[0]).all() and lengths[-1] < lengths[0]
        if fewer or (item.null_count() == 1 and item[-1] is None):
            remedy = "It may be cut off: copy it again, or end the row with a line break."
            raise table.error(len(frame) - 1, f"the file stops inside its last row. {remedy}")
    if item.null_count() < len(item):
        position = pl.int_range(pl.len()).over("query").cast(pl.String)
        named = pl.lit(item).fill_null(position) if item.has_nulls() else item
        table.frame = table.frame.with_columns(item=named)
        table.roles["item"] = "item"
    elif frame["comment"].null_count() == 0:
        table.note("items are positions (for a comment's first word, give --columns item=comment)")
    return table


def _sparse(blocks: deque[_Block], numbers: Array) -> Matrix:
    lengths = np.concatenate([block.lengths for block in blocks])
    given = [
        np.tile(b.numbers, len(b.lines)) if b.column is None else b.numbers[b.column]
        for b in blocks
    ]
    values, row = np.concatenate([b.values for b in blocks]), row_of_each(offsets_of(lengths))
    column = np.searchsorted(numbers, np.concatenate(given))
    return compressed(values, row, column, (len(lengths), len(numbers)))


def _dense(blocks: deque[_Block], rows: int, numbers: Array) -> Singles:
    """Empty the blocks into one matrix, so that the two are never both whole in memory."""
    values = np.zeros((rows, len(numbers)), np.float32)
    start = 0
    while blocks:
        block = blocks.popleft()
        block.put(block.values, values[start : start + len(block.lines)], numbers)
        start += len(block.lines)
    return values
