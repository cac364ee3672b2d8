"""What a click log says of runs that it may never have served.

Beside each measure on the log's corrected grades goes the inverse-propensity estimate of the
clicks in a search: Σₖ θₖ·value/exposure over the run's documents, averaged over searches.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Doubles
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog
from rankwise.measures.comparison import Comparison
from rankwise.measures.significance import Estimate, mean_interval

_COLUMNS = dict.fromkeys(["run", "measure"], pl.String) | dict.fromkeys(
    ["value_low", "value_high", "unshown", "clicks", "clicks_low", "clicks_high"], pl.Float64
)


def with_click_estimates(
    comparison: Comparison, log: ClickLog, runs: Mapping[str, Run]
) -> Comparison:
    """Add each mean's 95% interval, the share of places never shown, and the expected clicks.

    Args:
        comparison: The runs, measured on the log's judgments for some or all of its queries.
        log: The click log.
        runs: The runs by name. A measure with no cutoff looks as deep as the log does.
    """
    rows, remarks = [], []
    for name, run in runs.items():
        measured = comparison.runs[name]
        for column, measure in enumerate(comparison.measures):
            values, depth = measured.values[:, column], measure.cutoff or len(log.looks.chance)
            _, low, high = mean_interval(values[~np.isnan(values)])
            unshown, clicks = _on_top(log, run.top(depth), comparison.queries)
            rows.append((name, measure.text, low, high, unshown, *clicks))
            remarks.append(
                f"{name}: {measure.text} is from {low:.4f} to {high:.4f} at 95%. Its top {depth} "
                f"would earn {clicks[0]:.3f} clicks a search ({clicks[1]:.3f} to {clicks[2]:.3f}). "
                f"The log never showed {unshown:.1%} of them, which count as 0."
            )
    estimates = pl.DataFrame(rows, _COLUMNS, orient="row")
    return replace(comparison, estimates=estimates, remarks=comparison.remarks + remarks)


def _on_top(log: ClickLog, top: Run, queries: Ids) -> tuple[float, Estimate]:
    """Return the share of these lists' places that the log never showed, and their clicks."""
    query = queries.find(top.queries)[row_of_each(top.offsets)]
    asked = query >= 0
    query, entry = query[asked], log.entries_of(top)[asked]
    shown = (entry >= 0) & (log.exposure[entry] > 0)
    look = log.looks.at(place_in_row(top.offsets)[asked] + 1)
    earned = look[shown] * log.value[entry[shown]] / log.exposure[entry[shown]]
    clicks = np.bincount(query[shown], earned, len(queries)).astype(np.float64)
    unshown = 1 - float(shown.mean()) if len(shown) else np.nan
    return unshown, _weighted_mean(clicks, log.searches[log.queries.find(queries)])


def _weighted_mean(values: Doubles, weights: Doubles) -> Estimate:
    """The interval is that of a ratio, linearised, with queries as the units that were drawn."""
    if not weights.any():
        return Estimate(np.nan, np.nan, np.nan)
    mean = np.average(values, weights=weights)
    return mean_interval(mean + weights / weights.mean() * (values - mean))
