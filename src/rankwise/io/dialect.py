"""What parts a text table's cells."""

import csv
import re
from collections.abc import Sequence

from rankwise.core import limits

SEPARATORS = ["\t", ";", ",", "|"]
WHOLE_LINE = "\x1f"  # a separator that no text uses
_MOST_HEADER_LINES = 40

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


def sniff(lines: Sequence[str]) -> str | None:
    """Return the separator, a space if the lines have none, or None if two fit equally well.

    >>> sniff(["7;12;4,5", "8;12;3"]), sniff(['7,"Up; Down"', "8,Heat"]), sniff(["7 12", "8 12"])
    (';', ',', ' ')
    """
    if not any(mark in line for mark in SEPARATORS for line in lines):  # spare the slow import
        return " "
    from clevercsv import Detector

    # Quoting is always RFC 4180's, so the sniffer is shown no marks to weigh as quotes or escapes.
    masked = re.sub(
        r"""\\"(?=\w)|"(?:[^"\\]|\\"(?![,;\t\n])|\\)*+"|["'~\\]""", "x", "\n".join(lines)
    )
    sample = "\n".join(line[:400] for line in masked.split("\n"))
    dialect = Detector().detect(sample, SEPARATORS, method="consistency")
    return None if dialect is None else dialect.delimiter or " "


def with_doubled_quotes(text: str, separator: str) -> str:
    r"""Rewrite each quoted cell that has a backslash before its quotes, as Spark writes.

    >>> print(with_doubled_quotes(r'1,"a \"b\", c","d:\",""', ","))
    1,"a ""b"", c","d:\",""
    """
    mark = re.escape(separator)
    cell = rf'(?<![^{mark}\n])"((?:[^"\\\n]++|\\.)*+)"(?![^{mark}\n])'

    def doubled(found: re.Match[str]) -> str:
        if '\\"' not in found[1]:
            return found[0]
        return '"' + re.sub(r'\\(["\\])', r"\1", found[1]).replace('"', '""') + '"'

    return re.sub(cell, doubled, text) if '\\"' in text else text


def cells_of(line: str, separator: str) -> list[str]:
    if separator == "::":
        return [cell.strip() for cell in line.split("::")]
    text = with_doubled_quotes(line.strip() if separator == " " else line, separator)
    row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def with_whole_header(lines: Sequence[str], separator: str) -> list[str]:
    """Put a row whose quoted cells hold line breaks on its last line, and blank its others.

    >>> with_whole_header(['user,"rating', '(1-5)"', "7,4"], ",")
    ['', 'user,"rating (1-5)"', '7,4']
    """
    whole, mark = list(lines), re.escape(separator)
    left_open = re.compile(rf'(^|{mark})"([^"]|"")*+$')
    for at in range(min(len(whole) - 1, _MOST_HEADER_LINES)):
        if whole[at].count('"') % 2 and left_open.search(whole[at]):
            whole[at : at + 2] = ["", f"{whole[at]} {whole[at + 1]}"]
    return whole


def is_comment(line: str) -> bool:
    """In a table, #7 may be an id. A hash and a space always start a comment."""
    return line.startswith("# ") or line.strip() == "#"


def rows_among(lines: Sequence[str]) -> list[str]:
    """Drop a table's blank lines and comments."""
    return [line for line in lines if line.strip(' \t,;"') and not is_comment(line)]
