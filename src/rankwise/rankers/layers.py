"""The rankers that scale their features and weigh them, perhaps after some dense layers.

They take a categorical feature as a 0/1 column for each of its categories.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Doubles, Positions, Singles
from rankwise.data.search.features import Features
from rankwise.data.tables.documents import require_dense_size
from rankwise.model.base import learned
from rankwise.rankers.base import Ranker
from rankwise.rankers.scaling import Scaling

_BLOCK = 2048
_MOST_INDICATORS = 256  # for each feature, which bounds the dense matrix
_EVEN_SCALE = 2.0  # standardises a 0/1 column that is 1 in half of the rows


class LayeredRanker(Ranker):
    """A ranker whose score is `forward` through its `_layers`."""

    scaling_: Scaling = learned()
    weights_: Doubles = learned()

    def verify(self) -> None:
        super().verify()
        inputs = len(source_columns(self.features_))
        fits = len(self.scaling_) == inputs and isinstance(self._layers(), list)
        require(fits, "the scaling does not fit the features")
        require_finite("the features' slopes", self._slopes(), np.float64, inputs)
        for layer in self._layers():
            require_finite("a layer", layer, np.float64, inputs + 1, None)
            inputs = layer.shape[1]
        require_finite("the weights", self.weights_, np.float64, inputs)

    def _layers(self) -> list[Array]:
        return []

    def _slopes(self) -> Doubles:
        """Return the score's slope along each scaled column."""
        return self.weights_

    def _score(self, values: Array) -> Doubles:
        values = with_indicators(values, self.features_)
        return forward(values, self.scaling_, self._layers(), self.weights_, self.threads)

    def _importance(self) -> Doubles:
        feature = source_columns(self.features_)
        return np.bincount(feature, np.abs(self._slopes()), len(self.features_)).astype(np.float64)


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


def _widths(features: Features) -> list[int]:
    counts = {name: len(values) for name, values in features.categories.items()}
    return [int(np.clip(counts.get(name, 1), 1, _MOST_INDICATORS)) for name in features.names]


def forward(
    values: Array,
    scaling: Scaling,
    hidden: Sequence[Array],
    weights: Doubles,
    threads: int | None,
) -> Doubles:
    """Scale the rows, pass them through ReLU layers, and weigh the last layer's units.

    Each hidden layer is [inputs + 1, units], with its bias in the last row. Unlike BLAS, this
    gives a row the same score wherever it stands.
    """
    scores = np.zeros(len(values))

    def fill(start: int, stop: int) -> None:
        units = scaling.apply(values[start:stop]).astype(np.float64)
        for layer in hidden:
            units = _relu_layer(units, layer)
        scores[start:stop] = (units * weights).sum(axis=1)

    map_spans(fill, even_spans(len(values), _BLOCK), threads)
    return scores


@kernel
def _relu_layer(inputs: Doubles, layer: Doubles) -> Doubles:
    units = np.zeros((len(inputs), layer.shape[1]))
    for row in range(len(inputs)):
        total = units[row]
        for source in range(inputs.shape[1]):
            x, weights = inputs[row, source], layer[source]
            for unit in range(len(total)):
                total[unit] += x * weights[unit]
        for unit in range(len(total)):
            total[unit] = max(total[unit] + layer[-1, unit], 0.0)
    return units
