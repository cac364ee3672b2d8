"""Words by their runs of three and four letters, for typos, compounds and part numbers.

The n-grams are those of the vocabulary and not of each document, so they take little room.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.stored import Stored, require_array
from rankwise.core.types import Array, Codes, Offsets, Singles
from rankwise.text.index.rows import Rows, nearest_words

_NEAR_WORDS = 5
_LEAST_LIKENESS = 0.4  # a word inside a compound of twice its length has about this
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Grams:
    """The n-grams of some words, each of which is read with a space on either side.

    >>> np.diff(Grams.of(["a", "mug"]).offsets).tolist()
    [1, 5]
    """

    offsets: Offsets
    key: Array
    letters: Rows

    @staticmethod
    def of(words: Sequence[str]) -> "Grams":
        text = "".join(f" {word} " for word in words) + "   "
        letter = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
        spans = offsets_of(np.array([len(word) + 2 for word in words], np.int64))
        left = spans[1:][row_of_each(spans)] - np.arange(spans[-1])
        # A letter has 21 bits, so three fit in a key. Four are hashed.
        three = (letter[:-3] << np.uint64(42)) | (letter[1:-2] << np.uint64(21)) | letter[2:-1]
        keys = np.column_stack([three, three * _MIXER + letter[3:]])
        fits = np.column_stack([left >= 3, left >= 4])
        letters = Rows(
            spans - 2 * np.arange(len(spans)), letter[letter != ord(" ")].astype(np.int32)
        )
        return Grams(offsets_of(2 * np.diff(spans) - 5), keys[fits], letters)


@dataclass(frozen=True, eq=False)
class Spellings(Stored, kind="text-spellings"):
    """A vocabulary's n-grams.

    Attributes:
        keys: Each n-gram's key, rising.
        grams, words: Each word's distinct n-grams, and each n-gram's words.
        letters: Each word's code points.
    """

    keys: Array
    grams: Rows
    words: Rows
    letters: Rows

    @staticmethod
    def of(words: Sequence[str]) -> "Spellings":
        found = Grams.of(words)
        keys, code = np.unique(found.key, return_inverse=True)
        matrix = Rows(found.offsets, code.astype(np.int32)).counts(len(keys))
        return Spellings(
            keys, Rows.of(matrix, weighted=False), Rows.of(matrix.T, weighted=False), found.letters
        )

    def find(self, keys: Array) -> Codes:
        """Return each key's code, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1, np.int32)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, -1).astype(np.int32)

    def nearest(self, asked: Grams) -> tuple[Codes, Singles]:
        """Return the words that are spelt most like each asked one, or -1, and their likeness.

        >>> Spellings.of(["kettle", "laptop"]).nearest(Grams.of(["labtop"]))[0][0, :2].tolist()
        [1, -1]
        """
        found, likeness = nearest_words(
            self.words.offsets,
            self.words.code,
            self.grams.offsets,
            asked.offsets,
            self.find(asked.key),
            (self.letters.offsets, self.letters.code),
            (asked.letters.offsets, asked.letters.code),
            _NEAR_WORDS,
            _LEAST_LIKENESS,
        )
        return found, likeness.clip(max=1)  # an asked word may repeat an n-gram

    def verify(self) -> None:
        require_array("the n-grams", self.keys, np.uint64, None)
        self.grams.require_shape(len(self.grams), len(self.keys), weighted=False)
        self.letters.require_shape(len(self.grams), sys.maxunicode + 1, weighted=False)
        self.words.require_shape(len(self.keys), len(self.grams), weighted=False)
