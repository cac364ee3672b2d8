"""The unfitted models that a recipe describes."""

from typing import Any

from rankwise.core.errors import SettingError
from rankwise.diversity import Diversified, paper
from rankwise.forecast import Forecaster
from rankwise.formats.names import model_named
from rankwise.model.base import Model
from rankwise.rankers import RANKERS, Ranker
from rankwise.recipe.settings import SETTINGS, Recipe
from rankwise.sources import Recommender

FORECASTER = "forecaster."


def model_settings(recipe: Recipe) -> dict[str, Any]:
    return {k: v for k, v in (recipe.set or {}).items() if not k.startswith(FORECASTER)}


def forecaster_settings(recipe: Recipe) -> dict[str, Any]:
    given = recipe.set or {}
    return {k.removeprefix(FORECASTER): v for k, v in given.items() if k.startswith(FORECASTER)}


def plain_model(recipe: Recipe) -> Ranker | Recommender:
    """Return the model that --model and --set name, before it is told its task."""
    preset = paper.RANKALS if recipe.preset == "paper" else {}
    settings = recipe.pick("seed", "threads") | preset | model_settings(recipe)
    if settings.get("horizon", "") is None:  # as --set reads the word
        settings["horizon"] = "none"
    if isinstance(recipe.model, Ranker | Recommender):
        return recipe.model.clone(**settings)
    if not isinstance(recipe.model, str):
        raise SettingError("Give --model: the name of a model, or in Python an unfitted one.")
    return model_named(recipe.model, settings)


def ranking_model(recipe: Recipe) -> Any:
    """Return the model that makes the lists: a `Ranker` or a `Recommender`, perhaps diverse."""
    model = plain_model(recipe)
    if recipe.monotone and "monotone" not in model.setting_names():
        able = [name for name, ranker in RANKERS.items() if "monotone" in ranker.setting_names()]
        raise SettingError(f"{model.kind} cannot keep a feature monotone. Use {' or '.join(able)}.")
    if isinstance(model, Recommender):
        model.set_params(**recipe.pick("horizon", "repeats", "new_items"))
    else:
        model.set_params(**recipe.pick("monotone"))
    if recipe.diversity is None:
        return model
    aim = recipe.pick(*(SETTINGS.keys() & Diversified.setting_names()) - {"model"})
    if recipe.preset == "paper":
        aim.setdefault("candidates", paper.CANDIDATES_PER_PLACE * aim.get("n", 20))
        if recipe.diversity == "mmr" and not aim.keys() & {"gain", "budget"}:
            aim.setdefault("strength", paper.MMR_STRENGTH)
    return Diversified(model, recipe.diversity, **aim)  # type: ignore[arg-type]


def forecaster(recipe: Recipe, model: Model | None, *, prefit: bool = False) -> Forecaster:
    given = forecaster_settings(recipe)
    own = {key: given.pop(key) for key in Forecaster.setting_names() if key in given}
    chosen: dict[str, Any] = {
        "model": model,
        "measures": recipe.forecast,
        "method": recipe.forecaster or "blend",
        "method_settings": given or None,
        "preset": "thesis" if recipe.preset == "thesis" else None,
        "prefit": prefit,
    }
    return Forecaster(**recipe.pick("seed", "threads") | chosen | own)
