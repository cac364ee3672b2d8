"""All the rules of one request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.rule_table import BOOSTS, FILTER, PINS, RuleLike, RuleTable, as_rule_table
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.table import counted
from rankwise.rules.boosts import Boosts
from rankwise.rules.filters import Filters
from rankwise.rules.lines import Lines, first_of
from rankwise.rules.pins import pin_lines
from rankwise.rules.spacing import Spacing
from rankwise.rules.values import Values


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules in the item codes of one catalogue, which `ruled_lists` obeys."""

    catalogue: Ids
    filters: Filters
    keep_seen: bool = False
    spacing: Spacing | None = None
    boosts: Boosts | None = None
    pins: Lines | None = None
    values: Values | None = None

    @classmethod
    def of(
        cls,
        catalogue: Ids,
        items: Items | None = None,
        *,
        only: RuleLike = None,
        exclude: RuleLike = None,
        exclude_tags: Sequence[str] | str = (),
        keep_seen: bool = False,
        max_per_group: int | None = None,
        min_distance: float | None = None,
        boost: RuleLike = None,
        pin: RuleLike = None,
        value: str | None = None,
        budget: float | None = None,
        for_users: bool = True,
    ) -> Self:
        """Check the rules against each other, and warn of every id that cannot be listed.

        Args:
            catalogue: The items that can be listed.
            items: Their tags, vectors and groups.
            only, exclude: Items to keep to, and items never to list: ids, or a frame in which a
                row with a user holds for that user alone.
            exclude_tags: Never list an item with one of these tags.
            keep_seen: List what the user has already seen, too.
            max_per_group: The most items from one group in a list.
            min_distance: The least distance between two items of a list.
            boost: A dict of each item's amount, or rows of item or tag, amount and perhaps user.
            pin: A dict of each item's position from 1, or rows of item, position and perhaps user.
            value: A column of the items, such as their margin. Lists go by chance × value.
            budget: The share of its expected accuracy that a list may give up for value.
            for_users: The lists are users'. If they are for queries or items, no line may name one.

        >>> Rules.of(Ids.of(["a", "b"]), exclude=["a"]).filters.allowed.tolist()
        [False, True]
        """
        if items is not None and (
            len(exclude_tags) or max_per_group or min_distance or value or boost is not None
        ):
            items = items.aligned(catalogue)
        only = _table(only, FILTER, "--only", for_users)
        exclude = _table(exclude, FILTER, "--exclude", for_users)
        boost = _table(boost, BOOSTS, "--boost", for_users)
        pin = _table(pin, PINS, "--pin", for_users)
        filters = Filters.of(catalogue, items, only, exclude, exclude_tags)
        boosts = None if boost is None else Boosts.of(catalogue, items, boost)
        pins = None if pin is None else pin_lines(catalogue, pin)
        if boosts is not None and filters.any_given:
            filters.warn_of_bans("--boost", boosts.items.keep(boosts.items.value > 0), catalogue)
        if pins is not None and filters.any_given:
            filters.warn_of_bans("--pin", pins, catalogue)
        spacing = Spacing.of(items, max_per_group, min_distance)
        values = Values.of(items, value, budget)
        return cls(catalogue, filters, keep_seen, spacing, boosts, pins, values)

    @property
    def any_given(self) -> bool:
        """Whether the lists may differ from the model's own."""
        others = (self.spacing, self.boosts, self.pins, self.values)
        return self.keep_seen or self.filters.any_given or any(rule is not None for rule in others)

    def review(self, n: int, queries: Ids, known: Sequence[Ids] = ()) -> None:
        """Warn of lines that can have no effect, and of lists that --only leaves empty.

        Args:
            n: The length of the lists, past which a pin is not shown.
            queries: The users or queries that the lists are for.
            known: The users or queries that there are. A line for any other is named.
        """
        if self.pins is not None and (late := self.pins.value > n).any():
            names = self.catalogue.text.gather(np.unique(self.pins.code[late])).to_list()
            warn(f"--pin has places past the end of -n {n}, which are ignored: {first_of(names)}.")
        only = self.filters.only
        if only is not None and len(only.code) and not len(only.code[only.shared]):
            names = queries.text.filter(only.users_among(queries) < 0).to_list()
            if names:
                lists = counted(len(names), "list")
                warn(f"--only has no line for {first_of(names)}, which leaves {lists} empty.")
        rules = {
            "--only": self.filters.only,
            "--exclude": self.filters.exclude,
            "--boost": None if self.boosts is None else self.boosts.items,
            "--pin": self.pins,
        }
        for flag, lines in rules.items():
            if known and lines is not None and lines.users is not None:
                unknown = np.all([ids.find(lines.users) < 0 for ids in known], axis=0)
                if unknown.any():
                    names = lines.users.text.filter(unknown).to_list()
                    whom = counted(len(names), "unknown id")
                    warn(f"{flag} has lines for {whom} of users or queries: {first_of(names)}.")


def _table(given: RuleLike, kind: Kind, flag: str, for_users: bool) -> RuleTable | None:
    """A user's id may well be a query's or an item's too, and then a line would go astray."""
    table = None if given is None else as_rule_table(given, kind)
    if table is not None and table.by_person and table.users is not None and not for_users:
        raise InputError(
            f"{flag} has lines for users, and these lists are not for users. If that column holds "
            "the queries, or for similar the items, call it query. Or give one user's lines alone."
        )
    return table
