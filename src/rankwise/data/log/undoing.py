"""Whether a pair still has a purchase after a return. Only earlier rows count, so nothing leaks."""

import numpy as np

from rankwise.core.types import Array, Doubles, Mask
from rankwise.data.log.pairs import among

_MOST_UNITS = 10**6  # in one row; keeps the sums below within int64


def still_owned(
    pair: Array, time: Doubles | None, quantity: Array | None, bought: Mask, returned: Mask
) -> Mask:
    """Mark the rows after which their pair has more units bought than returned.

    A return with no quantity, in a log that has quantities, returns everything. One of something
    that was bought before the log began takes nothing from later purchases.

    >>> bought = np.array([False, True, False, False])
    >>> still_owned(np.zeros(4, int), None, np.array([-9, 3, -1, -2]), bought, ~bought).tolist()
    [False, True, True, False]
    """
    owned = np.zeros(len(pair), np.bool_)
    rows = np.flatnonzero(among(pair, pair[bought]))
    if not len(rows):
        return owned
    rows = rows[np.lexsort([pair[rows]] if time is None else [time[rows], pair[rows]])]
    units = np.ones(len(rows), np.int64)
    if quantity is not None:
        given = np.minimum(np.ceil(np.abs(quantity[rows])), _MOST_UNITS)
        units[:] = np.where(given > 0, given, np.where(returned[rows], _MOST_UNITS, 1))
    change = units * bought[rows] - units * returned[rows]
    # A stock that stops at 0 is the running sum less its lowest point so far. A step down that is
    # larger than all of a pair's purchases, taken before each pair, starts the stock afresh.
    starts = np.flatnonzero(np.diff(pair[rows], prepend=pair[rows[0]] - 1))
    emptied = np.append(0, np.add.reduceat(np.maximum(change, 0), starts)[:-1])
    total = np.cumsum(np.insert(change, starts, -emptied))
    stock = total - np.minimum.accumulate(total)
    owned[rows] = np.delete(stock, starts + np.arange(len(starts))) > 0
    return owned
