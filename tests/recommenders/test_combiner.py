import numpy as np
import pytest
from scipy.stats import ttest_rel

from rankwise.rankers import Ranker
from rankwise.stack.examples import Examples, Pools
from rankwise.stack.learning import learned_combiner


class SecondColumn(Ranker):
    kind = "second column"

    def _fit(self, data, valid, report):
        pass

    def _score(self, values):
        return values[:, 1].astype(np.float64)


def pools(noise, seed, users=80, each=30):
    """Both columns are the truth with noise, of which the second has so many times as much."""
    rng = np.random.default_rng(seed)
    hit = np.tile(np.arange(each) < 3, users)
    values = hit[:, None] + rng.normal(size=(len(hit), 2)) * [1, noise]
    return Pools(values.astype("f4"), hit, hit | True, np.full(users, each), np.full(users, 3))


@pytest.mark.parametrize(("noise", "is_kept"), [(1.1, True), (4, False)])
def test_a_ranker_gives_way_to_a_signal_only_if_that_leads_beyond_chance(noise, is_kept):
    examples = Examples(["signal", "learned"], pools(noise, 0), aside := pools(noise, 1))
    signal, learned = map(aside.ndcg, aside.values.T)
    assert signal.mean() > learned.mean()
    assert (ttest_rel(signal, learned).pvalue > 0.05) == is_kept
    combiner = learned_combiner(examples, SecondColumn(), ["signal"])
    assert (combiner.ranker is not None) == is_kept
