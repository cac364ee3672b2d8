"""From text to words and their stems. Documents and queries go the same way."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b

import numpy as np
import Stemmer

from rankwise.core.errors import require_choice
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array

LANGUAGES = [*Stemmer.algorithms(), "none"]

_LONGEST_WORD = 40
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, in which a run of letters is often many words.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
)
_PLAIN_WORD = re.compile(rf"[a-z0-9]{{1,{_LONGEST_WORD}}}")


def words_in(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case and without Latin accents.

    A script with no spaces gives each letter, and each pair of neighbours.

    >>> words_in('Café AND "XJ-900"*'), words_in("东京都")
    (['cafe', 'and', 'xj', '900'], ['东', '东京', '京', '京都', '都'])
    """
    if text.isascii():
        return _PLAIN_WORD.findall(text.lower())
    bare = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", bare).replace("_", " "))
    words: list[str] = []
    for word in _any_word().findall(spaced):
        words += _letters_and_pairs(word) if _UNSPACED.match(word) else [word]
    return words


def without_markup(text: str) -> str:
    """
    >>> without_markup("<b>Salt</b>&amp;pepper, 2 < 3")
    ' Salt &pepper, 2 < 3'
    """
    return html.unescape(_TAG.sub(" ", text))


@dataclass(frozen=True)
class Analyzer(Stored, kind="text-analyzer"):
    """A language's Snowball stemmer, and the words that say nothing of a query's subject."""

    language: str
    stop_words: list[str]

    @staticmethod
    def of(language: str) -> "Analyzer":
        from bm25s import stopwords

        require_choice("language", language, LANGUAGES)
        name = "EN" if language == "english" else language.upper()
        listed = getattr(stopwords, f"STOPWORDS_{name}", ())
        return Analyzer(language, sorted(set(words_in(" ".join(listed)))))

    def stems(self, words: Sequence[str]) -> list[str]:
        """
        >>> Analyzer("english", []).stems(["running", "shoes"])
        ['run', 'shoe']
        """
        if self.language == "none":
            return list(words)
        # A stemmer is not safe between threads, and one with no cache is cheap to make.
        return list(Stemmer.Stemmer(self.language, 0).stemWords(words))

    def query_words(self, text: str) -> list[str]:
        """Return a query's words, less the stop words unless it has nothing else."""
        words, stop_words = words_in(text), set(self.stop_words)
        return [word for word in words if word not in stop_words] or words

    def gist(self, text: str) -> str:
        """Return what is the same for queries that differ only in their words' order and endings.

        >>> Analyzer("english", ["a"]).gist("Mugs, a red mug")
        'mug red'
        """
        return " ".join(sorted(set(self.stems(self.query_words(text)))))

    def fingerprints(self, texts: Iterable[str]) -> Array:
        """Return 64 bits of each query's gist."""
        digests = (blake2b(self.gist(text).encode(), digest_size=8).digest() for text in texts)
        return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)

    def verify(self) -> None:
        require(self.language in LANGUAGES, "there is no stemmer for the language")


def _letters_and_pairs(run: str) -> list[str]:
    starts = range(len(run))
    return [run[at : at + size] for at in starts for size in (1, 2) if at + size <= len(run)]


@cache
def _any_word() -> re.Pattern[str]:
    r"""Python's \w leaves out the marks with which Hindi, Thai and others write vowels."""
    marks = (
        each for each in map(chr, range(0x300, 0x3100)) if unicodedata.category(each)[0] == "M"
    )
    return re.compile(rf"[\w{''.join(marks)}]{{1,{_LONGEST_WORD}}}")
