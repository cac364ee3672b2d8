"""The one way to train a forecaster, on lists whose truth the model that made them never saw."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import note
from rankwise.core.types import Array, Codes, Doubles
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.forecast import skill, tables
from rankwise.forecast.lists import JudgedLists, require_enough
from rankwise.forecast.methods import ForecastMethod
from rankwise.forecast.predictors.predictor import Predictor, fit_and_check
from rankwise.forecast.signals.agreement import AGREEMENT, require_comparable
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.stage import Describer, Subject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.users.future_likes import without_future_likes
from rankwise.pipeline.candidates import Candidates, in_blocks
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.rankers.base import Ranker

_SEEDING_GROUPS = 4  # so that each batch of users has random numbers of its own


@dataclass(frozen=True, eq=False)
class Given:
    """The arguments of `Forecaster.fit`, and its settings. `most` is `max_queries`."""

    data: Any
    valid: Any
    items: Any
    run: Any
    truth: Any
    previous: Any
    beside: Sequence[Run]
    route_to: Run | None
    measures: TargetMeasures
    prefit: bool
    folds: int | None
    holdout: float
    most: int
    seed: int

    def needed(self, what: str) -> Any:
        """Return the data, or refuse to go on without it."""
        if self.data is None:
            raise InputError(f"This forecaster needs {what}, and was given no data.")
        return self.data

    def options_for(self, fit: Callable[..., Any], situation: str, *names: str) -> dict[str, Any]:
        """Return those of some arguments that were given, and refuse any that `fit` lacks."""
        self.refuse(situation, *(name for name in names if name not in signature(fit).parameters))
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def refuse(self, situation: str, *names: str) -> None:
        """Refuse any of these arguments that was given, since ignoring it would mislead."""
        for name in names:
            if getattr(self, name) is not None:
                raise SettingError(
                    f"A forecaster for {situation} has no use for {name}. Leave it out."
                )


@dataclass(frozen=True, eq=False)
class ListFold:
    """Candidates whose truth the model that scored them never saw.

    Attributes:
        pipeline: Makes lists of the candidates.
        subject: Describes those.
        group: A number for each query or user, which is the same in every fold.
        share: The part of all the folds that this one is expected to be.
        has_future_likes: Whether more likes are still to come, as `future_likes` explains.
    """

    pipeline: Pipeline[Any]
    candidates: Candidates
    truth: Judgments
    subject: Subject
    group: Array
    share: float = 1.0
    has_future_likes: bool = False
    threads: int | None = None

    @cached_property
    def describe(self) -> Describer:
        return self.subject.describer(self.pipeline)

    def judged(
        self,
        measures: TargetMeasures,
        *,
        rows: Array | None = None,
        n: int | None = None,
        strength: float | None = None,
        beside: Sequence[Run] = (),
        route_to: Run | None = None,
    ) -> JudgedLists:
        """Make the lists of these `rows` or of all, describe them, and judge them.

        They are the usual lists, unless `n` or `strength` asks for others, as in a request.
        """
        pipeline = self.pipeline.at_strength(strength)
        candidates = self.candidates if rows is None else self.candidates.take(rows)
        group, parts = self.group if rows is None else self.group[rows], []
        n = n or self.subject.depth or pipeline.n or candidates.longest
        rng = np.random.default_rng([n, *group[:_SEEDING_GROUPS].tolist()])
        for at, response in responses(pipeline, candidates, n, self.threads):
            lists = self.describe(response, beside)
            if self.has_future_likes:
                longer = pipeline.lists(response.candidates, n + max(n, 5), None, self.threads)
                run = without_future_likes(response.run, longer, self.truth, rng)
                response = replace(response, run=run)
            grade = self.truth.grades_of(self.subject.entries(response))
            target = measures.of_run(response.run, self.truth, route_to)
            parts.append(JudgedLists(lists, grade, target, group[at], measures))
        return JudgedLists.concat(parts)


class ListSource:
    """Fits a model if it has to, gives the folds of its lists, and learns to forecast them.

    Attributes:
        given: What it was told.
        folds: Perhaps made one at a time, since each may hold a model.
        measures: What is forecast, with the highest grade that there is.
        stands_for: What a forecast will mean, in words.
        counted: What the lists are for, in the plural.
        is_timed: Whether each fold is a window of time, the latest first.
        copies: The search rankers that scored the folds.
    """

    given: Given
    folds: Iterable[ListFold]
    measures: TargetMeasures
    stands_for: str
    counted: str
    is_timed: bool = False
    copies: Sequence[Ranker] = ()

    def learn(
        self, method_for: Callable[[JudgedLists], ForecastMethod]
    ) -> tuple[list[Predictor], Subject, list[Reference]]:
        """Judge each fold's usual lists, fit a method to them, and then learn about other lists.

        The first predictor reads everything, and the others are for callers who will have less.
        """
        given, parts = self.given, []
        for fold in self.folds:
            require_comparable(fold.truth, given.beside)
            parts.append(fold.judged(self.measures, beside=given.beside, route_to=given.route_to))
        require_enough(sum(len(np.unique(part.group)) for part in parts), f"judged {self.counted}")
        examples = JudgedLists.concat(parts)

        window, checked_on = None, f"cross-validated on {{:,}} {self.counted}"
        if self.is_timed and len(parts) == 1:
            warn(
                "With one window to learn from, the printed skill does not allow for change "
                "in time."
            )
        elif self.is_timed:
            window = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
            checked_on = f"on {{:,}} {self.counted} in windows after those learned from"
        method, predictors = method_for(examples), []
        for some in _with_less(examples, features_optional=given.run is not None):
            checked, forecast = fit_and_check(fitted := method.clone(), some, window)
            predictor = Predictor.of(fitted, checked, forecast)
            if window is not None:
                predictor = _with_lowest_r2(predictor, forecast, checked.target, window)
            predictors.append(predictor)
        for line in tables.skill_lines(predictors[0], checked_on):
            note(line)
        return predictors, self.completed(examples, checked, forecast), self.references(examples)

    def completed(self, examples: JudgedLists, checked: JudgedLists, forecast: Doubles) -> Subject:
        """Return the subject for lists of any kind, given held-out forecasts of usual ones."""
        raise NotImplementedError

    def references(self, examples: JudgedLists) -> list[Reference]:
        """Return samples of the lists that `monitor` counts as usual."""
        return [Reference.of(examples.lists)]


def responses(
    pipeline: Pipeline[Any], candidates: Candidates, n: int, threads: int | None
) -> Iterator[tuple[Array, Response]]:
    """Yield blocks of the lists that are not empty, each with their rows among the queries."""
    first = 0
    for block in in_blocks(candidates):
        run = pipeline.lists(block, n, None, threads)
        filled = np.flatnonzero(run.lengths)
        yield first + filled, Response(run, block, n).take(filled)
        first += len(run)


def _with_lowest_r2(
    predictor: Predictor, forecast: Doubles, target: Doubles, window: Codes
) -> Predictor:
    """State the R² of the worse window. A season can shift all scores, so the next may be too."""
    skills, window = [], window[: len(target)]
    for row, said, truth in zip(predictor.skills, forecast.T, target.T, strict=True):
        each = [skill.r2(said[window == at], truth[window == at]) for at in np.unique(window)]
        defined = [r2 for r2 in each if not np.isnan(r2)]
        skills.append(row | {"r2": min(defined, default=row["r2"])})
    return replace(predictor, skills=skills)


def _with_less(examples: JudgedLists, *, features_optional: bool) -> list[JudgedLists]:
    variants = [examples.lists]
    if AGREEMENT in examples.lists.signal_names:
        alone = [name for name in examples.lists.signal_names if name != AGREEMENT]
        variants.append(examples.lists.with_signals(alone))
    if features_optional and examples.lists.feature_names:
        variants += [lists.without_features() for lists in variants]
    return [replace(examples, lists=lists) for lists in variants]
