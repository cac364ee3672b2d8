import numpy as np
import pytest

from rankwise.core.ragged import offsets_of
from rankwise.data.ids import Ids
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.selection import Exclusions


@pytest.mark.parametrize("n", [1, 3, 20, 1000])
@pytest.mark.parametrize(("users", "items", "factors"), [(1, 1, 1), (7, 65, 3), (301, 700, 21)])
def test_top_n_equals_a_full_sort_ties_included(users, items, factors, n):
    # Small integers make float32 products exact, and many of them tie.
    rng = np.random.default_rng(n)
    p = rng.integers(-2, 3, (users, factors)).astype(np.float32)
    q = (rng.integers(-2, 3, (items, factors)) * rng.zipf(2, (items, 1)).clip(1, 50)).astype("f4")
    seen, allowed = rng.random((users, items)) < 0.1, rng.random(items) < 0.9
    exclusions = Exclusions(
        offsets_of(seen.sum(axis=1)), seen.nonzero()[1].astype(np.int32), allowed
    )
    run = VectorIndex(Ids.of(range(items)), q).top(Ids.of(range(users)), p, n, exclusions, 2)
    for user, scores in enumerate(p @ q.T):
        best = [i for i in np.argsort(-scores, kind="stable") if allowed[i] and not seen[user, i]][
            :n
        ]
        assert run[user] == best
        assert (
            run.score[run.offsets[user] : run.offsets[user + 1]].tolist() == scores[best].tolist()
        )
