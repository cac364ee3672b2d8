"""Choosing what to hold out."""

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.ragged import group_by_row, place_in_row
from rankwise.core.types import Codes, Mask


def held_out_count(total: int, share: float, what: str) -> int:
    """Return how many to hold out, leaving at least one on each side."""
    if not 0 < share < 1:
        raise SettingError(f"The test share must lie between 0 and 1, such as 0.2, not {share}.")
    if total < 2:
        raise InputError(f"A split needs at least two {what}, and there are {total}.")
    return min(max(round(total * share), 1), total - 1)


def held_out_queries(total: int, share: float, seed: int) -> Mask:
    held = np.zeros(total, np.bool_)
    count = held_out_count(total, share, "queries")
    held[np.random.default_rng(seed).permutation(total)[:count]] = True
    return held


def held_out_rows(
    user: Codes, time: pl.Series | None, share: float, *, by: str, per_user: bool, seed: int
) -> Mask:
    """Mark the test rows. Among equal times, the later row is the later one."""
    require_choice("way to split", by, ["random", "time"])
    count = held_out_count(len(user), share, "rows")
    if by == "random":
        order = np.random.default_rng(seed).permutation(len(user))
    elif time is None:
        raise InputError("A split by time needs a time column. Name it with --columns time=NAME.")
    else:
        order = np.argsort(time.to_physical().to_numpy(), kind="stable")

    held = np.zeros(len(user), np.bool_)
    if not per_user:
        held[order[-count:]] = True
        return held
    offsets, grouped = group_by_row(user[order], int(user.max()) + 1)
    lengths = np.diff(offsets)
    kept = np.maximum(lengths - np.maximum(np.round(lengths * share), 1), 1)
    held[order[grouped]] = place_in_row(offsets) >= np.repeat(kept, lengths)
    return held


def fold_of_each(count: int, folds: int, seed: int) -> Codes:
    """Deal `count` things at random into folds of equal size."""
    return (np.random.default_rng(seed).permutation(count) % folds).astype(np.int32)
