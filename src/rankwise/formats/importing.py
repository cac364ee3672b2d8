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

_LIGHTGBM = re.compile(r"tree\nversion=")


def import_model(path: PathLike) -> Ranker:
    """Read a RankLib or LightGBM text model, which is known by how it starts."""
    refusal = ModelFileError(
        f"{path} is not a model file, or is cut off. Give one from rankwise train, or a RankLib "
        "or LightGBM text model."
    )
    try:
        blocks = Source.at(path).blocks()
        start = next(blocks, b"").decode().lstrip()
    except InputError as error:
        raise refusal from error
    if not start.startswith("## ") and not _LIGHTGBM.match(start):
        raise refusal
    system = "RankLib" if start.startswith("## ") else "LightGBM"
    text = start + b"".join(blocks).decode()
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
