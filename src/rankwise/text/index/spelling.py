"""Words by their runs of three and four letters, for typos, compounds and part numbers.

The n-grams are those of the vocabulary and not of each document, so they take little room.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.stored import Stored, require_array
from rankwise.core.types import Array, Codes, Offsets, Singles
from rankwise.text.index.rows import Rows

_NEAR_WORDS = 5
_LEAST_LIKENESS = 0.4  # a word inside a compound of twice its length has about this
_ONE_TYPO = 0.6  # about what a wrong last letter leaves of a word of six
_SPOILED = 9  # n-grams, at most, when two letters are swapped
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

        That is Dice's coefficient of their n-grams. One typo spoils most of a short word's, so
        words of four letters or more that share any, and are one typo apart, have at least
        `_ONE_TYPO`.

        >>> Spellings.of(["kettle", "laptop"]).nearest(Grams.of(["labtop"]))[0][0, :2].tolist()
        [1, -1]
        """
        found, likeness = _nearest(
            (self.words.offsets, self.words.code),
            self.grams.offsets,
            (self.letters.offsets, self.letters.code),
            (asked.offsets, self.find(asked.key)),
            (asked.letters.offsets, asked.letters.code),
        )
        return found, likeness.clip(max=1)  # an asked word may repeat an n-gram

    def verify(self) -> None:
        require_array("the n-grams", self.keys, np.uint64, None)
        self.grams.require_shape(len(self.grams), len(self.keys), weighted=False)
        self.letters.require_shape(len(self.grams), sys.maxunicode + 1, weighted=False)
        self.words.require_shape(len(self.keys), len(self.grams), weighted=False)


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
def _nearest(
    words: tuple[Offsets, Codes],
    gram_offsets: Offsets,
    letters: tuple[Offsets, Codes],
    asked_grams: tuple[Offsets, Codes],
    asked_letters: tuple[Offsets, Codes],
) -> tuple[Codes, Singles]:
    """Each pair is the offsets and codes of some `Rows`. An n-gram that no word has is -1."""
    (offsets, word), (asked_offsets, asked_gram) = words, asked_grams
    found = np.full((len(asked_offsets) - 1, _NEAR_WORDS), -1, np.int32)
    likeness = np.full(found.shape, _LEAST_LIKENESS, np.float32)
    shared = np.zeros(len(gram_offsets) - 1, np.uint8)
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
                if both <= _LEAST_LIKENESS * len(grams) and not may_be_typo:
                    continue
                dice = both / (len(grams) + gram_offsets[other + 1] - gram_offsets[other])
                start, stop = letters[0][other], letters[0][other + 1]
                if may_be_typo and _is_one_typo(own, letters[1], start, stop):
                    dice = max(dice, _ONE_TYPO)
                place = _NEAR_WORDS - 1
                while place >= 0 and np.float32(dice) > likeness[asked, place]:
                    if place + 1 < _NEAR_WORDS:
                        found[asked, place + 1] = found[asked, place]
                        likeness[asked, place + 1] = likeness[asked, place]
                    found[asked, place], likeness[asked, place] = other, dice
                    place -= 1
    return found, likeness
