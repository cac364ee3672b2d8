from itertools import combinations
from math import log2

import numpy as np
import pytest

from rankwise.measures import distance as module
from rankwise.measures.distance import eild, epd, ild
from rankwise.measures.evaluation import evaluate
from rankwise.measures.ild_variance import ild_variance
from tests.measures.builders import history_of, items_of, run_of, truth_of
from tests.twins import FORMS, plain_ild, random_items


def disc(place):
    return 1 / log2(place + 2)


def random_lists(count, items, lengths, seed=0):
    rng = np.random.default_rng(seed)
    return {q: rng.permutation(items)[: rng.integers(*lengths)].tolist() for q in range(count)}


def test_a_case_worked_by_hand():
    # d(a, b) = 1/2, d(a, c) = 1, d(b, c) = 1/2. To the history h: a 0, b 1/2, c 1.
    items = items_of({"a": "w|x", "b": "x|y", "c": "y|z", "h": "w|x", "bare": ""})
    second, third = 1 / log2(3), 1 / 2
    norm = 1 + second + third
    expected = {
        "ild@3": 2 / 3,
        "ild@2": 1 / 2,
        "eild(discount=none)@3": 2 / 3,
        "eild@3": ((0.5 + second) / (1 + second) + second * 0.5 + third * 0.75) / norm,
        "eild(rel=1)@3": (1 + third) / norm,
        "eild(rel=1,discount=none)@3": 2 / 3,
        "eild(rel=2)@3": 0,
        "epd(discount=none)@3": 1 / 2,
        "epd@3": (second * 0.5 + third) / norm,
        "epd(rel=2)@3": third / norm,
        "epd(rel=1,discount=none)@3": 1 / 3,
    }
    comparison = evaluate(
        truth_of({"u": {"a": 1, "b": 0, "c": 2}}),
        run_of({"u": ["a", "b", "c", "h"]}),
        expected,
        items=items,
        history=history_of({"u": ["h", "bare"], "other": ["c"]}),
    )
    assert {text: comparison[text] for text in expected} == pytest.approx(expected)


@pytest.mark.parametrize("form", FORMS)
def test_each_measure_equals_its_definition(form, monkeypatch):
    monkeypatch.setattr(module, "_SPAN_PAIRS", 200)
    items, d = random_items(40, form, untagged=0.25)
    lists, likes = random_lists(40, 30, (0, 12)), random_lists(35, 40, (0, 6), seed=1)
    run = run_of(lists)
    relevant = np.random.default_rng(2).random(len(run.item)) < 0.6
    options = {"n": 8, "relevant": relevant, "threads": 2}
    found = ild(run, items, 8), eild(run, items, **options)
    found += (epd(run, items, history_of(likes), **options),)
    for query, listed in lists.items():
        r = relevant[run.offsets[query] :]
        tagged = [(k, item) for k, item in enumerate(listed[:8]) if items.tagged[item]]
        past = [item for item in likes.get(query, []) if items.tagged[item]]
        norm, within, away = sum(disc(k) for k, _ in tagged), 0, 0
        for k, item in tagged:
            pairs = [(disc(max(0, j - k - 1)), d[item, b]) for j, b in tagged if j != k and r[j]]
            if pairs:
                within += disc(k) * r[k] * sum(w * x for w, x in pairs) / sum(w for w, _ in pairs)
            away += disc(k) * r[k] * d[item, past].sum()
        expected = [
            plain_ild(listed[:8], d),
            within / norm if len(tagged) > 1 else np.nan,
            away / norm / len(past) if tagged and past else np.nan,
        ]
        np.testing.assert_allclose([values[query] for values in found], expected, atol=1e-6)


def test_the_full_estimator_is_the_sample_variance_over_the_number_of_users():
    items, _ = random_items(60, untagged=0.3)
    run = run_of(random_lists(50, 60, (1, 12)))
    values = ild(run, items)
    values = values[~np.isnan(values)]
    estimate = ild_variance(run, items)
    assert estimate.mean == pytest.approx(values.mean())
    assert estimate.full == pytest.approx(values.var(ddof=1) / len(values))


def test_the_reduced_estimator_is_the_papers_formula():
    users, n = 7, 6
    items, d = random_items(30, untagged=0)
    lists = random_lists(users, 30, (n, n + 1))
    mean = np.mean([plain_ild(listed, d) for listed in lists.values()])
    overlapping = same = 0
    for listed in lists.values():
        pairs = list(combinations(listed, 2))
        same += sum((d[pair] - mean) ** 2 for pair in pairs)
        sharing = [(a, b) for a, b in combinations(pairs, 2) if set(a) & set(b)]
        overlapping += sum((d[a] - mean) * (d[b] - mean) for a, b in sharing)
    scale = users * n * (n - 1) * (users * (n - 2) * (n - 3) + (users - 1) * (4 * n - 6))
    expected = (8 * overlapping + 4 * same) / scale
    assert ild_variance(run_of(lists), items).reduced == pytest.approx(expected)
