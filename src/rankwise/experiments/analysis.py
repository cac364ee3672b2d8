"""Telling whether a change paid."""

import os
from collections.abc import Mapping, Sequence

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.types import Frame, PathLike
from rankwise.data.tables.columns import Columns, some
from rankwise.data.tables.table import Table
from rankwise.experiments import checks
from rankwise.experiments.assignment import CONTROL, all_shares
from rankwise.experiments.effects import effects_of
from rankwise.experiments.inference import PLANNED_USERS, Design
from rankwise.experiments.outcomes import OUTCOMES, Metric, Outcomes
from rankwise.experiments.page import write_page
from rankwise.experiments.result import Experiment
from rankwise.experiments.stored import Served, read_experiment
from rankwise.experiments.verdict import MIN_LIFT, Goal, Verdict, decide
from rankwise.io import remarks
from rankwise.io.files import Files
from rankwise.model.settings import Count, NonNegative, check_setting
from rankwise.reports.folders import check_folder
from rankwise.store.location import Location, is_database
from rankwise.store.store import Store

Names = Sequence[str] | str


def experiment(
    data: Frame | PathLike | Store,
    metrics: Names = (),
    *,
    baseline: str | None = None,
    before: Names = (),
    final: bool = False,
    shares: Mapping[str, float] | None = None,
    lower_is_better: Names = (),
    min_lift: float = MIN_LIFT,
    planned: int = PLANNED_USERS,
    columns: Columns = None,
    encoding: str | None = None,
    out: PathLike | None = None,
) -> Experiment:
    """Compare the arms of an experiment user by user, and say whether to ship, stop or go on.

    Args:
        data: A server's store, or a frame or a file with a user, an arm and outcomes.
        metrics: Columns, or ratios such as "clicks/lists". The first one decides. A store has
            clicks, conversions, revenue and diversity.
        baseline: The arm that the others must beat. The default is "control".
        before: Columns with each user's values from before they were assigned.
        final: This is the only look, at a size fixed in advance, which narrows the intervals.
        shares: The share of users that each arm was meant to get. The default is an even split.
        lower_is_better: The metrics that should fall.
        min_lift: The least gain worth waiting for, as a share of the baseline's value.
        planned: The number of users near which the intervals are tightest. Keep it the same.
        columns: The user, arm and time columns, where their names are not usual ones.
        encoding: For a file that is not UTF-8, UTF-16 or Windows-1252.
        out: A folder to write report.html into.

    >>> rows = {"user": list(range(2000)), "arm": ["control", "new"] * 1000}
    >>> rows["bought"] = [user % 10 in (0, 1, 3) for user in range(2000)]
    >>> experiment(rows, "bought")
    Ship new. In bought, new is better than control: +100.0% (+68.7% to +131.3%).
    """
    check_setting("min_lift", min_lift, NonNegative)
    check_setting("planned", planned, Count)
    if out is not None:
        check_folder(out, ["report.html"])
    named, before, falling = _listed(metrics), _listed(before), _listed(lower_is_better)
    if isinstance(data, Store):
        outcomes, served = read_experiment(data, named, before)
    elif is_database(data) and Location.of(data).table is None:
        with Store(data) as store:
            outcomes, served = read_experiment(store, named, before)
    else:
        table = _table_of(data, columns, encoding)
        parsed = [Metric.parse(text, table.frame.columns) for text in named]
        outcomes, served = Outcomes.of(table, parsed, before), Served()
    for name in falling:
        require_choice("metric", name, [metric.name for metric in outcomes.metrics])
    goal = Goal(outcomes.metrics[0].name, _baseline(baseline, outcomes), min_lift, falling)
    design = Design(final, planned, len(outcomes.arms) - 1)
    given = {str(arm): share for arm, share in (shares or served.shares).items()}
    faults = list(checks.faults(outcomes, all_shares(outcomes.arms, given), goal.baseline))
    outcomes = checks.of_users_in_one_arm(outcomes)
    effects, members = effects_of(outcomes, goal.baseline, design), outcomes.members()
    if faults:
        verdict = Verdict("no verdict", ["No verdict: the assignment is broken.", *faults])
    else:
        verdict = decide(effects, goal, design, int(members.any(axis=0).sum()))
    users = dict(zip(outcomes.arms, members.sum(axis=1).tolist(), strict=True))
    result = Experiment(outcomes, goal, design, users, effects, verdict, served)
    if out is not None:
        write_page(out, result)
    return result


def _table_of(data: Frame | PathLike, columns: Columns, encoding: str | None) -> Table:
    if not isinstance(data, str | os.PathLike):
        return Table.of(data, OUTCOMES, columns)
    table = Files.of(data, columns, encoding).table(OUTCOMES)
    remarks.say([table], {"row": len(table)})
    return table


def _baseline(given: str | None, outcomes: Outcomes) -> str:
    if given is not None:
        require_choice("baseline arm", str(given), outcomes.arms)
        return str(given)
    usual = [arm for arm in outcomes.arms if arm.lower() == CONTROL]
    if not usual:
        raise SettingError(f"Name the arm to beat with --baseline: {some(outcomes.arms)}.")
    return usual[0]


def _listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))
