"""Rows of codes, which is what every part of an index is, and the loops over them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Array, Codes, Mask, Offsets, Singles

_NEARBY = 8  # words, the usual window of the sequential dependence model
_SAMPLE_STEP = 16
_ONE_TYPO = 0.6  # about what a wrong last letter leaves of a word of six
_SPOILED = 9  # n-grams, at most, when two letters are swapped


@dataclass(frozen=True, eq=False)
class Rows(Stored, kind="text-rows"):
    """A sparse matrix by rows. `weight` is empty where only the codes matter."""

    offsets: Offsets
    code: Codes
    weight: Singles = field(default_factory=lambda: np.zeros(0, np.float32))

    @staticmethod
    def of(matrix: Any, *, weighted: bool = True) -> "Rows":
        rows = matrix.tocsr()
        weight = np.asarray(rows.data if weighted else [], np.float32)
        return Rows(rows.indptr.astype(np.int64), np.asarray(rows.indices, np.int32), weight)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Codes:
        return self.code[self.offsets[row] : self.offsets[row + 1]]

    def lengths(self, rows: Array) -> Offsets:
        return np.asarray(self.offsets[rows + 1] - self.offsets[rows])

    def counts(self, width: int, recoded: Codes | None = None) -> Any:
        """Return a SciPy matrix of how often each row has each code, or what that is recoded as."""
        from scipy.sparse import csr_array

        code = self.code.copy() if recoded is None else recoded[self.code]
        offsets = self.offsets.astype(np.int32 if len(code) < 2**31 else np.int64)
        matrix = csr_array((np.ones(len(code), np.float32), code, offsets), (len(self), width))
        matrix.sum_duplicates()
        return matrix

    def summed(self, rows: Array, amounts: Array, width: int) -> Singles:
        """Return the sum of some rows, each times its amount. Row -1 is empty."""
        totals = np.zeros(width, np.float32)
        rows, amounts = rows.astype(np.int32), amounts.astype(np.float32)
        _add_rows(self.offsets, self.code, self.weight, rows, amounts, totals)
        return totals

    def dots(self, rows: Codes, vector: Singles) -> Singles:
        """Return the inner product of some rows with a dense vector."""
        return _dots(self.offsets, self.code, self.weight, rows, vector)

    def require_shape(self, rows: int, width: int, *, weighted: bool = True) -> None:
        require_codes("an entry of the index", self.code, width)
        require_offsets("the index", self.offsets, rows, len(self.code))
        require_finite("the index's weights", self.weight, np.float32, len(self.code) * weighted)

    def verify(self) -> None:
        require(isinstance(self.offsets, np.ndarray) and len(self.offsets), "the index has no rows")


def highest(scores: Singles, count: int, allowed: Mask | None = None) -> Codes:
    """Return the positions of the highest scores above 0, best first. Ties go by position.

    >>> highest(np.float32([2, 0, 5, 2]), 2).tolist(), highest(np.float32([0, 1]), 5).tolist()
    ([2, 0], [1])
    """
    scores = scores if allowed is None else scores * allowed
    # What is count-th in a sample is no higher than what is count-th of all.
    sample = scores[::_SAMPLE_STEP]
    floor = np.partition(sample, -count)[-count] if len(sample) > count else 0
    found = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    if len(found) > count:
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return found[np.argsort(-scores[found], kind="stable")[:count]].astype(np.int32)


@kernel
def _add_rows(
    offsets: Offsets, code: Codes, weight: Singles, rows: Codes, amounts: Singles, totals: Singles
) -> None:
    for at in range(len(rows)):
        if rows[at] >= 0:
            for entry in range(offsets[rows[at]], offsets[rows[at] + 1]):
                totals[code[entry]] += amounts[at] * weight[entry]


@kernel
def _dots(offsets: Offsets, code: Codes, weight: Singles, rows: Codes, vector: Singles) -> Singles:
    totals = np.zeros(len(rows), np.float32)
    for at in range(len(rows)):
        for entry in range(offsets[rows[at]], offsets[rows[at] + 1]):
            totals[at] += weight[entry] * vector[code[entry]]
    return totals


@kernel
def count_terms(
    offsets: Offsets, word: Codes, rows: Codes, stem: Codes, slot: Codes, slots: int, terms: int
) -> tuple[Singles, Singles, Singles]:
    """Count a query's stems in some documents.

    Args:
        offsets, word: Each document's words, in order.
        rows: The documents.
        stem: Each word's stem.
        slot: Each stem's column from 1, or 0 if it is not wanted.
        slots, terms: The columns, and how many of the first are the query's own, in its order.

    Returns:
        How often each document has each stem; has each term right after the query's previous one,
        or one word later; and has each term shortly after any other.
    """
    counts = np.zeros((len(rows), slots), np.float32)
    in_order = np.zeros((len(rows), terms), np.float32)
    nearby = np.zeros((len(rows), terms), np.float32)
    for at in range(len(rows)):
        last, last_place = -1, 0
        for place in range(offsets[rows[at]], offsets[rows[at] + 1]):
            column = slot[stem[word[place]]] - 1
            if column < 0:
                continue
            counts[at, column] += 1
            if column >= terms:
                continue
            if last >= 0 and column != last and place - last_place <= _NEARBY:
                nearby[at, column] += 1
                if column == last + 1 and place - last_place <= 2:
                    in_order[at, column] += 1
            last, last_place = column, place
    return counts, in_order, nearby


@kernel
def count_grams(
    offsets: Offsets,
    word: Codes,
    rows: Codes,
    gram_offsets: Offsets,
    gram: Codes,
    slot: Codes,
    slots: int,
) -> Singles:
    """Count a query's n-grams in some documents. The arguments are as for `count_terms`."""
    counts = np.zeros((len(rows), slots + 1), np.float32)
    for at in range(len(rows)):
        for place in range(offsets[rows[at]], offsets[rows[at] + 1]):
            for entry in range(gram_offsets[word[place]], gram_offsets[word[place] + 1]):
                if slot[gram[entry]]:
                    counts[at, slot[gram[entry]]] += 1
    return counts[:, 1:]


@kernel
def _is_one_typo(own: Codes, letters: Codes, start: int, stop: int) -> bool:
    """Whether a word differs from `letters[start:stop]` by one letter, or by one swap."""
    size = stop - start
    if size < 4 or abs(size - len(own)) > 1:
        return False
    head = tail = 0
    shorter = min(size, len(own))
    while head < shorter and own[head] == letters[start + head]:
        head += 1
    while head + tail < shorter and own[len(own) - 1 - tail] == letters[stop - 1 - tail]:
        tail += 1
    differing = max(size, len(own)) - head - tail
    if differing != 2 or size != len(own):
        return differing <= 1
    return bool(own[head] == letters[start + head + 1] and own[head + 1] == letters[start + head])


@kernel
def nearest_words(
    offsets: Offsets,
    word: Codes,
    word_offsets: Offsets,
    asked_offsets: Offsets,
    asked_gram: Codes,
    letters: tuple[Offsets, Codes],
    asked_letters: tuple[Offsets, Codes],
    count: int,
    least: float,
) -> tuple[Codes, Singles]:
    """Return the `count` words that are spelt most like each asked one, and their likeness.

    That is Dice's coefficient of their n-grams. One typo spoils most of a short word's, so words
    of four letters or more that share any, and are one typo apart, have at least `_ONE_TYPO`.

    Args:
        offsets, word: Each n-gram's words.
        word_offsets: Those of each word's n-grams.
        asked_offsets, asked_gram: Each asked word's n-grams, with -1 for one that no word has.
        letters, asked_letters: The offsets and letters of the words, and of the asked ones.
        count, least: The most words, and the likeness that they exceed. The rest are -1.
    """
    found = np.full((len(asked_offsets) - 1, count), -1, np.int32)
    likeness = np.full(found.shape, least, np.float32)
    shared = np.zeros(len(word_offsets) - 1, np.uint8)
    for asked in range(len(found)):
        grams = asked_gram[asked_offsets[asked] : asked_offsets[asked + 1]]
        known = grams[grams >= 0]
        own = asked_letters[1][asked_letters[0][asked] : asked_letters[0][asked + 1]]
        for gram in known:
            for entry in range(offsets[gram], offsets[gram + 1]):
                shared[word[entry]] += 1
        for gram in known:
            for entry in range(offsets[gram], offsets[gram + 1]):
                other = word[entry]
                both, shared[other] = 2.0 * shared[other], 0
                may_be_typo = len(own) >= 4 and both / 2 >= max(len(grams) - _SPOILED, 1)
                if both <= least * len(grams) and not may_be_typo:
                    continue
                dice = both / (len(grams) + word_offsets[other + 1] - word_offsets[other])
                start, stop = letters[0][other], letters[0][other + 1]
                if may_be_typo and _is_one_typo(own, letters[1], start, stop):
                    dice = max(dice, _ONE_TYPO)
                place = count
                while place > 0 and np.float32(dice) > likeness[asked, place - 1]:
                    place -= 1
                for later in range(count - 1, place, -1):
                    found[asked, later] = found[asked, later - 1]
                    likeness[asked, later] = likeness[asked, later - 1]
                if place < count:
                    found[asked, place], likeness[asked, place] = other, dice
    return found, likeness
