"""The report of `experiment`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.core.types import PathLike
from rankwise.experiments.result import Experiment
from rankwise.reports import figures
from rankwise.reports.provenance import provenance
from rankwise.reports.report import (
    Block,
    Bullets,
    Card,
    Cards,
    Code,
    Folded,
    Plot,
    ReportTable,
    Section,
    write_report,
)
from rankwise.reports.terms import INTERVAL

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
_TERMS = (
    "An arm is one version of the lists, and each user is put in one at random. The baseline is "
    "the arm to beat. A metric is what is counted for each user. The range in brackets after a "
    f"change is its interval. {INTERVAL}"
)
_PROMISES = (
    "A report card judges a model on data that was held out of its training, and its gain is over "
    "the best obvious list, such as the most popular items. The forecast is the mean accuracy that "
    "the model expected of the lists that it served. Each change is from the baseline arm, and the "
    "real one is in the metric that decides."
)
_OVER_TIME = (
    "The line is the difference from the baseline as it stood at each moment, and the band is its "
    "95% interval. An arm clearly differs once its band leaves out 0."
)


def write_page(folder: PathLike, result: Experiment) -> Path:
    """Write report.html into the folder, and return its path."""
    history = result.over_time()
    looks = Folded("The figures at each moment", [ReportTable("over-time", history, "", _FORMATS)])
    sections = [
        Section("Result", _result(result)),
        Section("Over time", [plot(result, history), looks]),
        Section("Method", [Bullets(_method(result))]),
    ]
    if any(any(promise) for promise in result.served.promises.values()):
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
        "baseline lies between low and high with 95% confidence. p is the chance of so large a "
        "difference between two arms that are alike, and one under 0.05 makes it clear."
    )
    if result.served.coverage:
        caption += " Coverage is an arm's share of the items that any arm listed."
    table = ReportTable("effects", result.to_frame(), caption, _FORMATS)
    trusted = result.decision != "no verdict"
    opening = [*_next_step(result), _TERMS]
    return [*opening, *([cards(result)] * trusted), table, *result.outcomes.remarks]


def _next_step(result: Experiment) -> list[Block]:
    """Where a file's name is not known, as in a call from Python, its word is in capitals."""
    store, goal = result.served.store, result.goal
    if result.decision in ("go on", "no verdict"):
        usual = ["rankwise", "experiment", store or "DATA", "--metric", goal.metric]
        usual += ["--baseline", goal.baseline, "--out", "report"]
        advice = "Leave the experiment running, and look again when more users have come:"
        if result.decision == "no verdict":
            advice = "Mend the assignment, start a new experiment, and give its data to:"
        return [advice, Code(provenance().get("Command") or shlex.join(usual))]
    arm = result.verdict.winner or goal.baseline
    model, strength = result.served.models.get(arm, (None, None))
    model = model or "MODEL"
    if strength is None:
        advice = f"To give everyone {arm}, serve its model alone, with no --arm:"
        words = ["serve", model, *(["--store", store] if store else [])]
    else:
        advice = f"To give everyone {arm}, train at its strength on all your logs, and serve that:"
        words = ["train", store or "DATA", "--previous", model]
        words += ["--strength", f"{strength:g}", "--out", model]
    return [advice, Code(shlex.join(["rankwise", *words]))]


def _method(result: Experiment) -> list[str]:
    points = [
        "Each user's rows are summed, and users are compared. Those who did nothing count.",
        f"Only {result.goal.metric} decides. The intervals of other metrics are each at 95%.",
    ]
    if result.design.final:
        points.append("The table's intervals hold only if this is the one time that you look.")
    else:
        points.append("The intervals hold however often you look, so you may stop at any time.")
    if result.design.comparisons > 1:
        points.append(
            f"With {result.design.comparisons} arms against the baseline, one could win by luck, "
            "so the intervals are wider and p is larger."
        )
    if result.outcomes.interleaved:
        points.append(
            "Everyone saw one list that mixed both arms' items, which is called interleaving. A "
            "click counts for the arm that put its item there."
        )
    if result.outcomes.earlier.shape[1]:
        points.append(
            "What each user's values from before the experiment predict is subtracted, which "
            "narrows the intervals. The method is known as CUPED."
        )
    return points


def _bands(result: Experiment, history: pl.DataFrame) -> "Figure":
    across = "time" if "time" in history.columns else "users"
    figure, panels = figures.new_figure(len(result.outcomes.metrics), columns=2, height=3.2)
    for axes, metric in zip(panels, result.outcomes.metrics, strict=True):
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
