"""Simulated searches on graded documents, for the manual, tests and benchmarks."""

import numpy as np
import polars as pl

from rankwise.core.ragged import place_in_row, row_of_each, take_rows
from rankwise.core.types import Doubles
from rankwise.data.search.documents import Documents


def generate_clicks(
    documents: Documents,
    score: Doubles,
    looks: Doubles,
    *,
    searches: int = 20,
    shuffle: float = 0.5,
    stray: float = 0.1,
    seed: int = 0,
) -> pl.DataFrame:
    """Return a log with the columns session, query, item, position and click.

    A result that is looked at is clicked with a chance that rises as 2^grade − 1, up to 1.

    Args:
        documents: Graded documents.
        score: What the ranker in use gives each document.
        looks: The chance of a look at each place. A list has that many places.
        searches: How many times a query is asked, on average.
        shuffle: Noise added to the scores in each search, in their query's standard deviations.
        stray: The chance that a result of grade 0 is clicked once looked at.
        seed: Fixes the draws.

    >>> documents = Documents.from_arrays(np.zeros((3, 1)), [7, 7, 7], np.array([0, 2, 0]))
    >>> options = {"searches": 1, "shuffle": 0, "stray": 0}
    >>> generate_clicks(documents, np.array([3.0, 2, 1]), np.ones(2), **options).rows()
    [(0, 7, 0, 1, 0), (0, 7, 1, 2, 1)]
    """
    rng = np.random.default_rng(seed)
    query, lengths = row_of_each(documents.offsets), np.diff(documents.offsets)
    centred = score - (np.bincount(query, score) / lengths)[query]
    spread = np.sqrt(np.bincount(query, centred**2) / lengths)
    standard = centred / np.where(spread > 0, spread, 1)[query]

    asked = rng.integers(len(documents), size=searches * len(documents))
    offsets, row = take_rows(documents.offsets, asked)
    session, place = row_of_each(offsets), place_in_row(offsets)
    row = row[np.lexsort((-standard[row] - shuffle * rng.normal(size=len(row)), session))]
    shown = place < len(looks)
    row, session, place = row[shown], session[shown], place[shown]

    gain = np.exp2(documents.grades()) - 1
    appeal = stray + (1 - stray) * gain / (gain.max() or 1)
    return pl.DataFrame(
        {
            "session": session,
            "query": documents.queries.decode(query[row]),
            "item": documents.items.decode(documents.item[row]),
            "position": place + 1,
            "click": (rng.random(len(row)) < looks[place] * appeal[row]).astype(np.int8),
        }
    )
