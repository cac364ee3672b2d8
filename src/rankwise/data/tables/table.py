"""A table whose columns have roles, and whose rows can be pointed at in a message."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Array, Frame, Mask
from rankwise.data.ids import concat_ids, typed_ids
from rankwise.data.tables.columns import RIVALLED, Columns, Kind, column_called, parse_columns, some
from rankwise.data.tables.frames import plain_ids, to_polars
from rankwise.data.tables.names import DAY, ITEM, LISTED, plain
from rankwise.data.tables.nested import ROW, exploded, unnested

_AS_A_FLOAT = r"^-?(0|[1-9]\d*)\.(00?|0{4,})$|^\d(\.\d+)?[eE]\+\d\d$"
_GROUPED = r"^\d{1,3}([,.\s']\d{3})+$"
_CLOCK = r"^(?:1899-12-3[01] )?(\d\d?:\d\d.*)"  # a workbook gives a time of day that date


@dataclass(eq=False)
class Table:
    """Rows on their way to becoming a noun, with a record of how they were read.

    Attributes:
        roles: Each role's column.
        lines: Each row's line or place, counted through all the parts. None means 1, 2, 3.
        decimal, dates: How ambiguous numbers and dates are read.
        semicolons: Such a file may come from where 1.234 is over a thousand.
        form: A kind of text file, "typed" for a file whose columns have types, or "frame".
        asked: The column that the caller gave for each role, or "" to say that it has none.
        named: Those of the roles that have a column.
        notes, counts: Each guess that was made, and how many rows each thing befell.
        parts: If several files were joined, the name of each and the lines before it.
        utc_offset: How far each row's time was ahead of UTC, once the times have been parsed.
    """

    frame: pl.DataFrame
    roles: dict[str, str]
    source: str = "The frame"
    lines: Array | None = None
    headed: bool = True
    decimal: str | None = None
    semicolons: bool = False
    form: str = "frame"
    dates: str | None = None
    asked: Mapping[str, str] = field(default_factory=dict)
    named: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    parts: Sequence[tuple[str, int]] = ()
    utc_offset: pl.Series | None = None

    @staticmethod
    def of(frame: Frame, kind: Kind, columns: Columns = None, source: str = "The frame") -> "Table":
        """Take a frame from any library as this kind of table."""
        kind, cells = kind.naming(parse_columns(columns)), to_polars(frame, kind.what)
        if pl.Struct in cells.dtypes:
            cells = unnested(cells.lazy(), kind).collect()
        roles = kind.roles_in(cells.columns)
        kind.require(source, cells.columns, roles)
        return Table(cells, roles, source).settled(kind)

    @staticmethod
    def joined(parts: Sequence["Table"]) -> "Table":
        """Join tables that have the same roles."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(part.places[-1] for part in parts[:-1])]).tolist()
        return replace(
            parts[0],
            frame=stacked([part.frame for part in parts]),
            source=f"{parts[0].source} and {counted(len(parts) - 1, 'other')}",
            lines=np.concatenate([p.places + at for p, at in zip(parts, starts, strict=True)]),
            decimal=next(filter(None, (part.decimal for part in parts)), None),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
            counts=sum((part.counts for part in parts), Counter()),
            parts=[(part.source, at) for part, at in zip(parts, starts, strict=True)],
        )

    def settled(self, kind: Kind) -> "Table":
        """Settle what names alone cannot: which of two columns has a role, and what is a list."""
        self.asked = {role: name for role, name in kind.named.items() if role in kind.usual}
        self.named = frozenset(role for role in self.roles if kind.named.get(role))
        for role in [role for role in RIVALLED if role in self and self.headed]:
            if not any(column_called(name, [self.roles[role]]) for name in kind.named.values()):
                self._weigh_rivals(role, kind.naming({}))
        self._join_day_and_clock()
        if kind.listed is None or not len(self):
            return self
        if found := exploded(self.frame, self.roles, kind):
            self.note(f"each row lists its items in {self.roles['item']}")
            self.lines = self.places[found[0][ROW].to_numpy()]
            self.frame, self.roles = found[0].drop(ROW), found[1]
        elif "item" not in self.named and plain(self.roles["item"]) in set(LISTED) - set(ITEM):
            others = {role: name for role, name in self.roles.items() if role != "item"}
            kind.require(self.source, self.frame.columns, others)
        return self

    def _weigh_rivals(self, role: str, kind: Kind) -> None:
        """A column that is mostly blank gives way to the next that could have its role."""
        free = [name for name in self.frame.columns if name not in self.roles.values()]
        rivals = kind.candidates(free, {role: ""})
        if rivals and 2 * blanks(self[role]).sum() > len(self):
            full = [name for name in rivals if 2 * blanks(self.frame[name]).sum() < len(self)]
            if better := kind.roles_in(full).get(role):
                self.note(f"{self.roles[role]} is mostly blank")
                self.roles[role] = better
        elif rivals and not (role == "time" and self._clocks() is not None):
            self.note(f"{role} is not taken from {some(rivals, 3)}")

    def _clocks(self) -> pl.Series | None:
        if "time" not in self or self["time"].dtype not in (pl.String, pl.Time):
            return None
        text = self["time"].cast(pl.String)
        return text.str.extract(_CLOCK) if text.head(100).str.contains(_CLOCK).any() else None

    def _join_day_and_clock(self) -> None:
        clocks = self._clocks()
        days = [] if clocks is None else [n for n in self.frame.columns if plain(n) in DAY]
        if clocks is not None and days and days[0] != clocks.name:
            day = self.frame[days[0]].cast(pl.String).str.replace(r"[ T]00:00:00.*", "")
            moment = day + (" " + clocks).fill_null("")
            self.frame = self.frame.with_columns(moment.alias(clocks.name))
            self.note(f"the day of each time is from {days[0]}")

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

    def column(self, name: str, flag: str) -> str:
        """Return the column that the user gave to a flag, however its name is spelt."""
        if (found := column_called(name, self.frame.columns)) is None:
            raise self.lacks(f"column {name!r}", f"Give {flag} one of them.")
        return found

    def note(self, guess: str) -> None:
        """Add to the line that says how the table was read."""
        if guess not in self.notes:
            self.notes.append(guess)

    def count(self, what: str, rows: int) -> None:
        """Add a number of rows to that line."""
        self.counts[what] += int(rows)

    def keep(self, rows: pl.Series | Mask) -> None:
        self.lines, self.frame = self.places[np.asarray(rows)], self.frame.filter(rows)

    def drop(self, rows: pl.Series | Mask, what: str) -> None:
        """Leave out the marked rows, and count them."""
        if rows.any():
            self.count(what, int(rows.sum()))
            self.keep(~rows)
            if self.form == "frame":  # a file's reader says so in its line
                warn(f"Of the frame's rows, {rows.sum():,} were {what}.")

    @property
    def is_text(self) -> bool:
        return self.form not in ("typed", "frame")

    @property
    def places(self) -> Array:
        return np.arange(1, len(self) + 1, dtype=np.uint32) if self.lines is None else self.lines

    def error(self, row: int, problem: str) -> InputError:
        place, unit = int(self.places[row]), "line" if self.is_text else "row"
        name, start = [(self.source, 0), *(part for part in self.parts if part[1] < place)][-1]
        return InputError(f"{name}, {unit} {place - start}: {problem}")

    def lacks(self, what: str, remedy: str) -> InputError:
        columns = some(self.frame.columns)
        return InputError(f"{self.source} has no {what}. Its columns are: {columns}. {remedy}")

    def refuse(self, wrong: pl.Series | Mask, cells: pl.Series, problem: str) -> None:
        """Refuse the first wrong row, if there is one. `{}` in `problem` stands for its cell."""
        if wrong.any():
            row = int(pl.Series(wrong).arg_true()[0])
            raise self.error(row, problem.replace("{}", repr(str(cells[row])[:60]), 1))

    def require(self, role: str, flag: str) -> None:
        if role not in self:
            raise InputError(
                f"{self.source} has no {role} column, which {flag} needs. "
                f"Name it with --columns {role}=NAME, or leave {flag} out."
            )

    def require_single(self, cells: pl.Series, remedy: str) -> None:
        """Refuse a column whose cells are not each one number, time or text."""
        if is_compound(cells):
            raise InputError(
                f"{self.source} has {cells.dtype} values in its column {cells.name}. {remedy}"
            )

    def ids(self, role: str) -> pl.Series:
        """Return a column of ids. Those from a text file are integers if all of them can be."""
        cells = plain_ids(self[role])
        self.require_single(cells, f"Give one {role} id a row, as a number or text.")
        if isinstance(cells.dtype, pl.Categorical | pl.Enum | pl.Null):
            cells = cells.cast(pl.String)
        self.refuse(blanks(cells), cells, f"the {role} is blank. Fill it in, or remove the row.")
        if cells.dtype == pl.String and self.form != "frame":
            cells = self._without_floats(role, cells)
        if not self.is_text:
            return cells
        return typed_ids(cells) if cells.dtype == pl.String else cells.cast(pl.Int64)

    def ids_or_null(self, role: str) -> pl.Series:
        """Return a column of ids that may have blanks, or be absent."""
        if role not in self:
            return pl.repeat(None, len(self), dtype=pl.Int64, eager=True)
        given, filled = ~blanks(self[role]), replace(self)
        filled.keep(given)
        return spread(filled.ids(role), given)

    def _without_floats(self, role: str, text: pl.Series) -> pl.Series:
        """Among ids that are all whole numbers, 17850.0 and 1e+05 went through a float."""
        if len(text) and text.head(20).str.contains(_GROUPED).all():
            self.note(f"{role} ids such as {text[0]} stay as typed, with their separators")
        if not text.head(20).str.contains(r"^-?\d[\d.eE+]*$").all():
            return text
        floats = text.str.contains(_AS_A_FLOAT)
        if not floats.any() or not typed_ids(text.filter(~floats)).dtype.is_integer():
            return text
        values = text.set(~floats, None).cast(pl.Float64, strict=False)
        rounded = floats & text.str.contains(r"^\d\.\d{1,5}E\+[1-9]")  # as a spreadsheet shows it
        problem = f"the {role} {{}} lost digits when it was saved as a float. Export ids as text."
        self.refuse(rounded | (values.abs() > 2**53).fill_null(False), text, problem)
        if (values % 1 != 0).any():
            return text
        self.note(f"{role} ids such as {text.filter(floats)[0]} read as whole numbers")
        return values.cast(pl.Int64).cast(pl.String).fill_null(text)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Put frames end to end. Times that are in several zones, or in none, are all put in UTC."""
    zones: dict[str, set[str | None]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            if isinstance(dtype, pl.Datetime):
                zones.setdefault(name, set()).add(dtype.time_zone)
    mixed = [name for name in zones if len(zones[name]) > 1]
    times = pl.selectors.by_name(mixed, require_all=False) & pl.selectors.datetime()
    in_utc = times.dt.epoch("us").cast(pl.Datetime("us"))
    frames = [frame.with_columns(in_utc) for frame in frames] if mixed else frames
    return pl.concat(frames, how="diagonal_relaxed")


def blanks(cells: pl.Series) -> pl.Series:
    """Mark the cells that hold nothing. NA is a name, but nan among floats is not."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).is_null()
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells.is_null()
    text = cells.cast(pl.String)
    floats = text.head(100).str.contains(_AS_A_FLOAT).any()
    return text.is_in(["", "\\N", *["nan", "NaN"] * floats]).fill_null(True)


def joined_ids(tables: Sequence[Table], role: str) -> pl.Series:
    return concat_ids([table.ids(role) for table in tables])


def is_compound(cells: pl.Series) -> bool:
    """Whether a column holds lists, objects or bytes."""
    return cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary)


def spread(cells: pl.Series, given: pl.Series) -> pl.Series:
    """Put the cells in the marked rows, and null in the others."""
    if given.all():
        return cells
    return cells.gather((given.cum_sum().cast(pl.Int64) - 1).set(~given, None))


def by_table(tables: Sequence[Table], rows: Array) -> Iterator[tuple[Table, Array]]:
    """Pair each table with its own part of an array over all their rows."""
    ends = np.cumsum([len(table) for table in tables])
    return zip(tables, np.split(rows, ends[:-1]), strict=True)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "query")
    ('1 row', '1,200 queries')
    """
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
