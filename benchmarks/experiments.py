"""How often an experiment raises a false alarm, and how often it finds a real lift.

20,000 users arrive over 14 days, and the result is looked at every day. An alarm is an interval
that leaves out 0 at any look. In the wilder tail each user's spending is also multiplied by a
log-normal factor with σ = 1.5.
"""

from collections import Counter

import numpy as np

from rankwise.experiments.inference import ALPHA, Design, Difference, less_earlier
from rankwise.synthetic.spending import generate_spending

USERS, DAYS, POPULATIONS, SPLITS = 20_000, 14, 50, 20
CASES = {  # the lift, the new arm's share, and σ
    "no difference": (0.0, 0.5, 0.0),
    "no difference, wilder tail": (0.0, 0.5, 1.5),
    "no difference, wilder tail, 5% in the new arm": (0.0, 0.05, 1.5),
    "a lift of 15%": (0.15, 0.5, 0.0),
    "a lift of 5%": (0.05, 0.5, 0.0),
}


def population(seed):
    """Return [days, users] totals, each user's earlier one, and how many had come by each day."""
    rows = generate_spending(USERS, days=DAYS, seed=seed)
    day = (rows["date"] - rows["date"].min()).dt.total_days().to_numpy()
    _, first = np.unique(rows["user"], return_index=True)
    user = np.argsort(np.argsort(first))[rows["user"]]  # in order of arrival
    totals = np.bincount(day * USERS + user, rows["spend"], DAYS * USERS).reshape(DAYS, USERS)
    before = rows["spend_before"].to_numpy()[np.sort(first)]
    return totals.cumsum(axis=0), before, np.bincount(day[first]).cumsum()


def alarms(totals, before, arrived, is_new):
    new, old, found = np.flatnonzero(is_new), np.flatnonzero(~is_new), set()
    for day, count in enumerate(arrived):
        arms = [arm[: np.searchsorted(arm, count)] for arm in (new, old)]
        values = [totals[day, arm] for arm in arms]
        plain = Difference.between(*values)
        adjusted = Difference.between(*less_earlier(values, [before[arm, None] for arm in arms]))
        is_clear = Design(final=True).p(plain) < ALPHA
        looks = {
            "default": Design().p(plain) < ALPHA,
            "--before": Design().p(adjusted) < ALPHA,
            "--final, on the last day": is_clear and day == DAYS - 1,
            "t-test every day": is_clear,
        }
        found |= {name for name, alarm in looks.items() if alarm}
    return {name: name in found for name in looks}


def measure(scale=1.0):
    populations, splits = (max(round(count * scale**0.5), 1) for count in (POPULATIONS, SPLITS))
    rng, counts = np.random.default_rng(0), {case: Counter() for case in CASES}
    for seed in range(populations):
        totals, before, arrived = population(seed)
        for case, (lift, share, sigma) in CASES.items():
            wealth = rng.lognormal(0, sigma, USERS)
            for is_new in rng.random((splits, USERS)) < share:
                spent = totals * (wealth * (1 + lift * is_new))
                counts[case].update(alarms(spent, before * wealth, arrived, is_new))
    for case, count in counts.items():
        yield {"case": case} | {
            name: f"{n / populations / splits:.1%}" for name, n in count.items()
        }
