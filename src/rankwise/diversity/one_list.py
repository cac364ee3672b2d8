"""Diversifying one list that is given as arrays, as inside a request."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.limits import require_list_length
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Array, Positions
from rankwise.data.catalogue.distances import COSINE, VECTORS, Space, unit_rows
from rankwise.diversity.batch import Batch, Tastes
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.methods import reranker_named


def diversify_list(
    scores: Array | Sequence[float],
    items: Array | Sequence[Any],
    n: int = 20,
    *,
    method: str = "msd",
    strength: float,
    gain_of: str | None = None,
    scale: float | None = None,
    history: Array | Sequence[Any] | None = None,
) -> Positions:
    """Return the positions of a diverse top n, for one list in any order.

    Args:
        scores: Each candidate's score.
        items: Each candidate's vector, or its tags. Distances are cosine.
        n: How many to pick.
        method: The name of a re-ranker.
        strength, gain_of, scale: As for `Diversified`.
        history: The vectors or tags of the items that the user liked.

    >>> diversify_list([0.8, 0.9, 0.7], [["jazz"], ["jazz"], ["folk"]], 2, strength=0.5).tolist()
    [1, 2]
    """
    reranker = reranker_named(method)
    goal = DiversityGoal(require_list_length(n), strength, gain_of=gain_of, scale=scale)
    reranker.check(goal)
    values = _finite(scores, "scores", 1, np.float64)
    if len(values) != len(items):
        raise InputError(f"There are {len(values):,} scores, but {len(items):,} items.")
    liked = [] if history is None else history
    space = _space_of_list([*items, *liked] if len(liked) else items)
    tastes = Tastes(
        space, np.array([0, len(liked)]), np.arange(len(liked), dtype="i4") + len(items)
    )
    order, picks = np.argsort(-values, kind="stable"), np.arange(min(n, len(values)))
    if strength:
        lists = np.array([0, len(values)]), order.astype(np.int32), values[order]
        pinned, scales = np.zeros(1, np.int64), np.array([scale or 0], np.float64)
        batch = Batch(space, *lists, pinned, scales, np.array([0, len(picks)]), picks)
        reranker.pick(batch, float(strength), goal, tastes)
    return order[picks]


def _space_of_list(items: Array | Sequence[Any]) -> Space:
    no_offsets, no_tags = np.zeros(1, np.int64), np.zeros(0, np.int32)
    if (lists := _tag_lists(items)) is None:
        unit = unit_rows(_finite(items, "vectors", 2, np.float32))
        return Space(VECTORS, np.asarray(unit.any(axis=1)), no_offsets, no_tags, 0, unit)
    codes: dict[str, int] = {}
    tag = [codes.setdefault(name, len(codes)) for tags in lists for name in tags]
    lengths, dense = np.array([len(tags) for tags in lists], np.int64), np.zeros((0, 0), "f4")
    return Space(COSINE, lengths > 0, offsets_of(lengths), np.array(tag, "i4"), len(codes), dense)


def _tag_lists(items: Array | Sequence[Any]) -> list[list[str]] | None:
    """Return each item's distinct tags, or None if the items are not text."""
    if isinstance(items, np.ndarray) and items.dtype.kind in "biuf":
        return None
    lists = []
    for tags in items:
        names = tags.split("|" if "|" in tags else ",") if isinstance(tags, str) else tags
        names = [] if names is None else list(names) if isinstance(names, Iterable) else [names]
        if not all(isinstance(name, str) for name in names):
            return None
        lists.append(sorted({name.strip() for name in names} - {"", "(no genres listed)"}))
    return lists


def _finite(values: Any, what: str, dimensions: int, dtype: type) -> Array:
    try:
        array: Array = np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be numbers, of one length throughout.") from error
    if array.ndim != dimensions or not np.isfinite(array).all():
        raise InputError(f"The {what} must be a {dimensions}-D array of finite numbers.")
    return array
