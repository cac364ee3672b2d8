"""The one way from files of any format to tables, with the roles of their columns found."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.ids import typed_ids
from rankwise.data.tables.columns import Kind, candidates, match_roles, require_roles, some
from rankwise.data.tables.documents import require_dense_size
from rankwise.data.tables.numbers import proven_mark
from rankwise.data.tables.table import Table
from rankwise.io.databases import OwnTable, StoredLog
from rankwise.io.delimited import read_rows
from rankwise.io.dialect import cells_of
from rankwise.io.layout import Layout, header_of, layout_of
from rankwise.io.source import Source, require_unpacked_size
from rankwise.io.stored_logs import with_stored_logs
from rankwise.io.style import Style
from rankwise.io.typed import as_text, explained, first_records, typed_frame

_NUMERIC_ROLES = ["rating", "weight", "grade", "rank", "score", "quantity"]
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def filled_tables(
    sources: Sequence[Source],
    kind: Kind,
    named: Mapping[str, str],
    style: Style,
    *,
    verbatim: bool = False,
    may_be_empty: bool = False,
) -> list[Table]:
    """Read the columns that this kind of table uses, or with `verbatim` every cell as typed.

    Neighbouring files that are laid out alike become one table, and empty ones add nothing.
    """
    if logs := [source for source in sources if isinstance(source, StoredLog)]:
        files = [source for source in sources if source not in logs]
        tables = filled_tables(files, kind, named, style, verbatim=verbatim) if files else []
        return with_stored_logs(tables, logs, kind, named)
    sources = [source.whole() if isinstance(source, OwnTable) else source for source in sources]
    filled = [source for source in sources if not source.is_blank] or sources[:1]
    parts = [_part(source, kind, named, style, verbatim) for source in filled]
    parts = [part for part in parts if len(part)] or parts[:1]
    if not len(parts[0]) and not may_be_empty:
        raise InputError(f"{parts[0].source} has no rows. Give a file that holds {kind.what}.")
    parts[0].count("empty files", len(sources) - len(parts))

    def layout(part: Table) -> object:
        columns = set(part.frame.columns) if kind.uses_other_columns else None
        return part.roles, part.form, columns, part.semicolons or part.decimal == "comma"

    with explained(sources[0].name, "a table"):
        tables = [Table.joined(list(alike)) for _, alike in groupby(parts, layout)]
        if sources[0].is_part and tables[1:] and any(table.is_text for table in tables):
            raise _unlike(tables[0], tables[1])
        return [table.settled(kind, named) for table in tables]


def one_table(
    sources: Sequence[Source],
    kind: Kind,
    named: Mapping[str, str],
    style: Style,
    *,
    verbatim: bool = False,
) -> Table:
    """Read files that must all be parts of one table."""
    first, *others = filled_tables(sources, kind, named, style, verbatim=verbatim)
    if others:
        raise _unlike(first, others[0])
    return first


def column_names(source: Source, kind: Kind, named: Mapping[str, str], style: Style) -> list[str]:
    """Return a file's columns, or nothing if it is text with no header for this kind of table."""
    if (typed := typed_frame(first_records(source), kind, named)) is not None:
        return [*typed.collect_schema().names(), *source.keys]
    return header_of(as_text(source, kind, named), kind, named, style.separator)


def _unlike(first: Table, other: Table) -> InputError:
    return InputError(
        f"{first.source} and {other.source} are not parts of one table: they differ in format, or "
        f"in their columns ({some(first.frame.columns)}; {some(other.frame.columns)}). Give one."
    )


def _part(
    source: Source, kind: Kind, named: Mapping[str, str], style: Style, verbatim: bool
) -> Table:
    every = verbatim or kind.uses_other_columns
    if (typed := typed_frame(source, kind, named)) is None:
        table = _text_table(as_text(source, kind, named), kind, named, style, every, verbatim)
    else:
        with explained(source.name, "a table"):
            names, rows = typed.collect_schema().names(), typed.select(pl.len()).collect().item()
            roles = match_roles([*names, *source.keys], kind, named)
            if rows:
                require_roles(source.name, names, kind, roles, named)
            wanted = names if every else candidates(names, kind, roles)
            require_unpacked_size(source.name, 4 * rows * len(wanted))
            frame = typed.select(pl.selectors.by_name(wanted)).collect()
        table = Table(
            frame, roles, source.name, None, True, style.decimal, style.dates, form="typed"
        )
    for key in candidates(list(source.keys), kind, table.roles):
        if key not in table.frame.columns:
            value = pl.lit(typed_ids(pl.Series([source.keys[key]], dtype=pl.String))).first()
            sized = key == "query" and source.query_sizes
            cells = pl.Series(source.queries(len(table))) if sized else value
            table.frame = table.frame.with_columns(cells.alias(key))
            table.note(f"{key} from {'the file of sizes' if sized else 'the names of folders'}")
    return _without_totals(table, kind)


def _text_table(
    source: Source, kind: Kind, named: Mapping[str, str], style: Style, every: bool, verbatim: bool
) -> Table:
    layout = layout_of(source, kind, named, style.separator)
    require_dense_size(source.name, 0, len(layout.names) - len(layout.roles))
    wanted = layout.names if every else candidates(layout.names, kind, layout.roles)
    numeric_roles = {*_NUMERIC_ROLES, *kind.numeric}
    numeric = {name for role, name in layout.roles.items() if role in numeric_roles}
    numeric |= set(wanted) - set(candidates(wanted, kind, layout.roles))
    decimal = style.decimal or _decimal_mark(source, layout, numeric)
    semicolons = layout.separator == ";"
    as_doubles = not verbatim and (decimal == "point" or (decimal is None and not semicolons))
    frame, lines = read_rows(source, layout, wanted, numeric if as_doubles else set())
    headed = layout.header is not None
    table = Table(frame, layout.roles, source.name, lines, headed, decimal, style.dates, semicolons)
    if source.encoding not in (None, "utf-8"):
        table.note(f"encoding {source.encoding}")
    if decimal == "comma":
        table.note("decimal commas")
    if layout.form == "table" and len(lines):
        table.count("lines that start no row", int(lines[-1]) - len(lines) - headed)
    return replace(table, form=layout.form)


def _decimal_mark(source: Source, layout: Layout, numeric: set[str]) -> str | None:
    """A file has one decimal mark, so 4,5 in one column settles 1.234 in another."""
    rows = (cells_of(row[:4000], layout.separator) for row in source.head[layout.skip :][:200])
    cells = [
        c for row in rows for name, c in zip(layout.names, row, strict=False) if name in numeric
    ]
    return proven_mark(pl.Series(cells, dtype=pl.String))


def _without_totals(table: Table, kind: Kind) -> Table:
    """A last row that starts with Total is a spreadsheet's sum if its other id is blank or new."""
    if len(table) < 3 or table.lines is None:
        return table
    above, last = table.frame.tail(2).select(table.roles[role] for role in kind.needed).rows()
    if len(kind.needed) < 2 and not ("item" in kind.needed and str(above[0]).isdigit()):
        return table  # among names, a lone Total may be one too
    if not any(_TOTAL.fullmatch(str(cell)) and cell not in above for cell in last):
        return table
    is_known = [
        (table[role] == table[role][-1]).sum() > 1 for role in kind.needed if None not in last
    ]
    if any(is_known):
        return table
    table.drop(pl.int_range(len(table), eager=True) == len(table) - 1, "left out as totals")
    return table
