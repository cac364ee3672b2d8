"""Queries as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Array, Frame, Singles
from rankwise.data.ids import Ids, as_series, id_text
from rankwise.data.tables import names as usual
from rankwise.data.tables.columns import Columns, Kind
from rankwise.data.tables.table import Table
from rankwise.text.corpus import unit_vectors

QueriesLike: TypeAlias = "Queries | str | Sequence[str] | Mapping[Any, str] | Frame"

MAX_QUERY_LENGTH = 10_000  # characters

# A column called query holds the words, unless another does.
_WORDS = [*usual.QUERY_WORDS[1:], "text", "query", "question", "claim", "title", "queries", "q"]
_IDS = ["queryid", "qid", "topicid", "id", "query", "topic", "number", "num"]
QUERIES = Kind("queries", {"text": _WORDS, "query": _IDS, "vector": usual.VECTOR}, ["text"])


@dataclass(frozen=True, eq=False)
class Queries:
    """Each query's id and words, and perhaps a vector of its meaning, with length 1."""

    ids: Ids
    texts: list[str]
    vectors: Singles | None = None

    def __post_init__(self) -> None:
        for at, text in enumerate(self.texts):
            if len(text) > MAX_QUERY_LENGTH:
                raise InputError(
                    f"The query {self.ids.text[at][:40]} has {len(text):,} characters, and the "
                    f"limit is {MAX_QUERY_LENGTH:,}. Shorten it."
                )

    @staticmethod
    def of(given: QueriesLike, columns: Columns = None) -> "Queries":
        """Take one text, several, a dict of them by id, or a frame. With no ids, the texts serve.

        >>> Queries.of({7: "red mug"}).texts, Queries.of(["jug", "jug"]).ids.to_list()
        (['red mug'], ['jug'])
        """
        if isinstance(given, Queries):
            return given
        given = [given] if isinstance(given, str) else given
        if isinstance(given, Mapping) and all(isinstance(text, str) for text in given.values()):
            return Queries(Ids(as_series(given)), list(given.values()))
        if isinstance(given, list | tuple) and all(isinstance(text, str) for text in given):
            texts = list(dict.fromkeys(given))
            return Queries(Ids(pl.Series(texts, dtype=pl.String)), texts)
        return Queries.of_table(Table.of(given, QUERIES, columns))

    @staticmethod
    def of_table(table: Table) -> "Queries":
        """A query may have several rows, as in a log, if they agree on its words."""
        texts = id_text(table["text"]).fill_null("")
        ids = table.ids("query") if "query" in table else texts
        first = ids.is_first_distinct()
        pairs = pl.DataFrame({"id": ids, "text": texts}).to_struct().is_first_distinct()
        table.refuse(pairs & ~first, ids, "the query {} appears again, with other words.")
        table.keep(first)
        vectors = unit_vectors(table, "query" if "query" in table else "text")
        return Queries(Ids(ids.filter(first)), texts.filter(first).to_list(), vectors)

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> "Queries":
        vectors = None if self.vectors is None else self.vectors[rows]
        return Queries(self.ids.take(rows), [self.texts[row] for row in np.asarray(rows)], vectors)
