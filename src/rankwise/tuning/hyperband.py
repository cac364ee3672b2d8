"""A search over any objective: Optuna's TPE proposes, and Hyperband (Li et al., 2018) prunes."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from rankwise.core.errors import DivergenceError
from rankwise.core.progress import muted, note, track
from rankwise.core.types import PathLike
from rankwise.core.version import __version__
from rankwise.model.settings import Count, Positive, check_setting
from rankwise.model.spaces import Range
from rankwise.rankers.base import Report
from rankwise.tuning.journal import FinishedTrial, Journal, fingerprint

if TYPE_CHECKING:
    from optuna import Study, Trial

Objective: TypeAlias = Callable[[dict[str, Any], Report], float]

USUAL_TRIALS = 30
_ETA = 3  # about one trial in three passes each rung, and rungs are three times apart


class Found(NamedTuple):
    """The best settings, their loss, and every trial."""

    settings: dict[str, Any]
    loss: float
    trials: list[FinishedTrial]


class _Pruned(Exception):
    pass


def search(
    objective: Objective,
    space: Mapping[str, Range],
    *,
    steps: int,
    trials: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    journal: PathLike | None = None,
    identity: str = "",
    first: Mapping[str, Any] | None = None,
) -> Found:
    """Return the settings with the least `objective(settings, report)`.

    The objective calls `report(step, loss)` as it trains, with steps from 1 to `steps`, and that
    call raises if the trial is pruned. `first` is tried before any other, and never pruned. No
    trial starts once either budget is spent. Trials in the `journal` count towards the budget
    without running again, if `identity`, the space, the steps and the seed are all the same.
    """
    check_setting("trials", trials, Count | None)
    check_setting("minutes", minutes, Positive | None)
    limit = 1 if not space else trials or (None if minutes else USUAL_TRIALS)
    record = Journal(journal, fingerprint(__version__, identity, space, steps, seed, first))
    outcomes: list[FinishedTrial] = []
    recalled = 0
    with _study(steps, seed) as study:
        for number in track(count() if limit is None else range(limit), "Tuning", limit):
            if minutes and sum(outcome.seconds for outcome in outcomes) >= 60 * minutes:
                break
            trial = None if number == 0 and first is not None else study.ask()
            settings = dict(first or {})
            if trial is not None:
                settings = {name: values.suggest(trial, name) for name, values in space.items()}
            outcome = record.outcomes.get(number)
            if outcome is not None and outcome.settings == json.loads(json.dumps(settings)):
                recalled += 1
                for step, least in outcome.rungs:
                    _is_hopeless(trial, int(step), least)
            else:
                outcome = _run(objective, number, settings, trial, steps)
                record.add(outcome)
            if trial is not None:
                _tell(study, trial, outcome)
            outcomes.append(outcome)
    if recalled:
        note(f"Took {recalled:,} finished trials from {journal}.")
    losses = [(done.loss, done.number) for done in outcomes if done.state == "complete"]
    if not losses:
        raise DivergenceError("No trial of the search finished. Give it more trials or minutes.")
    loss, number = min(losses)
    assert loss is not None
    return Found(outcomes[number].settings, loss, outcomes)


@contextmanager
def _study(steps: int, seed: int) -> Iterator["Study"]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(
            study_name=str(seed),  # the name decides each trial's bracket
            sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5),
            pruner=optuna.pruners.HyperbandPruner(_first_rung(steps), steps, _ETA),
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def _first_rung(steps: int) -> int:
    return max(steps // _ETA**3, 1)


def _is_hopeless(trial: "Trial | None", step: int, loss: float) -> bool:
    if trial is None:
        return False
    trial.report(loss, step)
    return trial.should_prune()


def _run(
    objective: Objective, number: int, settings: dict[str, Any], trial: "Trial | None", steps: int
) -> FinishedTrial:
    rungs: list[list[float]] = []
    least, next_rung, started = math.inf, _first_rung(steps), time.monotonic()

    def report(step: int, loss: float) -> None:
        nonlocal least, next_rung
        least = min(least, float(loss))
        if next_rung <= step < steps and math.isfinite(least):
            next_rung *= _ETA
            rungs.append([step, least])
            if _is_hopeless(trial, step, least):
                raise _Pruned

    loss: float | None
    try:
        with muted():
            loss = float(objective(dict(settings), report))
        state, loss = ("complete", loss) if math.isfinite(loss) else ("failed", None)
    except _Pruned:
        state, loss = "pruned", least
    except DivergenceError:
        state, loss = "failed", None
    return FinishedTrial(number, settings, state, loss, rungs, time.monotonic() - started)


def _tell(study: "Study", trial: "Trial", outcome: FinishedTrial) -> None:
    from optuna.trial import TrialState

    if outcome.state == "complete":
        study.tell(trial, outcome.loss)
    else:
        study.tell(trial, state=TrialState.PRUNED if outcome.state == "pruned" else TrialState.FAIL)
