"""Reading the rankers of other systems."""

import re
from xml.etree.ElementTree import ParseError

from rankwise.core.errors import InputError, ModelFileError
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.core.types import PathLike
from rankwise.data.features import Features
from rankwise.formats.ranklib import read_ranklib
from rankwise.io.source import Source
from rankwise.rankers import ImportedTrees, Ranker
from rankwise.rankers.lightgbm_text import parse_lightgbm

_LIGHTGBM = re.compile(rb"tree\nversion=")


def system_of(path: PathLike) -> str | None:
    """Return RankLib or LightGBM for one of their text models, which is known by how it starts."""
    try:
        start = next(Source.at(path).blocks(), b"").lstrip()
    except InputError:
        return None
    return "RankLib" if start.startswith(b"## ") else "LightGBM" if _LIGHTGBM.match(start) else None


def import_model(path: PathLike) -> Ranker:
    if (system := system_of(path)) is None:
        raise ModelFileError(
            f"{path} is not a model file, or is cut off. Give one from rankwise train, or a "
            "RankLib or LightGBM text model."
        )
    text = b"".join(Source.at(path).blocks()).decode().lstrip()
    try:
        return read_ranklib(text) if system == "RankLib" else _read_lightgbm(text)
    except InputError as error:
        raise ModelFileError(f"Cannot use {path}, a {system} model: {error}.") from error
    except (ParseError, ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise ModelFileError(
            f"{path} is a {system} model that is cut off or damaged. Copy or save it again."
        ) from error


def _read_lightgbm(text: str) -> Ranker:
    trees, names, varied = parse_lightgbm(text)
    require(trees.outputs == 1, "it gives a score for each class, and a ranker has one score")
    if names != [f"Column_{at}" for at in range(len(names))]:
        return ImportedTrees.of("LightGBM", Features(names), trees)
    # Given a LETOR file itself, LightGBM keeps an empty column for the absent feature 0.
    first = int(varied[0])
    note(
        f"The LightGBM model has no feature names. Its first column is taken for feature {first}, "
        f"unless the data's own numbers show otherwise. In a table, name it f{first}, and so on."
    )
    features = Features.numbered(list(range(first, first + len(names))))
    return ImportedTrees.of("LightGBM", features, trees, by_position=True)
