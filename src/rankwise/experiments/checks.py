"""Whether users were assigned as intended. If not, no difference between arms can be trusted."""

from collections.abc import Mapping

import numpy as np

from rankwise.core.types import Mask
from rankwise.data.tables.table import counted
from rankwise.experiments.inference import Design, Difference
from rankwise.experiments.outcomes import Outcomes

# Checks are run at every look, so they must be rarely wrong. This level is the usual one for a
# mismatch of sample sizes (Fabijan and others, 2019).
_BROKEN = 0.001
_MOST_SHARED = 0.001  # of users may be in two arms, as through a shared device, and are left out


def in_two_arms(outcomes: Outcomes) -> Mask:
    """Mark the users who are in more than one arm."""
    return np.asarray((outcomes.members().sum(axis=0) > 1) & (not outcomes.interleaved))


def faults(outcomes: Outcomes, shares: Mapping[str, float], baseline: int) -> list[str]:
    """Return a sentence for each sign that assignment is broken, with what to do."""
    if outcomes.interleaved:
        return []
    shared = in_two_arms(outcomes)
    members = outcomes.members() & ~shared
    found = [
        _shared_fault(shared),
        _size_fault(members, outcomes.arms, shares),
        _balance_fault(members, outcomes, baseline),
    ]
    return [fault for fault in found if fault]


def _shared_fault(shared: Mask) -> str | None:
    if shared.mean() <= _MOST_SHARED:
        return None
    return (
        f"More than one arm was shown to {counted(int(shared.sum()), 'user')} "
        f"({shared.mean():.1%}). Assign each user once, by an id that does not change."
    )


def _size_fault(members: Mask, arms: list[str], shares: Mapping[str, float]) -> str | None:
    from scipy.special import chdtrc

    sizes = members.sum(axis=1)
    expected = np.maximum(sizes.sum() * np.array([shares[arm] for arm in arms]), 1e-9)
    p = chdtrc(len(arms) - 1, np.sum((sizes - expected) ** 2 / expected))
    if p >= _BROKEN:
        return None
    each = [
        f"{arm} has {size:,} users where {wanted:,.0f} were expected"
        for arm, size, wanted in zip(arms, sizes, expected, strict=True)
    ]
    return (
        f"The arms' sizes do not fit their shares (p = {p:.1g}): {', and '.join(each)}. Find where "
        "users were lost, such as those who did nothing. If the split was meant, give it with "
        "--share ARM=SHARE."
    )


def _balance_fault(members: Mask, outcomes: Outcomes, baseline: int) -> str | None:
    for column in outcomes.earlier.T:
        design = Design(final=True, comparisons=outcomes.earlier.shape[1] * (len(members) - 1))
        for arm, own in zip(outcomes.arms, members, strict=True):
            p = design.p(Difference.between(column[own], column[members[baseline]]))
            if p < _BROKEN:
                return (
                    f"The users of {arm} differed from the baseline's before it began (p = {p:.1g})"
                    ". Check how they were assigned, and that --before is from before then."
                )
    return None
