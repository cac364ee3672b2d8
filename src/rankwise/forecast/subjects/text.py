"""Forecasting the lists of a search model that starts from text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Array, Doubles, Offsets
from rankwise.data.run import Run
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.agreement import PERSISTENCE
from rankwise.forecast.subjects.queries import QuerySubject
from rankwise.pipeline.pipeline import Response
from rankwise.text.features import SOURCES


@dataclass(frozen=True, eq=False)
class TextSubject(QuerySubject, kind="forecast-text-subject"):
    """Adds how far each source of candidates agrees with the ranker."""

    suits = ("queries",)

    def describe(self, response: Response, beside: Sequence[Run]) -> RankedLists:
        lists = super().describe(response, beside)
        names = [name for name in SOURCES if name in lists.feature_names]
        columns = [lists.values[lists.rows, lists.feature_names.index(name)] for name in names]
        agreements = [_agreement(lists.offsets, column) for column in columns]
        return replace(
            lists,
            signals=np.column_stack([lists.signals, *agreements]),
            signal_names=[*lists.signal_names, *(f"agreement with {name}" for name in names)],
        )


def _agreement(offsets: Offsets, score: Array) -> Doubles:
    """As `signals.agreement`, with the order of a source's scores. It lists only those above 0."""
    row, own = row_of_each(offsets), PERSISTENCE ** place_in_row(offsets)
    theirs = np.empty(len(row))
    theirs[np.lexsort((-score, row))] = own
    count = len(offsets) - 1
    return np.asarray(
        np.bincount(row, own * theirs * (score > 0), count) / np.bincount(row, own**2, count)
    )
