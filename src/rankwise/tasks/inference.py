"""From what the user stated, and what the log says, to a task."""

from dataclasses import replace

from rankwise.core.errors import SettingError
from rankwise.core.progress import note
from rankwise.data.log.clock import Horizon
from rankwise.data.log.rhythm import Rhythm
from rankwise.data.log.timeline import Timeline
from rankwise.tasks.random import RandomShare
from rankwise.tasks.task import Task
from rankwise.tasks.timed import NextStep, TimedTask, TimeWindow


def is_none(horizon: str | float | None) -> bool:
    """Whether this declines a horizon. Any other that is not one is refused.

    >>> is_none("None"), is_none("28d"), is_none(None)
    (True, False, False)
    """
    if isinstance(horizon, str) and horizon.strip().lower() == "none":
        return True
    if horizon is not None:
        try:
            Horizon.parse(horizon)
        except SettingError as error:
            raise SettingError(f"{error} With none, likes are held out at random.") from None
    return False


def timed_task(horizon: Horizon, *, repeats: bool = False) -> TimedTask:
    """Return the task that a horizon names. Next steps get their `window` once there is a log."""
    if horizon.is_next:
        return NextStep(repeats=repeats)
    return TimeWindow(length=str(horizon), repeats=repeats)


def task_for(timeline: Timeline | None, horizon: str | float | None, repeats: bool | None) -> Task:
    """Return the task. What is None is inferred, and said, unless a horizon states the task."""
    if timeline is None or is_none(horizon):
        return RandomShare(repeats=bool(repeats))
    if horizon is None:
        task = _inferred(timeline.rhythm, repeats)
    else:
        task = timed_task(Horizon.parse(horizon), repeats=bool(repeats))
    return replace(task, window=timeline.rhythm.step_window) if isinstance(task, NextStep) else task


def _inferred(rhythm: Rhythm, repeats: bool | None) -> Task:
    found, reason = rhythm.horizon
    if found is None:
        return RandomShare(repeats=bool(repeats))
    task = replace(timed_task(found, repeats=bool(repeats)), inferred=("horizon",))
    note(f"Lists are for {task.about}, since {reason}. --horizon changes that.")
    if repeats is not None:
        return task
    repeats, reason = rhythm.repeats(found)
    if repeats:
        note(f"They may hold what a user already has, since {reason}. --no-repeats changes that.")
    else:
        note(f"They leave out what a user already has, since {reason}. --repeats changes that.")
    return replace(task, repeats=repeats, inferred=("horizon", "repeats"))
