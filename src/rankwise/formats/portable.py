"""What the exports share: a ranker as plain trees or plain weights, in single precision."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.limits import MAX_FEATURES
from rankwise.core.progress import note
from rankwise.core.types import Array, Doubles, Mask, Singles
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import some
from rankwise.rankers.base import Ranker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.trees import Trees

T = TypeVar("T")

_DEEPEST = 200  # the systems' parsers recurse, and JSON readers refuse deep nesting
LARGEST = np.finfo(np.float32).max


class Request(NamedTuple):
    """What an export is asked for. See `export`."""

    to: str
    name: str
    version: tuple[int, ...] | None = None
    missing_as_zero: bool = False


class Linear(NamedTuple):
    """The score is Σ weight·(x − mean)/deviation, plus a constant. Constant features are gone."""

    column: Array
    names: list[str]
    weight: Doubles
    mean: Doubles
    deviation: Doubles


def linear_of(
    model: LinearRanker, system: str, request: Request, *, has_missing: bool = False
) -> Linear:
    """Return a linear model's terms, or refuse one that `system` cannot hold."""
    scaling = model.scaling_
    if scaling.compressed.any():
        raise SettingError(
            f"This model puts {names_of(model, scaling.compressed)} on a log scale, which has no "
            f"form in {system}. Train with --set scaling=linear, or export lambdamart."
        )
    if not has_missing:
        require_no_gaps(model, scaling.had_missing & (scaling.scale > 0), system, request)
    column = np.flatnonzero(scaling.scale > 0)
    if not len(column):
        raise SettingError("No feature varied in training, so this model has nothing to export.")
    names = [model.features_.names[at] for at in column]
    parts = model.weights_[column], scaling.mean[column], 1 / scaling.scale[column]
    return Linear(column, names, *parts)


def fold_trees(
    trees: Trees, leaf: Callable[[int], T], split: Callable[[int, int, T, T], T]
) -> list[T]:
    """Build each tree from `leaf(node)` and `split(node, depth, left, right)`."""
    left = trees.left.tolist()

    def build(node: int, depth: int) -> T:
        if left[node] == node:
            return leaf(node)
        if depth == _DEEPEST:
            raise SettingError(f"A tree is over {_DEEPEST} levels deep. Train with fewer leaves.")
        return split(node, depth, build(left[node], depth + 1), build(left[node] + 1, depth + 1))

    return [build(root, 0) for root in trees.offsets[:-1].tolist()]


def strict_bounds(trees: Trees) -> Singles:
    """Return the next float32 above each threshold, at which < gives the same answers as ≤."""
    with np.errstate(over="ignore"):
        return finite(np.nextafter(trees.threshold, np.float32(np.inf)))


class Matrix(NamedTuple):
    """Where each feature goes in another tool's matrix, and that matrix's names if it has any."""

    column: Array
    width: int
    names: list[str] | None


def matrix_for(features: Features, system: str, forbidden: str) -> Matrix:
    """Lay the features out for a tool that takes a matrix. `forbidden` is a class of characters.

    Nameless LETOR features keep their places, as scikit-learn's reader of such files gives them.
    """
    if features.numbers and features.nameless and features.numbers[-1] < MAX_FEATURES:
        column = np.array(features.numbers) - min(features.numbers[0], 1)
        return Matrix(column, int(column[-1]) + 1, None)
    names = [re.sub(forbidden, "_", name) or "_" for name in features.names]
    if len(set(names)) < len(names):
        raise SettingError(
            f"Two features have the same name once it is spelt as {system} allows. Rename one."
        )
    note(f"Give {system} its columns in this order: {some(names)}.")
    return Matrix(np.arange(len(names)), len(names), names)


def finite(thresholds: Singles) -> Singles:
    """Cap the infinite threshold of a split on whether a value is missing, for JSON's sake."""
    return np.clip(thresholds, -LARGEST, LARGEST)


def single(number: float | np.floating) -> float:
    """Return the shortest decimal that reads back as the same float32.

    >>> single(np.float32(0.1)), float(np.float32(0.1))
    (0.1, 0.10000000149011612)
    """
    short = float(str(np.float32(number)))
    return short if abs(short) <= float(LARGEST) else float(number)


def require_no_gaps(model: Ranker, gaps: Mask, system: str, request: Request) -> None:
    """Refuse an export to a system that reads a missing value as 0, if the model does not."""
    if gaps.any() and not request.missing_as_zero:
        raise SettingError(
            f"{system} reads a missing value as 0, and this model does not, so it would rank "
            f"wrongly where these are missing: {names_of(model, gaps)}. Train with 0 in the empty "
            "cells, or if none is ever missing there, give --missing-as-zero."
        )


def names_of(model: Ranker, columns: Mask) -> str:
    """List the marked features, for a message."""
    return some([model.features_.names[at] for at in np.flatnonzero(columns)])
