"""The stage of a pipeline whose requests bring queries' words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, collected_warnings, warn
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.types import Frame, Mask
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import merged
from rankwise.data.catalogue.words import Words
from rankwise.data.coerce import as_run
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.listed import DocumentScorer, ListedCandidates
from rankwise.pipeline.request import Request
from rankwise.rules import Rules
from rankwise.text.corpus import Corpus
from rankwise.text.queries import Queries
from rankwise.text.retriever import Retriever
from rankwise.text.widening import Widening

_MOST_WORDS = 6  # that a reason names


@dataclass(frozen=True, eq=False)
class AddedDocuments(AddedItems):
    """Added items, with their text."""

    corpus: Corpus = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class TextCandidates(ListedCandidates):
    """What a stage found for some queries."""

    stage: "TextStage" = field(kw_only=True)
    asked: Queries = field(kw_only=True)

    @property
    def space(self) -> Space:
        return self.stage.space

    def reasons(self, run: Run) -> list[str]:
        """Name the query's words that each document has, and then the features that raise it."""
        index = self.stage.retriever.index
        terms = [index.terms(self.asked.texts[row]) for row in self.asked.ids.find(run.queries)]
        entries = zip(row_of_each(run.offsets), run.item, super().reasons(run), strict=True)
        reasons = []
        for row, document, rest in entries:
            has, own = index.stems_of(document), terms[row]
            rarest = np.argsort(-own.weight, kind="stable")
            words = [own.words[at] for at in rarest if own.stems[at] in has][:_MOST_WORDS]
            found = f"has {', '.join(words)}" if words else ""
            reasons.append("; ".join(filter(None, [found, rest])))
        return reasons


@dataclass(frozen=True, eq=False)
class TextStage:
    """Finds and scores the documents for a request's queries.

    Attributes:
        items: One for each of the index's documents, in its order.
    """

    serves: ClassVar[Serves] = "queries"

    retriever: Retriever
    scorer: DocumentScorer
    items: Items

    @cached_property
    def space(self) -> Space:
        return space_of(self.items)

    @property
    def group(self) -> str | None:
        """The column that held the documents' groups."""
        return None if self.items.groups is None else self.items.groups.name

    def candidates(self, request: Request, threads: int | None) -> TextCandidates:
        request.refuse("for a search model", "users", "visitors", "similar_to", "now", "keep_seen")
        if request.data is None or isinstance(request.data, Documents):
            raise InputError("This model searches its own documents. Give it queries.")
        queries = Queries.of(request.data)
        run = None if request.run is None else as_run(request.run)
        widening = Widening(queries.ids, request.n, self._rules(request.rules))
        documents = self.retriever.documents(queries, run, widening)
        lengths = np.zeros(len(queries), np.int64)
        lengths[queries.ids.find(documents.queries)] = np.diff(documents.offsets)
        _say_which_are_empty(queries, lengths == 0)

        score = self.scorer.score(documents)
        # Ties keep the order of BM25 or of the run, so a list does not depend on its query's id.
        order = documents.order_by(score, "file")
        offsets, item = offsets_of(lengths), documents.item[order]
        ranked = Run(queries.ids, documents.items, offsets, item, score[order])
        return TextCandidates(
            ranked, self.items, documents, order, self.scorer, stage=self, asked=queries
        )

    def added(self, items: Corpus | Items | Frame) -> AddedDocuments:
        layout = self.retriever.index.layout
        if isinstance(items, Corpus):
            corpus = items
        elif isinstance(items, Items):
            corpus = Corpus.of_items(items, layout)
        else:
            corpus = Corpus.from_frame(items, layout, group=self.group)
        added = AddedItems.to(self.items.ids, self._described(corpus))
        return AddedDocuments(added.catalogue, added.given, added.listed, corpus=corpus)

    def extended(self, added: AddedItems) -> Self:
        assert isinstance(added, AddedDocuments)
        index = self.retriever.index.with_documents(added.catalogue, added.corpus)
        retriever = replace(self.retriever, index=index)
        return replace(self, retriever=retriever, items=merged(self.items, added.given))

    def of_hits(self, hits: Corpus) -> Self:
        """Return a stage that knows only these documents, as they are given or else as it has them.

        It can only re-rank, and its cost does not grow with the index.
        """
        index = self.retriever.index.take(hits.ids).with_documents(hits.ids, hits, cached=False)
        items = merged(replace(self.items, words=None).aligned(hits.ids), hits.items)
        if self.items.words is not None:  # to merge words would read the whole vocabulary
            titles = pl.Series([index.texts_of(code)[0] for code in range(len(hits))])
            items = replace(items, words=_words(titles, index.fields[:1]))
        return replace(self, retriever=replace(self.retriever, index=index), items=items)

    def _described(self, corpus: Corpus) -> Items:
        """Give new documents the words by which the others' distances are measured."""
        items, words = corpus.items, self.items.words
        if words is None or items.words is not None or words.columns[0] not in corpus.fields:
            return items
        return replace(items, words=_words(corpus.fields[words.columns[0]], words.columns))

    def _rules(self, given: Mapping[str, Any]) -> Rules | None:
        """Return the rules that decide which documents to look for."""
        wanted = {
            name: given[name] for name in given.keys() & {"only", "exclude", "exclude_tags", "pin"}
        }
        if not wanted and self.items.retired is None:
            return None
        with collected_warnings():  # the pipeline gives them, when it reads the rules to apply them
            return Rules.of(self.items.ids, self.items, **wanted)


def _words(texts: pl.Series, columns: list[str]) -> Words:
    return Words.of(texts, np.arange(len(texts), dtype=np.int32), len(texts), columns)


def _say_which_are_empty(queries: Queries, empty: Mask) -> None:
    if len(queries) == 1 and empty[0]:
        why = "matches no document" if queries.texts[0].strip() else "is empty"
        warn(f"The query {why}, so its list is empty.")
    elif empty.any():
        names = ", ".join(repr(name[:40]) for name in queries.ids.text.filter(empty).head(3))
        warn(
            f"{empty.sum():,} of {len(queries):,} queries are empty or match no document, so "
            f"their lists are empty: {names}{', …' if empty.sum() > 3 else '.'}"
        )
