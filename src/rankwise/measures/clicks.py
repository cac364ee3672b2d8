"""What is said beside the measures when the truth is clicks.

The clicks that a run would earn in a search are Σₖ θₖ·gain over its places, where θₖ is the chance
of a look, averaged over the log's searches.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.types import Doubles
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog
from rankwise.measures.click_gains import ClickGains
from rankwise.measures.comparison import Comparison
from rankwise.measures.significance import Estimate, mean_interval

_EARNED = ["clicks", "clicks_low", "clicks_high"]


def with_click_estimates(
    comparison: Comparison, truth: Judgments, log: ClickLog | None, runs: Mapping[str, Run]
) -> Comparison:
    """Add the share of each run's places that were never shown, and its expected clicks.

    Args:
        comparison: The runs, measured on the truth for some or all of its queries.
        truth: Judgments made from clicks.
        log: The log behind them. Without its looks there are no expected clicks.
        runs: The runs by name.
    """
    rows, remarks = [], []
    for name, whole in runs.items():
        run = whole.take(np.flatnonzero(comparison.queries.find(whole.queries) >= 0))
        gains = ClickGains.of(run, truth)
        for measure in comparison.measures:
            counted = gains.counted(measure)
            row = {"unshown": gains.unshown[counted].mean() if counted.any() else np.nan}
            remark = f"{name}, {measure}: the log never showed {row['unshown']:.1%} of its places."
            if log is not None:
                earned = _earned(gains, measure.cutoff, run, log, comparison)
                row |= dict(zip(_EARNED, earned, strict=True))
                remark += f" It would earn {earned.value:.3g} clicks a search"
                remark += f" ({earned.low:.3g} to {earned.high:.3g})."
            rows.append(row)
            remarks.append(remark)
    return replace(comparison, estimates=pl.DataFrame(rows), remarks=comparison.remarks + remarks)


def _earned(
    gains: ClickGains, cutoff: int | None, run: Run, log: ClickLog, comparison: Comparison
) -> Estimate:
    """The interval also spans what the unshown documents may be worth."""
    looks = log.looks.at(np.arange(cutoff or len(log.looks.chance)) + 1)
    searches = log.searches[log.queries.find(comparison.queries)]
    row = comparison.queries.find(run.queries)

    def a_search(gain: Doubles) -> Estimate:
        clicks = np.zeros(len(searches))
        clicks[row] = gains.weighted(gain, looks)
        return _weighted_mean(clicks, searches)

    extremes = gains.known, gains.known + gains.top * gains.unshown
    return a_search(gains.estimated).spanning([a_search(gain).value for gain in extremes])


def _weighted_mean(values: Doubles, weights: Doubles) -> Estimate:
    """The interval is that of a ratio, linearised, with queries as the units that were drawn."""
    if not weights.any():
        return Estimate(np.nan, np.nan, np.nan)
    mean = np.average(values, weights=weights)
    return mean_interval(mean + weights / weights.mean() * (values - mean))
