"""The forecasts for some lists, as arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.types import Array, Doubles, Mask, Positions, Singles
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.reference import observe


@dataclass(frozen=True, eq=False, repr=False)
class Forecasts:
    """What a server needs for the lists that it sends. Nothing here makes a table.

    Attributes:
        lists: The lists, as the forecaster saw them.
        measures: The measures, as they were asked for.
        forecast, low, high: [lists, measures], the expected score and its interval.
        chance_below: [lists, measures], where a bar was given.
        chance_of_return: [lists], for a horizon: the chance that the user comes back within it.
        held_back: [lists, measures], where a floor was given: whether to leave the list out.
        unfamiliar: [lists], where the input of some is unlike training's.
        remarks: For each list, "" or why its forecast may not hold. None is "" for all.
        rows: Each list's position in its response, where an empty list has no forecast.
        caveat: What the forecaster says of its own skill, or "".
    """

    lists: RankedLists
    measures: list[str]
    forecast: Doubles
    low: Doubles
    high: Doubles
    chance_below: Doubles | None = None
    chance_of_return: Doubles | None = None
    held_back: Mask | None = None
    unfamiliar: Mask | None = None
    remarks: list[str] | None = None
    rows: Positions = field(default_factory=lambda: np.arange(0))
    caveat: str = ""

    def columns(self) -> dict[str, Array]:
        """Return the values that there are for each list and measure, by name."""
        always = {"forecast": self.forecast, "low": self.low, "high": self.high}
        asked = {"chance_below": self.chance_below, "held_back": self.held_back}
        return always | {name: values for name, values in asked.items() if values is not None}

    def mixed_with(self, other: "Forecasts", share: Array) -> "Forecasts":
        """Take a share of each value, [lists, measures or 1], from other forecasts of the lists."""
        mixed: dict[str, Any] = {}
        for name, own in self.columns().items():
            theirs = getattr(other, name)
            if own.dtype == np.bool_:
                mixed[name] = np.where(share > 0.5, theirs, own)
            else:
                mixed[name] = own * (1 - share) + theirs * share
        return replace(self, **mixed)

    def remarking(self, marks: Sequence[bool], remark: str) -> "Forecasts":
        """Add a remark to the marked lists."""
        pairs = zip(self.remarks or [""] * len(marks), marks, strict=True)
        return replace(self, remarks=[f"{own} {remark * mark}".strip() for own, mark in pairs])

    def of_list(self, row: int) -> list[dict[str, Any]]:
        """Return one list's forecasts as plain values, with an entry for each measure."""
        entries: list[dict[str, Any]] = [{"measure": measure} for measure in self.measures]
        for at, entry in enumerate(entries):
            entry |= {name: values[row, at].item() for name, values in self.columns().items()}
            if self.chance_of_return is not None:
                entry["chance_of_return"] = float(self.chance_of_return[row])
            if self.unfamiliar is not None and self.unfamiliar[row]:
                entry["unfamiliar"] = True
        return entries

    @property
    def warnings(self) -> list[str]:
        """Whatever may keep the forecasts from holding, each once."""
        return [text for text in dict.fromkeys([self.caveat, *(self.remarks or [])]) if text]

    def signals_of(self, row: int) -> dict[str, float | None]:
        """Return what `monitor` compares with training, for a log. None is a missing value."""
        names, observed = self._observed
        values = [value if math.isfinite(value) else None for value in observed[row].tolist()]
        return dict(zip(names, values, strict=True))

    @cached_property
    def _observed(self) -> tuple[list[str], Singles]:
        return observe(self.lists)
