"""What the inner fits of rankers and recommenders share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from rankwise.core.errors import RankwiseWarning
from rankwise.core.progress import muted


@contextmanager
def quietly() -> Iterator[None]:
    """Drop remarks and warnings about a model that the caller never gets."""
    with muted(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RankwiseWarning)
        yield
