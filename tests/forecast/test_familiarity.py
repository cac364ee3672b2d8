import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

import rankwise as rw
from rankwise.pipeline.request import Request
from rankwise.synthetic.documents import generate_documents


@pytest.mark.parametrize("features", [6, 70])  # with more columns than axes, too
def test_a_lists_distance_is_the_middle_one_of_its_first_documents(features):
    documents = generate_documents(80, features, length=8)[0]
    model = rw.Forecaster(rw.ColumnRanker(column=1), method="nqc").fit(documents)
    view, later = model.subject_.familiar[-1], generate_documents(5, features, seed=1, length=8)[0]
    later.values[::3, 2], later.values[1::4, 3] = np.nan, 1e30
    lists, axes = model.described(Request(later)).lists, view.axes.astype(float)
    covariance = (axes * view.variances[:-1]) @ axes.T
    covariance += view.variances[-1] * (np.eye(features) - axes @ axes.T)

    def distance(row):
        standard = np.clip((row - view.scale.center) * view.scale.factor, -1e6, 1e6)
        standard = np.where(np.isnan(row), view.missing, standard)
        return mahalanobis(standard, np.zeros(features), np.linalg.inv(covariance)) ** 2

    first = [lists.features_of(start + np.arange(5)) for start in lists.offsets[:-1]]
    expected = [np.median([distance(row) for row in rows]) for rows in first]
    np.testing.assert_allclose(view.distances(lists), expected, rtol=1e-4)
