import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rankwise.sources import IALS, RankALS
from rankwise.sources.als.alternation import solver_for, widened
from rankwise.sources.als.systems import Step, Systems
from tests.recommenders import als_twins as twin
from tests.twins import random_likes


def test_the_twin_has_the_triple_sums_gradient():
    rng = np.random.default_rng(0)
    _, r = random_likes(7, 6, 0.3)
    p, q, s = rng.normal(size=(7, 3)), rng.normal(size=(6, 3)), rng.random(6) + 0.1

    def gradient(systems, x):
        return np.array([2 * (a @ v - b) for (a, b), v in zip(systems, x, strict=True)])

    by_users = twin.finite_difference(lambda x: twin.triple_sum(x, q, r, s, 0.3), p)
    by_items = twin.finite_difference(lambda x: twin.triple_sum(p, x, r, s, 0.3), q)
    np.testing.assert_allclose(gradient(twin.rank_user_systems(q, r, s, 0.3), p), by_users, 1e-5)
    np.testing.assert_allclose(gradient(twin.rank_item_systems(p, q, r, s, 0.3), q), by_items, 1e-5)
    printed = gradient(twin.rank_item_systems(p, q, r, s, 0.3, printed=True), q)
    assert not np.allclose(printed, by_items, 0.1)


@pytest.mark.parametrize("pulled", [False, True])
@pytest.mark.parametrize("factors", [1, 7, 20, 32, 33, 70])
def test_solvers_equal_plain_solves(factors, pulled):
    rng = np.random.default_rng(factors)
    lengths = np.r_[0, 1, 2, 3, 15, 16, 17, 1023, 1024, 2500, rng.integers(1, 60, 30)]
    offsets, rows = np.r_[0, np.cumsum(lengths)], len(lengths)

    def positive(size):
        return (rng.random(size) + 0.1).astype(np.float32)

    column = rng.integers(300, size=offsets[-1]).astype(np.int32)
    systems = Systems(offsets, column, *map(positive, [len(column), len(column), rows, rows]))
    fixed, extra, out = (widened(rng.normal(size=(size, factors))) for size in (300, rows, rows))
    out /= 100
    shared, pull = (
        fixed.T.astype(float) @ fixed / 30,
        10 * fixed[:9].T @ fixed[9:18] if pulled else None,
    )
    added = extra + out @ pull if pulled else extra
    sums = solver_for(systems, fixed.shape[1], 2).solve(Step(fixed, shared, extra, pull), out, True)

    for row in range(rows):
        entries = slice(offsets[row], offsets[row + 1])
        x, weight = fixed[column[entries]].astype(float), systems.weight[entries]
        matrix = systems.scale[row] * shared + systems.ridge[row] * np.eye(len(shared))
        right = systems.target[entries] @ x + added[row]
        expected = np.linalg.solve(matrix + x.T @ (weight[:, None] * x), right)
        np.testing.assert_allclose(out[row], expected, atol=2e-3 * np.abs(expected).max())
        assert sums[row] == pytest.approx(weight @ x @ out[row], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("importance", "ridge", "step"), [(1, 0, "complete"), (0.5, 0.2, "complete"), (1, 2, "printed")]
)
def test_rankals_equals_its_twin(importance, ridge, step):
    data, r = random_likes(90, 50)
    settings = {"importance": importance, "regularisation": ridge, "item_step": step}
    model = RankALS(factors=6, iterations=3, **settings).fit(data)
    q, s = (
        model.scorer_.plan.start(model.pipeline_.stage.histories).astype(float),
        r.sum(axis=0) ** importance,
    )
    s /= s.sum()
    for _ in range(3):
        p = twin.solve(twin.rank_user_systems(q, r, s, ridge))
        q = twin.solve(twin.rank_item_systems(p, q, r, s, ridge, step == "printed"))
    p = twin.solve(twin.rank_user_systems(q, r, s, ridge))
    np.testing.assert_allclose(model.user_factors_ @ model.item_factors_.T, p @ q.T, atol=2e-3)


def test_the_printed_item_step_stalls_above_the_complete_one():
    data, r = random_likes(200, 40)
    s = r.sum(axis=0) / r.sum()

    def loss(step):
        model = RankALS(factors=5, importance=1, regularisation=0, item_step=step).fit(data)
        return twin.triple_sum(model.user_factors_, model.item_factors_, r, s, 0)

    assert loss("complete") < 0.95 * loss("printed")


@pytest.mark.parametrize(("factors", "iterations", "tolerance"), [(6, 3, 1e-3), (40, 60, 2e-2)])
def test_weighted_ials_equals_its_twin(factors, iterations, tolerance):
    data, r = random_likes(90, 50, weights=True)
    model = IALS(factors=factors, iterations=iterations, alpha=0.5, regularisation=5).fit(data)
    q = model.scorer_.plan.start(model.pipeline_.stage.histories).astype(float)
    for _ in range(iterations):
        q = twin.solve(
            twin.implicit_systems(twin.solve(twin.implicit_systems(q, r, 0.5, 5)), r.T, 0.5, 5)
        )
    p = twin.solve(twin.implicit_systems(q, r, 0.5, 5))
    np.testing.assert_allclose(model.user_factors_ @ model.item_factors_.T, p @ q.T, atol=tolerance)


def test_vector_kernels_pass_on_a_generic_processor(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [
        f"{__file__}::test_solvers_equal_plain_solves",
        __file__.replace("_als", "_inner_product"),
        f"{Path(__file__).parents[1]}/data/test_distances.py",
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    finished = subprocess.run(command, env=os.environ | generic, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
