"""How much each member of the blend counts."""

import numpy as np

from rankwise.core.types import Array, Doubles
from rankwise.forecast.skill import error_reduction

MEMBERS = ["ridge", "trees", "expectation", "simple line"]

_USUAL = np.array([0.6, 0.15, 0.25, 0.0])
_SIMPLE_ALONE = np.array([0.0, 0.0, 0.0, 1.0, 0.0])
_SPREAD = 0.2  # how far the data is expected to move a share
# Fitted shares flatter themselves, so they count for half when this many standard errors ahead.
_HANDICAP = 1.5


def fit_shares(views: Doubles, target: Doubles, group: Array) -> Doubles:
    """Weigh the members by their held-out forecasts, and shrink towards the simple line.

    The shares come from least squares, with none negative, drawn towards the usual ones. They
    replace the simple line only as far as they are likely to be better than it.

    Args:
        views: [lists, measures, MEMBERS], each member's forecasts for lists that it never saw.
        target: [lists, measures].
        group: Each list's query or user.

    Returns:
        [MEMBERS and an intercept, measures]
    """
    from scipy.optimize import nnls
    from scipy.special import ndtr

    shares = np.empty((len(MEMBERS) + 1, target.shape[1]))
    for measure, truth in enumerate(target.T):
        forecasts = views[:, measure]
        center = forecasts.mean(axis=0)
        pull = max(np.std(truth - forecasts @ _USUAL), 1e-6) / _SPREAD
        design = np.vstack([forecasts - center, pull * np.eye(len(MEMBERS))])
        found = nnls(design, np.r_[truth - truth.mean(), pull * _USUAL])[0]
        fitted = np.r_[found, truth.mean() - center @ found]
        ahead = error_reduction(forecasts @ found + fitted[-1], forecasts[:, -1], truth, group)
        trust = ndtr(2 * (ahead - _HANDICAP))
        shares[:, measure] = trust * fitted + (1 - trust) * _SIMPLE_ALONE
    return shares


def mix(views: Doubles, shares: Doubles) -> Doubles:
    """Return [lists, measures] from the members' forecasts and the shares of `fit_shares`."""
    return np.asarray((views * shares[:-1].T).sum(axis=2) + shares[-1])
