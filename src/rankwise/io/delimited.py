"""The rows of a text table, a block at a time, so that a large file is never whole in memory.

Polars reads a block in which every line is one full row. Python's csv module reads any other,
since it can say which line is short, long or unclosed.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Array
from rankwise.data.tables.table import counted
from rankwise.io.dialect import SEPARATORS, WHOLE_LINE, cells_of, is_comment, with_doubled_quotes
from rankwise.io.headerless import is_number
from rankwise.io.known_layouts import with_netflix_items, with_single_spaces
from rankwise.io.layout import Layout
from rankwise.io.source import Source

_LINE = "\nline"  # no heading holds a line end
_UNCLOSED = (
    "a quote opens here and never closes. "
    "The file may be cut off: copy or export it again, or close the quote."
)


def read_rows(
    source: Source, layout: Layout, wanted: Sequence[str], numeric: Collection[str]
) -> tuple[pl.DataFrame, Array]:
    """Return the wanted columns, trimmed, and each row's line. Blank rows are left out.

    A column of integers that all survive the round trip is held as integers, and a `numeric` one
    that is all plain numbers as doubles. Any other stays text.
    """
    parts = [
        pl.DataFrame([_compact(part[name], name in numeric) for name in (*wanted, _LINE)])
        for part in _Rows(source, layout).parts()
        if part.height
    ]
    if not parts:
        return pl.DataFrame(schema=dict.fromkeys(wanted, pl.String)), np.zeros(0, np.int32)
    frame = pl.concat(parts, how="vertical_relaxed", rechunk=False)
    if source.ends_mid_line and layout.names[-1] in wanted:
        _require_whole_last_cell(source, layout, frame[layout.names[-1]], frame[_LINE][-1])
    return frame.drop(_LINE), frame[_LINE].to_numpy()


class _Rows:
    def __init__(self, source: Source, layout: Layout) -> None:
        self.source, self.layout = source, layout
        self.width = len(layout.names)
        self.separator = WHOLE_LINE if layout.separator == "::" else layout.separator
        self.line = self.start = layout.skip  # the last line read, and the first of its row
        self.blocks = self._below_header()

    def parts(self) -> Iterator[pl.DataFrame]:
        for block in self.blocks:
            if not block.strip():
                self.line += block.count(b"\n")
                continue
            part = self._regular(block)
            yield self._irregular(block) if part is None else part

    def _below_header(self) -> Iterator[bytes]:
        blocks = self.source.blocks()
        if self.layout.form == "Netflix Prize":
            blocks = with_netflix_items(blocks)
        elif self.layout.form != "table":
            blocks = with_single_spaces(blocks)
        if self.layout.form == "lists":
            blocks = (re.sub(rb"(?m)^(\S+) ?", rb"\1,", block) for block in blocks)
        skip = self.layout.skip
        for block in blocks:
            if skip:
                *above, block = block.split(b"\n", skip)
                skip -= len(above)
            if self.layout.separator == "::":
                block = block.replace(b"::", WHOLE_LINE.encode())
            elif self.layout.quoted and b"\\" in block:
                block = with_doubled_quotes(block.decode(), self.separator).encode()
            yield block

    def _regular(self, block: bytes) -> pl.DataFrame | None:
        """Return the block's rows, or None if any line needs a closer look."""
        mark = self.separator.encode()
        text = np.frombuffer(block, np.uint8)
        quotes = self.layout.quoted and b'"' in block
        if quotes:
            at = np.flatnonzero(text == ord('"'))
            if ord(" ") in text[at[::2] - 1] or ord(" ") in text[at[1::2] + 1]:
                return None  # Polars takes no space around a quoted cell
        if b"#" in block and (block.startswith(b"#") or b"\n#" in block):
            return None
        try:
            part = pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char='"' if quotes else None,
                schema=dict.fromkeys(self.layout.names, pl.String),
            )
        except pl.exceptions.PolarsError:
            return None
        ends = np.flatnonzero(text == ord("\n"))
        filled = int((np.diff(ends, prepend=-1) > 1).sum())
        marks = block.count(mark)
        if quotes:
            inside = pl.all().str.count_matches(self.separator, literal=True).sum()
            marks -= sum(part.select(inside).row(0))
        if part.height != len(ends) or marks != (self.width - 1) * filled:
            return None
        if not block.isascii() or any(space in block for space in {b" ", b"\t"} - {mark}):
            part = part.select(pl.all().str.strip_chars().replace("", None))
        if self.layout.header and (part[:, -1] == self.layout.header[-1]).any():
            return None
        lines = pl.Series(_LINE, np.arange(self.line + 1, self.line + 1 + len(ends)), pl.UInt32)
        self.line += len(ends)
        used = part.select(pl.any_horizontal(pl.all().str.len_bytes() > 0).fill_null(False))
        return part.with_columns(lines).filter(used.to_series())

    def _irregular(self, block: bytes) -> pl.DataFrame:
        pending = self._lines(block)
        reader = csv.reader(
            self._feed(pending),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.layout.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        rows, lines = [], []
        while pending:
            hashed = pending[-1].startswith("#")
            if is_comment(pending[-1]) if self.layout.form == "table" else hashed:
                pending.pop()
                self.line += 1
                continue
            self.start = self.line + 1
            try:
                cells = [cell.strip() for cell in next(reader)]
            except csv.Error:
                raise self._error(_UNCLOSED) from None
            if any(cells) and cells[: self.width] != self.layout.header:
                if len(cells) != self.width and hashed:
                    continue
                rows.append(cells if len(cells) == self.width else self._fitted(cells))
                lines.append(self.start)
        part = pl.DataFrame(rows, dict.fromkeys(self.layout.names, pl.String), orient="row")
        return part.select(pl.all().replace("", None)).with_columns(
            pl.Series(_LINE, lines, pl.UInt32)
        )

    @staticmethod
    def _lines(block: bytes) -> list[str]:
        return io.StringIO(block.decode(), newline="\n").readlines()[::-1]

    def _feed(self, pending: list[str]) -> Iterator[str]:
        """Yield the pending lines, and then the next block's if a quoted cell runs on into it."""
        while True:
            while not pending:
                if (block := next(self.blocks, None)) is None:
                    raise self._error(_UNCLOSED)
                pending += self._lines(block)
            self.line += 1
            yield pending.pop()

    def _fitted(self, cells: list[str]) -> list[str]:
        run = self.layout.form == "TREC run"  # trec_eval ignores what follows the run's name
        if len(cells) > self.width and (run or not any(cells[self.width :])):
            return cells[: self.width]
        if run and len(cells) == self.width - 1 and not self._is_last():
            return [*cells, ""]
        if len(cells) == 1 and "\n" not in cells[0] and (row := self._parted_otherwise(cells[0])):
            return row
        remedy = (
            "The file may be cut off: copy or export it again, or complete the row."
            if len(cells) < self.width
            else "Put quotes around any cell that holds the separator."
        )
        found = f"this row has {counted(len(cells), 'field')}, not {self.width}"
        raise self._error(f"{found}. {remedy}")

    def _parted_otherwise(self, row: str) -> list[str] | None:
        """Spaces look like tabs to whoever adds a row by hand. Words, though, could be a remark."""
        for other in [*SEPARATORS, " "]:
            if other != self.separator and len(cells := cells_of(row, other)) == self.width:
                if (other + self.separator).isspace() and all(map(is_number, cells)):
                    return cells
                raise self._error(
                    f"this row is parted by {_spoken(other)}, and the table by "
                    f"{_spoken(self.layout.separator)}. Use one separator throughout, or delete "
                    "the row."
                )
        return None

    def _is_last(self) -> bool:
        lines = (block.count(b"\n") for block in self.source.blocks())
        return self.source.ends_mid_line and self.start == sum(lines)

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.source.name}, line {self.start}: {problem}")


def _spoken(separator: str) -> str:
    return {"\t": "tabs", " ": "spaces"}.get(separator, f"'{separator}'")


def _compact(cells: pl.Series, numeric: bool) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    if cells.head(1).cast(pl.Int64, strict=False).null_count() == 0:
        whole = cells.cast(pl.Int64, strict=False)
        odd = cells < "1"  # only a sign or a leading zero can be lost
        kept = whole.filter(odd).cast(pl.String).equals(cells.filter(odd))
        if whole.null_count() == cells.null_count() and kept:
            small = whole.cast(pl.Int32, strict=False)
            return small if small.null_count() == cells.null_count() else whole
    if numeric:
        doubles = cells.cast(pl.Float64, strict=False)
        if doubles.null_count() == cells.null_count():
            return doubles
    return cells


def _require_whole_last_cell(source: Source, layout: Layout, cells: pl.Series, line: int) -> None:
    """With no final line end, a last cell that is oddly blank or short was probably cut."""
    above, last = cells.slice(max(len(cells) - 1001, 0)).head(-1).cast(pl.String), cells[-1]
    if len(above) < 2 or above.has_nulls() or cells.name == layout.roles.get("tags"):
        return
    shortest = int(above.str.len_chars().to_numpy().min())
    timed = cells.name == layout.roles.get("time") and shortest >= 8
    if last is None or (timed and len(str(last)) < shortest - 1):
        raise InputError(
            f"{source.name}, line {line}: the file stops inside its last row. "
            "It may be cut off: copy or export it again, or end the row with a line break."
        )
