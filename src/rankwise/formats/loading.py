"""Opening a model file."""

from importlib import import_module

import polars as pl

from rankwise.core.errors import ModelFileError, RankwiseError
from rankwise.core.types import PathLike
from rankwise.io.container import is_container, read_container
from rankwise.model.base import Model
from rankwise.model.state import decode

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
