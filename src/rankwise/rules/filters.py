"""Which items a list may hold: --only, --exclude, --exclude-tag, and none that is retired."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.types import Array, Codes, Mask
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.rule_table import RuleTable
from rankwise.data.tables.table import counted
from rankwise.rules.described import folded, retired_among, tags_of
from rankwise.rules.lines import Lines, item_lines


@dataclass(frozen=True, eq=False)
class Filters:
    """The filters in a model's item codes.

    A user keeps to their own lines in `only` and those for everyone. With neither, to nothing.

    Attributes:
        size: The number of items in the catalogue.
        tagged: Marks the items that have an excluded tag.
        shared_only: Marks the items that `only` has for everyone.
        retired: Marks the items that are not available.
    """

    size: int
    only: Lines | None = None
    exclude: Lines | None = None
    tagged: Mask | None = None
    shared_only: Mask | None = None
    retired: Mask | None = None

    @staticmethod
    def of(
        catalogue: Ids,
        items: Items | None,
        only: RuleTable | None,
        exclude: RuleTable | None,
        exclude_tags: Sequence[str] | str,
    ) -> "Filters":
        kept = banned = shared_only = None
        if only is not None:
            kept = item_lines(only, catalogue, "--only", only.allowing())
            shared_only = np.zeros(len(catalogue), np.bool_)
            shared_only[kept.code[kept.shared]] = True
        if exclude is not None:
            banned = item_lines(exclude, catalogue, "--exclude", exclude.banning(), loosely=True)
        tags = [exclude_tags] if isinstance(exclude_tags, str) else list(exclude_tags)
        tagged = _having(items, tags) if tags else None
        retired = None if items is None else retired_among(items, catalogue)
        filters = Filters(len(catalogue), kept, banned, tagged, shared_only, retired)
        if kept is not None:
            filters._warn_if_nothing_is_left(kept)
        return filters

    @property
    def any_given(self) -> bool:
        return self.only is not None or self._has_bans

    @property
    def _has_bans(self) -> bool:
        return self.exclude is not None or self.tagged is not None or self.retired is not None

    @cached_property
    def unbanned(self) -> Mask:
        """Mark the items that are not excluded for everyone."""
        marked = np.ones(self.size, np.bool_) if self.tagged is None else ~self.tagged
        if self.retired is not None:
            marked &= ~self.retired
        if self.exclude is not None:
            marked[self.exclude.code[self.exclude.shared]] = False
        return marked

    @cached_property
    def allowed(self) -> Mask:
        """Mark the items that a user with no lines of their own may be shown."""
        return self.unbanned if self.shared_only is None else self.unbanned & self.shared_only

    def banned_by(self, queries: Ids | None, row: Array, item: Codes) -> dict[str, Mask]:
        """Mark, for each filter's flag, the pairs that it bans. Row -1 stands for every query."""

        def users_in(lines: Lines) -> Array:
            known = np.zeros(0, np.int32) if queries is None else lines.users_among(queries)
            return np.append(known, -1)[row]

        bans = {}
        if self.exclude is not None:
            own = self.exclude.own_value(users_in(self.exclude), item) > 0
            bans["--exclude"] = own | np.isin(item, self.exclude.code[self.exclude.shared])
        if self.tagged is not None:
            bans["--exclude-tag"] = self.tagged[item]
        if self.retired is not None:
            bans["its availability"] = self.retired[item]
        if self.only is not None and self.shared_only is not None:
            own = self.only.own_value(users_in(self.only), item) > 0
            bans["--only"] = ~self.shared_only[item] & ~own
        return bans

    def warn_of_bans(self, flag: str, lines: Lines, catalogue: Ids) -> None:
        """Say which of another rule's lines a filter overrides."""
        for other, banned in self.banned_by(lines.users, lines.user, lines.code).items():
            if banned.any():
                _warn_of_ban(flag, other, lines, banned, catalogue)
        if self.exclude is not None and self.exclude.users is not None:
            own = (self.exclude.user >= 0) & np.isin(self.exclude.code, lines.code[lines.shared])
            if own.any():
                _warn_of_ban(flag, "--exclude", self.exclude, own, catalogue)

    def _warn_if_nothing_is_left(self, only: Lines) -> None:
        if not len(only.code):
            warn("--only allows no item that can be listed, so every list is empty.")
        elif self._has_bans:
            bans = self.banned_by(only.users, only.user, only.code)
            if np.any(list(bans.values()), axis=0).all():
                flags = " and ".join(flag for flag, banned in bans.items() if banned.any())
                warn(f"Every item of --only is ruled out by {flags}, so nothing is left to list.")


def _warn_of_ban(flag: str, ban: str, lines: Lines, banned: Mask, catalogue: Ids) -> None:
    line, more = int(banned.argmax()), int(banned.sum()) - 1
    item = f"{catalogue.text[int(lines.code[line])]}{lines.whose(line)}"
    others = f", here and in {counted(more, 'other line')}" if more else ""
    warn(f"{flag} names {item}, which {ban} rules out. The ban wins{others}.")


def _having(items: Items | None, wanted: list[str]) -> Mask:
    tags = tags_of(items, "exclude")
    codes = tags.names.find(list(map(folded, wanted)))
    if codes.min() < 0:
        assert items is not None and items.tags is not None
        tag, known = wanted[codes.argmin()], ", ".join(items.tags.names.text.head(30))
        raise SettingError(f"No item has the tag {tag!r}. The tags include: {known}.")
    return tags.having(codes)
