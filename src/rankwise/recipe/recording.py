"""The recipe of a fitted model, however it was made.

The model's own settings are the record of what they decide. The stored recipe adds what a model
does not know, such as where its items came from.
"""

import dataclasses
from pathlib import Path
from typing import Any

from rankwise.core.errors import SettingError
from rankwise.diversity.wrapper import DiversityWrapper
from rankwise.forecast import Forecaster
from rankwise.formats.names import MODELS
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.rankers import Ranker
from rankwise.rankers.imported import Imported
from rankwise.recipe.building import FORECASTER
from rankwise.recipe.settings import SETTINGS, Recipe
from rankwise.recipe.storing import Unrecorded, from_store, local_path, with_paths
from rankwise.sources import Recommender
from rankwise.text import TextSearch

# The settings of a model that have flags of their own.
_FLAGGED = ("horizon", "repeats", "new_items", "monotone")


def recipe_of(model: Model) -> Recipe:
    """Return the recipe that gives this model again, from the same data.

    >>> from rankwise import IALS
    >>> recipe = recipe_of(IALS(factors=2).fit({"user": [1, 2], "item": ["a", "b"]}))
    >>> recipe.model, recipe.set
    ('ials', {'factors': 2})
    """
    model.require_fitted()
    stored = from_store(model.recipe_)
    values: dict[str, Any] = stored | {"seed": model.seed, "set": {}}
    inner: Model | None = model
    if isinstance(model, Forecaster):
        values |= _of_forecaster(model, stored)
        inner = None if "from_" in stored else model.model_
    if inner is None:
        values.setdefault("from_", Unrecorded())
        return Recipe.of(values)
    values |= _of_encoder(inner, model.recipe_ is None or "text" in stored)
    if isinstance(inner, TextSearch):
        inner = inner.model  # as it was given, before it was told which features rise
    elif model.recipe_ is None:
        values |= _of_inputs(inner)
    if isinstance(inner, DiversityWrapper):
        values |= _of_diversity(inner)
    own = _of_plain_model(inner.plain, model.seed)
    own["set"] |= values["set"]
    own["inferred"] = list(dict.fromkeys([*values.get("inferred", ()), *own.get("inferred", ())]))
    return Recipe.of(values | own)


def changed_settings(model: Model) -> dict[str, Any]:
    """Return the settings that are not the default, apart from the seed and threads."""
    values = model.get_params()
    return {
        field.name: values[field.name]
        for field in dataclasses.fields(model)
        if field.name in values.keys() - Model.setting_names()
        and values[field.name] != field.default
    }


def _of_plain_model(model: Model, seed: int) -> dict[str, Any]:
    if isinstance(model, Imported):
        raise SettingError("This model was trained by another system, so it has no recipe.")
    settings = changed_settings(model) | ({} if model.seed == seed else {"seed": model.seed})
    values: dict[str, Any] = {name: settings.pop(name, None) for name in _FLAGGED}
    values["model"] = model.kind if MODELS.get(model.kind) is type(model) else model.clone()
    if model.argument is not None and model.argument[0] in settings:
        values["model"] = f"{model.kind}:{settings.pop(model.argument[0])}"
        values = with_paths(values, lambda folder: local_path(Path(folder).absolute()))
    if isinstance(model, Recommender):
        reading = model.pipeline_.stage.reading
        values |= {
            name: getattr(reading, name) for name in ("min_rating", "weight", "events", "hide")
        }
        values |= {"drop_items": reading.drop_items or None} | _of_task(model)
    return values | {"set": settings}


def _of_task(model: Recommender) -> dict[str, Any]:
    stated = {name: model.get_params()[name] for name in ("horizon", "repeats")}
    found = {name: getattr(model.task_, name) for name in stated if stated[name] is None}
    return stated | found | {"inferred": list(found)}


def _of_diversity(model: DiversityWrapper) -> dict[str, Any]:
    aim = (SETTINGS.keys() & model.setting_names()) - {"model", *Model.setting_names()}
    changed = changed_settings(model)
    return {name: changed.get(name) for name in aim} | {"diversity": model.method}


def _of_forecaster(model: Forecaster, stored: dict[str, Any]) -> dict[str, Any]:
    own = changed_settings(model)
    for name in ("model", "measures", "method", "method_settings", "preset", "prefit"):
        own.pop(name, None)
    settings = own | (model.method_settings or {})
    tuned = {k: v for k, v in stored.get("set", {}).items() if k.startswith(FORECASTER)}
    return {
        "forecast": model.measures,
        "forecaster": model.method,
        "preset": model.preset or stored.get("preset"),
        "set": tuned | {FORECASTER + key: value for key, value in settings.items()},
    }


def _of_encoder(model: Model, has_text: bool) -> dict[str, Any]:
    """It is given as the model has it, by its digest. A stored name could start a download."""
    items = pipeline_of(model).stage.items
    if isinstance(model, TextSearch):
        return {"encoder": model.retriever_.index.encoder}
    return {"encoder": items.encoded.encoder} if has_text and items and items.encoded else {}


def _of_inputs(model: Model) -> dict[str, Any]:
    """Return what a model that has no stored recipe can tell of how its data was read."""
    values: dict[str, Any] = {}
    if isinstance(model, Recommender):
        columns = model.pipeline_.stage.reading.columns
        values["columns"] = {role: name for role, name in columns.items() if role != name}
    elif isinstance(model, Ranker):
        features = model.features_
        values["categorical"] = features.categorical
        if features.numbers is None:
            values["features"] = features.names
    if (items := pipeline_of(model).stage.items) is not None:
        values["items"] = Unrecorded()
        values["distance"] = items.distance if items.matrix is None else "matrix"
        text = items.words or items.encoded
        values["text"] = None if text is None else ",".join(text.columns)
    return values
