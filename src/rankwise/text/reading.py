"""Reading documents' text and queries from files."""

import html
import re
from pathlib import Path
from typing import NamedTuple

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.data.tables.columns import Columns
from rankwise.data.tables.items import with_named
from rankwise.data.tables.names import plain
from rankwise.data.tables.table import Table, counted
from rankwise.io import remarks
from rankwise.io.dialect import rows_among
from rankwise.io.files import Files
from rankwise.io.finding import Paths
from rankwise.io.source import Source
from rankwise.text.corpus import CORPUS, Choices, Corpus, Layout
from rankwise.text.queries import QUERIES, Queries

_TOPIC = re.compile(r"<top(?:ic)?\b([^<>]*)>", re.IGNORECASE)
_NUMBER = re.compile(r"""number=["']([^"'<]+)|<num>\s*(?:number:)?\s*([^\s<]+)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:topic:)?([^<]*)", re.IGNORECASE)
# An id, and the words after it. Outside a .csv file only a tab can follow an id that is no number.
_AFTER_ID = r'"?({}(?="?[,;])|[^\s"]+(?="?\t))"?[,;\t](.*)'
_MOST_TITLE_LINES = 30


class Beir(NamedTuple):
    """The files of a folder in BEIR's layout. The judgments are never its test's."""

    documents: Path
    queries: Path
    judgments: Path | None

    @staticmethod
    def at(path: PathLike) -> "Beir | None":
        def first(*patterns: str) -> Path | None:
            return next((file for each in patterns for file in sorted(Path(path).glob(each))), None)

        if not Path(path).is_dir():
            return None
        documents, queries = first("corpus.jsonl*"), first("queries.jsonl*")
        if documents is None or queries is None:
            return None
        return Beir(documents, queries, first("qrels/train.tsv*", "qrels/dev.tsv*"))


def read_corpus(
    paths: Paths,
    layout: Layout | Choices | None = None,
    *,
    group: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
) -> Corpus:
    """Read a table with a row for each document."""
    files = Files.of(paths, with_named(columns, group=group), encoding)
    table = files.table(CORPUS, verbatim=True)
    corpus = Corpus.of(table, layout)
    if not isinstance(layout, Layout):
        for what, names in zip(("searching", "numbers", "categories"), corpus.layout, strict=True):
            if names:
                table.note(f"{what} {', '.join(names)}")
    remarks.say([table], {"document": len(corpus)})
    return corpus


def read_queries(paths: Paths, *, columns: Columns = None, encoding: str | None = None) -> Queries:
    """Read a table of queries, TREC's topics, a BEIR folder's queries, or one query a line.

    >>> _ = Path("topics").write_text("<top> <num> Number: 7 <title> red mugs <desc> Any </top>")
    >>> queries = read_queries("topics")
    >>> queries.ids.to_list(), queries.texts
    ([7], ['red mugs'])
    """
    given = [paths] if isinstance(paths, str | Path) else list(paths)  # type: ignore[arg-type]
    given = [beir.queries if (beir := Beir.at(path)) else path for path in given]
    files = Files.of(given, columns, encoding)
    source, *others = files.sources
    if others or _is_table(source, files.named):
        table = files.table(QUERIES)
        queries = Queries.of_table(table)
        remarks.say([table], {"query": len(queries)})
        return queries
    text = b"".join(source.blocks()).decode()
    is_topics = text.lstrip().startswith("<") and _TOPIC.search(text)
    cells = _topics(source, text) if is_topics else _lines(source, text)
    frame = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
    table = Table(frame, {name: name for name in cells}, source.name, form="table")
    queries = Queries.of_table(table)
    how = "the titles of TREC topics" if is_topics else "one a line"
    note(f"Read {table.source}: {counted(len(queries), 'query')}, {how}.")
    return queries


def _is_table(source: Source, named: dict[str, str]) -> bool:
    """Whether a file has a format of its own, or a header that names several columns."""
    if source.is_blank or source.is_binary or source.form in ("JSON", "LETOR", "TREC run"):
        return True
    lines = rows_among(source.head)[:_MOST_TITLE_LINES]
    for at, line in enumerate(lines):
        names = [name.strip('" ') for name in re.split(r"[,;\t|]", line)]
        roles = QUERIES.naming(named).roles_in(names)
        is_header = roles and (names[1:] or plain(names[0]) in ("queryid", "qid"))
        if names[0] == "sep=" or len(roles) > 1 or (is_header and not at):
            return True
    return not lines


def _topics(source: Source, text: str) -> dict[str, list[str]]:
    ids: list[str] = []
    texts = []
    parts = _TOPIC.split(text)
    for attributes, body in zip(parts[1::2], parts[2::2], strict=True):
        number, title = _NUMBER.search(attributes + body), _TITLE.search(body)
        if number is None or title is None:
            raise InputError(f"Topic {len(ids) + 1} of {source.name} lacks a number or a title.")
        # The early topics are numbered 051, and their judgments 51.
        ids.append(re.sub(r"^0+(?=\d+$)", "", number[1] or number[2]))
        texts.append(" ".join(html.unescape(title[1]).split()))
    return {"query": ids, "text": texts}


def _lines(source: Source, text: str) -> dict[str, list[str]]:
    """Each line is a query. If most start with an id, any lines above those are a title."""
    lines = {at: line for at, line in enumerate(text.split("\n"), 1) if line.strip()}
    if 2 * sum(line.startswith('{"') for line in lines.values()) > len(lines):
        raise InputError(f"{source.name} has other lines among its JSON. Remove those.")
    is_table = bool({".csv", ".tsv"} & set(Path(source.name).suffixes))
    pattern = re.compile(_AFTER_ID.format(r"[\w.-]+" if ".csv" in source.name else r"\d+"))
    pairs = {at: found for at, line in lines.items() if (found := pattern.fullmatch(line))}
    if 2 * len(pairs) > len(lines) and (
        is_table or all("\t" in pair[0] for pair in pairs.values())
    ):
        others = lines.keys() - pairs.keys()
        if stray := [at for at in others if at > min(pairs) or re.search(r"[,;\t]\w", lines[at])]:
            raise InputError(
                f"{source.name}, line {min(stray)}: this query has no id, and the others have. "
                "Give each query one line, or add the header query_id,query."
            )
        ids, texts = zip(*(pair.groups() for pair in pairs.values()), strict=True)
        return {"query": list(ids), "text": [_unquoted(each, is_table) for each in texts]}
    queries = list(lines.values())
    is_headed = len(queries) > 1 and "text" in QUERIES.roles_in(queries[:1])
    return {"text": [_unquoted(line, is_table) for line in queries[is_headed:]]}


def _unquoted(cell: str, is_table: bool) -> str:
    is_quoted = is_table and re.fullmatch(r'"([^"]|"")*"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell.strip()
