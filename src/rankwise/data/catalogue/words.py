"""Items' text as TF-IDF features."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.ragged import offsets_of, row_of_each, take_rows
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.ids import Ids

# Chinese, Japanese and Thai put no spaces between words, so each of their letters stands for one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[\w&&[^{_UNSPACED}]]{{2,}}"
_MARKUP = r"</?[a-z][^<>]*>|&#?\w+;"


@dataclass(frozen=True, eq=False)
class Words(Stored, kind="words"):
    """Each item's distinct words. A word is two or more letters or digits, in lower case.

    Attributes:
        names: Every word.
        offsets, word, count: Each item's words as rising codes, and how often it has each.
        idf: Each word's `inverse_frequency` among the items that were read together.
        columns: The columns that held the text, so that later items can be read alike.

    >>> words = Words.of(pl.Series(["Red mug", "<b>RED</b> teapot"]), np.arange(2), 2, ["title"])
    >>> words.names.to_list(), words.unit_weights().round(2).tolist()
    (['mug', 'red', 'teapot'], [0.81, 0.58, 0.58, 0.81])
    """

    names: Ids
    offsets: Offsets
    word: Codes
    count: Singles
    idf: Doubles
    columns: list[str]

    @staticmethod
    def of(texts: pl.Series, item: Codes, items: int, columns: list[str]) -> "Words":
        """Count the words in `texts`. `item` says which of so many `items` each is about."""
        plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(_MARKUP, " ")
        found = pl.DataFrame({"item": item, "word": plain.str.extract_all(_WORD)})
        found = found.explode("word").drop_nulls()
        names = Ids(found["word"].unique().sort())
        found = found.with_columns(word=names.find(found["word"]))
        counts = found.group_by("item", "word").len().sort("item", "word")
        lengths = np.bincount(counts["item"].to_numpy(), minlength=items)
        word = counts["word"].to_numpy(writable=True)
        idf = inverse_frequency(
            np.bincount(word, minlength=len(names)), int(np.count_nonzero(lengths))
        )
        count = counts["len"].to_numpy().astype(np.float32)
        return Words(names, offsets_of(lengths), word, count, idf, columns)

    def take(self, rows: Codes) -> "Words":
        """Return these items' words. Row -1 has none."""
        offsets, at = take_rows(self.offsets, rows)
        return replace(self, offsets=offsets, word=self.word[at], count=self.count[at])

    def unit_weights(self) -> Doubles:
        """Return each entry's count × idf, scaled so that every item's vector has length 1."""
        weight, item = self.count * self.idf[self.word], row_of_each(self.offsets)
        return np.asarray(weight / np.sqrt(np.bincount(item, weight**2))[item], np.float64)

    def verify(self) -> None:
        require_codes("a word", self.word, len(self.names))
        require_offsets("the word index", self.offsets, len(self.offsets) - 1, len(self.word))
        require_finite("the words' counts", self.count, np.float32, len(self.word))
        require_finite("the words' weights", self.idf, np.float64, len(self.names))
        require((self.count > 0).all() and (self.idf > 0).all(), "a word has no weight")


def inverse_frequency(having: Codes | Offsets, items: int) -> Doubles:
    """Return 1 + ln((1 + items) / (1 + the items `having` each word)), as scikit-learn does.

    >>> inverse_frequency(np.array([3, 1]), 3).round(2).tolist()
    [1.0, 1.69]
    """
    return np.asarray(1 + np.log((1 + items) / (1 + having)))
