"""Reading the rankers of other systems."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from rankwise.core.errors import InputError, ModelFileError
from rankwise.core.types import PathLike
from rankwise.formats.lightgbm import read_lightgbm
from rankwise.formats.ranklib import read_ranklib
from rankwise.formats.xgboost import read_xgboost
from rankwise.io.source import Source
from rankwise.rankers import Ranker


class _System(NamedTuple):
    """How a system's model files start, and their reader."""

    start: bytes
    read: Callable[[str], Ranker]


_SYSTEMS = {
    "RankLib": _System(rb"## ", read_ranklib),
    "LightGBM": _System(rb"tree\nversion=", read_lightgbm),
    "XGBoost": _System(
        rb'\{\s*("version"\s*:\s*\[[^]]*\]\s*,\s*)?"learner"\s*:\s*\{|\[\s*"?\s*\{\s*\\?"nodeid',
        read_xgboost,
    ),
}
_BINARY_XGBOOST = b"{L\0\0\0\0"
_DAMAGED = ParseError, ValueError, LookupError, TypeError, ArithmeticError, AttributeError


def system_of(path: PathLike) -> str | None:
    """Return RankLib, LightGBM or XGBoost for one of their text models, known by how it starts."""
    try:
        start = next(Source.at(path).blocks(), b"").lstrip()
    except InputError:
        return None
    return next((name for name, system in _SYSTEMS.items() if re.match(system.start, start)), None)


def import_model(path: PathLike) -> Ranker:
    """Return the ranker in another system's model file, or say why it cannot be used."""
    system = system_of(path)
    if system is None:
        raise _not_a_model(path)
    text = b"".join(Source.at(path).blocks()).decode().lstrip()
    try:
        return _SYSTEMS[system].read(text)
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
