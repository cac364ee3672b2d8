"""One query's candidates, and their features."""

import numpy as np

from rankwise.core.ragged import take_rows
from rankwise.core.types import Codes, Mask, Singles
from rankwise.text.index.index import TextIndex
from rankwise.text.index.matching import Terms
from rankwise.text.index.rows import highest
from rankwise.text.memory import Memory

BM25 = "BM25"
MEANING = "meaning"
REMEMBERED = "relevance to similar queries"
RUN_ORDER = "standing in the run"
QUERY_LENGTH = "words in the query"
# The forecaster reads how far the ranker's order agrees with each of these.
SOURCES = [BM25, "letter n-grams", "likeness to the best matches", MEANING, REMEMBERED, RUN_ORDER]

DEPTH = 100  # candidates from BM25
_OTHER_DEPTH = 30  # from each other source
_FEEDBACK = {"likeness to the best match": 1, "likeness to the best matches": 10}
# Scores that grow with the query, and so are given as a share of the best candidate's.
_RELATIVE = (BM25, "letter n-grams")


def rises_with_relevance(feature: str) -> bool:
    """Whether a ranker is held to never score a document lower for having more of this."""
    return not feature.startswith(("length", QUERY_LENGTH))


class Search:
    """One query, which has some words.

    Args:
        index, memory: What is searched.
        terms, vector: The query's words, and its meaning if the model goes by that.
        is_judged: Whether the query is being learned from.
    """

    def __init__(
        self,
        index: TextIndex,
        memory: Memory | None,
        terms: Terms,
        vector: Singles | None,
        is_judged: bool,
    ) -> None:
        self.index, self.memory, self.terms, self.vector = index, memory, terms, vector
        self.matches = index.matches(terms)
        if memory is not None:
            similar, cosine = memory.neighbours(terms, is_judged=is_judged)
            offsets, at = take_rows(memory.relevant.offsets, similar)
            # Each relevant document of each similar query, with its grade and that query's cosine.
            self.recalled, self.grade = memory.relevant.code[at], memory.relevant.weight[at]
            self.cosine = np.repeat(cosine, np.diff(offsets))

    def sources(self) -> list[Singles]:
        """Return each source's score for every document. The first is BM25."""
        index, found = self.index, self.index.searches(self.matches)
        if self.memory is not None:
            found.append(np.zeros(len(index), np.float32))
            np.add.at(found[-1], self.recalled, self.grade * self.cosine**2)
        if self.vector is not None and index.vectors is not None:
            found.append(index.vectors @ self.vector)
        return found

    def features(self, documents: Codes, usual: Mask) -> dict[str, Singles]:
        """Return the features of some documents, by name.

        Only the `usual` ones set the scales, so that no rule or length of list changes a score.
        """
        index = self.index
        found = index.by_segment(
            documents, lambda part, rows: self.matches[part].measured(rows, index.fields)
        )
        bm25 = found[BM25]
        for name in [name for name in found if name.startswith(_RELATIVE)]:
            found[name] = _relative(found[name], usual)
        found = {BM25: bm25, f"{BM25} against the best": found.pop(BM25)} | found

        share = _relative(bm25 * usual, usual)
        for name, count in _FEEDBACK.items():
            best = highest(share, count)
            found[name] = self._likeness(documents, documents[best], share[best] ** 2)
        if self.memory is not None:
            found |= self._remembered(documents)
        if self.vector is not None and index.vectors is not None:
            vectors = index.vectors[documents]
            cosine = vectors @ self.vector
            found[MEANING] = cosine
            found[f"{MEANING} against the best"] = cosine - cosine[usual].max()
            best = highest((share + _relative(cosine.clip(min=0), usual)) * usual, 3)
            found[f"{MEANING} like the best matches"] = vectors @ vectors[best].sum(axis=0) / 3
        found[QUERY_LENGTH] = np.full(len(documents), len(self.terms), np.float32)
        return found

    def _remembered(self, documents: Codes) -> dict[str, Singles]:
        """A document's grades for other queries count by a power of their cosine with this one."""
        trained = self.index.trained
        rows, which = np.unique(self.recalled, return_inverse=True)
        own = self.index.trained_row[documents]
        at = np.searchsorted(rows, own)
        at[np.append(rows, -2)[at] != own] = len(rows)

        def summed(power: int) -> Singles:
            amounts = self.grade * self.cosine**power
            return np.bincount(which, amounts, len(rows) + 1).astype(np.float32)

        loose = summed(2)
        best = highest(loose, _OTHER_DEPTH)
        centre = trained.vectors.summed(rows[best], loose[best], len(trained.stems))
        return {
            REMEMBERED: summed(6)[at],
            "relevance to related queries": loose[at],
            "likeness to what similar queries found": self._dots(documents, centre),
        }

    def _likeness(self, documents: Codes, others: Codes, weights: Singles) -> Singles:
        """Return each document's weighted mean cosine with some others, by TF-IDF."""
        index, weights = self.index, weights / (weights.sum() or 1)
        later_row, width = index.later_row[others], len(index.trained.stems)
        rows = np.where(later_row < 0, index.trained_row[others], -1)
        centre = index.trained.vectors.summed(rows, weights, width)
        if index.later is not None:
            centre += index.later.vectors.summed(later_row, weights, width)
        return self._dots(documents, centre)

    def _dots(self, documents: Codes, centre: Singles) -> Singles:
        def dots(part: int, rows: Codes) -> dict[str, Singles]:
            return {"dots": self.matches[part].segment.vectors.dots(rows, centre)}

        return self.index.by_segment(documents, dots)["dots"]


def best_of(sources: list[Singles], depth: int = DEPTH, allowed: Mask | None = None) -> Codes:
    """Return the documents that any source puts near its top."""
    depths = [depth, *[_OTHER_DEPTH] * (len(sources) - 1)]
    tops = [highest(scores, most, allowed) for scores, most in zip(sources, depths, strict=True)]
    return np.unique(np.concatenate(tops))


def _relative(values: Singles, usual: Mask) -> Singles:
    return np.asarray(values / (values[usual].max() or 1))
