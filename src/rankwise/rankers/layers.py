"""Scoring with dense layers. Unlike BLAS, this gives a row the same score wherever it stands."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Doubles
from rankwise.rankers.scaling import Scaling

_BLOCK = 2048


def forward(
    values: Array,
    scaling: Scaling,
    hidden: Sequence[Array],
    weights: Doubles,
    threads: int | None,
) -> Doubles:
    """Scale the rows, pass them through ReLU layers, and weigh the last layer's units.

    Each hidden layer is [inputs + 1, units], with its bias in the last row.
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
