import numpy as np
import pytest
from scipy import stats

from rankwise.data.ids import Ids
from rankwise.measures import significance
from rankwise.measures.catalogue import random_run
from rankwise.measures.distance import ild
from rankwise.measures.ild_variance import ild_variance
from tests.twins import random_items


def test_the_paired_t_and_its_interval_equal_scipys():
    differences = np.random.default_rng(0).normal(0.3, 1, 25)
    theirs = stats.ttest_1samp(differences, 0)
    assert significance.paired_t(differences) == pytest.approx(theirs.pvalue)
    assert significance.mean_interval(differences)[1:] == pytest.approx(
        theirs.confidence_interval()
    )


@pytest.mark.parametrize(("count", "tolerance"), [(10, 1e-12), (17, 0.015)])
def test_randomisation_equals_trying_every_sign(count, tolerance):
    differences = np.random.default_rng(1).choice([-0.2, -0.1, 0.1, 0.3], count)
    signs = 1 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)
    exact = np.mean(np.abs(signs @ differences) >= abs(differences.sum()) - 1e-9)
    assert 0.01 < exact < 0.9
    assert significance.randomisation(differences) == pytest.approx(exact, abs=tolerance)


def test_equal_runs_and_lone_queries_are_never_significant():
    rounding = np.full(50, 1e-17)
    assert significance.paired_t(rounding) == significance.randomisation(rounding) == 1
    assert significance.paired_t(np.full(5, 0.5)) == 0
    assert np.isnan(significance.paired_t(np.ones(1)))
    assert significance.randomisation(np.ones(1)) == 1


def test_holm_passes_over_missing_values():
    adjusted = significance.holm(np.array([0.6, np.nan, 0.01, 0.7]))
    np.testing.assert_allclose(adjusted, [1, np.nan, 0.03, 1])


def test_every_test_holds_its_5_percent_level_on_random_lists():
    trials, users = 1000, 60
    items, _ = random_items(300, untagged=0)
    lists = random_run(Ids.of(np.arange(2 * trials * users)), items.ids, 6)
    values = ild(lists, items).reshape(trials, 2, users)
    p = []
    for trial, rows in enumerate(np.arange(len(lists)).reshape(trials, 2, users)):
        a, b = (ild_variance(lists.take(side), items) for side in rows)
        differences = values[trial, 0] - values[trial, 1]
        p.append(
            [
                significance.paired_t(differences),
                significance.randomisation(differences, seed=trial),
                significance.unpaired_t(a.mean - b.mean, a.full, b.full),
                significance.unpaired_t(a.mean - b.mean, a.reduced, b.reduced),
            ]
        )
    rejected = np.array(p) < 0.05
    assert rejected.mean(axis=0) == pytest.approx([0.05] * 4, abs=0.02)  # three standard errors
    families = np.array(p)[:, 0].reshape(-1, 5)
    assert np.mean([(significance.holm(family) < 0.05).any() for family in families]) < 0.1
