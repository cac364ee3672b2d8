"""Diversifying one list that is given as arrays, as inside a request."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.limits import require_list_length
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Array, Positions
from rankwise.data.distances import COSINE, VECTORS, Space, unit_rows
from rankwise.diversity.aspects import Past
from rankwise.diversity.methods import check_aim, reranker_named
from rankwise.diversity.reranking import pick


def diversify_list(
    scores: Array | Sequence[float],
    items: Array | Sequence[Any],
    n: int = 20,
    *,
    method: str = "msd",
    strength: float,
    history: Array | Sequence[Any] | None = None,
) -> Positions:
    """Return the positions of a diverse top n, for one list in any order.

    `items` holds each candidate's vector, or its tags. `history` holds the same for the items
    that the user liked. Distances are cosine.

    >>> diversify_list([0.8, 0.9, 0.7], [["jazz"], ["jazz"], ["folk"]], 2, strength=0.5).tolist()
    [1, 2]
    """
    check_aim(reranker_named(method), strength, None, None)
    values = _finite(scores, "scores", 1, np.float64)
    if len(values) != len(items):
        raise InputError(f"There are {len(values):,} scores, but {len(items):,} items.")
    liked = [] if history is None else history
    space = _space_of_list([*items, *liked] if len(liked) else items)
    past = Past(space, np.array([0, len(liked)]), np.arange(len(liked), dtype="i4") + len(items))
    order, whole = np.argsort(-values, kind="stable"), np.array([0, len(values)])
    n = require_list_length(n)
    return order[pick(space, whole, order, values[order], method, strength, n, past)]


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
