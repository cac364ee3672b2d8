"""How a text table is laid out: its format, its separator, its header and where its rows start."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rankwise.core import limits
from rankwise.core.errors import InputError
from rankwise.data.tables.columns import (
    ID_LISTS,
    INTERACTIONS,
    ITEMS,
    JUDGMENTS,
    RUN,
    USUAL_NAMES,
    Kind,
    match_roles,
    plain,
    require_roles,
)
from rankwise.data.tables.numbers import MISSING
from rankwise.io.known_layouts import (
    MOVIELENS_100K_ITEMS,
    NETFLIX_COLUMNS,
    Form,
    data_lines,
    form_of,
    is_movielens_100k_items,
    refuse_netflix_titles,
)
from rankwise.io.source import Source

WHOLE_LINE = "\x1f"  # a separator that no text uses

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))

_SEPARATORS = ["\t", ";", ",", "|"]
_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[\d.,:/ eETZ+-]*")
_HEADER_WORD = re.compile(
    r"(visitor|sku|client|person|listener|viewer|reader|buyer|shopper|session|account|content"
    r"|who|what|when|source|column\d*|col\d+)(id|name|no|key|code)?"
)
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


def layout_of(
    source: Source, kind: Kind, named: Mapping[str, str], separator: str | None = None
) -> Layout:
    lines = source.head
    if not data_lines(lines):
        raise InputError(f"{source.name} is empty. Give a file that holds {kind.what}.")
    if (form := form_of(lines)) != "table":
        return _fixed_layout(source, form, kind)
    lines, separator = _declared(lines, separator)
    layout = _headed(lines, kind, named, separator) or _unheaded(
        source, lines, kind, named, separator or _sniff(source, lines, kind)
    )
    require_roles(source.name, layout.names, kind, layout.roles)
    return layout


def header_of(
    source: Source, kind: Kind, named: Mapping[str, str], separator: str | None
) -> list[str]:
    """Return the header if it names the columns that this kind needs, or else nothing."""
    lines, separator = _declared(source.head, separator)
    layout = _headed(lines, kind, named, separator)
    return [] if layout is None else layout.names


def _declared(lines: list[str], separator: str | None) -> tuple[list[str], str | None]:
    """Take the separator from a first line such as `sep=;`, which is Excel's convention."""
    found = re.fullmatch(r'"?sep=([!#-~\t])"?[,;\t]*', "".join(lines[:1]), re.IGNORECASE)
    return (["", *lines[1:]], separator or found[1]) if found else (lines, separator)


def _fixed_layout(source: Source, form: Form, kind: Kind) -> Layout:
    if kind not in _READS.get(form, []):
        raise InputError(
            f"{source.name} is a {form} file, but {kind.what} should be given here. "
            "Check the order of the files, and that the model is for this kind of data."
        )
    if form == "Netflix Prize":
        names = NETFLIX_COLUMNS[data_lines(source.head)[1].count(",")]
    else:
        rest = ["grade"] if form == "qrels" else ["rank", "score", "tag"]
        names = ["query", "iteration", "item", *rest]
    separator = "," if form == "Netflix Prize" else " "
    return Layout(form, separator, 0, names, match_roles(names, kind, {}))


def _cells(line: str, separator: str) -> list[str]:
    if separator == "::":
        return [cell.strip() for cell in line.split("::")]
    text = line.strip() if separator == " " else line
    row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _headed(
    lines: Sequence[str], kind: Kind, named: Mapping[str, str], separator: str | None
) -> Layout | None:
    """The header is the early line that names the most roles, the needed ones among them."""
    best: Layout | None = None
    filled = [at for at, line in enumerate(lines) if line.strip(' \t,;"')]
    early = [at for n, at in enumerate(filled) if n < 30 or lines[filled[n - 1]].startswith("#")]
    for mark in [separator] if separator else [*_SEPARATORS, "::", " "]:
        for place, at in enumerate(early):
            if place and len(lines[at]) > 2000 and len(lines[early[place - 1]]) > 2000:
                break  # rows of a wide table, not a title above it
            header = _trimmed(_cells(lines[at], mark)) if mark in lines[at] or mark == "," else []
            if mark == " " and header[:1] == ["#"]:
                header = header[1:]
            names = _distinct(header)
            roles = match_roles(names, kind, named)
            if set(kind.needed) <= set(roles) and len(roles) > len(best.roles if best else []):
                layout = Layout("table", mark, at + 1, names, roles, header)
                if _is_plausible(layout, lines, named, first=place == 0):
                    best = layout
    return best and _with_row_names(best, lines)


def _is_plausible(
    layout: Layout, lines: Sequence[str], named: Mapping[str, str], *, first: bool
) -> bool:
    """A title or a row of data may hold a word such as `movie` too."""
    header, below = layout.header or [], data_lines(lines[layout.skip :])[:5]
    widths = [len(_trimmed(_cells(line, layout.separator))) for line in below]
    if layout.separator == " " and not {len(header), len(header) + 1} & set(widths):
        return False
    if layout.separator == " " and any(mark in lines[layout.skip - 1] for mark in _SEPARATORS):
        return False
    if len(header) == 1 and widths and min(widths) > 1:
        return False
    if len(layout.roles) > 1:
        return True
    (name,) = layout.roles.values()
    if not plain(name):
        return first and layout.names[0] == name and len(header) > 1 and all(header[1:])
    if name in named.values() and not name.isdecimal():
        return True
    if re.fullmatch(r"(user|item|query)s?|.*ids?", plain(name)):
        return first or layout.names[0] == name or not any(map(_is_number, header))
    return first and len(header) > 1 and not any(map(_is_number, header))


def _with_row_names(layout: Layout, lines: Sequence[str]) -> Layout:
    """R writes a quoted name before each row, and no heading above them."""
    rows = data_lines(lines[layout.skip :])
    cells = [_trimmed(_cells(line, layout.separator)) for line in rows]
    longer = bool(rows) and all(len(row) == len(layout.names) + 1 for row in cells)
    if longer and all(re.match(r'"\d+"', line) for line in rows):
        return replace(layout, names=_distinct(["", *layout.names]))
    return layout


def _sniff(source: Source, lines: Sequence[str], kind: Kind) -> str:
    """Choose among the separators that most lines have."""
    rows = data_lines(lines)
    rows = rows[-21:-1] if len(rows) > 3 else rows  # clear of a title, and of a cut-off last line
    if kind in ID_LISTS.values():
        rows = [re.sub(r'^".*"$|, ', "", row) for row in rows]
    common = [m for m in ["::", *_SEPARATORS] if 2 * sum(m in row for row in rows) > len(rows)]
    if kind in ID_LISTS.values():
        return next((m for m in common if m != "|" and all(m in r for r in rows)), WHOLE_LINE)
    if len(common) < 2 or common[0] == "::":
        return common[0] if common else " "
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    try:
        return sniffer.sniff("\n".join(row[:400] for row in rows), "".join(common)).delimiter
    except csv.Error:
        raise InputError(
            f"Cannot tell which of {common} parts the columns of {source.name}, and it has no "
            "header that names them. Say which with --separator, and name them with --columns."
        ) from None


def _unheaded(
    source: Source, lines: Sequence[str], kind: Kind, named: Mapping[str, str], separator: str
) -> Layout:
    """Lay out a table whose first row does not name the needed columns: it may be data."""
    rows = {at: _cells(line, separator) for at, line in enumerate(lines) if data_lines([line])}
    rows = {at: cells for at, cells in rows.items() if any(cells)}
    if not rows:
        raise InputError(f"{source.name} is empty. Give a file that holds {kind.what}.")
    usual = Counter(len(cells) for cells in rows.values()).most_common(1)[0][0]
    width = min(usual, max(len(_trimmed(cells)) for cells in rows.values()))
    start = next((at for at, cells in rows.items() if not _is_title(cells, width)), min(rows))
    first, *others = [cells for at, cells in rows.items() if at >= start]
    positions = {role: name for role, name in named.items() if name.isdecimal()}
    listing = kind in ID_LISTS.values()
    if not (listing and width == 1) and (not kind.unheaded or _is_header(first, others)):
        names = _distinct(_trimmed(first))
        roles = match_roles(names, kind, named)
        roles |= {r: names[int(n) - 1] for r, n in positions.items() if 0 < int(n) <= len(names)}
        roles = {role: name for role, name in roles.items() if role in kind.usual and plain(name)}
        return Layout("table", separator, start + 1, names, roles, _trimmed(first))

    names = [str(position) for position in range(1, width + 1)]
    roles = match_roles(names, kind, positions) if width > 1 else {}
    if kind is ITEMS and not roles:
        refuse_netflix_titles(source)
        if is_movielens_100k_items(first):
            roles = {"item": "item", "title": "title"}
            return Layout("table", separator, start, MOVIELENS_100K_ITEMS, roles)
    roles = roles or _roles_by_position(kind, [first, *others], width)
    roles = {role: name for role, name in roles.items() if named.get(role) != "" or width == 1}
    return Layout("table", separator, 0 if width == 1 else start, names, roles)


def _roles_by_position(kind: Kind, rows: list[list[str]], width: int) -> dict[str, str]:
    order = list(kind.unheaded)
    if kind is ID_LISTS["item"] and width > 1:
        order = []  # the item is first in a table of items, but second in one of interactions
    elif kind is ITEMS and width > 2 and all(_is_number(c) for row in rows for c in row[1:width]):
        order = ["item"]
    elif kind is ITEMS and width == 2:
        cells = [row[1] for row in rows if len(row) > 1 and not _is_number(row[1])]
        if any("|" in cell for cell in cells) or 1.2 * len(set(cells)) < len(cells):
            order = ["item", "tags"]
    return {role: str(at + 1) for at, role in enumerate(order[:width])}


def _is_title(cells: list[str], width: int) -> bool:
    return width > 1 and len(_trimmed(cells)) == 1 and not _is_number(cells[0])


def _is_number(cell: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(cell) is not None


def _is_header(first: list[str], others: list[list[str]]) -> bool:
    """Whether the first row is words that are unlike the cells below them."""
    if _trimmed(first)[-2:] == [str(n) for n in range(len(_trimmed(first)))][-2:] != ["0"] and (
        first[0] == "" or (first[0] == "0" and len(first) > 2)
    ):
        return True  # pandas numbers the columns that have no names
    if any(map(_is_number, first)):
        return False
    for at, cell in enumerate(first):
        below = [row[at] for row in others if at < len(row) and row[at].lower() not in MISSING]
        if cell.lower() in MISSING or cell in below:
            continue
        if plain(cell) in USUAL_NAMES or _HEADER_WORD.fullmatch(plain(cell)):
            if at == 0 or len(set(below)) == len(below) or plain(cell) not in _COULD_BE_ITEMS:
                return True
        elif below and all(map(_is_number, below)):
            return True
    shapes = [[bool(re.search(r"\d", cell)) for cell in row[:2]] for row in [first, *others]]
    return len(others) > 2 and not any(shapes[0]) and all(all(shape) for shape in shapes[1:])


_COULD_BE_ITEMS = {"book", "game", "film", "movie", "song", "video", "date", "time", "stars"}


def _distinct(header: list[str]) -> list[str]:
    """Give a blank or repeated heading a name of its own."""
    seen: set[str] = set()
    names = []
    for at, cell in enumerate(header):
        name = cell or f"Unnamed: {at}"
        while name in seen:
            name += f".{at}"
        seen.add(name)
        names.append(name)
    return names
