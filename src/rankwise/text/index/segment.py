"""An index of documents that arrived together. It never changes.

BM25 is Lucene's: a term adds idf · tf / (tf + k₁(1 − b + b · length / mean length)), with
idf = ln(1 + (N − df + ½) / (df + ½)).
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.progress import track
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.stored import Stored, require, require_codes, require_finite
from rankwise.core.types import Array, Codes, Doubles, Singles
from rankwise.data.ids import Ids
from rankwise.text.index.analysis import Analyzer, without_markup, words_in
from rankwise.text.index.rows import Rows
from rankwise.text.index.spelling import Spellings

K1, B = 1.5, 0.75  # the defaults of bm25s


def saturated(counts: Array, length: Array, mean_length: float) -> Singles:
    """Return BM25's factor for how often a text has a term."""
    damping = (K1 * (1 - B + B * length / mean_length)).astype(np.float32)
    return np.asarray(counts / (counts + damping))


def idf_of(having: Array, documents: int) -> Singles:
    return np.asarray(np.log1p((documents - having + 0.5) / (having + 0.5)), np.float32)


@dataclass(frozen=True, eq=False)
class Segment(Stored, kind="text-segment"):
    """Documents by their words, and words by their documents.

    One that is added after training takes its mean lengths and idf from the *trained* segment, so
    the scores of both can be compared and no earlier score moves.

    Attributes:
        words, stems, stem: The vocabulary, its stems, and each word's stem.
        trained_stem: Each stem's code in the trained segment, or -1.
        idf: Each stem's.
        fields: For each field, each document's words in order.
        mean_lengths: The mean length of each field.
        postings: Each stem's documents, with its saturated count in all their fields together.
        first_postings: The same for the first field alone, if there are several.
        vectors: Each document's TF-IDF over the trained stems, with length 1.
    """

    words: Ids
    stems: Ids
    stem: Codes
    trained_stem: Codes
    idf: Singles
    fields: list[Rows]
    mean_lengths: Doubles
    postings: Rows
    first_postings: Rows | None
    vectors: Rows
    spellings: Spellings

    @staticmethod
    def of(
        texts: Sequence[Iterable[str | None]], analyzer: Analyzer, trained: "Segment | None" = None
    ) -> "Segment":
        """Index each field's text for each document."""
        codes: dict[str, int] = defaultdict(count().__next__)
        fields = [_coded(field, codes) for field in track(texts, "Indexing each field")]
        words = list(codes)
        stems, stem = Ids.encode(pl.Series(analyzer.stems(words), dtype=pl.String))
        lengths = np.array([np.diff(field.offsets) for field in fields])
        each = [field.counts(len(stems), stem) for field in fields]
        counts = sum(each[1:], each[0])

        if trained is None:
            trained_stem, means = stems.find(stems), lengths.mean(axis=1).clip(min=1e-3)
            idf = idf_of(np.bincount(counts.indices, minlength=len(stems)), counts.shape[0])
        else:
            trained_stem, means = trained.stems.find(stems), trained.mean_lengths
            idf = trained.idf_at(trained_stem)
        return Segment(
            Ids(pl.Series(words, dtype=pl.String)),
            stems,
            stem,
            trained_stem,
            idf,
            fields,
            means,
            _postings(counts, lengths.sum(axis=0), means.sum()),
            _postings(each[0], lengths[0], means[0]) if each[1:] else None,
            _unit_vectors(counts, idf, trained_stem),
            Spellings.of(words),
        )

    def __len__(self) -> int:
        return len(self.vectors)

    def idf_at(self, stems: Codes) -> Singles:
        """A stem that no document has, -1, counts as if one had."""
        return np.where(stems >= 0, self.idf[stems], idf_of(np.ones(1), len(self)))

    def gram_idf(self, keys: Array) -> Singles:
        """Return the idf of some n-grams."""
        return self._gram_idf[self.spellings.find(keys)]

    @cached_property
    def _gram_idf(self) -> Singles:
        """A document lacks an n-gram if it lacks each of its words, taken as unrelated."""
        share = np.diff(self.postings.offsets) / (len(self) + 1)
        share = share[self.stem] / np.bincount(self.stem)[self.stem]
        words = self.spellings.words
        lacking = np.bincount(row_of_each(words.offsets), np.log1p(-share)[words.code], len(words))
        return idf_of(np.append(-np.expm1(lacking) * len(self), 1), len(self))

    def text_of(self, row: int, field: int) -> str:
        """Return a document's words in one field, which would be indexed as they were."""
        return " ".join(self.words.decode(self.fields[field][row]))

    def verify(self) -> None:
        words, stems = len(self.words), len(self.stems)
        require_codes("a stem", self.stem, stems)
        require(len(self.stem) == len(self.spellings.grams) == words, "the words do not fit")
        require_finite("the stems' weights", self.idf, np.float32, stems)
        require_finite("the fields' lengths", self.mean_lengths, np.float64, len(self.fields))
        require(self.fields and (self.mean_lengths > 0).all(), "a field has no length")
        for field in self.fields:
            field.require_shape(len(self), words, weighted=False)
        for postings in (self.postings, self.first_postings):
            if postings is not None:
                postings.require_shape(stems, len(self))

    def require_fits(self, trained: "Segment") -> None:
        require_codes("a trained stem", self.trained_stem, len(trained.stems), -1)
        require(len(self.trained_stem) == len(self.stems), "the stems do not fit")
        require(len(self.fields) == len(trained.fields), "the fields do not fit")
        self.vectors.require_shape(len(self), len(trained.stems))


def _coded(texts: Iterable[str | None], codes: dict[str, int]) -> Rows:
    word, lengths = array("i"), []
    for text in texts:
        words = words_in(without_markup(text or ""))
        word.extend(map(codes.__getitem__, words))
        lengths.append(len(words))
    return Rows(offsets_of(np.array(lengths, np.int64)), np.array(word, np.int32))


def _postings(counts: Any, lengths: Array, mean_length: float) -> Rows:
    found = Rows.of(counts.T)
    weight = saturated(found.weight, lengths.astype(np.float32)[found.code], float(mean_length))
    return Rows(found.offsets, found.code, weight)


def _unit_vectors(counts: Any, idf: Singles, trained_stem: Codes) -> Rows:
    found = Rows.of(counts)
    row, weight = row_of_each(found.offsets), (1 + np.log(found.weight)) * idf[found.code]
    weight /= np.sqrt(np.bincount(row, weight**2)).astype(np.float32)[row]
    code = trained_stem[found.code]
    return Rows(found.offsets, code.clip(min=0), weight * (code >= 0))
