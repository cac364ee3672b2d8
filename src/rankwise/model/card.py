"""The report card that a trained model keeps."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.core.stored import Stored, require

_SCHEMA = {"lists": pl.String} | dict.fromkeys(["value", "gain", "low", "high"], pl.Float64)


@dataclass(frozen=True)
class ReportCard(Stored, kind="report-card"):
    """A model beside the obvious baselines, on folds that chose none of its settings.

    Attributes:
        measure: What the values are.
        judged_on: What the folds were, in words.
        rows: The model's name and value, and then each baseline's, best first. A baseline's row
            goes on with the model's gain over it, as a share, and that gain's 95% interval.
        instead: The baseline that was shipped, because the model lost to it.
        reliability: The mean chance and the real rate in each fifth of the listed items.

    >>> card = ReportCard("nDCG@20", "90 users", [["ials", 0.3], ["popular", 0.2, 0.5, 0.1, 0.9]])
    >>> print(card)
    Report card: nDCG@20 on 90 users.
      ials     0.3000
      popular  0.2000  ials gains +50.0% (95% interval +10.0% to +90.0%)
    """

    measure: str
    judged_on: str
    rows: list[list[Any]]
    instead: str | None = None
    reliability: list[list[float]] | None = None

    def to_frame(self) -> pl.DataFrame:
        """Return the columns lists, value, gain, low and high."""
        rows = [[*row, *[None] * (len(_SCHEMA) - len(row))] for row in self.rows]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def __str__(self) -> str:
        model, width = self.rows[0][0], max(len(row[0]) for row in self.rows)
        lines = [f"Report card: {self.measure} on {self.judged_on}."]
        for name, value, gain, low, high in self.to_frame().iter_rows():
            line = f"  {name:{width}}  {value:.4f}"
            line += "" if gain is None else f"  {model} gains {gain:+.1%}"
            lines.append(
                line + ("" if low is None else f" (95% interval {low:+.1%} to {high:+.1%})")
            )
        if self.reliability:
            fifths = ", ".join(f"{said:.1%} ({real:.1%})" for said, real in self.reliability)
            lines.append(f"Chances by fifths of the listed items, with the real rates: {fifths}.")
        if self.instead is not None:
            lines.append(f"{model} lost, so the lists are those of {self.instead}.")
        return "\n".join(lines)

    def verify(self) -> None:
        require(
            len(self.to_frame().drop_nulls(["lists", "value"])) == len(self.rows) > 0, "no card"
        )
