"""Searching a method's settings on the training queries."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.model.settings import Count, Positive, check_setting


@dataclass(frozen=True)
class SearchLimits:
    """A search stops at whichever limit comes first. With a journal, it resumes."""

    trials: int | None = None
    minutes: float | None = None
    journal: PathLike | None = None

    def __post_init__(self) -> None:
        check_setting("trials", self.trials, Count | None)
        check_setting("minutes", self.minutes, Positive | None)

    def __str__(self) -> str:
        limits = {"trials": self.trials, "minutes": self.minutes}
        return " or ".join(f"{limit:g} {unit}" for unit, limit in limits.items() if limit)


def tuned(
    method: ForecastMethod, examples: JudgedLists, budget: SearchLimits, fixed: Collection[str] = ()
) -> ForecastMethod:
    """Return the method with the settings that forecast a held-out fifth best, given a budget."""
    if budget.trials is None and budget.minutes is None:
        return method
    from rankwise.tuning.hyperband import search
    from rankwise.tuning.journal import fingerprint

    space = {k: v for k, v in method.settings_to_search(len(examples)).items() if k not in fixed}
    if not space:
        note("The forecaster has no settings left to tune.")
        return method
    train, valid = examples.split(method.seed + 1)
    spread = np.maximum(examples.target.std(axis=0), 1e-3)

    def objective(settings: dict[str, Any], report: LossReport) -> float:
        forecast = method.clone(**settings).fit(train, report).predict(valid.lists)
        return float(np.mean(((forecast - valid.target) / spread) ** 2))

    lists = examples.lists
    found = search(
        objective,
        space,
        steps=method.steps,
        trials=budget.trials,
        minutes=budget.minutes,
        seed=method.seed,
        journal=budget.journal,
        identity=fingerprint(method, examples.target, lists.signals, lists.values),
        first={},
    )
    return method.clone(**found.settings)
