import numpy as np
import pytest

from rankwise.pipeline.selection import EMPTY, keep_best, move_best_first

ORDERS = {
    "shuffled": lambda keys: np.random.default_rng(0).permutation(keys),
    "rising": lambda keys: keys,
    "falling": lambda keys: keys[::-1],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("count", [0, 1, 2, 7, 500])
@pytest.mark.parametrize("wanted", [1, 2, 7, 100])
def test_the_best_keys_are_those_of_a_full_sort(order, count, wanted):
    rising = np.arange(count) * 3 - 40
    keys, best = np.append(ORDERS[order](rising), 10**9), np.full(wanted, EMPTY)
    keep_best(keys.copy(), count, best)
    assert sorted(best[best != EMPTY]) == rising[-wanted:].tolist()
    move_best_first(keys, count, wanted)
    assert sorted(keys) == [*rising, 10**9]
    assert count < wanted or keys[wanted - 1] == rising[-wanted]
