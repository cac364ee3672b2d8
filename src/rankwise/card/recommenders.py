"""A recommender's card."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from rankwise.card.verdict import Verdict, reliability, verdict_on
from rankwise.core.errors import collected_warnings
from rankwise.core.progress import muted, track
from rankwise.core.types import Doubles
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.run import Run
from rankwise.sources import Again, Popular, ScorerModel, Trending
from rankwise.sources.trends import with_trend
from rankwise.sources.validation import exclusions_in
from rankwise.tasks import TrainingFold, TrainingSet

_LENGTH = 20
_ENOUGH_USERS, _MOST_USERS, _MOST_FOLDS = 100, 5000, 3
_SEED_APART = 2  # from the draws that chose settings and trained a second stage
# The next window's gain is as noisy as this one's, so their difference has twice the variance.
_FOR_THE_NEXT_WINDOW = 2**0.5


def judge_recommender(
    model: ScorerModel, training: TrainingSet, *, is_tuned: bool = False
) -> Verdict | None:
    """Train the model anew on all before the latest fold, and judge it there.

    Whatever that copy searches for or learns, it takes from earlier folds. A small log pools a few.

    Args:
        model: Unfitted.
        training: The whole log.
        is_tuned: Whether the latest fold chose the model's settings, and so cannot judge them.

    Returns:
        None if too few users can be judged.
    """
    sample = model.sample_for_copies(training)
    folds = replace(sample, seed=sample.seed + _SEED_APART).folds(_MOST_USERS, _MOST_FOLDS)
    if is_tuned:
        next(folds, None)
    baselines = [each for each in _baselines(training) if each.kind != model.kind] or [Popular()]
    models = {each.kind: each for each in [model, *baselines]}
    values: dict[str, list[Doubles]] = defaultdict(list)
    users: list[np.ndarray] = []
    chances = []
    for fold in track(folds, "Judging a copy for the report card"):
        with muted(), collected_warnings():
            known = with_trend(fold.known)
            for name, each in models.items():
                run = _lists(each, known, fold)
                values[name].append(fold.measured(run, f"ndcg@{_LENGTH}"))
                if each is model and run.chance is not None:
                    chances.append((run.chance, fold.hits(run.offsets, run.item)))
        users.append(fold.whole_rows)
        if sum(map(len, users)) >= _ENOUGH_USERS:
            break
    if not users or len(np.unique(owner := np.concatenate(users))) < FEWEST_USERS:
        return None
    own, *others = ((name, np.concatenate(parts)) for name, parts in values.items())
    held_out = training.task.held_out(len(users))
    if is_tuned and training.task.is_timed:
        held_out += " before what tuning used"
    judged_on = f"{held_out}, for {len(np.unique(owner)):,} known users"
    if sample is not training:
        judged_on += f", by a copy that saw only {len(sample.histories):,} of the users"
    widening = _FOR_THE_NEXT_WINDOW if training.task.is_timed else 1.0
    verdict = verdict_on(own, dict(others), owner, f"nDCG@{_LENGTH}", judged_on, widening)
    if not chances:
        return verdict
    chance, hit = map(np.concatenate, zip(*chances, strict=True))
    fifths = reliability(chance, hit, np.ones(len(hit)))
    return verdict._replace(card=replace(verdict.card, reliability=fifths))


def _baselines(training: TrainingSet) -> list[ScorerModel]:
    if not training.task.is_timed:
        return [Popular()]
    may_repeat = training.task.repeats or training.reading.hide is not None
    return [Trending(), Again()] if may_repeat else [Trending()]


def _lists(model: ScorerModel, known: TrainingSet, fold: TrainingFold) -> Run:
    stage = model.clone(threads=known.threads).fit_on(known).pipeline_.stage
    run = stage.top(fold.asked, _LENGTH, known.threads, exclusions_in(fold))
    return replace(run, chance=run.score) if stage.scorer.gives_chances else run
