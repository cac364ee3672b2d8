"""What a search model learns from: an index, and judged queries with their candidates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import take_rows
from rankwise.core.types import Array
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.words import Words, inverse_frequency
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.data.tables.table import counted
from rankwise.text.corpus import Corpus
from rankwise.text.index.index import TextIndex
from rankwise.text.index.rows import Rows
from rankwise.text.memory import Memory
from rankwise.text.queries import Queries
from rankwise.text.retriever import Retriever

_MOST_QUERIES = 20_000  # that a ranker learns from, which is three million rows


@dataclass(frozen=True, eq=False)
class Judged:
    """Queries and their judgments, in the same order."""

    queries: Queries
    truth: Judgments

    @staticmethod
    def of(truth: Judgments, queries: Queries, documents: Ids) -> "Judged":
        """Keep the queries that have both words and judgments."""
        row = queries.ids.find(truth.queries)
        if (row < 0).all():
            raise InputError(
                f"No judged query, such as {truth.queries.text[0]}, is among the queries. "
                "Do the two files use the same query ids?"
            )
        if (row < 0).any():
            warn(f"Leaving out {counted(int((row < 0).sum()), 'judged query')} with no words.")
        relevant = truth.item[truth.grade > 0]
        absent = documents.find(truth.items)[relevant] < 0
        if absent.all():
            raise InputError(
                "No item that is judged relevant is among the documents. Do the two files use the "
                "same ids? To start with BM25 alone, give no judgments."
            )
        if absent.any():
            warn(f"{absent.sum():,} of {len(absent):,} relevant items are not among the documents.")
        return Judged(queries.take(row[row >= 0]), _take(truth, np.flatnonzero(row >= 0)))

    def __len__(self) -> int:
        return len(self.queries)

    def take(self, rows: Array) -> "Judged":
        return Judged(self.queries.take(rows), _take(self.truth, rows))


@dataclass(frozen=True, eq=False)
class TextTraining:
    """All that a `TextSearch` is fitted on.

    Attributes:
        items: One for each of the index's documents, in its order.
        judged, valid: The queries to learn from, if any, and others on which to stop.
        run: Another engine's hits for those queries, if the model is to re-rank such hits.
        remembers: Whether what was relevant for similar queries is a source.
        only_bm25: As for `Retriever`.
        most: The most queries that the ranker learns from. The memory has them all.
        trained: A fitted model's retriever, if the judgments are only to forecast that model by.
    """

    index: TextIndex
    items: Items
    judged: Judged | None = None
    valid: Judged | None = None
    run: Run | None = None
    remembers: bool = True
    only_bm25: bool = False
    seed: int = 0
    most: int = _MOST_QUERIES
    trained: Retriever | None = None

    @cached_property
    def retriever(self) -> Retriever:
        if self.trained is not None:
            return self.trained
        memory, judged = None, self.judged
        if self.remembers and judged is not None:
            memory = Memory.of(judged.queries.texts, judged.truth, self.index)
        learned = [] if self.only_bm25 else filter(None, [judged, self.valid])
        seen = self.index.analyzer.fingerprints(t for some in learned for t in some.queries.texts)
        return Retriever(self.index, memory, self.run is not None, self.only_bm25, np.unique(seen))

    @cached_property
    def examples(self) -> Documents:
        """The judged queries' candidates. One that nobody judged has the grade 0."""
        if self.judged is None:  # titles stand in, to name the features and to set a strength
            assert self.items.titles is not None
            titles = self.items.titles.drop_nulls().head(200).str.slice(0, 200)
            return self.retriever.documents(Queries.of([*titles, self.index.trained.words.text[0]]))
        some = self.judged.take(sample_rows(np.arange(len(self.judged)), self.most, self.seed))
        examples = self.graded(some, are_judged=True)
        if not examples.grades().any():
            raise InputError(
                "No query finds a document that is relevant to it, so there is nothing to learn. "
                "Check the queries' words, and that --text names the documents' columns of text."
            )
        return examples

    @cached_property
    def valid_examples(self) -> Documents | None:
        return None if self.valid is None else self.graded(self.valid)

    def graded(self, judged: Judged, *, are_judged: bool = False) -> Documents:
        """Return some queries' candidates, with their grades."""
        found = self.retriever.documents(judged.queries, self.run, are_judged=are_judged)
        return replace(found, grade=judged.truth.grades_of(found))


def described(corpus: Corpus, index: TextIndex) -> Items:
    """Return the documents as items. With no tags or vectors, distances go by their first field."""
    items, segment = corpus.items, index.trained
    if items.titles is None:
        items = replace(items, titles=corpus.fields[index.fields[0]].str.slice(0, 100))
    if items.tags is not None or items.vectors is not None:
        return items
    counts = Rows.of(segment.fields[0].counts(len(segment.words)))
    idf = inverse_frequency(np.bincount(counts.code, minlength=len(segment.words)), len(corpus))
    words = Words(segment.words, counts.offsets, counts.code, counts.weight, idf, index.fields[:1])
    return replace(items, words=words)


def _take(truth: Judgments, rows: Array) -> Judgments:
    offsets, at = take_rows(truth.offsets, rows)
    clicks = None if truth.clicks is None else truth.clicks.take(at)
    queries = truth.queries.take(rows)
    return Judgments(queries, truth.items, offsets, truth.item[at], truth.grade[at], clicks=clicks)
