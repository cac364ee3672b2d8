"""Opening a model file."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from rankwise.core.errors import ModelFileError, RankwiseError, SettingError
from rankwise.core.stored import Stored
from rankwise.core.types import PathLike
from rankwise.io.container import FORMAT_VERSION, is_container, read_container
from rankwise.model.base import Model
from rankwise.model.state import Lift, decode, kinds_in, unchanged
from rankwise.pipeline.pipeline import pipeline_of

if TYPE_CHECKING:
    from rankwise.rankers import Ranker
    from rankwise.sources import Recommender
    from rankwise.text import TextSearch

# Importing one of these registers every kind of part that its models store.
_MODEL_PACKAGES = [
    "sources",
    "stack",
    "rankers",
    "diversity",
    "stack.fitting",
    "text",
    "forecast",
    "research.printed_step",
    "research.thesis",
    "formats.migrations",
]

_MALFORMED = (
    RankwiseError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RecursionError,
    pl.exceptions.PolarsError,
)


def load(path: PathLike, *, threads: int | None = None, mapped: bool = False) -> Model:
    """Open a model file, or a RankLib or LightGBM text model. Opening one runs no code.

    Args:
        path: The file.
        threads: How many threads the model may use. By default, all cores.
        mapped: Map the arrays instead of copying them, so that processes share their memory.
            Nothing may then write to the file while the model is in use.
    """
    if not is_container(path):
        from rankwise.formats.importing import import_model

        return import_model(path).use_threads(threads)
    description, arrays, stored_format = read_container(path, mapped=mapped)
    try:
        _import_what_is_stored(description)
        model = decode(description, arrays, _lift_from(stored_format))
    except _MALFORMED as error:
        raise ModelFileError(f"{path} is not a sound model file: {error}") from error
    if not isinstance(model, Model) or not model.is_fitted:
        raise ModelFileError(f"{path} holds no fitted model.")
    return model.use_threads(threads)


def _import_what_is_stored(description: Any) -> None:
    """Imports are most of a short command's time, so stop once every kind of part is known."""
    kinds = kinds_in(description)
    for package in _MODEL_PACKAGES:
        if not kinds <= Stored.kinds.keys():
            import_module(f"rankwise.{package}")


def _lift_from(stored_format: int) -> Lift:
    if stored_format == FORMAT_VERSION:
        return unchanged
    from rankwise.formats.migrations import lift

    return partial(lift, stored_format=stored_format)


def holds_model(path: PathLike) -> bool:
    """Whether `load` would try to open this file, whole or not."""
    from rankwise.formats.importing import system_of

    return is_container(path) or system_of(path) is not None


def ranking_model(model: Model) -> "Ranker | Recommender | TextSearch":
    """Return the part of a model that ranks, which is all of it but a forecaster."""
    inner = model if pipeline_of(model).forecaster is None else cast(Any, model).model_
    if inner is None:
        raise SettingError(
            "This model forecasts another system's runs, and has no lists of its own. "
            "Use it with rankwise forecast."
        )
    return cast("Ranker | Recommender | TextSearch", inner)


def describe(model: Model) -> dict[str, Any]:
    """Return the summary of the model that ranks, and then that of its forecaster."""
    pipeline = pipeline_of(model)
    if pipeline.forecaster is None or pipeline.stage.serves == "runs":
        return model.summary()
    own = model.summary()
    forecaster = {"forecaster": own.pop("settings")} | {k: own[k] for k in list(own)[1:]}
    return ranking_model(model).summary() | forecaster
