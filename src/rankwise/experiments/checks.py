"""Whether users were assigned as intended. If not, no difference between arms can be trusted."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError
from rankwise.data.tables.table import counted
from rankwise.experiments.inference import Design, Difference
from rankwise.experiments.outcomes import Outcomes

# Checks are run at every look, so they must be rarely wrong. This level is the usual one for a
# mismatch of sample sizes (Fabijan and others, 2019).
_BROKEN = 0.001
_MOST_SHARED = 0.001  # of users may be in two arms, as through a shared device, and are left out


def of_users_in_one_arm(outcomes: Outcomes) -> Outcomes:
    """Leave out the users who were assigned to several arms, with a remark."""
    shared = outcomes.members().sum(axis=0) > 1
    if outcomes.interleaved or not shared.any():
        return outcomes
    if shared.all():
        raise InputError("Every user is in several arms. Name the ids with --columns user=NAME.")
    remark = f"Left out for being in more than one arm: {counted(int(shared.sum()), 'user')}."
    return replace(outcomes.keep(~shared[outcomes.user]), remarks=[*outcomes.remarks, remark])


def faults(outcomes: Outcomes, shares: Mapping[str, float], baseline: str) -> Iterator[str]:
    """Yield a sentence for each sign that assignment is broken, with what to do."""
    from scipy.special import chdtrc

    if outcomes.interleaved:
        return
    members, arms = outcomes.members(), outcomes.arms
    shared = members.sum(axis=0) > 1
    if shared.mean() > _MOST_SHARED:
        yield (
            f"More than one arm was shown to {counted(int(shared.sum()), 'user')} "
            f"({shared.mean():.1%}). Assign each user once, by an id that does not change."
        )
    members &= ~shared
    sizes = members.sum(axis=1)
    expected = np.maximum(sizes.sum() * np.array([shares[arm] for arm in arms]), 1e-9)
    if (p := chdtrc(len(arms) - 1, np.sum((sizes - expected) ** 2 / expected))) < _BROKEN:
        each = [
            f"{arm} has {size:,} users where {wanted:,.0f} were expected"
            for arm, size, wanted in zip(arms, sizes, expected, strict=True)
        ]
        yield (
            f"The arms' sizes do not fit their shares (p = {p:.1g}): {', and '.join(each)}. Find "
            "where users were lost, such as those who did nothing. If the split was meant, give it "
            "with --share ARM=SHARE."
        )
    design = Design(final=True, comparisons=outcomes.earlier.shape[1] * (len(arms) - 1))
    for column in outcomes.earlier.T:
        for arm, own in zip(arms, members, strict=True):
            p = design.p(Difference.between(column[own], column[members[arms.index(baseline)]]))
            if p < _BROKEN:
                yield (
                    f"The users of {arm} differed from the baseline's before it began (p = {p:.1g})"
                    ". Check how they were assigned, and that --before is from before then."
                )
                return
