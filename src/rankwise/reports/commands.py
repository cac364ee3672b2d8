"""The files that a study reads, and the command that trains what its report recommends."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rankwise.core.types import PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.io.style import Style
from rankwise.recipe.declaring import flag_of
from rankwise.recipe.inputs import Inputs
from rankwise.recipe.settings import SETTINGS, Recipe
from rankwise.reports.report import Block, Code
from rankwise.sources import Recommender
from rankwise.stack import RECOMMENDERS
from rankwise.store.location import shown

_OWN_FLAGS = ("seed", "horizon", "repeats", "new_items")


@dataclass(frozen=True)
class StudyFiles:
    """The files that a study read, and the settings by which it read them.

    A study that is called from Python has no files, so its commands have DATA and ITEMS instead.
    """

    data: Sequence[PathLike] = ("DATA",)
    items: PathLike | None = "ITEMS"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def read(self) -> tuple[Interactions, Items | None]:
        """Read a log and its items, as `train` would."""
        inputs = Inputs(Recipe.of(self.settings, {"items": self.items}))
        return inputs.interactions(self.data), inputs.items()


def train_command(
    model: Recommender, reading: Reading, files: StudyFiles, **more: Any
) -> str | None:
    """Return the command that trains this model, or None if only Python can say what it is.

    Args:
        model: A recommender, plain or diverse, with the horizon that it was judged for.
        reading: What the study took the log's rows to mean.
        files: What the study read.
        more: More of the recipe, such as its diversity.

    >>> import rankwise as rw
    >>> model, files = rw.EASE(horizon="7d", regularisation=5), StudyFiles(["my log.csv"], None)
    >>> train_command(model, Reading(), files).partition(" --horizon")[0]
    "rankwise train 'my log.csv' --model ease --set regularisation=5"
    """
    params = model.get_params()
    if model.plain is not model:
        flags = params.keys() & SETTINGS.keys() - {"model", "threads"}
        more |= {name: params[name] for name in flags} | {"diversity": params["method"]}
        return train_command(params["model"], reading, files, **more)
    if RECOMMENDERS.get(model.kind) is not type(model):
        return None
    recipe: dict[str, Any] = {"model": model.kind, "set": changed_settings(model)}
    recipe |= {name: params.get(name) or None for name in _OWN_FLAGS} | {"items": files.items}
    recipe |= {"repeats": bool(params["repeats"])}  # or else train would infer it
    recipe |= {"min_rating": reading.min_rating, "weight": reading.weight}
    recipe |= {"events": reading.events, "hide": reading.hide and list(reading.hide)}
    return command_for(files, recipe | more)


def changed_settings(model: Any) -> dict[str, Any]:
    """Return the settings that are not the model's defaults, and have no flag of their own."""
    usual = type(model)().get_params()
    return {
        name: value
        for name, value in model.get_params().items()
        if value != usual[name] and name not in (*_OWN_FLAGS, "threads")
    }


def command_for(files: StudyFiles, settings: Mapping[str, Any]) -> str | None:
    """Return the command for a recipe, or None if --set cannot spell one of its values."""
    if not all(isinstance(each, str | int | float | None) for each in settings["set"].values()):
        return None
    style = {name: "tab" if each == "\t" else each for name, each in vars(Style.of()).items()}
    recipe = Recipe.of({**style, **files.settings, **settings})
    flags = [word for name, value in recipe.given.items() for word in _words(name, value)]
    return shlex.join(["rankwise", "train", *map(shown, files.data), *flags, "--out", "model.rw"])


def next_step(what: str, command: str | None) -> list[Block]:
    """Return the blocks that say how to train a model on all the data."""
    if command is None:
        return [f"To use {what}, fit it on all your data in Python."]
    return [f"To train {what} on all your data:", Code(command)]


def _words(name: str, value: Any) -> list[str]:
    if name in ("set", "forecast"):  # whose flags are repeated
        texts = [f"{key}={each}" for key, each in value.items()] if name == "set" else value
        return [word for text in texts for word in (flag_of(name), text)]
    if isinstance(value, bool):
        return [flag_of(name if value else f"no_{name}")]
    if isinstance(value, Mapping):
        value = [f"{key}={each:.12g}" for key, each in value.items()]
    if isinstance(value, list):
        value = ",".join(value)
    return [flag_of(name), f"{value:.12g}" if isinstance(value, float) else str(value)]
