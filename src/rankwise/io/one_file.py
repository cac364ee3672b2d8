"""One file of any format as a table, with the roles of its columns found."""

import re

import polars as pl

from rankwise.data.ids import typed_ids
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.documents import require_dense_size
from rankwise.data.tables.numbers import proven_mark
from rankwise.data.tables.table import Table
from rankwise.io.delimited import read_rows
from rankwise.io.dialect import cells_of
from rankwise.io.layout import Layout, layout_of
from rankwise.io.source import Source, require_unpacked_size
from rankwise.io.style import Style
from rankwise.io.typed import explained, typed_frame
from rankwise.io.workbooks import as_text

_NUMERIC_ROLES = ["rating", "weight", "grade", "rank", "score", "quantity"]
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def table_in(source: Source, kind: Kind, style: Style, verbatim: bool) -> Table:
    """Read the columns that this kind of table uses, or with `verbatim` every cell as typed."""
    if (typed := typed_frame(source, kind)) is None:
        table = _text_table(as_text(source, kind), kind, style, verbatim)
    else:
        with explained(source.name, "a table"):
            names, rows = typed.collect_schema().names(), typed.select(pl.len()).collect().item()
            roles = kind.roles_in([*names, *source.keys])
            if rows:
                kind.require(source.name, names, roles)
            wanted = names if verbatim or kind.uses_other_columns else kind.candidates(names, roles)
            require_unpacked_size(source.name, 4 * rows * len(wanted))
            frame = typed.select(pl.selectors.by_name(wanted)).collect()
        table = Table(frame, roles, source.name, decimal=style.decimal, form="typed")
    table.dates = style.dates
    for key in kind.candidates(list(source.keys), table.roles):
        if key not in table.frame.columns:
            value = pl.lit(typed_ids(pl.Series([source.keys[key]], dtype=pl.String))).first()
            sized = key == "query" and source.query_sizes
            cells = pl.Series(source.queries(len(table))) if sized else value
            table.frame = table.frame.with_columns(cells.alias(key))
            table.note(f"{key} from {'the file of sizes' if sized else 'the names of folders'}")
    if _ends_in_totals(table, kind):
        table.drop(pl.int_range(len(table), eager=True) == len(table) - 1, "left out as totals")
    return table


def _text_table(source: Source, kind: Kind, style: Style, verbatim: bool) -> Table:
    layout = layout_of(source, kind, style.separator)
    names, roles, headed = layout.names, layout.roles, layout.header is not None
    require_dense_size(source.name, 0, len(names) - len(roles))
    wanted = names if verbatim or kind.uses_other_columns else kind.candidates(names, roles)
    numeric = {name for role, name in roles.items() if role in {*_NUMERIC_ROLES, *kind.numeric}}
    numeric |= set(wanted) - set(kind.candidates(wanted, roles))
    decimal = style.decimal or _decimal_mark(source, layout, numeric)
    semicolons = layout.separator == ";"
    as_doubles = not verbatim and (decimal == "point" or (decimal is None and not semicolons))
    frame, lines = read_rows(source, layout, wanted, numeric if as_doubles else set())
    table = Table(frame, roles, source.name, lines, headed, decimal, semicolons, layout.form)
    if source.encoding not in (None, "utf-8"):
        table.note(f"encoding {source.encoding}")
    if decimal == "comma":
        table.note("decimal commas")
    if layout.form == "table" and len(lines):
        table.count("lines that start no row", int(lines[-1]) - len(lines) - headed)
    return table


def _decimal_mark(source: Source, layout: Layout, numeric: set[str]) -> str | None:
    """A file has one decimal mark, so 4,5 in one column settles 1.234 in another."""
    rows = (cells_of(row[:4000], layout.separator) for row in source.head[layout.skip :][:200])
    cells = [
        c for row in rows for name, c in zip(layout.names, row, strict=False) if name in numeric
    ]
    return proven_mark(pl.Series(cells, dtype=pl.String))


def _ends_in_totals(table: Table, kind: Kind) -> bool:
    """A last row that starts with Total is a spreadsheet's sum if its other id is blank or new."""
    if len(table) < 3 or not table.is_text:
        return False
    above, last = table.frame.tail(2).select(table.roles[role] for role in kind.needed).rows()
    if len(kind.needed) < 2 and not ("item" in kind.needed and str(above[0]).isdigit()):
        return False  # among names, a lone Total may be one too
    if not any(_TOTAL.fullmatch(str(cell)) and cell not in above for cell in last):
        return False
    return None in last or all((table[role] == table[role][-1]).sum() < 2 for role in kind.needed)
