"""Failing at once where Polars would hang: in a process that was forked after its threads began."""

import os
import threading
from functools import cache

from rankwise.core.errors import RankwiseError

_FIRST_PROCESS = os.getpid()
_PATIENCE = 2.0  # seconds, for a query that takes under a millisecond


def require_working_tables() -> None:
    """Raise in a forked child whose table library has lost its threads."""
    if os.getpid() != _FIRST_PROCESS and not _polars_answers(os.getpid()):
        raise RankwiseError(
            "Tables cannot be read in this process, which was forked after Polars started its "
            "threads. Start workers afresh, with multiprocessing.get_context('spawn'), or under "
            "gunicorn leave out --preload."
        )


@cache
def _polars_answers(process: int) -> bool:
    import polars as pl

    query = pl.LazyFrame({"a": [1]}).select(pl.col("a").sum())
    probe = threading.Thread(target=query.collect, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()
