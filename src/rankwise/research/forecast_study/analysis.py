"""From every test forecast to the study's tables. Each statistic pools the folds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.progress import track
from rankwise.core.types import Doubles
from rankwise.forecast import skill
from rankwise.measures.significance import mean_interval, paired_t, shares
from rankwise.research.forecast_study.bootstrap import R2, interval, resampled
from rankwise.research.forecast_study.plan import ForecastGrid
from rankwise.research.thesis import NETWORKS, THESIS
from rankwise.research.thesis.robustness import cluster_table

KEYS = ["ranker", "forecaster", "measure"]
SET_ASIDE = 0.2

# By ranker and forecaster: each measure's R², and its value in each resample.
_R2s: TypeAlias = dict[str, dict[str, list[tuple[float, Doubles]]]]

_CORRELATIONS = ["pearson", "spearman", "kendall"]
# The question, and the forecasters whose best stands on each side of it.
_CONTESTS = {
    "blend against the thesis": (["blend"], THESIS),
    "trees against networks": (["lightgbm"], NETWORKS),
}
_NO_CONTESTS = dict.fromkeys(["ranker", "contest", "first", "second"], pl.String) | dict.fromkeys(
    ["lead", "low", "high"], pl.Float64
)


@dataclass(frozen=True, eq=False)
class ForecastStudy:
    """Each frame is also a file of its name in the study's folder.

    Attributes:
        results: MSE, RMSE, MAE, R² and three correlations, with 95% intervals, for each ranker,
            forecaster and measure.
        overall: Each forecaster's mean R² over the measures, best first for each ranker.
        contests: Paired differences of that mean: `blend` less the best of the thesis's nine, and
            `lightgbm` less the best network.
        clusters: The errors within five K-means clusters of the forecasts.
        decisions: The featured forecaster's coverage, Brier score, and what setting aside the
            worst fifth does.
        feedback: Each ranker's score before and after it is given the forecast as a feature.
        settings: Each forecaster's settings in each fold, as tuning left them.
        forecasts: Every test query's forecast and truth.
    """

    results: pl.DataFrame
    overall: pl.DataFrame
    contests: pl.DataFrame
    clusters: pl.DataFrame
    decisions: pl.DataFrame
    feedback: pl.DataFrame
    settings: pl.DataFrame
    forecasts: pl.DataFrame

    @staticmethod
    def of(
        plan: ForecastGrid, forecasts: pl.DataFrame, settings: pl.DataFrame, fed: pl.DataFrame
    ) -> "ForecastStudy":
        results, r2s = _results(forecasts, plan.seed)
        acting = _clusters(forecasts, plan.seed), _decisions(forecasts, plan.below), _feedback(fed)
        return ForecastStudy(results, *_overall(r2s), *acting, settings, forecasts)

    def __repr__(self) -> str:
        return repr(self.overall)


def _results(forecasts: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, _R2s]:
    """Return each statistic with its 95% interval, for each ranker, forecaster and measure."""
    rows = []
    r2s: _R2s = defaultdict(lambda: defaultdict(list))
    for keys, cell in track(list(_groups(forecasts, KEYS)), "Resampling the test queries"):
        said, truth = columns(cell, "forecast", "truth")
        draws = resampled(said, truth, seed)
        row = keys | {"queries": len(truth), "mean": truth.mean()}
        for at, (name, statistic) in enumerate(skill.STATISTICS.items()):
            found = statistic(said, truth), *interval(draws[:, at])
            if name in _CORRELATIONS and is_constant(cell):
                found = np.nan, np.nan, np.nan
            row |= dict(zip([name, f"{name}_low", f"{name}_high"], found, strict=True))
        rows.append(row)
        r2s[keys["ranker"]][keys["forecaster"]].append((row["r2"], draws[:, R2].copy()))
    return _frame(rows), r2s


def _overall(r2s: _R2s) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return each forecaster's mean R² over the measures, best first, and the paired contests."""
    means, contests = [], []
    for ranker, forecasters in r2s.items():
        keys, value, draws = {"ranker": ranker}, {}, {}
        for name, cells in forecasters.items():
            # A measure that is the same for every query has no R², and leaves the mean.
            defined = [(r2, resampled_r2) for r2, resampled_r2 in cells if not np.isnan(r2)]
            own, drawn = zip(*(defined or cells), strict=True)
            value[name], draws[name] = float(np.mean(own)), np.mean(drawn, axis=0)
        for name in sorted(value, key=lambda name: np.nan_to_num(-value[name], nan=np.inf)):
            low, high = interval(draws[name])
            means.append(keys | {"forecaster": name, "r2": value[name], "low": low, "high": high})
        for question, sides in _CONTESTS.items():
            first, second = (_best(value, side) for side in sides)
            if first and second:
                low, high = interval(draws[first] - draws[second])
                pair = {"contest": question, "first": first, "second": second}
                lead = {"lead": value[first] - value[second], "low": low, "high": high}
                contests.append(keys | pair | lead)
    return _frame(means), _frame(contests) if contests else pl.DataFrame(schema=_NO_CONTESTS)


def _clusters(forecasts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Return the skill within each cluster of like forecasts, for every cell."""
    tables = []
    for keys, cell in _groups(forecasts, KEYS):
        table = cluster_table(clustered_forecast(cell), cell["truth"].to_numpy(), seed)
        tables.append(table.select(*(pl.lit(v).alias(k) for k, v in keys.items()), pl.all()))
    return pl.concat(tables, how="vertical_relaxed")


def _decisions(forecasts: pl.DataFrame, below: float) -> pl.DataFrame:
    """Judge the intervals, the chance of scoring under `below`, and setting the worst aside."""
    rows = []
    for keys, cell in _groups(forecasts.drop_nulls("low"), KEYS):
        said, truth, low, high = columns(cell, "forecast", "truth", "low", "high")
        chance, base_rate = columns(cell, "chance_below", "base_rate")
        failed, dropped = (truth < below).astype(np.float64), int(SET_ASIDE * len(truth))
        rows.append(
            keys
            | {"coverage": skill.coverage(low, high, truth), "width": np.mean(high - low)}
            | {"brier": skill.mse(chance, failed), "base_rate_brier": skill.mse(base_rate, failed)}
            | {"mean": truth.mean(), "mean_kept": mean_kept(said, truth)[dropped]}
            | {"mean_kept_at_best": mean_kept(truth, truth)[dropped]}
        )
    return _frame(rows)


def _feedback(queries: pl.DataFrame) -> pl.DataFrame:
    """Compare each ranker before and after it is given the forecast, by a paired t test."""
    rows = []
    for keys, own in _groups(queries, ["ranker"]):
        before, after = columns(own, "before", "after")
        change, low, high = mean_interval(after - before)
        moved = shares(after - before)
        rows.append(
            keys
            | {"before": before.mean(), "after": after.mean()}
            | {"change": change, "low": low, "high": high, "p": paired_t(after - before)}
            | {"gain": moved.gain, "lose": moved.lose}
        )
    return _frame(rows)


def mean_kept(forecast: Doubles, truth: Doubles) -> Doubles:
    """Return the mean truth once the 0, 1, 2… lowest forecasts are gone. Ties go in equal parts.

    >>> mean_kept(np.array([0.2, 0.9, 0.2]), np.array([0.0, 1.0, 0.5])).tolist()
    [0.5, 0.625, 1.0]
    """
    _, place, count = np.unique(forecast, return_inverse=True, return_counts=True)
    falling = np.repeat(np.bincount(place, truth) / count, count)[::-1]
    return np.asarray(np.cumsum(falling) / np.arange(1, len(truth) + 1))[::-1]


def is_constant(cell: pl.DataFrame) -> bool:
    """A forecaster that says one thing in each fold differs between folds only by accident."""
    return not any(skill.varies(own["forecast"].to_numpy()) for own in cell.partition_by("fold"))


def clustered_forecast(cell: pl.DataFrame) -> Doubles:
    """Return a cell's forecasts, as one value if they differ only between folds."""
    (said,) = columns(cell, "forecast")
    return np.full(len(said), said.mean()) if is_constant(cell) else said


def columns(frame: pl.DataFrame, *names: str) -> list[Doubles]:
    """Return these columns as arrays."""
    return [frame[name].to_numpy() for name in names]


def _best(value: Mapping[str, float], names: Sequence[str]) -> str | None:
    present = [name for name in names if not np.isnan(value.get(name, np.nan))]
    return max(present, key=value.__getitem__, default=None)


def _groups(frame: pl.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pl.DataFrame]]:
    for values, group in frame.group_by(by, maintain_order=True):
        yield dict(zip(by, values, strict=True)), group


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)
