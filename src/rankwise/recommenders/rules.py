"""A shop's rules about what a list may hold. They act before the top N is cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.ragged import group_by_row, place_in_row, row_of_each
from rankwise.core.types import Array, Codes, Mask
from rankwise.data.coerce import as_ids
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.items import Items
from rankwise.data.run import Run
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.selection import Barred

_MOST_ENTRIES = 2**22
_CHECK_IDS = "Check that --items has the same ids as the training data."


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules in a model's item codes. `group` is -1 for an item that belongs to none."""

    allowed: Mask
    keep_seen: bool = False
    group: Codes | None = None
    max_per_group: int = 0

    @staticmethod
    def of(
        catalogue: Ids,
        items: Items | None = None,
        *,
        only: "IdsLike | None" = None,
        exclude: "IdsLike | None" = None,
        exclude_tags: Sequence[str] | str = (),
        keep_seen: bool = False,
        max_per_group: int | None = None,
    ) -> "Rules":
        allowed = np.ones(len(catalogue), np.bool_)
        if only is not None:
            allowed = _marked(catalogue, only, "--only")
        if exclude is not None:
            allowed &= ~_marked(catalogue, exclude, "--exclude")
        if tags := [exclude_tags] if isinstance(exclude_tags, str) else list(exclude_tags):
            allowed &= ~_tagged(catalogue, items, tags)
        if max_per_group is None:
            return Rules(allowed, keep_seen)
        if items is None or (groups := items.aligned(catalogue).groups) is None:
            raise InputError("A cap per group needs each item's group: add --items and --group.")
        if groups.is_null().all():
            raise InputError(f"None of the model's items has a group. {_CHECK_IDS}")
        group = Ids.of(groups.drop_nulls()).find(groups)
        return Rules(allowed, keep_seen, group, require_list_length(max_per_group, "max_per_group"))

    def barred(self, histories: Histories) -> Barred:
        offsets = np.zeros_like(histories.offsets) if self.keep_seen else histories.offsets
        return Barred(offsets, histories.item, self.allowed)

    def capped(self, top: Callable[[Array, int], Run], users: int, n: int) -> Run:
        """Apply the cap to `top(rows, depth)`, looking deeper where it leaves a list short."""
        rows = np.arange(users)
        if self.group is None or not users:
            return top(rows, n)
        sizes = np.bincount(self.group[self.allowed] + 1, minlength=1)
        n = max(min(n, int(sizes[0] + np.minimum(sizes[1:], self.max_per_group).sum())), 1)
        waiting, finished, parts = [(rows, 2 * n)], [], []
        while waiting:
            rows, depth = waiting.pop()
            if len(rows) > 1 and len(rows) * depth > _MOST_ENTRIES:
                waiting += [(half, depth) for half in np.array_split(rows, 2)]
                continue
            deep = top(rows, depth)
            run = deep.keep(self._within_cap(deep, self.group)).top(n)
            done = (run.lengths == n) | (deep.lengths < depth)
            finished.append(rows[done])
            parts.append(run.take(np.flatnonzero(done)))
            if not done.all():
                waiting.append((rows[~done], 4 * depth))
        return Run.concat(parts).take(np.argsort(np.concatenate(finished)))

    def _within_cap(self, run: Run, groups: Codes) -> Mask:
        group = groups[run.item]
        pairs = row_of_each(run.offsets) * np.int64(len(groups) + 1) + group
        distinct, pair = np.unique(pairs, return_inverse=True)
        offsets, order = group_by_row(pair, len(distinct))
        keep: Mask = group < 0
        keep[order] |= place_in_row(offsets) < self.max_per_group
        return keep


def _marked(catalogue: Ids, ids: IdsLike, flag: str) -> Mask:
    codes = catalogue.find(as_ids(ids, "item"))
    if len(codes) and (codes < 0).all():
        warn(f"The model knows none of the items in {flag}.")
    marked = np.zeros(len(catalogue), np.bool_)
    marked[codes[codes >= 0]] = True
    return marked


def _tagged(catalogue: Ids, items: Items | None, wanted: list[str]) -> Mask:
    if items is None or (tags := items.aligned(catalogue).tags) is None:
        raise InputError("Excluding a tag needs the items' tags: add --items.")
    if not len(tags.tag):
        raise InputError(f"None of the model's items has a tag to exclude. {_CHECK_IDS}")
    # Case is ignored, since a ban that silently misses is worse than one that catches "horror".
    names = np.array([name.casefold() for name in tags.names.text.to_list()])
    for tag in wanted:
        if tag.strip().casefold() not in names:
            known = ", ".join(tags.names.text.head(30).to_list())
            raise SettingError(f"No item has the tag {tag!r}. The tags include: {known}.")
    banned = np.isin(names, [tag.strip().casefold() for tag in wanted])
    return tags.having(np.flatnonzero(banned).astype(np.int32))
