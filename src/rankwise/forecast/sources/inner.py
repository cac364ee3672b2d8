"""What the inner fits of rankers and recommenders share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rankwise.core.errors import RankwiseWarning
from rankwise.core.progress import muted
from rankwise.core.types import Positions


@contextmanager
def quietly() -> Iterator[None]:
    """Drop remarks and warnings about a model that the caller never gets."""
    with muted(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RankwiseWarning)
        yield


def at_most(rows: Positions, count: int, seed: int) -> Positions:
    """Return a random sample of the rows, in their order."""
    return rows[np.sort(np.random.default_rng(seed).permutation(len(rows))[:count])]
