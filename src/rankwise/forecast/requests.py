"""From a caller's arguments to the lists to forecast, for each kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.types import Frame, Mask
from rankwise.data.coerce import as_documents, as_run
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.agreement import agreement_signals, require_comparable
from rankwise.forecast.signals.histories import UserSignals
from rankwise.forecast.sources import queries, runs, users, variants
from rankwise.rankers.base import Ranker
from rankwise.sources.base import Recommender

RunsLike: TypeAlias = Sequence[Run | Frame] | Run | Frame | None


@dataclass(frozen=True)
class ListRequest:
    """The arguments of `Forecaster.predict` that say which lists are meant."""

    data: Any = None
    run: Any = None
    users: Any = None
    beside: Sequence[Run] = ()
    n: int | None = None
    strength: float | None = None
    rules: dict[str, Any] = field(default_factory=dict)


class DescribedRun(NamedTuple):
    """Lists, their signals, and which of them are for a user with no history."""

    run: Run
    lists: RankedLists
    cold: Mask


@dataclass(frozen=True, eq=False)
class UserLister:
    """Ranks and describes one recommender's lists.

    Attributes:
        model: The recommender.
        depth: The usual list's length. Longer lists are described by that much of them.
        plain_scores: Whether signals come from the list before re-ranking, as in format 1.
    """

    model: Recommender
    depth: int
    plain_scores: bool

    @cached_property
    def _signals(self) -> UserSignals:
        return UserSignals.of(self.model.pipeline_)

    def lists(self, asked: ListRequest) -> DescribedRun:
        """Rank for a request, a block of users at a time."""
        refuse("a recommender", run=asked.run)
        pipeline = variants.at_strength(self.model, asked.strength).pipeline_
        length = asked.n or self.depth
        histories, n, rules = pipeline.request(asked.data, length, users=asked.users, **asked.rules)
        blocks = list(users.ranked(pipeline, histories, n, rules, self.model.threads))
        ranked = Run.concat([run for _, run, _ in blocks])
        require_comparable(ranked, asked.beside)
        lists = RankedLists.concat(
            [self.describe(run, own, asked.beside) for _, run, own in blocks]
        )
        return DescribedRun(ranked, lists, np.concatenate([own.cold for _, _, own in blocks]))

    def describe(self, run: Run, histories: Histories, beside: Sequence[Run] = ()) -> RankedLists:
        """Describe lists that are ranked already."""
        run = run.top(self.depth)
        if self.plain_scores and run.model_score is not None:
            plain = self.model.pipeline_.candidates(histories, int(run.lengths.max(initial=1)))
            run = replace(run, model_score=plain.score) if len(plain.item) == len(run.item) else run
        return users.described(self._signals, run, histories, agreement_signals(run, beside))


def of_ranker(model: Ranker, features: Features, asked: ListRequest) -> DescribedRun:
    """Rank the documents of a request with a search model."""
    refuse("a ranker", run=asked.run, users=asked.users, strength=asked.strength, **asked.rules)
    documents = as_documents(
        needed(asked.data, "the documents of some queries"), features.categorical
    )
    require_comparable(documents, asked.beside)
    score = model.score(documents)
    lists = queries.lists_of(documents.with_features(features), score, asked.beside)
    return DescribedRun(documents.ranked_by(score), lists, np.zeros(len(lists), np.bool_))


def of_run(features: Features | None, depth: int, asked: ListRequest) -> DescribedRun:
    """Take another system's run from a request, with its documents if training had them."""
    refuse("a run", users=asked.users, n=asked.n, strength=asked.strength, **asked.rules)
    data, run = (None, asked.data) if asked.run is None else (asked.data, asked.run)
    if isinstance(run, Documents):
        raise InputError("This forecaster needs the system's run too. Give it as run.")
    documents = None
    if data is not None and features is not None:
        documents = as_documents(data, features.categorical).with_features(features)
    elif data is not None:
        warn("Ignoring the documents: this forecaster was trained on scores alone.")
    ranked = runs.as_in_training(as_run(needed(run, "a run")), depth)
    require_comparable(ranked, asked.beside)
    lists = runs.lists_of(ranked, documents, asked.beside)
    return DescribedRun(ranked, lists, np.zeros(len(lists), np.bool_))


def as_runs(given: RunsLike) -> list[Run]:
    """Take one run, several, or none."""
    if given is None:
        return []
    return [as_run(run) for run in (given if isinstance(given, list | tuple) else [given])]


def needed(data: Any, what: str) -> Any:
    """Return the data, or refuse to go on without it."""
    if data is None:
        raise InputError(f"This forecaster needs {what}, and was given no data.")
    return data


def refuse(situation: str, **arguments: Any) -> None:
    """Refuse any of these arguments that was given, since ignoring it would mislead."""
    for name, value in arguments.items():
        if value is not None:
            raise SettingError(f"A forecaster for {situation} has no use for {name}. Leave it out.")
