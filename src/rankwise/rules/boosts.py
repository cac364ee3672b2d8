"""Boosts, which act on places and not on scores, and so mean the same for every model.

An amount a ≥ 0 divides an item's place by 1 + a, and an amount −a multiplies it by 1 + a. The
amounts of all the lines that hold for an item add up.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import keep_entries, place_in_row, row_of_each, take_rows
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import pair_keys
from rankwise.data.rule_table import BOOSTS, MAX_BOOST, RuleLike, RuleTable, as_rule_table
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
        tag_offsets, tag: Each item's tags, in the codes of those lines.
    """

    shared: Doubles
    items: Lines
    tags: Lines | None = None
    tag_offsets: Offsets | None = None
    tag: Codes | None = None

    @staticmethod
    def of(catalogue: Ids, items: Items | None, given: RuleLike) -> "Boosts":
        table = as_rule_table(given, BOOSTS)
        lines, shared = item_lines(table, catalogue, "--boost"), np.zeros(len(catalogue))
        _require_one_amount(lines, catalogue)
        shared[lines.code[lines.shared]] = lines.value[lines.shared]
        if table.is_tag is None or not table.is_tag.any():
            return Boosts(shared, lines)
        tags, code_of, codes = tags_of(items, "boost")
        tag_lines = _tag_lines(table, table.is_tag, code_of)
        _require_one_amount(tag_lines, code_of)
        offsets, tag = tags.offsets, codes[tags.tag]
        if len(code_of) < len(codes):  # an item with "Jazz" and "jazz" has one tag
            first = np.zeros(len(tag), np.bool_)
            first[np.unique(pair_keys(row_of_each(offsets), tag), return_index=True)[1]] = True
            offsets, tag = keep_entries(offsets, first), tag[first]
        amounts = np.zeros(len(code_of))
        amounts[tag_lines.code[tag_lines.shared]] = tag_lines.value[tag_lines.shared]
        shared += np.bincount(row_of_each(offsets), amounts[tag], len(catalogue))
        return Boosts(shared, lines, tag_lines, offsets, tag)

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
        if self.tags is not None and self.tag_offsets is not None and self.tag is not None:
            offsets, at = take_rows(self.tag_offsets, np.where(user < 0, -1, item))
            entry = row_of_each(offsets)
            amount += np.bincount(entry, self.tags.own_value(user[entry], self.tag[at]), len(item))
        return amount


def _tag_lines(table: RuleTable, is_tag: Mask, code_of: dict[str, int]) -> Lines:
    names, code = list(table.names), np.full(len(table), -1, np.int32)
    code[is_tag] = [code_of.get(folded(names[line]), -1) for line in np.flatnonzero(is_tag)]
    unknown = distinct_names(table, is_tag & (code < 0))
    if unknown:
        warn(f"--boost names {counted(len(unknown), 'tag')} that no item has: {first_of(unknown)}.")
    return Lines.of(table, code)


def _require_one_amount(lines: Lines, names: Ids | dict[str, int]) -> None:
    twice = np.flatnonzero(lines.keys[1:] == lines.keys[:-1])
    if len(twice):
        line = int(twice[0])
        name = (names.text if isinstance(names, Ids) else list(names))[int(lines.code[line])]
        raise InputError(
            f"--boost gives {name} both {lines.value[line]:g} and {lines.value[line + 1]:g}"
            f"{lines.whose(line)}. Keep one of the two lines."
        )
