"""The thesis's test of robustness: are low forecasts as sound as high ones?"""

import numpy as np
import polars as pl

from rankwise.core.types import Codes, Doubles
from rankwise.forecast.skill import mae, r2, rmse, varies

CLUSTERS = 5
CONSTANT_REMARK = "The forecasts are all the same, so there is one cluster."


def cluster_of_each(forecast: Doubles, seed: int = 0) -> Codes:
    """Number the K-means clusters of the forecasts from 1, lowest first.

    >>> cluster_of_each(np.array([0.9, 0.1, 0.9])).tolist()
    [2, 1, 2]
    """
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    if not varies(forecast):
        return np.ones(len(forecast), np.int32)
    points = forecast.round(6)[:, None]
    with threadpool_limits(1):
        count = min(CLUSTERS, len(np.unique(points)))
        found = KMeans(count, n_init=4, random_state=seed).fit(points)
    order = np.argsort(np.argsort(found.cluster_centers_[:, 0]))
    return np.asarray(order[found.labels_] + 1, np.int32)


def cluster_table(forecast: Doubles, truth: Doubles, seed: int = 0) -> pl.DataFrame:
    """Return each cluster's size, mean and spread of forecast and truth, R², RMSE and MAE."""
    cluster = cluster_of_each(forecast, seed)
    rows = []
    for number in np.unique(cluster):
        said, real = forecast[cluster == number], truth[cluster == number]
        rows.append(
            {"cluster": int(number), "queries": len(said)}
            | {"forecast_mean": said.mean(), "forecast_sd": said.std()}
            | {"truth_mean": real.mean(), "truth_sd": real.std()}
            | {"r2": r2(said, real), "rmse": rmse(said, real), "mae": mae(said, real)}
            | {"remark": "" if varies(forecast) else CONSTANT_REMARK}
        )
    return pl.DataFrame(rows).fill_nan(None)
