"""Opening a model file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import polars as pl

from rankwise.core.errors import ModelFileError, RankwiseError, SettingError
from rankwise.core.types import PathLike
from rankwise.io.container import is_container, read_container
from rankwise.model.base import Model
from rankwise.model.state import decode

if TYPE_CHECKING:
    from rankwise.rankers import Ranker
    from rankwise.recommenders import Recommender

# Importing one of these registers every kind of part that its models store.
_MODEL_PACKAGES = ["rankers", "recommenders", "diversity", "forecast"]

_MALFORMED = (
    RankwiseError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RecursionError,
    pl.exceptions.PolarsError,
)


def load(path: PathLike, *, threads: int | None = None) -> Model:
    """Open a model file, or a RankLib or LightGBM text model. Opening one runs no code."""
    if not is_container(path):
        from rankwise.formats.importing import import_model

        return import_model(path).use_threads(threads)
    description, arrays = read_container(path)
    for package in _MODEL_PACKAGES:
        import_module(f"rankwise.{package}")
    try:
        model = decode(description, arrays)
    except _MALFORMED as error:
        raise ModelFileError(f"{path} is not a sound model file: {error}") from error
    if not isinstance(model, Model) or not model.is_fitted:
        raise ModelFileError(f"{path} holds no fitted model.")
    return model.use_threads(threads)


def holds_model(path: PathLike) -> bool:
    """Whether `load` would try to open this file, whole or not."""
    from rankwise.formats.importing import system_of

    return is_container(path) or system_of(path) is not None


def ranking_model(model: Model) -> "Ranker | Recommender":
    """Return the part of a model that ranks, which is all of it but a forecaster."""
    from rankwise.forecast import Forecaster

    inner: Any = model.model_ if isinstance(model, Forecaster) else model
    if inner is None:
        raise SettingError(
            "This model forecasts another system's runs, and has no lists of its own. "
            "Use it with rankwise forecast."
        )
    return inner  # type: ignore[no-any-return]


def describe(model: Model) -> dict[str, Any]:
    """Return the summary of the model that ranks, and then that of its forecaster."""
    from rankwise.forecast import Forecaster

    if not isinstance(model, Forecaster) or model.model_ is None:
        return model.summary()
    own = model.summary()
    forecaster = {"forecaster": own.pop("settings")} | {k: own[k] for k in list(own)[1:]}
    return model.model_.summary() | forecaster
