"""What a log's shape suggests about the task, where the user has not said."""

from dataclasses import dataclass

from rankwise.core.progress import note
from rankwise.data.log.interactions import Interactions
from rankwise.sources.base import Recommender

_MANY_REPEATS = 0.1  # of the rows; fewer are more likely a fault of logging than a habit


@dataclass(frozen=True)
class LogShape:
    rows: int
    pairs: int
    has_times: bool
    hides_by_event: bool

    @staticmethod
    def of(data: Interactions) -> "LogShape":
        hides_by_event = data.reading.hide is not None
        return LogShape(len(data.events), len(data), data.time is not None, hides_by_event)


def suggest_a_task(log: LogShape, model: Recommender) -> None:
    task = model.get_params()
    if log.has_times and task["horizon"] is None:
        note("The log has times. Say what the lists are for with --horizon, such as 28d or next.")
    repeated = 1 - log.pairs / log.rows if log.rows else 0
    if repeated >= _MANY_REPEATS and not task["repeats"] and not log.hides_by_event:
        note(f"{repeated:.0%} of the rows are repeats, which lists leave out. See --repeats.")
