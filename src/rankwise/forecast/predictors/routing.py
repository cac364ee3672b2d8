"""What sending some queries to a costlier system gains, when forecasts choose which."""

from typing import Any

import numpy as np

from rankwise.core.types import Doubles

SHARES = np.array([0.1, 0.25, 0.5])

_RESAMPLES = 500


def routing_skill(forecast: Doubles, gain: Doubles, seed: int) -> dict[str, Any]:
    """Compare routing by forecast with routing at random and with the oracle's choice.

    Each figure is the rise in the mean measure over all queries. Intervals are 95%, from a
    bootstrap over the queries.

    Args:
        forecast: Each query's forecast gain, from a model that never saw it.
        gain: Each query's true gain.
        seed: Fixes the resamples.

    Returns:
        `routing`, a row for each share of the queries sent, and `beats_random`: whether the lead
        over random, averaged over those shares, is above 0 by a one-sided 5% test.

    >>> gain = np.linspace(-0.5, 0.5, 40)
    >>> [routing_skill(said, gain, 0)["beats_random"] for said in (gain, -gain)]
    [True, False]
    """
    rng = np.random.default_rng(seed)
    found = _rises(forecast, gain)
    resamples = (rng.integers(len(gain), size=len(gain)) for _ in range(_RESAMPLES))
    draws = np.array([_rises(forecast[rows], gain[rows]) for rows in resamples])
    leads, shortfalls = draws[:, 0] - draws[:, 1], draws[:, 2] - draws[:, 0]
    columns = {"sent": SHARES, "by_forecast": found[0], "at_random": found[1], "oracle": found[2]}
    for name, value, drawn in [
        ("over_random", found[0] - found[1], leads),
        ("under_oracle", found[2] - found[0], shortfalls),
    ]:
        low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    rows = [{k: float(v[at]) for k, v in columns.items()} for at in range(len(SHARES))]
    return {"routing": rows, "beats_random": bool(np.quantile(leads.mean(axis=1), 0.05) > 1e-12)}


def _rises(forecast: Doubles, gain: Doubles) -> Doubles:
    """Return [by forecast, at random, by the oracle; SHARES]."""
    return np.array([_rise(forecast, gain), SHARES * gain.mean(), _rise(gain, gain)])


def _rise(priority: Doubles, gain: Doubles) -> Doubles:
    """Send the highest priorities first, and equal ones in equal parts."""
    _, tie, count = np.unique(-priority, return_inverse=True, return_counts=True)
    sent, gained = np.r_[0, np.cumsum(count)], np.r_[0, np.cumsum(np.bincount(tie, gain))]
    return np.asarray(np.interp(SHARES * len(gain), sent, gained) / len(gain))
