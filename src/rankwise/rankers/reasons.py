"""Saying which features put a document above its query's others."""

from collections.abc import Callable

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.threads import weighted_spans
from rankwise.core.types import Array, Doubles, Positions, Singles
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.search.sparse import dense
from rankwise.pipeline.explain import LEAST_SHARE, MOST_NAMED, one_line

_BLOCK_CELLS = 2**22


def feature_reasons(
    documents: Documents, rows: Positions, score: Callable[[Array], Doubles], used: Positions
) -> list[str]:
    """Name for each row the features that add most to its score, or nothing if none adds.

    A feature adds as much as the score falls when it takes its query's mean, or for a category
    when it is missing. For a linear model that is its weight times its distance from the mean.

    Args:
        documents: With the model's own features.
        rows: Those to explain, grouped by query, and with the queries in order.
        score: Scores a matrix of features.
        used: The features that the model reads.
    """
    features, offsets = documents.features, documents.offsets
    query, texts = row_of_each(offsets)[rows], []
    is_category = np.isin(features.names, features.categorical)
    for start, stop in weighted_spans(offsets * len(features), _BLOCK_CELLS):
        own = slice(*np.searchsorted(query, [start, stop]))
        if own.start == own.stop:
            continue
        block = dense(documents.stored[offsets[start] : offsets[stop]])
        means = _means(block, offsets[start:stop] - offsets[start])
        typical = np.where(is_category, np.nan, means)[query[own] - start]
        values = block[rows[own] - offsets[start]]
        amounts = _amounts(values, typical, score, used)
        for row, best in enumerate(np.argsort(-amounts, axis=1, kind="stable")[:, :MOST_NAMED]):
            adds = amounts[row, best]
            named = used[best[(adds > 0) & (adds >= LEAST_SHARE * adds.max(initial=0))]]
            phrases = [_phrase(features, at, values[row, at], typical[row, at]) for at in named]
            texts.append("; ".join(phrases))
    return texts


def _means(values: Singles, starts: Array) -> Singles:
    known = ~np.isnan(values)
    total = np.add.reduceat(np.where(known, values, 0), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(total / np.add.reduceat(known, starts, dtype=np.int64), np.float32)


def _amounts(
    values: Singles, typical: Array, score: Callable[[Array], Doubles], used: Positions
) -> Doubles:
    whole, changed, amounts = score(values), values.copy(), np.empty((len(values), len(used)))
    for at, column in enumerate(used):
        changed[:, column] = typical[:, column]
        with np.errstate(invalid="ignore"):
            amounts[:, at] = whole - score(changed)
        changed[:, column] = values[:, column]
    return np.nan_to_num(amounts)


def _phrase(features: Features, column: int, value: float, typical: float) -> str:
    """Start with a word of ours, so that a spreadsheet never takes a name for a formula."""
    name = features.names[column]
    label = f"feature {name}" if name.isdecimal() else one_line(name)
    if np.isnan(value):
        return f"no {label}"
    if name in features.categories:
        return f"has {label} {one_line(features.categories[name][int(value)])}"
    return f"{'low' if value < typical else 'high'} {label} ({value:.3g})"
