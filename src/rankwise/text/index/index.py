"""All that a search model knows of its documents, from training and since."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.stored import Stored, require, require_array, require_codes, require_finite
from rankwise.core.types import Array, Codes, Singles
from rankwise.data.catalogue.encoder import Encoder
from rankwise.data.ids import Ids
from rankwise.data.search.categories import encode_categories
from rankwise.data.search.features import Features
from rankwise.text.corpus import Corpus, Layout
from rankwise.text.index.analysis import Analyzer, without_markup
from rankwise.text.index.matching import Match, Terms
from rankwise.text.index.segment import Segment


@dataclass(frozen=True, eq=False)
class TextIndex(Stored, kind="text-index"):
    """Documents, by their codes in `ids`.

    Attributes:
        fields: The names of their fields of text.
        trained, later: The text from training, and that of documents added or changed since.
        trained_row, later_row: Each document's row in those, or -1. The later text wins.
        attributes, values: Their own numbers and categories, [documents, attributes].
        vectors: Their meanings, with length 1, if the model goes by meaning.
        encoder: What makes such vectors. With none, documents and queries bring their own.
    """

    ids: Ids
    analyzer: Analyzer
    fields: list[str]
    trained: Segment
    trained_row: Codes
    later: Segment | None
    later_row: Codes
    attributes: Features
    values: Singles
    vectors: Singles | None = None
    encoder: Encoder | None = None

    @staticmethod
    def of(corpus: Corpus, analyzer: Analyzer, encoder: Encoder | None = None) -> "TextIndex":
        trained = Segment.of(list(corpus.fields.values()), analyzer)
        if not len(trained.words):
            raise InputError("The documents have no words. Name their column of text with --text.")
        categories = {
            name: encode_categories(name, corpus.attributes[name])[0]
            for name in corpus.layout.categories
        }
        attributes = Features(list(corpus.attributes), categories=categories)
        vectors = corpus.vectors
        if vectors is None and encoder is not None:
            vectors = encoder.documents(_whole_texts(list(corpus.fields.values())))
        return TextIndex(
            corpus.ids,
            analyzer,
            list(corpus.fields),
            trained,
            np.arange(len(corpus), dtype=np.int32),
            None,
            np.full(len(corpus), -1, np.int32),
            attributes,
            _values(corpus, attributes),
            vectors,
            encoder,
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def layout(self) -> Layout:
        """The columns to read of any more documents."""
        categories = self.attributes.categorical
        numbers = [name for name in self.attributes.names if name not in categories]
        return Layout(self.fields, numbers, categories)

    def terms(self, text: str) -> Terms:
        return Terms.of(text, self.analyzer, self.trained)

    def matches(self, terms: Terms) -> list[Match]:
        """Return the query's match with the trained segment, and with any later one."""
        segments = [self.trained] if self.later is None else [self.trained, self.later]
        unknown = np.all([segment.stems.find(terms.stems) < 0 for segment in segments], axis=0)
        return [Match(terms, segment, unknown) for segment in segments]

    def searches(self, matches: Sequence[Match]) -> list[Singles]:
        """Return each of `Match.searches` for every document. This is not for a `take`."""
        found = matches[0].searches()
        if self.later is not None:
            found = [np.pad(scores, (0, len(self) - len(scores))) for scores in found]
            for scores, later in zip(found, matches[1].searches(), strict=True):
                scores[self._changed] = later[self.later_row[self._changed]]
        return found

    def by_segment(
        self, documents: Codes, measure: Callable[[int, Codes], dict[str, Singles]]
    ) -> dict[str, Singles]:
        """Measure each document in the segment that has its text: 0, the trained, or 1."""
        is_later = self.later_row[documents] >= 0
        found = measure(0, self.trained_row[documents[~is_later]])
        if not is_later.any():
            return found
        later = measure(1, self.later_row[documents[is_later]])
        order = np.argsort(np.argsort(is_later, kind="stable"))
        return {name: np.append(found[name], later[name])[order] for name in found}

    def stems_of(self, document: int) -> set[str]:
        segment, row = self._place_of(document)
        words = np.concatenate([field[row] for field in segment.fields])
        return set(segment.stems.decode(np.unique(segment.stem[words])))

    def take(self, ids: Ids) -> "TextIndex":
        """Return an index of these documents alone, to score them. An unknown one is blank."""
        return self._at(ids, self.ids.find(ids))

    def with_documents(self, ids: Ids, corpus: Corpus, *, cached: bool = True) -> "TextIndex":
        """Return an index that knows what a corpus says. A blank cell changes nothing.

        Args:
            ids: These documents, and then the corpus's new ones.
            corpus: Read by this index's `layout`.
            cached: Whether the encoder keeps the new vectors on disk.
        """
        codes = np.arange(len(ids))
        index = self._at(ids, np.where(codes < len(self), codes, -1))
        named = ids.find(corpus.ids)
        given = _values(corpus, self.attributes)
        for at, name in enumerate(self.attributes.names):
            said = corpus.attributes[name].is_not_null().to_numpy()
            index.values[named[said], at] = given[said, at]

        posted = zip(named.tolist(), zip(*corpus.fields.values(), strict=True), strict=True)
        new = {code: index.texts_of(code, texts) for code, texts in posted if any(texts)}
        if index.vectors is not None:
            index._set_vectors(named, corpus.vectors, new, cached)
        # A document with no text at all still needs a row.
        kept = np.flatnonzero((index.later_row >= 0) | (index.trained_row < 0))
        if not new and (index.later_row[kept] >= 0).all():
            return index
        texts = {code: index.texts_of(code) for code in kept.tolist() if code not in new} | new
        index.later_row[list(texts)] = np.arange(len(texts))
        fields = list(zip(*texts.values(), strict=True))
        return replace(index, later=Segment.of(fields, self.analyzer, self.trained))

    def verify(self) -> None:
        count, later = len(self), 0 if self.later is None else len(self.later)
        for segment in (self.trained, self.later or self.trained):
            segment.require_fits(self.trained)
        require(len(self.fields) == len(self.trained.fields), "the fields are not named")
        require(count >= len(self.trained) > 0, "documents are missing")
        for rows, size in [(self.trained_row, len(self.trained)), (self.later_row, later)]:
            require_codes("a document's row", rows, size, -1)
            require(len(rows) == count, "the rows do not fit the documents")
        require((np.maximum(self.trained_row, self.later_row) >= 0).all(), "a document has no row")
        require_array("the attributes", self.values, np.float32, count, len(self.attributes))
        if self.vectors is not None:
            require_finite("the documents' vectors", self.vectors, np.float32, count, None)

    @cached_property
    def _changed(self) -> Array:
        return np.flatnonzero(self.later_row >= 0)

    def _at(self, ids: Ids, codes: Array) -> "TextIndex":
        """Return copies of the rows at these codes. Code -1 is blank."""

        def taken(rows: Array, blank: float) -> Array:
            found = rows[codes]
            found[codes < 0] = blank
            return np.asarray(found)

        return replace(
            self,
            ids=ids,
            trained_row=taken(self.trained_row, -1),
            later_row=taken(self.later_row, -1),
            values=taken(self.values, np.nan),
            vectors=None if self.vectors is None else taken(self.vectors, 0),
        )

    def _place_of(self, document: int) -> tuple[Segment, int]:
        if self.later is not None and self.later_row[document] >= 0:
            return self.later, int(self.later_row[document])
        return self.trained, int(self.trained_row[document])

    def texts_of(self, document: int, given: Sequence[str | None] | None = None) -> list[str]:
        """Return each field's given text, or else the words that it has now."""
        segment, row = self._place_of(document)
        return [
            text or (segment.text_of(row, field) if row >= 0 else "")
            for field, text in enumerate(given or [None] * len(self.fields))
        ]

    def _set_vectors(
        self, named: Codes, own: Singles | None, new: dict[int, list[str]], cached: bool
    ) -> None:
        assert self.vectors is not None
        brought = np.zeros(len(named), np.bool_) if own is None else own.any(axis=1)
        if own is not None and brought.any():
            require_width("documents", own, self.vectors)
            self.vectors[named[brought]] = own[brought]
        lacking = sorted(new.keys() - set(named[brought].tolist()))
        if self.encoder is not None and lacking:
            fields = list(zip(*(new[code] for code in lacking), strict=True))
            self.vectors[lacking] = self.encoder.documents(_whole_texts(fields), cached=cached)


def require_width(whose: str, vectors: Singles, known: Singles) -> None:
    if vectors.shape[1] != known.shape[1]:
        raise InputError(
            f"The vectors of these {whose} have {vectors.shape[1]} numbers, and the indexed "
            f"documents' have {known.shape[1]}. Make them with the same encoder."
        )


def _whole_texts(fields: Sequence[pl.Series | Sequence[str]]) -> list[str]:
    return [without_markup(" ".join(filter(None, row))) for row in zip(*fields, strict=True)]


def _values(corpus: Corpus, attributes: Features) -> Singles:
    values = np.empty((len(corpus), len(attributes)), np.float32)
    for at, name in enumerate(attributes.names):
        cells = corpus.attributes[name]
        if name in attributes.categories:
            cells = cells.cast(pl.Enum(attributes.categories[name]), strict=False).to_physical()
        values[:, at] = cells.cast(pl.Float32).to_numpy()
    return values
