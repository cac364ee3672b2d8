"""Reading a backtest's results: the headline table, and the verdict in words."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from rankwise.backtesting.plan import Plan
from rankwise.backtesting.results import POOLED
from rankwise.data.tables.table import counted
from rankwise.reports.report import signed
from rankwise.tasks.outer import ALL, FIRSTS, NEW_ITEMS, NEW_USERS, REPEATS


@dataclass(frozen=True, eq=False)
class Findings:
    """`results` is results.csv, and `fits` has each fit's seconds and chosen settings."""

    plan: Plan
    results: pl.DataFrame
    fits: pl.DataFrame

    @property
    def windows(self) -> list[str]:
        """Oldest first."""
        return self.fits["window"].unique(maintain_order=True).to_list()

    @property
    def has_own_cuts(self) -> bool:
        """Whether a window is a step of each user's, and not a span of time."""
        return self.results["start"].has_nulls()

    def rows(
        self, group: str = ALL, measure: str | None = None, *, pooled: bool = True
    ) -> pl.DataFrame:
        """Return one group's rows for one measure, by default the first."""
        rows = self.results.filter(group=group, measure=measure or self.plan.measure.text)
        return rows.filter((pl.col("window") == POOLED) == pooled)

    @property
    def ranked(self) -> pl.DataFrame:
        """The pooled rows, best first."""
        descending = not self.plan.measure.lower_is_better
        return self.rows().sort("value", descending=descending, maintain_order=True)

    def column(self, group: str = ALL, measure: str | None = None) -> list[float | None]:
        """Return the pooled values in the order of `ranked`, or nothing if there are none."""
        values = dict(self.rows(group, measure).select("model", "value").iter_rows())
        return [values[name] for name in self.ranked["model"]] if values else []

    def share(self, group: str) -> float:
        """Return a group's share of all the windows' likes."""
        return float(self.rows(group)["share"].first() or 0)  # type: ignore[arg-type]

    def wins(self, model: str) -> int:
        """Count the windows in which a model beat the baseline."""
        change = self.rows(pooled=False).filter(model=model)["difference"]
        return int((change < 0 if self.plan.measure.lower_is_better else change > 0).sum())

    def summary(self) -> pl.DataFrame:
        """Return one row for each model, as the command prints it."""
        plan = self.plan
        table = self.ranked.select(
            "model",
            pl.col("value").alias(plan.measure.text),
            "difference",
            low="difference_low",
            high="difference_high",
        )
        columns = {group: self.column(group) for group in (REPEATS, FIRSTS, NEW_USERS, NEW_ITEMS)}
        columns |= {name: self.column(ALL, f"{name}@{plan.n}") for name in ("ild", "coverage")}
        return table.with_columns(pl.Series(name, own) for name, own in columns.items() if own)

    def verdict(self) -> str:
        """Say how the best model did beside the baseline, and whether that is more than chance."""
        plan = self.plan
        best = self.ranked.filter(pl.col("model") != plan.baseline).row(0, named=True)
        model, baseline = f"“{best['model']}”", f"the baseline, “{plan.baseline}”"
        low, high = best["difference_low"], best["difference_high"]
        if low is None or low <= 0 <= high:
            opening = f"There is no clear difference between {model} and {baseline}."
        elif (low > 0) != plan.measure.lower_is_better:
            opening = f"{model} beat {baseline}."
        else:
            opening = f"No model beat {baseline}. The nearest was {model}."
        doubt = "too few users for an interval"
        doubt = doubt if low is None else f"95% interval {self.interval_of(best)}"
        windows = counted(len(self.windows), "window")
        return (
            f"{opening} In {plan.measure.heading}, {model} was {self.lead_of(best)} against it "
            f"({doubt}), and ahead in {self.wins(best['model'])} of {windows}."
        )

    @staticmethod
    def lead_of(row: dict[str, Any], column: str = "difference") -> str:
        """Spell a row's difference as a share of the baseline's value, unless that is 0."""
        theirs = row["value"] - row["difference"]
        return signed(row[column] / theirs) if theirs > 1e-9 else signed(row[column], ".4f")

    @classmethod
    def interval_of(cls, row: dict[str, Any]) -> str | None:
        """Spell the 95% interval of a row's difference, in the unit of `lead_of`."""
        ends = "difference_low", "difference_high"
        return None if row[ends[0]] is None else " to ".join(cls.lead_of(row, end) for end in ends)
