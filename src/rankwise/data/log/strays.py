"""Times that lie so far from the rest of a log that they cannot be believed."""

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Doubles
from rankwise.data.log.clock import Clock

# Rows beyond a gap that is longer than all the rest of the log are strays, up to this share. A
# shorter gap may be a closure, so it cuts off only a handful.
_MOST_STRAYS = 0.1
_HANDFUL_SHARE, _HANDFUL = 0.01, 200
_SHORTEST_GAP = 0.05  # as a share of the log's length
_BINS = 64  # fine enough that such a gap leaves one empty


def without_strays(ticks: Doubles, clock: Clock) -> Doubles:
    """Return the times with NaN for each stray, and say how many there are.

    So one row that is dated 1970 or next year moves no window, no decay and no "now".
    """
    first, last = believable_range(ticks)
    stray = (ticks < first) | (ticks > last)
    if not stray.any():
        return ticks
    warn(
        f"{stray.sum():,} of {len(ticks):,} rows have times far from all the others, such as "
        f"{clock.show(ticks[stray][0])}, and count as having none. The log runs from "
        f"{clock.show(first)} to {clock.show(last)}."
    )
    return np.where(stray, np.nan, ticks)


def believable_range(ticks: Doubles) -> tuple[float, float]:
    """Return the first and last times that are not strays.

    >>> believable_range(np.r_[0, np.arange(1000.0, 1100), 5000])
    (1000.0, 1099.0)
    """
    known = ticks[~np.isnan(ticks)]
    if not len(known):
        return np.nan, np.nan
    edge = int(_MOST_STRAYS * len(known))
    if not edge or np.histogram(known, _BINS)[0].all():
        return float(known.min()), float(known.max())
    known.sort()
    bulk = known[edge:-edge]
    early, late = _cut_off(known[: edge + 1], bulk), _cut_off(known[: -edge - 2 : -1], bulk)
    return float(known[early]), float(known[-1 - late])


def _cut_off(outermost: Doubles, bulk: Doubles) -> int:
    """Count the times, given from the outside in, that a long gap parts from the bulk."""
    gaps, length = np.abs(np.diff(outermost)), bulk[-1] - bulk[0]
    usual = float(np.diff(bulk).max())
    handful = np.arange(len(gaps)) < np.clip(_HANDFUL_SHARE * len(bulk), 1, _HANDFUL)
    long = (gaps > length) | (handful & (gaps > _SHORTEST_GAP * length))
    parting = np.flatnonzero(long & (gaps > 3 * usual))
    return int(parting[-1]) + 1 if len(parting) and length else 0
