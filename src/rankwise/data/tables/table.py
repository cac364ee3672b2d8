"""A table whose columns have roles, and whose rows can be pointed at in a message."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Array, Frame
from rankwise.data.ids import concat_ids, typed_ids
from rankwise.data.tables.columns import (
    Columns,
    Kind,
    match_roles,
    parse_columns,
    plain,
    require_roles,
)
from rankwise.data.tables.frames import to_polars

_AS_A_FLOAT = r"^\d+\.0$|^\d(\.\d+)?[eE]\+\d\d$"


@dataclass(frozen=True, eq=False)
class Table:
    """`roles` gives each role's column. A text file has `lines`, the line of each row.

    `decimal` and `dates` settle how ambiguous numbers and dates are read. A file with
    `semicolons` may come from where 1.234 is over a thousand.
    """

    frame: pl.DataFrame
    roles: dict[str, str]
    source: str = "The frame"
    lines: Array | None = None
    headed: bool = True
    decimal: str | None = None
    dates: str | None = None
    semicolons: bool = False

    @staticmethod
    def of(frame: Frame, kind: Kind, columns: Columns = None, source: str = "The frame") -> "Table":
        cells = to_polars(frame, kind.what)
        named = parse_columns(columns)
        roles = match_roles(cells.columns, kind, named)
        require_roles(source, cells.columns, kind, roles, named)
        return Table(cells, roles, source)

    def __len__(self) -> int:
        return self.frame.height

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def __getitem__(self, role: str) -> pl.Series:
        return self.frame[self.roles[role]]

    @property
    def other_columns(self) -> list[str]:
        """The columns with no role, less any saved index."""
        taken = set(self.roles.values())
        return [
            name
            for name in self.frame.columns
            if name not in taken and plain(name) not in ("", "index", "level0")
        ]

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, {self.place(row)}: {problem}")

    def refuse(self, wrong: pl.Series, cells: pl.Series, problem: str) -> None:
        """Refuse the first wrong row, if there is one. `{}` in `problem` stands for its cell."""
        if wrong.any():
            row = int(wrong.arg_true()[0])
            raise self.error(row, problem.replace("{}", repr(str(cells[row])[:60]), 1))

    def ids(self, role: str) -> pl.Series:
        """Return a column of ids. Those from a text file are integers if all of them can be."""
        cells = self[role]
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"{self.source} has {cells.dtype} values in its column {cells.name}. "
                f"Give one {role} id a row, as a number or text."
            )
        if isinstance(cells.dtype, pl.Categorical | pl.Enum | pl.Null):
            cells = cells.cast(pl.String)
        blank = cells.is_null()
        if cells.dtype == pl.String:
            blank |= cells == ""
        elif cells.dtype.is_float():
            blank |= cells.is_nan()
        self.refuse(blank, cells, f"the {role} is blank. Fill it in, or remove the row.")
        if self.lines is None:
            return cells
        if cells.dtype != pl.String:
            return cells.cast(pl.Int64)
        if len(cells) and cells.head(1000).str.contains(_AS_A_FLOAT).all():
            warn(
                f"{self.source} has {role} ids such as {cells[0]}, which were probably saved as "
                "floats. They stay as typed, so they do not match whole numbers in another file."
            )
        return typed_ids(cells)


def joined_ids(tables: Sequence[Table], role: str) -> pl.Series:
    return concat_ids([table.ids(role) for table in tables])


def locate(tables: Sequence[Table], row: int) -> tuple[Table, int]:
    """Return the table that holds a row of all the tables joined, and the row within it."""
    for table in tables[:-1]:
        if row < len(table):
            return table, row
        row -= len(table)
    return tables[-1], row


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "query")
    ('1 row', '1,200 queries')
    """
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
