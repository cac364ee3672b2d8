"""Invented graded documents."""

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.types import Doubles
from rankwise.data.ids import Ids
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features


def generate_documents(
    queries: int = 500, features: int = 12, seed: int = 0, *, length: int = 30
) -> tuple[Documents, Doubles]:
    """Return graded documents, and each query's planted difficulty, from 0 (easy) to 1.

    A hard query has fewer relevant documents, and features that say less about which they are.
    Its difficulty also shifts every third feature. Grades run from 0 to 4, lists have about
    `length` documents, and the features are the same functions whatever the seed.

    >>> generate_documents(queries=20, features=6)[0].features.numbers
    [1, 2, 3, 4, 5, 6]
    """
    if queries < 1 or features < 3 or length < 2:
        raise SettingError("Ask for at least one query, three features and two documents a query.")
    rng = np.random.default_rng(seed)
    difficulty = rng.random(queries)
    offsets = offsets_of(rng.integers(length - length // 3, length + length // 3 + 1, queries))
    hard = difficulty[row_of_each(offsets)]
    merit = rng.normal(size=len(hard))
    grade = np.digitize(merit + 0.7 - 1.4 * hard, [0.3, 0.9, 1.4, 2.0]).astype(np.float64)
    clarity = 0.98 - 0.93 * hard
    seen = clarity * merit + np.sqrt(1 - clarity**2) * rng.normal(size=len(hard))

    values = rng.standard_normal((len(hard), features), np.float32)
    for column in range(min(features, 24)):
        noise = values[:, column] * (0.3 + 0.05 * column)
        if column % 3 == 0:
            values[:, column] = seen + noise
        elif column % 3 == 1:
            values[:, column] = 2 - 4 * hard + noise
        elif column % 6 == 2:
            values[:, column] = np.exp(0.7 * (seen + noise))
    items, item = Ids.encode(place_in_row(offsets))
    numbered = Features.numbered(list(range(1, features + 1)))
    ids = Ids.of(np.arange(1, queries + 1))
    return Documents(ids, items, offsets, item, values, numbered, grade), difficulty
