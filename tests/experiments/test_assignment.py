from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise.core.errors import SettingError
from rankwise.experiments.assignment import Assignment, parse_shares, uniform


def arms(shares, name="spring", users=4000):
    assignment = Assignment(name, shares)
    return [assignment.arm_of(user) for user in range(users)]


@pytest.mark.parametrize(
    "shares", [{"a": 0.3}, {"a": 0.7, "b": 0.1}, {"a": 0.4, "b": 0.4, "c": 0.2}]
)
def test_each_arm_gets_its_share(shares):
    counts = Counter(arms(shares))
    for arm, share in (shares | {"control": 1 - sum(shares.values())}).items():
        assert counts[arm] / 4000 == pytest.approx(share, abs=0.025)


@given(st.lists(st.integers(0, 9), min_size=3, max_size=5), st.data())
def test_raising_a_share_moves_nobody_out_of_that_arm(parts, data):
    more, *parts = (part / (sum(parts) + 1) for part in parts)
    shares = dict(zip("abcd", parts, strict=False))
    arm = data.draw(st.sampled_from(sorted(shares)))
    before, after = arms(shares, users=200), arms(shares | {arm: shares[arm] + more}, users=200)
    assert all(new == arm for old, new in zip(before, after, strict=True) if old == arm)


def test_small_arms_grow_from_the_control_alone():
    moves = set(zip(arms({"a": 0.1, "b": 0.2}), arms({"b": 0.2, "a": 0.4}), strict=True))
    assert {move for move in moves if move[0] != move[1]} == {("control", "a")}


def test_a_new_experiment_shuffles_afresh():
    pairs = Counter(zip(arms({"a": 0.5}), arms({"a": 0.5}, "autumn"), strict=True))
    assert all(count == pytest.approx(1000, abs=100) for count in pairs.values())


def test_the_hash_never_changes():
    # printf "['spring', '7']" | b2sum -l 48
    assert uniform("spring", 7) == uniform("spring", "7") == (0xA80D8CF9C56F + 0.5) / 2**48


@pytest.mark.parametrize(
    "pairs", [["a"], ["a=x"], ["=0.2"], ["a=1.2"], ["a=nan"], ["a=0.6", "b=0.6"], ["control=0.5"]]
)
def test_impossible_shares_are_refused(pairs):
    with pytest.raises(SettingError):
        Assignment("spring", parse_shares(pairs))
