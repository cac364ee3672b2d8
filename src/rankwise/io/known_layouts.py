"""The published formats that have no header: LETOR, TREC, the Netflix Prize and MovieLens."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

Form: TypeAlias = Literal[
    "table", "MovieLens", "LETOR", "TREC run", "qrels", "Netflix Prize", "lists"
]

# By the commas in a line: probe.txt, qualifying.txt, and the training files.
NETFLIX_COLUMNS = [["item", "user"], ["item", "user", "time"], ["item", "user", "rating", "time"]]
MOVIELENS_100K_ITEMS = [
    *["item", "title", "released", "on video", "address", "unknown", "Action", "Adventure"],
    *["Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama", "Fantasy", "Film-Noir"],
    *["Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"],
]

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_IDS = re.compile(r"[\d\s]+")
_MOVIELENS = re.compile(r"[^,;\t]+::")
_LETOR = re.compile(rf"\s*(\S+\s+)?qid:\S|\s*{_NUMBER}(\s+\d+:\S+){{2}}", re.IGNORECASE)
_RUN = re.compile(r"\s*[^\s,;]+\s+[Qq]0\s+\S+\s+\S+\s+\S+")
_RUN_WITH_ANY_ITERATION = re.compile(
    rf"\s*[^\s,;]+\s+[01]\s+\S+\s+\d+\s+{_NUMBER}\s+[A-Za-z]\S*\s*"
)
_QRELS = re.compile(r"\s*[^\s,;]+\s+([Qq]0|\d\d?(?:\.\d)?)\s+(\S+)\s+([-+]?\d{1,4}(?:[.,]\d+)?)\s*")


def data_lines(lines: Iterable[str]) -> list[str]:
    """Drop blank lines and comments."""
    return [line for line in lines if line.strip(' \t,;"') and not line.lstrip().startswith("#")]


def form_of(head: Sequence[str]) -> Form:
    """
    >>> form_of(["7 0 doc1 2"]), form_of(["7 Q0 doc1 1 9.5 bm25"]), form_of(["7 12 4 880000000"])
    ('qrels', 'TREC run', 'table')
    """
    lines = [line[:1000] for line in data_lines(head)]
    if not lines:
        return "table"
    if any(_LETOR.match(line) for line in lines[:3]):
        return "LETOR"
    if re.fullmatch(r"\d+:", lines[0]) and len(lines) > 1 and lines[1].count(",") < 3:
        return "Netflix Prize"
    if _RUN.match(lines[0]) or _RUN_WITH_ANY_ITERATION.fullmatch(lines[0]):
        return "TREC run"
    if _is_qrels(lines):
        return "qrels"
    ragged = Counter(len(line.split()) for line in lines)
    if (
        len(ragged) > 2
        and 2 * max(ragged.values()) <= len(lines)
        and _IDS.fullmatch("".join(lines))
    ):
        return "lists"  # a user and then the user's items
    colons = sum(bool(_MOVIELENS.match(line)) for line in lines)
    return "MovieLens" if 2 * colons > len(lines) else "table"


def _is_qrels(lines: Sequence[str]) -> bool:
    """Ratings have four columns too, but their second varies and their third is a number."""
    found = [_QRELS.fullmatch(line) for line in lines]
    fitting = [match for match in found if match]
    if not found[0] or 2 * len(fitting) < len(found):
        return False
    named = any(not re.fullmatch(r"[-+]?[\d.,]+|NA|nan", match[2]) for match in fitting)
    return named or all(match[1].upper() in ("0", "Q0") for match in fitting)


def with_single_spaces(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in blocks:
        text = block.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        yield text.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")


def with_netflix_items(blocks: Iterable[bytes]) -> Iterator[bytes]:
    r"""Put the film, from the last line such as `17:`, before each row. Lines keep their numbers.

    >>> list(with_netflix_items([b"17:\n5,3\n", b"6,4\n"]))
    [b'\n17,5,3\n', b'17,6,4\n']
    """
    item = b""
    for block in blocks:
        parts = re.split(rb"(?m)^(\d+):\n", block)
        rebuilt = []
        for at, part in enumerate(parts):
            if at % 2:
                item = part
                rebuilt.append(b"\n")
            elif part:
                rows = item + b"," + part[:-1].replace(b"\n", b"\n" + item + b",") + b"\n"
                rebuilt.append(re.sub(rb"(?m)^\d*,$", b"", rows) if b",\n" in rows else rows)
        yield b"".join(rebuilt)
