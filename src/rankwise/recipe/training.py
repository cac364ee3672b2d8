"""One way to train anything."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.forecast import Forecaster
from rankwise.formats.loading import holds_model, load
from rankwise.io.atomic import check_output
from rankwise.io.style import Style, assuming
from rankwise.model.base import Model
from rankwise.recipe import building
from rankwise.recipe.declaring import DataKind, as_list, flag_of, no_use
from rankwise.recipe.files import read_recipe
from rankwise.recipe.fitting import Job
from rankwise.recipe.inheriting import inherited, stand_ins
from rankwise.recipe.inputs import Inputs, is_read_once, paths_in
from rankwise.recipe.recording import changed_settings, recipe_of
from rankwise.recipe.settings import FILES, Recipe
from rankwise.recipe.storing import Unrecorded, other_items, to_store
from rankwise.recipe.text import with_beir


def train(
    data: Any = None,
    *,
    out: PathLike | None = None,
    recipe: PathLike | Recipe | None = None,
    **settings: Any,
) -> Model:
    """Train what the settings describe, as `rankwise train` does, and return the fitted model.

    Args:
        data: A log, graded documents or a click log: one path or several, a frame or a noun.
            Beside `documents` it is their judgments or clicks, if there are any.
        out: The model file to write, if any.
        recipe: A TOML file of settings, or a model's from `recipe_of`. `settings` override it.
        settings: The command's flags, as in `min_rating=4` or `set={"factors": 32}`. Whatever
            names a file, such as `items`, may also be a frame, a noun or a model.
            With `previous` and no `recipe`, that model's recipe is the start. If the data or the
            new model falls short of it, a `RankwiseError` is raised and nothing is written.

    >>> log = {"user": [1, 2, 2], "item": ["a", "a", "b"], "rating": [5, 5, 4]}
    >>> train(log, model="popular", min_rating=4).rank()[1]
    ['b']
    """
    said, others = Recipe.of(_settings_in(recipe), settings), {}
    previous = _opened(said.previous)
    if previous is not None and recipe is None:
        kept, given = inherited(previous), said.given
        said = Recipe.of(kept, settings)
        others = stand_ins({k: v for k, v in said.given.items() if k not in given}, previous)
    data, said = with_beir(data, said)
    if data is None and said.documents is None:
        raise InputError("Give DATA to learn from, or --documents to search by BM25 alone.")
    if out is not None:
        # It may be --previous, which the new model is meant to replace.
        named = [data, recipe, *(getattr(said, name) for name in FILES if name != "previous")]
        check_output(out, [path for each in named for path in paths_in(each)])
    said = _completed(said)
    _check(ready := replace(said, **others))
    with assuming(Style.of(said.encoding, said.separator, said.decimal, said.dates)):
        opened = replace(ready, previous=previous, from_=_source(ready))
        kind = _kind_of(data, opened)
        said.check_suits(kind)
        _check_for(kind, said)
        if said.model is None and data is None:
            said = _inferring(said, model="column:BM25")
            note("There are no judgments or clicks, so the lists are those of BM25.")
        elif said.model is None and said.from_ is None:
            said = _inferring(said, model="stack" if kind is DataKind.LOG else "lambdamart")
            note(f"The data is {kind.value}, so the model is {said.model}. --model names another.")
        opened = replace(opened, model=said.model, inferred=said.inferred)
        job = Job(opened, data, kind, None if out is None else Path(out))
        model = job.fit()
    # A file that is gone today may be back for the next training.
    absent = {name: path for name in others if isinstance(path := getattr(said, name), str)}
    model.recipe_ = _recorded(model, said, kind) | absent | other_items(job.items, model)
    if out is not None:
        model.save(out)
        if said.tune and job.journal is not None:
            job.journal.unlink(missing_ok=True)
        note(f"Wrote {out}.")
    return model


def _settings_in(recipe: PathLike | Recipe | None) -> dict[str, Any]:
    if recipe is None:
        return {}
    return recipe.given if isinstance(recipe, Recipe) else read_recipe(recipe)


def _inferring(recipe: Recipe, **values: Any) -> Recipe:
    return replace(recipe, **values, inferred=[*(recipe.inferred or ()), *values])


def _completed(recipe: Recipe) -> Recipe:
    """Add the settings that others imply."""
    if recipe.tune is None and recipe.pick("trials", "minutes"):
        recipe = replace(recipe, tune=True)
    if recipe.diversity is None and recipe.pick("gain", "budget", "strength"):
        recipe = _inferring(recipe, diversity="msd")
    return recipe


def _check(recipe: Recipe) -> None:
    """Refuse what is wrong whatever the data, before any is read."""
    recipe.check_together()
    for name, value in recipe.given.items():
        if any(isinstance(part, Unrecorded) for part in as_list(value)):
            raise SettingError(f"No file is on record for {flag_of(name)}. Give it again.")
    if recipe.preset is not None:
        require_choice("preset", recipe.preset, ["paper", "thesis"])
    if recipe.preset == "paper" and recipe.model != "rankals":
        raise SettingError("The paper's preset is for --model rankals.")
    if not recipe.forecast and (recipe.preset == "thesis" or building.forecaster_settings(recipe)):
        raise SettingError("A forecaster's settings need a forecaster: add --forecast.")
    if recipe.from_ is not None and building.model_settings(recipe):
        raise no_use("set", "with --from")
    if recipe.diversity is not None and not recipe.pick("items", "documents"):
        raise InputError("Diverse lists need the items' tags or vectors: add --items.")


def _check_for(kind: DataKind, recipe: Recipe) -> None:
    """Refuse the two settings whose need of another depends on the kind of data."""
    has_features = kind not in (DataKind.LOG, DataKind.TEXT)
    if has_features and recipe.items is not None and recipe.diversity is None:
        raise no_use("items", "for a search model without --diversity")
    needs_valid = recipe.tune or recipe.budget is not None
    if kind is DataKind.LOG and recipe.valid is not None and not needs_valid:
        raise no_use("valid", "for a recommender without --tune or --budget")


def _opened(model: Any) -> Model | None:
    if paths_in(model):
        return load(model)
    if not isinstance(model, Model | None):
        raise SettingError(f"previous must be a fitted model or its path, not {model!r}.")
    return model


def _source(recipe: Recipe) -> Any:
    """Return what --from names: a model that ranks, or else a run as it was given."""
    source: Any = recipe.from_
    if paths_in(source) and holds_model(source):
        source = load(source, threads=recipe.threads)
    if not isinstance(source, Model):
        return source
    model = source.model_ if isinstance(source, Forecaster) else source
    if not hasattr(model, "rank"):
        raise SettingError(
            f"{recipe.from_} holds no ranker. Give --from that system's run instead."
        )
    return model


def _kind_of(data: Any, recipe: Recipe) -> DataKind:
    """A model that was named says how the data is meant. Otherwise the data's columns do."""
    model = recipe.from_ if recipe.model is None else building.plain_model(recipe)
    serves = getattr(model, "serves", None) if isinstance(model, Model) else None
    if serves == "users" and recipe.documents is not None:
        raise no_use("documents", "for a recommender")
    if serves == "users":
        return DataKind.LOG
    if serves == "queries" or recipe.documents is not None:
        return DataKind.TEXT
    if is_read_once(data):
        if serves is None:
            raise SettingError("The kind of data in a named pipe cannot be told. Give --model.")
        return DataKind.CLICKS  # which takes every setting that grades do
    inputs = Inputs(recipe)
    kind = inputs.kind_of(data)
    if serves == "documents":
        return DataKind.CLICKS if kind is DataKind.CLICKS else DataKind.GRADES
    if model is not None:
        only_grades = kind is DataKind.GRADES and inputs.holds_only_grades(data)
        return DataKind.JUDGMENTS if kind is DataKind.LOG or only_grades else kind
    if kind is DataKind.JUDGMENTS:
        raise InputError("Judgments have no features to learn from. Give documents, or a log.")
    return kind


def _recorded(model: Model, recipe: Recipe, kind: DataKind) -> dict[str, Any]:
    """Return the recipe to store, in which what a search found takes the place of the search."""
    found: dict[str, Any] = {}
    if recipe.tune or (model.card_ and model.card_.instead):
        found = dict(recipe_of(model).set or {})
        if recipe.tune and isinstance(model, Forecaster):
            tuned = changed_settings(model.predictors_[0].method)
            found |= {building.FORECASTER + key: value for key, value in tuned.items()}
        found = {key: value for key, value in found.items() if key not in (recipe.set or {})}
    if kind is DataKind.LOG and recipe.budget is None:
        recipe = replace(recipe, valid=None)
    marks = [*(recipe.inferred or ()), *(f"set.{key}" for key in found)]
    settings = {key: value for key, value in found.items() if key.startswith(building.FORECASTER)}
    given = {k: v for k, v in (recipe.set or {}).items() if k.startswith(building.FORECASTER)}
    return to_store(replace(recipe, set=settings | given or None, inferred=marks or None))
