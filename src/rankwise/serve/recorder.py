"""Keeping account of the lists served."""

import logging

from rankwise.core.types import PathLike
from rankwise.serve.answers import Answer
from rankwise.serve.log import append_lists
from rankwise.serve.metrics import Metrics


class Recorder:
    """Counts served lists, and logs them if there is a log. A log that fails fails no request."""

    def __init__(self, metrics: Metrics, log: PathLike | None) -> None:
        self.metrics, self.log = metrics, log
        self.failing = False

    def record(self, answer: Answer, model: str, route: str) -> None:
        """Note an answer that the named model gave on this route."""
        self.metrics.count_lists(answer)
        if self.log is None:
            return
        try:
            append_lists(self.log, answer, model, route)
        except OSError as error:
            self.metrics.log_failures.inc()
            if not self.failing:
                logging.getLogger("rankwise").warning("Cannot write %s: %s", self.log, error)
            self.failing = True
        else:
            self.failing = False
