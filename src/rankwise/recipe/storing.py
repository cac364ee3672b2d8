"""What of a recipe goes into a model file, and what may be taken from one.

A model file may come from anywhere, so its recipe is only data. It holds plain values and the
paths of local files. An address, which could hold a password or be connected to, is never kept.
"""

import glob
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.core.types import PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import overlaid, with_more
from rankwise.io.atomic import is_stream
from rankwise.io.datasets import DATASETS, fetch_dataset
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.recipe.declaring import as_list
from rankwise.recipe.settings import FILES, SETTINGS, Recipe, checked

_FOLDER_MODEL = "vectors:"
_OTHER_ITEMS = "other items"


class Unrecorded:
    """Stands for an input that came from no lasting file, such as a frame or a pipe."""


def to_store(recipe: Recipe) -> dict[str, Any]:
    """Return the values to keep in a model file, with paths that hold from any folder."""
    values = with_paths(_storable(recipe.given), _lasting)
    plain = {name: value for name, value in _only_paths(values).items() if is_plain(value)}
    return dict.fromkeys(sorted(values.keys() & FILES)) | plain


def from_store(stored: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the values that a model file may be trusted with."""
    return with_paths(checked(_only_paths(_storable(stored or {}))), local_path)


def other_items(items: Items | None, model: Model) -> dict[str, Items]:
    """Return the items that a model leaves out, for a later log once their file is gone."""
    own = pipeline_of(model).stage.items
    if items is None or own is None or items.matrix is not None:
        return {}
    others = np.flatnonzero(own.ids.find(items.ids) < 0)
    return {_OTHER_ITEMS: items.aligned(items.ids.take(others))} if len(others) else {}


def all_items_of(model: Model) -> Items | None:
    """Return the items that a model's training was given."""
    own: Items | None = pipeline_of(model).stage.items
    others = (model.recipe_ or {}).get(_OTHER_ITEMS)
    if own is None or not isinstance(others, Items):
        return own
    ids = with_more(own.ids, others.ids)
    return overlaid(own.aligned(ids), others.aligned(ids), own.ids.find(ids) < 0)


def with_paths(values: Mapping[str, Any], change: Callable[[PathLike], Any]) -> dict[str, Any]:
    """Return the values with each path changed."""

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, str | os.PathLike) else value

    found = dict(values)
    for name in found.keys() & FILES:
        value = found[name]
        found[name] = list(map(changed, value)) if isinstance(value, list) else changed(value)
    model = found.get("model")
    if isinstance(model, str) and model.startswith(_FOLDER_MODEL):
        folder = change(model.removeprefix(_FOLDER_MODEL))
        found["model"] = _FOLDER_MODEL + folder if isinstance(folder, str) else folder
    return found


def is_plain(value: Any) -> bool:
    """Whether TOML can hold a value."""
    if isinstance(value, dict | list | tuple):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | np.number | np.bool_)


def _storable(values: Mapping[str, Any]) -> dict[str, Any]:
    kept = {"inferred", *(name for name, setting in SETTINGS.items() if setting.stored)}
    return {name: value for name, value in values.items() if name in kept}


def _only_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """A dict of columns is plain too, but it is data, and no record of where that came from."""
    files = values.keys() & FILES
    others = [name for name in files if not all(isinstance(p, str) for p in as_list(values[name]))]
    return {**values, **dict.fromkeys(others, Unrecorded())}


def _lasting(path: PathLike) -> str | Unrecorded:
    if path in DATASETS and not Path(path).is_file():
        path = fetch_dataset(str(path)).items  # the training has put it in the cache
    found = Path(path).exists() or next(glob.iglob(str(path)), None)  # noqa: PTH207
    return str(Path(path).absolute()) if found and not is_stream(Path(path)) else Unrecorded()


def local_path(path: PathLike) -> str | Unrecorded:
    """Only a whole path is neither an address, a host's share, nor the name of a download."""
    text = str(path)
    is_share = text.replace("\\", "/").startswith("//")
    is_local = Path(text).is_absolute() and not is_share and "://" not in text
    return text if is_local else Unrecorded()
