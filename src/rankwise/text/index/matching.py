"""One query against one segment: which documents it finds, and how well each field matches."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array, Codes, Offsets, Singles
from rankwise.text.index.analysis import Analyzer
from rankwise.text.index.segment import Segment, saturated
from rankwise.text.index.spelling import Grams

_NEARBY = 8  # words, the usual window of the sequential dependence model


@dataclass(frozen=True, eq=False)
class Terms:
    """A query's distinct stems, in its order.

    Attributes:
        words: The first word that has each stem.
        weight: Each stem's idf, times how often the query has it.
        grams: The n-grams of the words.
        gram_keys, gram_idf: The distinct ones.
    """

    stems: list[str]
    words: list[str]
    weight: Singles
    grams: Grams
    gram_keys: Array
    gram_idf: Singles

    @staticmethod
    def of(text: str, analyzer: Analyzer, trained: Segment) -> "Terms":
        every = analyzer.query_words(text)
        stemmed = analyzer.stems(every)
        counts, first = Counter(stemmed), dict(zip(stemmed[::-1], every[::-1], strict=True))
        stems, words = list(counts), [first[stem] for stem in counts]
        weight = trained.idf_at(trained.stems.find(stems)) * np.array(
            [*counts.values()], np.float32
        )
        grams = Grams.of(words)
        keys = np.unique(grams.key)
        return Terms(stems, words, weight, grams, keys, trained.gram_idf(keys))

    def __len__(self) -> int:
        return len(self.stems)


class Counts(NamedTuple):
    """What one field of some documents has of a query, with a row for each document."""

    stems: Singles  # how often it has each of `Match.stems`
    in_order: Singles  # each term right after the query's previous one, or one word later
    nearby: Singles  # each term shortly after any other
    grams: Singles
    length: Array


class Match:
    """A query's terms and their near spellings, in the codes of one segment.

    Args:
        terms: The query. It has at least one.
        segment: The documents.
        unknown: Marks the terms that no segment has. BM25 reads those as their nearest spelling.
    """

    def __init__(self, terms: Terms, segment: Segment, unknown: Array) -> None:
        self.terms, self.segment = terms, segment
        own = segment.stems.find(terms.stems)
        words, likeness = segment.spellings.nearest(terms.grams)
        near = np.full(words.shape, -1, np.int32)
        near[words >= 0] = segment.stem[words[words >= 0]]
        # The columns of the counts: the query's own stems, and then the near ones.
        self.stems = np.append(own, sorted(set(near.flat) - {-1, *own})).astype(np.int32)
        self.slot = _slots(self.stems, len(segment.stems))

        # For each term, its own column and then those of its near spellings.
        found = near >= 0
        self.column = np.repeat(np.arange(len(terms))[:, None], 1 + len(near.T), axis=1)
        self.column[:, 1:][found] = self.slot[near[found]] - 1
        self.likeness = np.column_stack([np.ones(len(terms), np.float32), likeness * found])
        near_weight = np.zeros(near.shape, np.float32)
        near_weight[found] = likeness[found] * segment.idf[near[found]]
        near_weight = np.minimum(near_weight, terms.weight[:, None]) * (near != own[:, None])

        self.weight = np.zeros(len(self.stems), np.float32)
        self.weight[: len(terms)] = terms.weight
        self.near_weight = self.weight.copy()
        np.maximum.at(self.near_weight, self.column[:, 1:], near_weight)
        corrected = unknown & ~np.array([word.isdigit() for word in terms.words])
        np.maximum.at(self.weight, self.column[corrected, 1], near_weight[corrected, 0])

    def searches(self) -> list[Singles]:
        """Score every document: by BM25, and then by its first field with near spellings."""
        segment = self.segment
        first = segment.postings if segment.first_postings is None else segment.first_postings
        return [
            segment.postings.summed(self.stems, self.weight, len(segment)),
            first.summed(self.stems, self.near_weight, len(segment)),
        ]

    def measured(self, rows: Codes, names: list[str]) -> dict[str, Singles]:
        """Return the features of some documents, by name. `names` are those of the fields."""
        segment, grams = self.segment, self.segment.spellings.grams
        gram_codes = segment.spellings.find(self.terms.gram_keys)
        gram_slot = _slots(gram_codes, len(segment.spellings.keys))
        stems = segment.stem, self.slot, len(self.stems), len(self.terms)
        letters = grams.offsets, grams.code, gram_slot, len(gram_codes)
        each = [_count(field.offsets, field.code, rows, stems, letters) for field in segment.fields]
        whole = Counts(*(sum(parts[1:], parts[0]) for parts in zip(*each, strict=True)))
        features = self._of_field(whole, segment.mean_lengths.sum())
        for name, counts, mean in zip(names, each, segment.mean_lengths, strict=True):
            own = self._of_field(counts, mean) if each[1:] else {}
            features |= {f"{feature} in {name}": values for feature, values in own.items()}
        return features

    def _of_field(self, counts: Counts, mean_length: float) -> dict[str, Singles]:
        terms, length = self.terms, counts.length[:, None]
        share = terms.weight / terms.weight.sum()
        own, has = counts.stems[:, : len(terms)], counts.stems > 0
        return {
            "BM25": saturated(counts.stems, length, mean_length) @ self.weight,
            "letter n-grams": saturated(counts.grams, length, mean_length) @ terms.gram_idf,
            "query matched": has[:, : len(terms)] @ share,
            "query nearly matched": (has[:, self.column] * self.likeness).max(axis=2) @ share,
            "words in order": saturated(counts.in_order, length, mean_length) @ share,
            "words nearby": saturated(counts.nearby, length, mean_length) @ share,
            "text matched": own.sum(axis=1) / np.maximum(counts.length, 1),
            "length": counts.length.astype(np.float32),
        }


def _slots(codes: Codes, count: int) -> Codes:
    """Return the column from 1 of each code that is wanted, and 0 for the others."""
    slot = np.zeros(count, np.int32)
    slot[codes[codes >= 0]] = np.flatnonzero(codes >= 0) + 1
    return slot


@kernel
def _count(
    offsets: Offsets,
    word: Codes,
    rows: Codes,
    stems: tuple[Codes, Codes, int, int],
    grams: tuple[Offsets, Codes, Codes, int],
) -> Counts:
    """Count a query's stems and n-grams in some `rows` of a field's words.

    `stems` and `grams` say what each word has, each code's slot, and how many slots there are.
    The first `terms` of the stems' slots are the query's own, in its order.
    """
    (stem, slot, slots, terms), (gram_offsets, gram, gram_slot, gram_slots) = stems, grams
    counts = np.zeros((len(rows), slots), np.float32)
    in_order = np.zeros((len(rows), terms), np.float32)
    nearby, lengths = np.zeros_like(in_order), np.empty(len(rows), np.int64)
    letters = np.zeros((len(rows), gram_slots), np.float32)
    for at, row in enumerate(rows):
        last, last_place, lengths[at] = -1, 0, offsets[row + 1] - offsets[row]
        for place in range(offsets[row], offsets[row + 1]):
            for entry in range(gram_offsets[word[place]], gram_offsets[word[place] + 1]):
                if gram_slot[gram[entry]]:
                    letters[at, gram_slot[gram[entry]] - 1] += 1
            column = slot[stem[word[place]]] - 1
            if column >= 0:
                counts[at, column] += 1
            if not 0 <= column < terms:
                continue
            if last >= 0 and column != last and place - last_place <= _NEARBY:
                nearby[at, column] += 1
                if column == last + 1 and place - last_place <= 2:
                    in_order[at, column] += 1
            last, last_place = column, place
    return Counts(counts, in_order, nearby, letters, lengths)
