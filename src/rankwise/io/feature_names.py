"""Names for a LETOR file's numbered features."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from rankwise.core.errors import InputError
from rankwise.core.types import PathLike
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.tables.documents import require_dense_size
from rankwise.io.source import Source
from rankwise.io.style import Style

FeatureNames: TypeAlias = PathLike | Sequence[str] | Mapping[int, str] | None


def with_names(documents: Documents, names: FeatureNames) -> Documents:
    """Name the features. One that is named but never appears is 0, like any absent feature.

    A plain list starts at feature 1, or at 0 if the documents have a feature 0.
    """
    if names is None:
        return documents
    present = documents.features.numbers or []
    origin = "feature_names"
    if isinstance(names, str | os.PathLike):
        origin, names = str(names), _read(Source.at(names, Style.of().encoding))
    if not isinstance(names, Mapping):
        names = dict(enumerate(names, min(1, *present)))
    numbers = sorted({*present, *names})
    require_dense_size(origin, len(documents.item), len(numbers))
    spelt = [str(names.get(number, number)) for number in numbers]
    if len(set(spelt)) < len(spelt):
        raise InputError(f"{origin} gives two features the same name. Make each one distinct.")
    widened = documents.with_features(Features.numbered(numbers))
    return replace(widened, values=widened.stored, features=Features(spelt, numbers))


def _read(source: Source) -> list[str] | dict[int, str]:
    """Each line holds a name, or each holds a number and then a name."""
    lines = [line.strip() for line in b"".join(source.blocks()).decode().split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not lines:
        raise InputError(f"{source.name} is empty. Give one feature name a line.")
    found = [re.fullmatch(r"([0-9]{1,19})\s*[\s:,=]\s*(.+)", line) for line in lines]
    return {int(match[1]): match[2] for match in found if match} if all(found) else lines
