"""Monotone features: a score that may only rise, or only fall, as the feature rises."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.types import Array
from rankwise.data.search.features import Features

Monotone: TypeAlias = Mapping[str, Literal["up", "down"]] | None

_SIGNS = {"up": 1, "down": -1}


def monotone_signs(monotone: Monotone, features: Features) -> Array:
    """Return 1 for each feature that may only raise the score, −1 for only lower, and else 0.

    >>> monotone_signs({"age": "down"}, Features(["age", "bm25"])).tolist()
    [-1, 0]
    """
    signs = np.zeros(len(features), np.int64)
    for name, direction in (monotone or {}).items():
        column = features.column_of(name, "to keep monotone")
        if column in features.categorical_columns:
            raise SettingError(f"{name} is categorical, so it has no order to be monotone in.")
        signs[column] = _SIGNS[direction]
    return signs
