"""A backtest's plots over time."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rankwise.backtesting.findings import Findings
from rankwise.reports import figures
from rankwise.tasks.outer import ALL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LABELS = 4
_WIDTH = 4.25  # inches, so that a phone shows the latest window without scrolling


def over_time(found: Findings, group: str = ALL) -> "Figure":
    """Draw each model's value in each window."""
    figure, axes = _frame(found, found.plan.measure.heading)
    rows = found.rows(group, pooled=False)
    for at, name in enumerate(found.plan.models):
        own = rows.filter(model=name)
        x = [found.windows.index(label) for label in own["window"]]
        axes.plot(x, own["value"].to_numpy(), **_style(found, at))
    axes.set_ylim(bottom=0)
    return _with_legend(figure)


def against_baseline(found: Findings) -> "Figure":
    """Draw each model's difference from the baseline in each window, with its interval."""
    plan, rows = found.plan, found.rows(pooled=False)
    figure, axes = _frame(found, f"Difference in {plan.measure.heading}")
    axes.axhline(0, color=figures.INK, linewidth=1)
    for at, name in enumerate(plan.models):
        if name == plan.baseline:
            continue
        own, aside = rows.filter(model=name), 0.25 * ((at + 0.5) / len(plan.models) - 0.5)
        x = np.array([found.windows.index(label) for label in own["window"]]) + aside
        low, high = own["difference_low"].to_numpy(), own["difference_high"].to_numpy()
        axes.vlines(x, low, high, color=figures.colour(at), linewidth=1.5)
        axes.plot(x, own["difference"].to_numpy(), **_style(found, at))
    return _with_legend(figure)


def _frame(found: Findings, y: str) -> tuple["Figure", "Axes"]:
    figure, [axes] = figures.new_figure(width=_WIDTH, height=2.9)
    labels = [label.replace(" ", "\n") if ":" in label else label for label in found.windows]
    shown = range(len(labels) - 1, -1, -math.ceil(len(labels) / _MOST_LABELS))
    axes.set_xticks(shown, [figures.plain(labels[at]) for at in shown])
    axes.set_xlim(-0.3, len(labels) - 0.7)
    x = "Each user's like" if found.has_own_cuts else "Start of the window"
    figures.label(axes, x=x, y=y)
    return figure, axes


def _style(found: Findings, at: int) -> dict[str, Any]:
    name = list(found.plan.models)[at]
    return {
        "color": figures.colour(at),
        "marker": figures.marker(at),
        "linestyle": "--" if name == found.plan.baseline else "-",
        "label": figures.plain(name),
    }


def _with_legend(figure: "Figure") -> "Figure":
    figure.legend(loc="outside upper left", ncols=3, fontsize=8.5, frameon=False)
    return figure
