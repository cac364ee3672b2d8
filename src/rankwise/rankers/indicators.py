"""Categorical features for the rankers that weigh numbers: a 0/1 column for each category."""

from dataclasses import replace

import numpy as np

from rankwise.core.types import Array, Doubles, Positions, Singles
from rankwise.data.search.features import Features
from rankwise.data.tables.documents import require_dense_size
from rankwise.rankers.scaling import Scaling

_MOST_INDICATORS = 256  # for each feature, which bounds the dense matrix
_EVEN_SCALE = 2.0  # standardises a 0/1 column that is 1 in half of the rows


def source_columns(features: Features) -> Positions:
    """Return the feature that each column of `with_indicators` comes from."""
    return np.repeat(np.arange(len(features)), _widths(features))


def with_indicators(values: Array, features: Features) -> Singles:
    """Replace each categorical column with indicators of its commonest categories.

    >>> features = Features(["bm25", "kind"], categories={"kind": ["guide", "forum"]})
    >>> with_indicators(np.float32([[9, 1], [3, np.nan]]), features).tolist()
    [[9.0, 0.0, 1.0], [3.0, 0.0, 0.0]]
    """
    if not features.categories:
        return values
    widths = _widths(features)
    require_dense_size("The data, with a column for each category,", len(values), sum(widths))
    parts = [
        values[:, [at]] == np.arange(width) if name in features.categories else values[:, [at]]
        for at, (name, width) in enumerate(zip(features.names, widths, strict=True))
    ]
    return np.hstack(parts, dtype=np.float32)


def scaling_of(expanded: Singles, features: Features, *, compress: bool) -> Scaling:
    """Standardise the columns, but do not magnify a rare category, whose weight should be small."""
    scaling = Scaling.of(expanded, compress=compress)
    is_indicator = np.isin(source_columns(features), features.categorical_columns)
    capped = np.minimum(scaling.scale, _EVEN_SCALE)
    return replace(scaling, scale=np.where(is_indicator, capped, scaling.scale))


def summed_by_feature(weight: Doubles, features: Features) -> Doubles:
    """Add up a quantity over each feature's columns."""
    return np.bincount(source_columns(features), weight, len(features)).astype(np.float64)


def _widths(features: Features) -> list[int]:
    counts = {name: len(values) for name, values in features.categories.items()}
    return [int(np.clip(counts.get(name, 1), 1, _MOST_INDICATORS)) for name in features.names]
