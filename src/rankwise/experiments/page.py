"""The report of `experiment`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.core.types import PathLike
from rankwise.experiments.result import Experiment
from rankwise.reports import figures
from rankwise.reports.report import (
    Block,
    Bullets,
    Card,
    Cards,
    Folded,
    Plot,
    ReportTable,
    Section,
    write_report,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = dict.fromkeys(["difference", "low", "high"], "+.4g") | {
    "value": ".4g",
    "baseline": ".4g",
    "p": ".2g",
}
_PROMISE_FORMATS = dict.fromkeys(
    ["card_gain", "card_change", "forecast_change", "real_change"], "+.1%"
)
_PROMISES = (
    "A report card judges a model on held-out data, and its gain is over the best obvious "
    "baseline. The forecast is the mean for the lists that the arm served. Each change is from the "
    "baseline arm, and the real one is in the metric that decides."
)
_OVER_TIME = (
    "The line is the difference from the baseline as it stood at each moment, and the band is its "
    "95% interval. An arm clearly differs once its band leaves out 0."
)


def write_page(folder: PathLike, result: Experiment) -> Path:
    """Write report.html into the folder, and return its path."""
    history = result.over_time()
    looks = Folded("The figures at each look", [ReportTable("over-time", history, "", _FORMATS)])
    sections = [
        Section("Result", _result(result)),
        Section("Over time", [plot(result, history), looks]),
        Section("Method", [Bullets(_method(result))]),
    ]
    if any(any(promise) for promise in result.promised.values()):
        table = ReportTable("promises", result.promises(), _PROMISES, _PROMISE_FORMATS)
        sections.insert(2, Section("What was promised offline", [table]))
    users = ", ".join(f"{count:,} in {arm}" for arm, count in result.users.items())
    inputs = {"Data": result.outcomes.source, "Users": users}
    lead = " ".join(result.verdict.lines)
    return write_report(folder, f"Experiment: {result.decision}", lead, sections, inputs)


def cards(result: Experiment) -> Cards:
    """Return each arm's change in the metric that decides."""
    return Cards(
        [
            Card(f"{each.arm}: {each.metric}", each.described(), f"against {result.goal.baseline}")
            for each in result.deciding
        ]
    )


def plot(result: Experiment, history: pl.DataFrame) -> Plot:
    """Return the plot of each interval over time, from the experiment's `over_time`."""
    return Plot("intervals", _bands(result, history), _OVER_TIME)


def _result(result: Experiment) -> list[Block]:
    caption = (
        "The value is the mean for a user, or a ratio of two such means. The difference from the "
        "baseline lies between low and high with 95% confidence, and is clear if p is under 0.05."
    )
    table = ReportTable("effects", result.to_frame(), caption, _FORMATS)
    trusted = result.decision != "no verdict"
    return [*([cards(result)] * trusted), table, *result.outcomes.remarks]


def _method(result: Experiment) -> list[str]:
    points = [
        "Each user's rows are summed, and users are compared. Those who did nothing count.",
        f"Only {result.goal.metric} decides. The intervals of other metrics are each at 95%.",
    ]
    if result.design.final:
        points.append("The table's intervals are Student's, which hold for one planned look only.")
    else:
        points.append("The intervals hold however often you look, so you may stop at any time.")
    if result.design.comparisons > 1:
        points.append(f"Intervals and p are corrected for {result.design.comparisons} comparisons.")
    if result.outcomes.interleaved:
        points.append(
            "Everyone saw both arms, and a click counts for the one that drafted its item."
        )
    if result.outcomes.earlier.shape[1]:
        points.append("Differences are adjusted by each user's earlier values (CUPED).")
    return points


def _bands(result: Experiment, history: pl.DataFrame) -> "Figure":
    across = "time" if "time" in history.columns else "users"
    figure, panels = figures.new_figure(len(result.metrics), columns=2, height=3.2)
    for axes, metric in zip(panels, result.metrics, strict=True):
        rows = history.filter(metric=metric.name).drop_nulls("low")
        # Totals grow as users come back, so only as a share does an interval narrow with time.
        if is_relative := (rows["baseline"] > 0).all():
            rows = rows.with_columns(pl.col("difference", "low", "high") / pl.col("baseline") * 100)
        for at, ((arm,), own) in enumerate(rows.group_by("arm", maintain_order=True)):
            x, colour = own[across].to_numpy(), figures.colour(at)
            axes.fill_between(x, own["low"], own["high"], color=colour, alpha=0.18, linewidth=0)
            axes.plot(x, own["difference"], ".-", color=colour, label=figures.plain(f" {arm}"))
        axes.axhline(0, color=figures.INK, linewidth=1)
        # The first intervals are so wide that they would flatten the rest.
        later = rows[len(rows) // 5 :]
        reach = 1.1 * np.abs(later.select("low", "high").to_numpy()).max(initial=0)
        if reach:
            axes.set_ylim(-reach, reach)
        unit = "% change" if is_relative else "difference"
        figures.label(axes, title=metric.name, x=across, y=f"{unit} from {result.goal.baseline}")
    figures.legend(panels[0])
    if across == "time":
        figure.autofmt_xdate()
    return figure
