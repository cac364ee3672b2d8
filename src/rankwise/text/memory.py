"""What was relevant for similar queries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.ragged import keep_entries, offsets_of
from rankwise.core.stored import Stored
from rankwise.core.types import Codes, Singles
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.text.index.index import TextIndex
from rankwise.text.index.matching import Terms
from rankwise.text.index.rows import Rows, highest

_NEIGHBOURS = 20
_SAME = 0.9999  # a cosine above this is the same words, under whatever id


@dataclass(frozen=True, eq=False)
class Memory(Stored, kind="text-memory"):
    """Judged queries, as TF-IDF vectors of their stems.

    Attributes:
        postings: Each stem's queries, with its weight in their unit vectors.
        relevant: Each query's relevant documents, as trained rows, with a share of the top grade.
    """

    stems: Ids
    postings: Rows
    relevant: Rows

    @staticmethod
    def of(texts: Sequence[str], truth: Judgments, index: TextIndex) -> "Memory":
        """Remember the truth's queries, which have these words."""
        from scipy.sparse import csr_array

        terms = [index.terms(text) for text in texts]
        every = pl.Series([stem for each in terms for stem in each.stems], dtype=pl.String)
        stems, stem = Ids.encode(every)
        weight = np.concatenate([np.zeros(0), *(_unit(each) for each in terms)])
        offsets = offsets_of(np.array([len(each) for each in terms], np.int64))
        vectors = csr_array((weight, stem, offsets), (len(terms), len(stems)))

        document = index.ids.find(truth.items)[truth.item]
        kept = (document >= 0) & (truth.grade > 0)
        grade = (truth.grade[kept] / truth.top_grade).astype(np.float32)
        relevant = Rows(keep_entries(truth.offsets, kept), document[kept], grade)
        return Memory(stems, Rows.of(vectors.T), relevant)

    def neighbours(self, terms: Terms, *, is_judged: bool) -> tuple[Codes, Singles]:
        """Return the queries most like this one, and their cosines.

        One that `is_judged` is being learned from, so it must not find its own judgments.
        """
        cosine = self.postings.summed(
            self.stems.find(terms.stems), _unit(terms), len(self.relevant)
        )
        nearest = highest(cosine, _NEIGHBOURS, cosine < _SAME if is_judged else None)
        return nearest, cosine[nearest]

    def verify(self) -> None:
        self.postings.require_shape(len(self.stems), len(self.relevant))


def _unit(terms: Terms) -> Singles:
    return np.asarray(terms.weight / (np.linalg.norm(terms.weight) or 1))
