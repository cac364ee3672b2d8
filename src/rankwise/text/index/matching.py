"""One query against one segment: which documents it finds, and how well each field matches."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.types import Array, Codes, Singles
from rankwise.text.index.analysis import Analyzer
from rankwise.text.index.rows import count_grams, count_terms
from rankwise.text.index.segment import Segment, saturated
from rankwise.text.index.spelling import Grams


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
    """What some documents' field has of a query. See `count_terms` and `count_grams`."""

    stems: Singles
    in_order: Singles
    nearby: Singles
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
        each = []
        for field in segment.fields:
            texts = field.offsets, field.code, rows
            words = count_terms(*texts, segment.stem, self.slot, len(self.stems), len(self.terms))
            letters = count_grams(*texts, grams.offsets, grams.code, gram_slot, len(gram_codes))
            each.append(Counts(*words, letters, field.lengths(rows)))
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
    slot = np.zeros(count, np.int32)
    slot[codes[codes >= 0]] = np.flatnonzero(codes >= 0) + 1
    return slot
