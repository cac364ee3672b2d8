"""From queries to feature rows, which any ranker can learn from or score."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import track
from rankwise.core.ragged import offsets_of
from rankwise.core.stored import Stored, require_array
from rankwise.core.types import Array, Codes, Doubles, Mask, Singles
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.tables.table import counted
from rankwise.text.features import BM25, RUN_ORDER, Search, best_of
from rankwise.text.index.index import TextIndex, require_width
from rankwise.text.memory import Memory
from rankwise.text.queries import Queries
from rankwise.text.widening import Widening

_Described = tuple[Codes, list[Singles]]  # a query's candidates, and a column for each feature


@dataclass(frozen=True, eq=False)
class Retriever(Stored, kind="text-retriever"):
    """Finds each query's candidates, or takes another engine's, and describes them.

    Attributes:
        needs_run: Whether an engine's order and scores are features.
        only_bm25: Whether BM25 is the only source of candidates.
        seen: The fingerprints of the queries that training learned from.
    """

    index: TextIndex
    memory: Memory | None = None
    needs_run: bool = False
    only_bm25: bool = False
    seen: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    @cached_property
    def text_features(self) -> list[str]:
        """The names of the features that depend on the query."""
        vector = None if self.index.vectors is None else self.index.vectors[0]
        search = Search(self.index, self.memory, self.index.terms("a"), vector, False)
        found = search.features(np.zeros(1, np.int32), np.ones(1, np.bool_))
        return [*found, *(_of_run(np.zeros(1)) if self.needs_run else ())]

    @cached_property
    def features(self) -> Features:
        """Those, and then the documents' own."""
        own, taken = self.index.attributes, self.text_features
        own = own.renamed([f"own {name}" if name in taken else name for name in own.names], None)
        return Features([*taken, *own.names], categories=own.categories)

    def saw(self, queries: Queries) -> Mask:
        """Mark the queries whose words training learned from, under whatever id."""
        return np.isin(self.index.analyzer.fingerprints(queries.texts), self.seen)

    def with_vectors(self, queries: Queries) -> Queries:
        """Return the queries with their vectors, if the model goes by meaning, or else without."""
        vectors, encoder = self.index.vectors, self.index.encoder
        if vectors is None:
            return replace(queries, vectors=None)
        own = queries.vectors
        if own is None:
            if encoder is None:
                raise InputError(
                    "This model was trained on queries with vectors. Give each its vector."
                )
            own = encoder.queries(queries.texts)
        require_width("queries", own, vectors)
        return replace(queries, vectors=own)

    def documents(
        self,
        queries: Queries,
        run: Run | None = None,
        widening: Widening | None = None,
        *,
        are_judged: bool = False,
    ) -> Documents:
        """Return the candidates of the queries that have any, in the order of BM25 or of the run.

        Args:
            queries: What is asked.
            run: Another engine's hits, which are then the only candidates.
            widening: What else a request needs.
            are_judged: Whether the queries are being learned from, and so may be in the memory.
        """
        if self.needs_run and run is None:
            raise InputError(
                "This model re-ranks another engine's hits. Give them with --run, or post hits."
            )
        queries, index = self.with_vectors(queries), self.index
        hits = None if run is None else self._hits(queries, run)
        lengths, rows = np.zeros(len(queries), np.int64), range(len(queries))
        found, values = [np.zeros(0, np.int32)], [np.zeros((0, len(self.features)), np.float32)]
        for row in track(rows, "Searching") if len(rows) > 1 else rows:
            terms = index.terms(queries.texts[row])
            if not len(terms):
                continue
            vector = None if queries.vectors is None else queries.vectors[row]
            search = Search(index, self.memory, terms, vector, are_judged)
            made = (
                self._found(search, row, widening)
                if hits is None
                else self._given(search, *hits[row])
            )
            if made is not None:
                documents, columns = made
                lengths[row] = len(documents)
                found.append(documents)
                values.append(
                    np.column_stack([*columns, index.values[documents]]).astype(np.float32)
                )
        filled = np.flatnonzero(lengths)
        lists = offsets_of(lengths[filled]), np.concatenate(found), np.concatenate(values)
        return Documents(queries.ids.take(filled), index.ids, *lists, self.features)

    def verify(self) -> None:
        require_array("the queries' fingerprints", self.seen, np.uint64, None)
        if self.memory is not None:
            relevant = self.memory.relevant
            relevant.require_shape(len(relevant), len(self.index.trained))

    def _found(self, search: Search, row: int, widening: Widening | None) -> _Described | None:
        sources = search.sources()[: 1 if self.only_bm25 else None]
        documents = usual = best_of(sources)
        if not len(usual):
            return None
        if widening is not None:
            documents = np.union1d(usual, widening.candidates(row, sources))
        features = search.features(documents, np.isin(documents, usual))
        order = np.argsort(-features[BM25], kind="stable")
        return documents[order], [column[order] for column in features.values()]

    def _given(self, search: Search, documents: Codes, scores: Doubles) -> _Described | None:
        if not len(documents):
            return None
        features = search.features(documents, np.ones(len(documents), np.bool_))
        return documents, list((features | (_of_run(scores) if self.needs_run else {})).values())

    def _hits(self, queries: Queries, run: Run) -> list[tuple[Codes, Doubles]]:
        """Return each query's documents in the run, with their scores."""
        code, rows = self.index.ids.find(run.items)[run.item], run.queries.find(queries.ids)
        if len(rows) and (rows < 0).all():
            raise InputError("The run has none of the queries. Do they use the same query ids?")
        if len(code) and (code < 0).all():
            raise InputError("No item of the run is a document. Do they use the same ids?")
        if (code < 0).any():
            lacking = counted(int((code < 0).sum()), "hit")
            warn(
                f"Leaving out {lacking} of the run, whose text is not known. Give it with --items."
            )
        known = run.keep(code >= 0)
        spans = [slice(*known.offsets[row : row + 2]) if row >= 0 else slice(0) for row in rows]
        code = code[code >= 0]
        return [(code[span], known.score[span]) for span in spans]


def _of_run(scores: Doubles) -> dict[str, Singles]:
    scores = np.nan_to_num(scores).clip(-1e30, 1e30)
    spread = (scores - scores.min()) / (np.ptp(scores) or 1)
    standing = 1 / np.arange(1, len(scores) + 1, dtype=np.float32)
    return {RUN_ORDER: standing, "score in the run": spread.astype(np.float32)}
