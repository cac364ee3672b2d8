"""Boosts, which act on places and not on scores, and so mean the same for every model.

An amount a ≥ 0 divides an item's place by 1 + a, and an amount −a multiplies it by 1 + a. The
amounts of all the lines that hold for an item add up.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Array, Codes, Doubles, Mask
from rankwise.data.catalogue.items import Items, Tags
from rankwise.data.ids import Ids
from rankwise.data.rule_table import MAX_BOOST, RuleTable
from rankwise.data.run import BOOSTED, Run
from rankwise.data.tables.table import counted
from rankwise.rules.described import folded, tags_of
from rankwise.rules.lines import Lines, distinct_names, first_of, item_lines


@dataclass(frozen=True, eq=False)
class Boosts:
    """Boosts in a model's codes.

    Attributes:
        shared: Each item's amount for everyone, with that of its tags.
        items, tags: The lines, of which users' own are looked up for each list.
        item_tags: Each item's tags, in the codes of those lines.
    """

    shared: Doubles
    items: Lines
    tags: Lines | None = None
    item_tags: Tags | None = None

    @staticmethod
    def of(catalogue: Ids, items: Items | None, table: RuleTable) -> "Boosts":
        lines = item_lines(table, catalogue, "--boost")
        shared = _for_everyone(lines, catalogue)
        if table.is_tag is None or not table.is_tag.any():
            return Boosts(shared, lines)
        tags = tags_of(items, "boost")
        tag_lines = _tag_lines(table, table.is_tag, tags.names)
        amounts = _for_everyone(tag_lines, tags.names)
        shared += np.bincount(row_of_each(tags.offsets), amounts[tags.tag], len(catalogue))
        return Boosts(shared, lines, tag_lines, tags)

    def reach(self, user: Codes) -> Doubles:
        """Return, for each of these users, a bound on what any item's place is divided by."""
        most = np.full(len(user), self.shared.max(initial=0))
        if self.items.users is not None:
            offsets, at = self.items.own(user)
            own = np.zeros(len(user))
            np.maximum.at(own, row_of_each(offsets), self.items.value[at])
            most += own
        if self.tags is not None and self.tags.users is not None:
            offsets, at = self.tags.own(user)
            most += np.bincount(row_of_each(offsets), self.tags.value[at].clip(min=0), len(user))
        return np.asarray(1 + most.clip(max=MAX_BOOST))

    def applied(self, run: Run, user: Codes, sure_below: Array) -> Run:
        """Reorder the tops of a model's lists.

        Each place keeps its score, so a re-ranker sees the scores that its strength was set on.

        Args:
            run: The lists.
            user: Each list's code in `items.users`.
            sure_below: For each list, the best place that an item from beyond it could reach.
                Entries from there on are dropped.
        """
        row, place = row_of_each(run.offsets), place_in_row(run.offsets) + 1
        amount = self._amounts(user[row], run.item).clip(-MAX_BOOST, MAX_BOOST)
        moved = np.where(amount > 0, place / (1 + np.abs(amount)), place * (1 + np.abs(amount)))
        order = np.lexsort((-amount, moved, row))
        boosted = run.gather(run.offsets, order)
        boosted = replace(boosted, score=run.score, model_score=boosted.own_score)
        rose = (amount[order] > 0) & (place[order] > place)
        return boosted.marked(rose, BOOSTED).keep(moved[order] < sure_below[row])

    def _amounts(self, user: Codes, item: Codes) -> Doubles:
        amount = self.shared[item]
        if self.items.users is None:
            return amount
        amount += self.items.own_value(user, item)
        if self.tags is not None and self.item_tags is not None:
            held = self.item_tags.take(np.where(user < 0, -1, item))
            entry = row_of_each(held.offsets)
            amount += np.bincount(entry, self.tags.own_value(user[entry], held.tag), len(item))
        return amount


def _tag_lines(table: RuleTable, is_tag: Mask, tags: Ids) -> Lines:
    names, code = list(table.names), np.full(len(table), -1, np.int32)
    code[is_tag] = tags.find([folded(names[line]) for line in np.flatnonzero(is_tag)])
    unknown = distinct_names(table, is_tag & (code < 0))
    if unknown:
        warn(f"--boost names {counted(len(unknown), 'tag')} that no item has: {first_of(unknown)}.")
    return Lines.of(table, code)


def _for_everyone(lines: Lines, names: Ids) -> Doubles:
    """Return each item's or tag's amount for everyone, and refuse one that has two for anyone."""
    if (line := lines.clash) is not None:
        raise InputError(
            f"--boost gives {names.text[int(lines.code[line])]} both {lines.value[line]:g} and "
            f"{lines.value[line + 1]:g}{lines.whose(line)}. Keep one of the two lines."
        )
    amounts = np.zeros(len(names))
    amounts[lines.code[lines.shared]] = lines.value[lines.shared]
    return amounts
