from dataclasses import replace
from functools import partial
from itertools import combinations
from math import log2

import numpy as np
import pytest

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.measures import distance as module
from rankwise.measures.distance import ild, ild_of_list
from rankwise.measures.diversity import per_list
from rankwise.measures.evaluation import evaluate
from rankwise.measures.ild_variance import ild_variance
from rankwise.measures.pair_sums import discount_as_decays, log_discount
from tests.measures.builders import history_of, items_of, run_of, truth_of
from tests.twins import FORMS, plain_ild, random_items


def disc(place):
    return 1 / log2(place + 2)


def random_lists(count, items, lengths, seed=0):
    rng = np.random.default_rng(seed)
    return {q: rng.permutation(items)[: rng.integers(*lengths)].tolist() for q in range(count)}


def truth_marking(run, relevant):
    rows = run.to_frame().select("query", "item").with_columns(grade=relevant.astype(int))
    return Judgments.from_frame(rows)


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
    monkeypatch.setattr(module, "_SPAN_ENTRIES", 30)
    items, d = random_items(40, form, untagged=0.25)
    lists, likes = random_lists(40, 30, (0, 12)), random_lists(35, 40, (0, 6), seed=1)
    run = run_of(lists)
    relevant = np.random.default_rng(2).random(len(run.item)) < 0.6
    options = {"truth": truth_marking(run, relevant), "threads": 2}
    found = ild(run, items, 8), per_list("eild(rel=1)@8", run, items, **options)
    found += (per_list("epd(rel=1)@8", run, items, history_of(likes), **options),)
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


@pytest.mark.parametrize("form", FORMS)
def test_one_list_alone_has_the_ild_that_it_has_in_a_run(form):
    items, run = random_items(40, form, untagged=0.25)[0], run_of(random_lists(20, 30, (0, 8)))
    space, lists = space_of(items, run.items), np.split(run.item, run.offsets[1:-1])
    np.testing.assert_allclose([ild_of_list(space, each) for each in lists], ild(run, items))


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


@pytest.mark.parametrize("form", ["cosine", "vectors"])
def test_long_lists_by_cosine_equal_the_same_distances_taken_pair_by_pair(form):
    items, d = random_items(1500, form, tags=12)
    matrix = Items(items.ids, matrix=d.astype(np.float32))
    lists = random_lists(2, 1500, (1300, 1500)) | {"short": [5, 9, 2, 7], "one": [3]}
    run, history = run_of(lists | {"last": lists[0][::-1]}), history_of({0: [1, 2], "short": [4]})
    few = np.random.default_rng(0).random(len(run.item)) < 0.3
    far_apart = np.isin(np.arange(len(run.item)), [0, 1, 2, 1200, 1290])
    for options, marks in (("", few), ("rel=1", few), ("rel=1", far_apart), ("discount=none", few)):
        for name in ("eild", "epd"):
            measure = partial(per_list, f"{name}({options})", truth=truth_marking(run, marks))
            expected = measure(run, matrix, history)
            np.testing.assert_allclose(measure(run, items, history), expected, atol=2e-7)


def test_the_decays_give_the_log_discount_at_every_gap():
    decay, amounts = discount_as_decays()
    table = (decay[1024:] * amounts) @ decay[:1024].T
    assert np.abs(table.ravel()[:MAX_LIST_LENGTH] - log_discount(MAX_LIST_LENGTH)).max() < 1e-10


@pytest.mark.parametrize("measure", ["ild", "eild", "eild@100"])
def test_equal_items_are_exactly_0_apart(measure):
    same = Items.from_vectors(np.tile([0.3, 0.7, 0.1], (1100, 1)))
    for items in (same, items_of(dict.fromkeys(range(1100), "x|y|z"))):
        assert per_list(measure, run_of({"u": list(range(1100))}), items).tolist() == [0]


def test_only_distances_that_need_every_pair_have_a_limit():
    tags = {item: f"t{item % 2}" for item in range(2002)}
    items, run = items_of(tags), run_of({"u": list(tags)})
    jaccard = replace(items, distance="jaccard")
    assert ild(run, items) == pytest.approx(1001 / 2001)
    assert per_list("ild@2000", run, jaccard) == pytest.approx(1000 / 1999)
    for measure in ("ild", "eild", "epd"):
        with pytest.raises(InputError, match="at most 2,000"):
            per_list(measure, run, jaccard, history_of({"u": [1]}))
