"""From a forecaster's arguments to judged lists, for a recommender."""

from collections.abc import Iterable
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.data.coerce import as_interactions, as_new_events
from rankwise.forecast.lists import JudgedLists, require_enough
from rankwise.forecast.predictors.bands import LengthBands, bands_below
from rankwise.forecast.predictors.returns import ReturnModel
from rankwise.forecast.signals.agreement import require_comparable
from rankwise.forecast.signals.histories import span_of
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.users import UserSubject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training import held_out_likes, variants, windows
from rankwise.forecast.training.given import Sampling, TrainingData, TrainingLists
from rankwise.forecast.training.references import user_references
from rankwise.forecast.training.users import Round
from rankwise.sources.base import Recommender

_SHORT_LISTS = 1500  # for each band of lengths
_WHOLE_LISTS = 4000  # at other strengths


def from_recommender(
    model: Recommender, given: TrainingData, measures: TargetMeasures, how: Sampling
) -> TrainingLists:
    """Fit the model unless it is `prefit`, and judge lists on likes that it has not seen."""
    given.refuse("a recommender", "run", "truth")
    if how.prefit:
        given.refuse("a model that is already fitted", "valid", "previous")
    if "valid" not in signature(model.fit).parameters:
        given.refuse("a recommender", "valid")
    options = {"items": given.items, "previous": given.previous}
    options |= {} if given.valid is None else {"valid": given.valid}
    data, beside, route_to = given.needed("interactions"), given.beside, given.route_to
    _require_possible(model, measures, how, bool(beside) or route_to is not None)
    rounds = _rounds(model, data, options, how)
    pipeline, rng = model.pipeline_, np.random.default_rng(how.seed)
    depth, timed = (
        max(pipeline.n or 0, measures.deepest_cutoff),
        span_of(pipeline.stage) is not None,
    )
    strengths = variants.strengths_of(pipeline)
    bands = bands_below(depth)
    wanted = [_SHORT_LISTS] * len(bands)
    if strengths:
        bands, wanted = [*bands, range(depth, depth + 1)], [*wanted, _WHOLE_LISTS]
    bands = [] if measures.gain else bands
    whole, varied, returns = [], [], []
    for each in rounds:  # one at a time, since each holds a model
        require_comparable(each.truth, beside)
        whole.append(each.judged(measures, depth, beside=beside, route_to=route_to))
        varied.append(variants.varied_lists(each, measures, bands, strengths, wanted, rng))
        if timed:
            returns.append(windows.returns_in(each, how))
    examples = JudgedLists.concat(whole)
    require_enough(len(np.unique(examples.group)), "users with a like to hold out")
    by_band = [JudgedLists.concat(parts) for parts in zip(*varied, strict=True)]
    made = TrainingLists(
        examples,
        _meaning(model, how, depth),
        [*user_references(model, depth, how.seed), Reference.of(examples.lists)],
        UserSubject(
            depth,
            LengthBands.fit(bands, by_band, how.seed) if bands else None,
            strengths,
            ReturnModel.fit(returns) if returns else None,
        ),
        checked_on="cross-validated on {:,} users",
    )
    if not pipeline.stage.task.is_timed:
        return made
    if len(whole) == 1:
        warn("With one window to learn from, the printed skill does not allow for change in time.")
        return made
    window = np.repeat(np.arange(len(whole), dtype=np.int32), [len(part) for part in whole])
    return replace(
        made, window=window, checked_on="on {:,} users in windows after those learned from"
    )


def _require_possible(
    model: Recommender, measures: TargetMeasures, how: Sampling, has_other_runs: bool
) -> None:
    for measure in measures.parsed:
        if measure.rel > 1:
            raise SettingError(
                f"{measure} would always be 0, since a like has grade 1. Leave out rel, and say "
                "what a like is with --min-rating."
            )
    remedy = "Train it first, and add the forecaster with --from and the events that followed."
    if has_other_runs and not how.prefit:
        raise SettingError(
            f"Other runs have seen the likes that a copy would be judged on. {remedy}"
        )


def _rounds(
    model: Recommender, data: Any, options: dict[str, Any], how: Sampling
) -> Iterable[Round]:
    if how.prefit:
        later = as_new_events(data, model.pipeline_.stage.reading)
        source = held_out_likes if not model.pipeline_.stage.task.is_timed else windows
        return [source.later_round(model, later, how)]
    data = as_interactions(data)
    require_enough(len(data.users), "users")
    model.fit(data, **options)
    if not model.pipeline_.stage.task.is_timed:
        return held_out_likes.inner_rounds(model, data, how)
    return windows.earlier_rounds(model, how)


def _meaning(model: Recommender, how: Sampling, depth: int) -> str:
    stage, start = model.pipeline_.stage, f"the score of a list of {depth} against"
    likes = "likes" if stage.task.repeats else "likes of items that are new to them"
    if stage.reading.hide is not None:
        likes = "likes of items that --hide does not keep out"
    if span_of(stage) is not None:
        return f"{start} the user's {likes} in the next {stage.task.horizon}, if they come back"
    if stage.task.is_timed:
        return f"{start} the user's next like, if they come back"
    which = "a random" if how.holdout_by == "random" else "the latest"
    hidden = f"{which} {how.holdout * 100:.3g}% of"
    judge = f"a hold-out of {hidden} all likes, of which the training data is the rest"
    if how.prefit:
        judge = f"as many new likes as the forecaster was given (for new users, {hidden} theirs)"
    return f"{start} {judge}, for a user who has at least one there"
