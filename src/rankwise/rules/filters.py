"""Which items a list may hold: --only, --exclude, --exclude-tag, and none that is retired."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.types import Array, Codes, Mask
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.rule_table import FILTER, RuleLike, as_rule_table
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
        only: RuleLike,
        exclude: RuleLike,
        exclude_tags: Sequence[str] | str,
    ) -> "Filters":
        kept = banned = shared_only = None
        if only is not None:
            table = as_rule_table(only, FILTER)
            kept = item_lines(table, catalogue, "--only", table.allowing())
            shared_only = _marked(len(catalogue), kept.code[kept.shared])
        if exclude is not None:
            table = as_rule_table(exclude, FILTER)
            banned = item_lines(table, catalogue, "--exclude", table.banning(), loosely=True)
        tags = [exclude_tags] if isinstance(exclude_tags, str) else list(exclude_tags)
        tagged = _having(items, tags) if tags else None
        retired = None if items is None else retired_among(items, catalogue)
        filters = Filters(len(catalogue), kept, banned, tagged, shared_only, retired)
        if kept is not None:
            filters._warn_if_nothing_is_left(kept)
        return filters

    @property
    def any_given(self) -> bool:
        return any(
            rule is not None for rule in (self.only, self.exclude, self.tagged, self.retired)
        )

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
            return
        if self.exclude is None and self.tagged is None and self.retired is None:
            return
        bans = self.banned_by(only.users, only.user, only.code)
        if np.any(list(bans.values()), axis=0).all():
            flags = " and ".join(flag for flag, banned in bans.items() if banned.any())
            warn(f"Every item of --only is ruled out by {flags}, so nothing is left to list.")


def _warn_of_ban(flag: str, ban: str, lines: Lines, banned: Mask, catalogue: Ids) -> None:
    line, more = int(banned.argmax()), int(banned.sum()) - 1
    item = f"{catalogue.text[int(lines.code[line])]}{lines.whose(line)}"
    others = f", here and in {counted(more, 'other line')}" if more else ""
    warn(f"{flag} names {item}, which {ban} rules out. The ban wins{others}.")


def _marked(size: int, codes: Codes) -> Mask:
    marked = np.zeros(size, np.bool_)
    marked[codes] = True
    return marked


def _having(items: Items | None, wanted: list[str]) -> Mask:
    tags, code_of, codes = tags_of(items, "exclude")
    for tag in wanted:
        if folded(tag) not in code_of:
            known = ", ".join(tags.names.text.head(30).to_list())
            raise SettingError(f"No item has the tag {tag!r}. The tags include: {known}.")
    banned = np.isin(codes, [code_of[folded(tag)] for tag in wanted])
    return tags.having(np.flatnonzero(banned).astype(np.int32))
