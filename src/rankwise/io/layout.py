"""How a text table is laid out: where its rows start, and which column plays which role."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rankwise.core.errors import InputError
from rankwise.data.tables.columns import ID_LISTS, INTERACTIONS, ITEMS, JUDGMENTS, RUN, Kind
from rankwise.data.tables.names import plain
from rankwise.io.dialect import WHOLE_LINE, cells_of, rows_among, sniff, with_whole_header
from rankwise.io.headerless import is_header, is_number, roles_by_position
from rankwise.io.known_layouts import (
    MOVIELENS_100K_ITEMS,
    NETFLIX_COLUMNS,
    Form,
    data_lines,
    form_of,
)
from rankwise.io.source import Source

_MOST_TITLE_LINES = 30
_READS = {
    "TREC run": [RUN, *ID_LISTS.values()],
    "qrels": [JUDGMENTS, *ID_LISTS.values()],
    "Netflix Prize": [INTERACTIONS, JUDGMENTS, *ID_LISTS.values()],
}


@dataclass(frozen=True)
class Layout:
    """`skip` counts the lines above the first row. `header` is the header's cells, if any."""

    form: Form
    separator: str
    skip: int
    names: list[str]
    roles: dict[str, str]
    header: list[str] | None = None

    @property
    def quoted(self) -> bool:
        return self.form == "table" and self.separator != "::"


def layout_of(source: Source, kind: Kind, separator: str | None) -> Layout:
    if not rows_among(source.head):
        raise _empty(source, kind)
    form = form_of(source.head)
    if form not in ("table", "MovieLens") and (form != "lists" or kind.listed):
        return _fixed_layout(source, form, kind)
    lines, separator = _lines_and_separator(source, separator)
    layout = _headed(source, lines, kind, separator) if separator else None
    if layout is None and kind in ID_LISTS.values() and _is_one_column(lines, separator):
        separator, layout = WHOLE_LINE, _headed(source, lines, kind, WHOLE_LINE)
    if separator is None:
        raise _unclear_separator(source)
    layout = layout or _unheaded(source, lines, kind, separator)
    kind.require(source.name, layout.names, layout.roles)
    return layout


def header_of(source: Source, kind: Kind, separator: str | None) -> list[str]:
    """Return the header if it names the columns that this kind needs, or else nothing."""
    lines, separator = _lines_and_separator(source, separator)
    layout = _headed(source, lines, kind, separator) if separator else None
    return [] if layout is None else [*layout.names, *source.keys]


def _lines_and_separator(source: Source, given: str | None) -> tuple[list[str], str | None]:
    """A first line such as `sep=;` declares the separator, which is Excel's convention."""
    lines = source.head
    if declared := re.fullmatch(r'"?sep=([!#-~\t])"?[,;\t]*', "".join(lines[:1]), re.IGNORECASE):
        lines, given = ["", *lines[1:]], given or declared[1]
    separator = given or ("::" if form_of(lines) == "MovieLens" else sniff(rows_among(lines)))
    return lines, separator


def _empty(source: Source, kind: Kind) -> InputError:
    return InputError(f"{source.name} is empty. Give a file that holds {kind.what}.")


def _unclear_separator(source: Source) -> InputError:
    return InputError(
        f"Cannot tell what parts the columns of {source.name}. "
        "Say which character with --separator."
    )


def _fixed_layout(source: Source, form: Form, kind: Kind) -> Layout:
    if form != "lists" and kind.what not in [each.what for each in _READS.get(form, [])]:
        raise InputError(
            f"{source.name} is a {form} file, but {kind.what} should be given here. "
            "Check the order of the files, and that the model is for this kind of data."
        )
    if form == "lists":
        names = ["user", "items"]
    elif form == "Netflix Prize":
        names = NETFLIX_COLUMNS[data_lines(source.head)[1].count(",")]
    else:
        rest = ["grade"] if form == "qrels" else ["rank", "score", "tag"]
        names = ["query", "subtopic", "item", *rest]
    separator = "," if form in ("Netflix Prize", "lists") else " "
    return Layout(form, separator, 0, names, kind.naming({}).roles_in(names))


def _is_one_column(lines: Sequence[str], separator: str | None) -> bool:
    """In a list of ids, a space, a bar or a comma before a space is part of an id."""
    if separator is None or separator in " |":
        return True
    return any(len(cells_of(row.replace(", ", ""), separator)) < 2 for row in rows_among(lines))


def _headed(source: Source, lines: Sequence[str], kind: Kind, separator: str) -> Layout | None:
    """The header is the early line that names the most roles, the needed ones among them."""
    best: Layout | None = None
    lines = with_whole_header(lines, separator)
    filled = [at for at, line in enumerate(lines) if line.strip(' \t,;"')]
    early = [
        at
        for place, at in enumerate(filled)
        if place < _MOST_TITLE_LINES or lines[filled[place - 1]].startswith("#")
    ]
    for place, at in enumerate(early):
        if place and min(len(lines[at]), len(lines[early[place - 1]])) > 2000:
            break  # rows of a wide table, not a title above it
        if separator not in lines[at] + WHOLE_LINE:
            continue
        header = _trimmed(cells_of(lines[at].removeprefix("# "), separator))
        names = _distinct(header)
        roles = kind.roles_in([*names, *source.keys])
        if set(kind.needed) <= set(roles) and len(roles) > len(best.roles if best else []):
            layout = Layout("table", separator, at + 1, names, roles, header)
            if _is_plausible(layout, lines, kind, first=place == 0):
                best = layout
    return best and _with_row_names(best, lines)


def _is_plausible(layout: Layout, lines: Sequence[str], kind: Kind, *, first: bool) -> bool:
    """A title, a comment or a row of data may hold a word such as `movie` too."""
    header, below = layout.header or [], rows_among(lines[layout.skip :])[:5]
    widths = {len(_trimmed(cells_of(line, layout.separator))) for line in below}
    if layout.separator == " " and widths and not {len(header), len(header) + 1} & widths:
        return False
    own = [name for name in layout.roles.values() if name in layout.names]
    if len(own) != 1:
        return bool(own)
    (name,) = own
    if not plain(name):
        return first and layout.names[0] == name and len(header) > 1 and all(header[1:])
    if name in kind.named.values() and not name.isdecimal():
        return True
    if re.fullmatch(r"(user|item|query)s?|.*ids?", plain(name)):
        return first or (len(header) > 1 and not any(map(is_number, header)))
    return first and len(header) > 1 and not any(map(is_number, header))


def _with_row_names(layout: Layout, lines: Sequence[str]) -> Layout:
    """R writes a quoted name before each row, and no heading above them."""
    rows = rows_among(lines[layout.skip :])
    if rows and all(
        re.match(r'"\d+"', row) and len(cells_of(row, layout.separator)) == len(layout.names) + 1
        for row in rows
    ):
        return replace(layout, names=_distinct(["", *layout.names]))
    return layout


def _unheaded(source: Source, lines: Sequence[str], kind: Kind, separator: str) -> Layout:
    """Lay out a table whose first row does not name the needed columns: it may be data."""
    rows = {at: cells_of(line, separator) for at, line in enumerate(lines) if rows_among([line])}
    rows = {at: cells for at, cells in rows.items() if any(cells)}
    if not rows:
        raise _empty(source, kind)
    usual = Counter(len(cells) for cells in rows.values()).most_common(1)[0][0]
    width = min(usual, max(len(_trimmed(cells)) for cells in rows.values()))
    start = next((at for at, cells in rows.items() if not _is_title(cells, width)), min(rows))
    first, *others = [_trimmed(cells) for at, cells in rows.items() if at >= start]
    if width > 1 and all(re.search("[\t;]", row[0]) for row in [first, *others]):
        raise _unclear_separator(source)
    positions = {role: name for role, name in kind.named.items() if name.isdecimal()}
    if source.query_sizes and not kind.unheaded and all(map(is_number, first[:1])):
        names = ["grade", *map(str, range(1, width))]  # as LightGBM takes them
        return Layout("table", separator, start, names, {"query": "query", "grade": "grade"})
    if separator != WHOLE_LINE and (not kind.unheaded or is_header(first, others)):
        names = _distinct(first)
        roles = kind.roles_in(names)
        roles |= {r: names[int(n) - 1] for r, n in positions.items() if 0 < int(n) <= len(names)}
        roles = {role: name for role, name in roles.items() if role in kind.usual and plain(name)}
        return Layout("table", separator, start + 1, names, roles, first)

    names = [str(position) for position in range(1, width + 1)]
    roles = kind.naming(positions).roles_in(names) if width > 1 else {}
    if kind == ITEMS and not roles:
        _refuse_netflix_titles(source)
        if len(first) == len(MOVIELENS_100K_ITEMS) and set(first[5:]) <= {"0", "1"}:
            roles = {"item": "item", "title": "title"}
            return Layout("table", separator, start, MOVIELENS_100K_ITEMS, roles)
    usual_roles = roles_by_position(kind, [first, *others], width)
    if not set(kind.needed) & set(roles):
        roles = {r: name for r, name in usual_roles.items() if name not in roles.values()} | roles
    roles = {role: name for role, name in roles.items() if kind.named.get(role) != "" or width == 1}
    return Layout("table", separator, 0 if width == 1 else start, names, roles)


def _refuse_netflix_titles(source: Source) -> None:
    lines = data_lines(source.head)[:2]
    if lines and all(re.match(r"\d+,(19\d\d|20\d\d|NULL),\D", line) for line in lines):
        raise InputError(
            f"{source.name} has ids, years and titles, as the Netflix Prize's movie_titles does, "
            "and no tags. Give a table with each item's genres, or name one: --columns tags=3."
        )


def _is_title(cells: list[str], width: int) -> bool:
    return width > 1 and len(_trimmed(cells)) == 1 and not is_number(cells[0])


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _distinct(header: list[str]) -> list[str]:
    """Give a blank or repeated heading a name of its own."""
    names: dict[str, None] = {}
    for at, cell in enumerate(header):
        name = cell or f"Unnamed: {at}"
        while name in names:
            name += f".{at}"
        names[name] = None
    return list(names)
