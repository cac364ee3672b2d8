"""Tuning a ranker or a recommender."""

import dataclasses
import warnings
from collections.abc import Collection
from typing import Any, TypeVar

from rankwise.core.errors import RankwiseWarning, SettingError, warn
from rankwise.core.progress import muted, note
from rankwise.core.types import Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.data.search.documents import Documents
from rankwise.measures.measure import Measure
from rankwise.model.base import Model
from rankwise.tuning.hyperband import search
from rankwise.tuning.journal import fingerprint
from rankwise.tuning.objectives import OBJECTIVES

M = TypeVar("M", bound=Model)


def tune(
    model: M,
    data: Documents | Interactions | Frame,
    *,
    valid: Documents | Interactions | Frame | None = None,
    items: Items | Frame | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    measure: str | None = None,
    journal: PathLike | None = None,
    fixed: Collection[str] = (),
) -> M:
    """Return an unfitted copy of the model, with the best settings that Hyperband finds.

    Trials are scored on `valid`, or on a fold of `data`, by `measure`: nDCG@10 for a ranker and
    nDCG@20 for a recommender. The model as given is the first trial. A setting that differs from
    its default, or is named in `fixed`, is left alone. The budget is 30 trials unless `trials` or
    `minutes` says otherwise, and a search with a `journal` file resumes where it was stopped.
    """
    if not isinstance(model, Model):
        raise SettingError(f"tune needs a model, such as LambdaMART(), not {model!r}.")
    if isinstance(inner := model.get_params().get("model"), Model):
        budget: dict[str, Any] = {"trials": trials, "minutes": minutes, "journal": journal}
        tuned = tune(inner, data, valid=valid, items=items, measure=measure, fixed=fixed, **budget)
        return model.clone(model=tuned)
    untouched = {f.name for f in dataclasses.fields(model) if vars(model).get(f.name) == f.default}
    untouched -= {fixed} if isinstance(fixed, str) else set(fixed)
    space = {name: values for name, values in model.tunable().items() if name in untouched}
    objective_for = OBJECTIVES.get(getattr(model, "serves", ""))
    if not space or objective_for is None:
        warn(f"There is nothing to tune: {model.kind} has no open setting to search.")
        return model.clone()
    objective = objective_for(model, data, valid, items)
    target = Measure.parse(measure or objective.usual_measure)
    if not target.is_accuracy:
        raise SettingError(f"Tuning needs a measure of accuracy, such as ndcg@10, not {measure}.")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankwiseWarning)  # about models that the caller never gets
        found = search(
            lambda settings, report: objective.loss(settings, target, report),
            space,
            steps=objective.steps,
            trials=trials,
            minutes=minutes,
            seed=model.seed,
            journal=journal,
            identity=fingerprint(model.clone(), objective.identity, target),
            first={},
        )
        with muted():
            settings = objective.finish(found.settings)
    chosen = ", ".join(f"{name}={value}" for name, value in settings.items())
    untuned = found.trials[0].loss
    against = "" if untuned is None else f", against {-target.sign * untuned:.4f} untuned"
    note(
        f"Best of {len(found.trials):,} trials: {chosen or 'the settings as given'}. Validation "
        f"{target} is {-target.sign * found.loss:.4f}{against}; expect worse on new data."
    )
    return model.clone(**settings)
