"""A new model beside the one that it is to replace.

Neither model can be judged as usual: each has seen most of any hold-out. So there are two checks.

1. The two models as they are, on what the old one has not seen. The new one has seen that, which
   only flatters it, so losing even there is a sure sign. This trains nothing.
2. If the user changed a setting, a copy of each is trained without one fold and judged on it. That
   also finds a model which has only learned its data by heart.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rankwise.core.errors import InputError, collected_warnings
from rankwise.core.progress import muted
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles
from rankwise.data.log.histories import Histories
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.log.timeline import Rows
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.model.base import Model
from rankwise.pipeline.candidates import exclusions_of
from rankwise.pipeline.users import UserStage
from rankwise.rankers import Ranker
from rankwise.rankers.fingerprints import fingerprints
from rankwise.recipe.recording import changed_settings
from rankwise.sources import Recommender
from rankwise.tasks import Fold, JudgedQueries, RandomShare, TrainingFold
from rankwise.tasks.unseen import Unseen

_LENGTH, _SEARCH_MEASURE = 20, "ndcg@10"
_MOST_LISTS, _MOST_EVENTS, _MOST_ROWS = 2000, 1_000_000, 100_000
_ENOUGH_QUERIES = 250
_STANDARD_ERRORS = 2.58  # so two equal models are told apart once in 200 trainings
_TASK = ("horizon", "repeats", "new_items")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each list's nDCG under the two models."""

    old: Doubles
    new: Doubles
    judged_on: str

    @property
    def is_worse(self) -> bool:
        change = self.new - self.old
        return bool(change.mean() < -_STANDARD_ERRORS * change.std(ddof=1) / len(change) ** 0.5)

    def __str__(self) -> str:
        return (
            f"On {self.judged_on}, nDCG is {self.new.mean():.4f}, against {self.old.mean():.4f} "
            f"for the previous model, over {len(self.old):,} lists."
        )


def compare_recommenders(old: Recommender, new: Recommender) -> Iterator[Comparison]:
    """Yield the comparisons that the log allows. Both models are plain ones, of one kind."""
    before, stage = old.pipeline_.stage, new.pipeline_.stage
    training = stage.training_set(new.seed, new.threads).sample(_MOST_EVENTS)
    unseen = Unseen(task=stage.task, earlier=before.histories).folds(training, _MOST_LISTS)
    if fold := _first_large(unseen):
        judged_on = "the newest likes, which only this model has seen"
        yield Comparison(_ndcg(before, fold), _ndcg(stage, fold), judged_on)
    if _settings(old) == _settings(new):
        return
    # Where few users come back, a random share still tells a sound model from a ruined one.
    tasks = stage.task, RandomShare()
    if fold := _first_large(
        fold for task in tasks for fold in task.folds(training, _MOST_LISTS, 1)
    ):
        copies = (
            new.with_chosen_settings(),
            old.with_chosen_settings().set_params(**{k: new.get_params()[k] for k in _TASK}),
        )
        with muted(), collected_warnings():
            after, earlier = (_ndcg(c.fit_on(fold.known).pipeline_.stage, fold) for c in copies)
        yield Comparison(earlier, after, "likes held out from a copy with each model's settings")


def _first_large(folds: Iterable[TrainingFold]) -> TrainingFold | None:
    return next((fold for fold in folds if len(fold) >= FEWEST_USERS), None)


def _ndcg(stage: UserStage, fold: TrainingFold) -> Doubles:
    asked = _as_strangers(fold.asked, stage)
    run = stage.top(asked, _LENGTH, fold.known.threads, exclusions_of(asked, repeats=fold.repeats))
    return fold.measured(run, f"ndcg@{_LENGTH}")


def _as_strangers(asked: Histories, stage: UserStage) -> Histories:
    """Return the users in a model's own codes, with nothing that it has stored for them."""
    own, timeline = stage.histories, asked.timeline
    rows = Rows(row_of_each(asked.offsets), asked.item, asked.weight, asked.hides)
    if timeline and own.timeline and (ratio := own.timeline.clock.ticks_per(timeline.clock)):
        rows = timeline.rows()._replace(time=timeline.time * ratio)
    rows = rows._replace(item=own.items.find(asked.items)[rows.item])
    nobody = own.take(np.full(len(asked), -1), asked.users)
    return nobody.extended(rows.take(rows.item >= 0), adds=stage.reading.adds)


def compare_rankers(
    old: Ranker, new: Ranker, documents: Documents, valid: Documents | None
) -> Iterator[Comparison]:
    """Yield the comparisons that the data allows."""
    most = max(len(documents) * _MOST_ROWS // len(documents.item), _ENOUGH_QUERIES)
    sample = documents.take(sample_rows(np.arange(len(documents)), most, new.seed))
    try:
        with collected_warnings():
            unseen = sample.take(np.flatnonzero(~old.saw(sample)))
    except InputError:  # the old model needs a feature that is gone
        return
    if len(unseen):
        fold = Fold(sample, unseen, unseen.to_judgments())
        judged_on = "the new queries, which only this model has seen"
        yield from _of_queries([[_measured(model, fold) for model in (old, new)]], judged_on)
    if not old.trained_on_ or (old.kind, _settings(old)) == (new.kind, _settings(new)):
        return
    values: list[list[Doubles]] = []
    for fold in JudgedQueries(seed=new.seed).folds(sample, fingerprints(sample)):
        with muted(), collected_warnings():
            values.append(
                [
                    _measured(model.clone().fit(fold.known, valid=valid), fold)
                    for model in (old, new)
                ]
            )
        if sum(len(pair[0]) for pair in values) >= _ENOUGH_QUERIES:
            break
    yield from _of_queries(values, "queries held out from a copy with each model's settings")


def _measured(model: Ranker, fold: Fold[Documents, Documents]) -> Doubles:
    with collected_warnings():
        return fold.measured(model.rank(fold.asked), _SEARCH_MEASURE)


def _of_queries(folds: list[list[Doubles]], judged_on: str) -> Iterator[Comparison]:
    old, new = np.hstack([np.empty((2, 0)), *folds])
    judged = ~np.isnan(old + new)
    if judged.sum() >= FEWEST_USERS:
        yield Comparison(old[judged], new[judged], judged_on)


def _settings(model: Model) -> str:
    """A setting may be a model, and two of those are alike only in how they print."""
    apart = {*_TASK, "folder"}  # another tool's vectors cannot be trained again
    return repr({k: v for k, v in changed_settings(model).items() if k not in apart})
