"""Whether new data still holds what the previous model was trained on.

A file that was cut off, or that has only the latest rows, trains a model without any error.
"""

import numpy as np

from rankwise.core.progress import note
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Mask
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.strays import believable_range
from rankwise.data.log.timeline import Timeline
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.rankers import Ranker

# These are policy. A log may lose a few rows, as when people are forgotten or bots removed.
_MOST_LOST = 0.05
_MOST_USERS_LATER = 2
# A rolling window keeps about its length in time or in rows, and overlaps the last one.
_LEAST_LENGTH, _LEAST_OVERLAP = 0.9, 0.25
_LEAST_UNTIMED_OVERLAP = 0.75  # since nothing shows that it is the oldest rows which went
_USERS_CHECKED = 20_000

_ONLY_NEW = "It seems to hold only the new rows. Give the whole log."
_CUT_OFF = "It seems to be cut off, or to lack a part."


def missing_from_log(before: Histories, data: Interactions) -> str | None:
    """Return how the log falls short of the previous one, or None if it does not."""
    sample = before.take(sample_rows(np.arange(len(before)), _USERS_CHECKED, 0))
    timeline, log = sample.timeline, data.events
    if (
        timeline
        and before.timeline
        and log.has_usable_times
        and timeline.clock.ticks_per(log.clock)
    ):
        return _missing_events(sample, timeline, len(before.timeline.time), log)
    kept = float(_in_log(sample, row_of_each(sample.offsets), sample.item, log).mean())
    if kept >= 1 - _MOST_LOST:
        return None
    if kept >= _LEAST_UNTIMED_OVERLAP and len(data) >= (1 - _MOST_LOST) * len(before.item):
        note(
            f"The log is as large as before, and keeps {kept:.0%} of it, as a rolling window does."
        )
        return None
    return _lacks(kept)


def _missing_events(sample: Histories, timeline: Timeline, events: int, log: Events) -> str | None:
    clock, user = timeline.clock, row_of_each(timeline.offsets)
    first, last = believable_range(clock.ticks(log.time))  # type: ignore[arg-type]
    slack = 1e-12 * abs(last)  # another unit rounds otherwise
    later = timeline.time > last + slack
    if len(np.unique(user[later])) > _MOST_USERS_LATER:
        ends = f"The log ends at {clock.show(last)}, before the previous one did"
        return f"{ends}, at {clock.show(timeline.end)}. {_CUT_OFF}"
    covered = timeline.time >= first - slack
    found = _in_log(sample, user, timeline.item, log) & covered
    kept = float(found.mean())
    if kept >= 1 - _MOST_LOST:
        return None
    is_whole = kept >= (1 - _MOST_LOST) * covered.mean()
    is_as_long = last - first >= _LEAST_LENGTH * (timeline.end - timeline.time.min())
    is_as_large = len(log) >= _LEAST_LENGTH * events
    if is_whole and (is_as_long or is_as_large) and kept >= _LEAST_OVERLAP:
        note(f"The log now starts at {clock.show(first)}, and is taken for a rolling window.")
        return None
    return _lacks(kept, f", and starts only at {clock.show(first)}" if is_whole else "")


def _in_log(histories: Histories, user: Codes, item: Codes, log: Events) -> Mask:
    """Mark which of some users' items the log has a row for."""
    owner = histories.users.find(log.users)[log.user]
    own = owner >= 0
    thing = histories.items.find(log.items)[log.item[own]]
    return among(pair_keys(user, item), pair_keys(owner[own], thing)[thing >= 0])


def _lacks(kept: float, more: str = "") -> str:
    cause = _ONLY_NEW if kept < _LEAST_OVERLAP else _CUT_OFF
    return f"The log lacks {1 - kept:.0%} of what the previous model was trained on{more}. {cause}"


def missing_from_documents(before: Ranker, documents: Documents) -> str | None:
    """Features and queries may all be new, so only the sizes are compared."""
    for what, count in {"queries": len(documents), "documents": len(documents.item)}.items():
        if count < _LEAST_LENGTH * before.trained_on_.get(what, 0):
            return (
                f"The data has {count:,} {what}, and the previous model was trained on "
                f"{before.trained_on_[what]:,}. It seems to be cut off, or to hold only new rows."
            )
    return None
