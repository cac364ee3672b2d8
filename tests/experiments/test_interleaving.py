from collections import Counter

import numpy as np
import pytest

import rankwise as rw
from rankwise.experiments.interleaving import team_draft
from rankwise.rules import ListedSource, Rules, ruled_lists

ITEMS = rw.Items.from_frame(
    {
        "item": list(range(30)),
        "tags": [f"t{item % 7}" for item in range(30)],
        "brand": [item % 5 for item in range(30)],
    },
    group="brand",
)


def ruled(seed, **rules):
    order = np.random.default_rng(seed).permutation(30)
    run = rw.Run.from_frame({"query": [0] * 30, "item": order, "rank": np.arange(30)})
    return ruled_lists(ListedSource(run), Rules.of(run.items, ITEMS, **rules), 7)[0]


@pytest.mark.parametrize("limits", [{}, {"max_per_group": 2}, {"min_distance": 0.5}])
def test_a_draft_keeps_the_rules_and_each_arms_order(limits):
    for seed in range(15):
        rules = limits | {"pin": {3: 1, 8: 5}, "exclude": [4]}
        lists = {"old": ruled(seed, **rules), "new": ruled(100 + seed, **rules)}
        picks = team_draft(lists, 7, seed, pinned={3, 8}, items=ITEMS, **limits)
        listed = [pick.item for pick in picks]
        assert len(set(listed)) == 7 and 4 not in listed
        assert (picks[0], picks[4]) == ((3, None), (8, None))
        assert max(Counter(item % 5 for item in listed).values()) <= limits.get("max_per_group", 7)
        assert "min_distance" not in limits or len({item % 7 for item in listed}) == 7
        for arm, own in lists.items():
            places = [own.index(pick.item) for pick in picks if pick.arm == arm]
            assert places and places == sorted(places)


@pytest.mark.parametrize("other", ["bcdea", "edcba", "xy", "bxcyd"])
def test_every_place_is_as_likely_to_be_either_arms(other):
    drafts = [team_draft({"old": "abcde", "new": other}, 5, key) for key in range(1500)]
    for place in range(5):
        credit = Counter(draft[place].arm for draft in drafts)
        assert abs(credit["old"] - credit["new"]) < 120


def test_arms_that_agree_get_no_credit():
    assert team_draft({"old": "abc", "new": "abc"}, 9, 0) == [(item, None) for item in "abc"]
    assert team_draft({"old": "", "new": "ab"}, 9, 0) == [(item, None) for item in "ab"]
