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
from rankwise.model.spaces import Range
from rankwise.rankers import Ranker
from rankwise.sources.base import Recommender
from rankwise.tuning.hyperband import Found, fingerprint, search
from rankwise.tuning.objectives import RankerObjective, RecommenderObjective, as_loss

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
    space = _open_settings(model, [fixed] if isinstance(fixed, str) else fixed)
    objective: RankerObjective | RecommenderObjective
    if space and isinstance(model, Ranker):
        objective = RankerObjective(model, data, valid)
    elif space and isinstance(model, Recommender):
        objective = RecommenderObjective(model, data, valid, items)
    else:
        warn(f"There is nothing to tune: {model.kind} has no open setting to search.")
        return model.clone()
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
            identity=fingerprint(model, objective.identity, target),
            first={},
        )
        with muted():
            settings = objective.finish(found.settings)
    note(_remark(found, settings, target))
    return model.clone(**settings)


def _open_settings(model: Model, fixed: Collection[str]) -> dict[str, Range]:
    untouched = {f.name for f in dataclasses.fields(model) if vars(model).get(f.name) == f.default}
    space = model.tunable()
    return {name: values for name, values in space.items() if name in untouched - set(fixed)}


def _remark(found: Found, settings: dict[str, Any], measure: Measure) -> str:
    chosen = ", ".join(f"{name}={value}" for name, value in settings.items())
    best = as_loss(measure, found.loss)
    untuned = found.trials["loss"][0]
    against = "" if untuned is None else f", against {as_loss(measure, untuned):.4f} untuned"
    return (
        f"Best of {len(found.trials):,} trials: {chosen or 'the settings as given'}. Validation "
        f"{measure.text} is {best:.4f}{against}; expect worse on new data."
    )
