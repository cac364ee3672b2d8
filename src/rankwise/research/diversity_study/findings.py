"""What a study found, and which method that favours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.measures.significance import holm, paired_t
from rankwise.research.diversity_study.plan import DiversityPlan
from rankwise.research.diversity_study.points import (
    PLAIN,
    RANDOM,
    STATISTICS,
    Baseline,
    MeasureNames,
    Point,
)

BEST, LEVEL, BEHIND, SHORT = "best", "level with best", "behind", "falls short"
_ALPHA = 0.05
_LABELS = {
    "model": pl.String,
    "method": pl.String,
    "target": pl.Float64,
    "reached": pl.Boolean,
    "strength": pl.Float64,
    "candidates": pl.Int64,
    "scale": pl.Float64,
}


@dataclass(frozen=True, eq=False)
class DiversityFindings:
    plan: DiversityPlan
    baseline: Baseline
    points: list[Point]
    models: dict[str, dict[str, Any]]  # each one's settings, and the ILD of its long lists
    problems: dict[str, str]  # why a model or method was left out
    analysis: dict[str, Any]

    @property
    def names(self) -> MeasureNames:
        return MeasureNames.at(self.plan.n)

    @property
    def plain(self) -> Point:
        return self.plain_lists[0]

    @property
    def plain_lists(self) -> list[Point]:
        return [point for point in self.points if point.method == PLAIN]

    @property
    def random(self) -> Point:
        return next(point for point in self.points if point.method == RANDOM)

    @property
    def fixed(self) -> list[Point]:
        """The paper's MMR, if MMR is in the study."""
        return [p for p in self.points if p.target is None and p.strength is not None]

    @cached_property
    def headline(self) -> list[Point]:
        """Those that reach the headline's gain by falling nDCG, then the rest by falling gain."""
        aimed = [point for point in self.points if point.target == self.plan.gain]
        reached, short = [p for p in aimed if p.reached], [p for p in aimed if not p.reached]
        reached.sort(key=lambda point: -point.get(self.names.ndcg))
        return reached + sorted(short, key=lambda point: -point.get(self.plan.measure))

    @property
    def reached(self) -> list[Point]:
        return [point for point in self.headline if point.reached]

    @cached_property
    def verdicts(self) -> dict[str, str]:
        """Test each one's nDCG against the best's, paired by user, with Holm's correction."""
        verdicts = {point.name: SHORT for point in self.headline}
        if self.reached:
            best, *others = self.reached
            p = holm(np.array([paired_t(point.ndcg - best.ndcg) for point in others]))
            verdicts[best.name] = BEST
            for point, chance in zip(others, p, strict=True):
                verdicts[point.name] = BEHIND if chance < _ALPHA else LEVEL
        return verdicts

    def change(self, point: Point) -> tuple[float, float, float]:
        """The change in nDCG and its 95% interval, as shares of the plain lists' nDCG."""
        plain = self.plain.get(self.names.ndcg) or np.nan
        change, low, high = (point.get(self.names.ndcg, s) for s in ("difference", "low", "high"))
        return change / plain, max(low / plain, -1), high / plain

    def curve(self, model: str, method: str) -> list[Point]:
        """From the model's plain lists through each strength that was tried."""
        own = [point for point in self.points if point.model == model]
        start = [point for point in own if point.method == PLAIN]
        tried = [point for point in own if point.method == method and point.target is not None]
        return start + tried if tried else []

    def to_frame(self) -> pl.DataFrame:
        """A row for each point and measure. Differences are from the base model's plain lists."""
        rows = [
            {label: getattr(point, label) for label in _LABELS} | {"measure": measure} | statistics
            for point in self.points
            for measure, statistics in point.measures.items()
        ]
        schema = _LABELS | {"measure": pl.String} | dict.fromkeys(STATISTICS, pl.Float64)
        frame = pl.DataFrame(rows, schema)
        return frame.with_columns(reached=pl.when(pl.col("target").is_not_null()).then("reached"))
