"""Reading the rankers of other systems."""

import re
from contextlib import suppress
from xml.etree.ElementTree import ParseError

from rankwise.core.errors import InputError, ModelFileError
from rankwise.core.types import PathLike
from rankwise.formats.lightgbm import read_lightgbm
from rankwise.formats.ranklib import read_ranklib
from rankwise.formats.xgboost import read_xgboost
from rankwise.io.source import Source
from rankwise.rankers import Ranker

_READERS = {"RankLib": read_ranklib, "LightGBM": read_lightgbm, "XGBoost": read_xgboost}
_STARTS = {
    "RankLib": rb"## ",
    "LightGBM": rb"tree\nversion=",
    "XGBoost": rb'\{\s*("version"\s*:\s*\[[^]]*\]\s*,\s*)?"learner"\s*:\s*\{'
    rb'|\[\s*"?\s*\{\s*\\?"nodeid',
}
_BINARY_XGBOOST = b"{L\0\0\0\0"
_DAMAGED = ParseError, ValueError, LookupError, TypeError, ArithmeticError, AttributeError


def system_of(path: PathLike) -> str | None:
    """Return RankLib, LightGBM or XGBoost for one of their text models, known by how it starts."""
    try:
        start = next(Source.at(path).blocks(), b"").lstrip()
    except InputError:
        return None
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start)), None)


def import_model(path: PathLike) -> Ranker:
    """Return the ranker in another system's model file, or say why it cannot be used."""
    system = system_of(path)
    if system is None:
        raise _not_a_model(path)
    text = b"".join(Source.at(path).blocks()).decode().lstrip()
    try:
        return _READERS[system](text)
    except InputError as error:
        raise ModelFileError(f"Cannot use {path}, a model from {system}: {error}.") from error
    except (*_DAMAGED, RecursionError) as error:
        raise ModelFileError(
            f"{path} is a model from {system} that is cut off or damaged. Copy or save it again."
        ) from error


def _not_a_model(path: PathLike) -> ModelFileError:
    with suppress(InputError):
        if Source.at(path).magic.startswith(_BINARY_XGBOOST):
            return ModelFileError(
                f"{path} is in XGBoost's binary form. Save it under a name that ends in .json."
            )
    return ModelFileError(
        f"{path} is not a model file, or is cut off. Give one from rankwise train, a RankLib or "
        "LightGBM text model, or XGBoost's JSON."
    )
