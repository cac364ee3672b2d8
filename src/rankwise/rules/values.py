"""Ordering by expected value, which is an item's chance times its margin or its price."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.items import Items
from rankwise.data.run import VALUED, Run
from rankwise.data.tables.columns import column_called, some

_FEWEST_CANDIDATES = 200
_HALVINGS = 16


@dataclass(frozen=True, eq=False)
class Values:
    """What each item of a catalogue is worth.

    Attributes:
        budget: The share of a list's expected DCG that it may lose. None sets no limit.
    """

    value: Doubles
    budget: float | None = None

    @staticmethod
    def of(items: Items | None, column: str | None, budget: float | None) -> "Values | None":
        """`items` follow the catalogue. One with no value is worth nothing."""
        if column is None:
            if budget is not None:
                raise SettingError("--budget limits what --value may cost. Give both, or neither.")
            return None
        if budget is not None and not 0 <= budget <= 1:
            raise SettingError(f"--budget is a share from 0 to 1, such as 0.05, not {budget}.")
        numbers = {} if items is None else items.numbers or {}
        name = column_called(column, list(numbers))
        if name is None:
            has = f"They have: {some(list(numbers))}." if numbers else "Give --items that have it."
            raise InputError(f"The items have no column {column!r} that holds only numbers. {has}")
        blank = np.isnan(numbers[name])
        if blank.all():
            raise InputError(f"None of the model's items has a {name}. Check that the ids match.")
        if blank.any():
            warn(f"{blank.sum():,} of {len(blank):,} items have no {name}, and count as 0.")
        return Values(np.where(blank, 0, numbers[name]).astype(np.float64), budget)

    def depth(self, wanted: int) -> int:
        """Return how many of the model's best to choose so many from."""
        return max(wanted, _FEWEST_CANDIDATES)

    def applied(self, run: Run, n: int) -> Run:
        """Reorder lists that have a `chance`. As with a boost, each place keeps its score.

        The order is by chance × ((1 − w)·value + w). No other order has both more expected value
        and more expected DCG, so each list takes the least w that keeps it within the budget.
        """
        assert run.chance is not None
        # A user with no history gets the trend, whose scores are in proportion to chances.
        chance = np.where(np.isnan(run.chance), run.own_score, run.chance)
        row, place = row_of_each(run.offsets), place_in_row(run.offsets)
        discount = (place < n) / np.log2(place + 2)
        value = self.value[run.item]
        size = np.bincount(row, np.abs(value), len(run)) / run.lengths.clip(1)
        value = value / np.where(size > 0, size, 1)[row]

        def order_at(weight: Doubles) -> Positions:
            return np.lexsort((-chance * ((1 - weight[row]) * value + weight[row]), row))

        def accuracy(weight: Doubles) -> Doubles:
            gains = discount * chance[order_at(weight)]
            return np.asarray(np.bincount(row, gains, len(run)), np.float64)

        low, high = np.zeros(len(run)), np.ones(len(run))
        if self.budget is None:
            high = low
        else:
            least = (1 - self.budget) * accuracy(high)
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                is_enough = accuracy(middle) >= least
                low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        order = order_at(high)
        valued = run.gather(run.offsets, order)
        valued = replace(valued, score=run.score, model_score=valued.own_score)
        return valued.marked((place < n) & (place[order] >= n), VALUED)
