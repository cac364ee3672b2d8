"""The figures of a forecasting study. Each takes the rows that it draws."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.core.types import Array, Doubles
from rankwise.forecast.skill import kendall
from rankwise.reports.figures import INK, MUTED, colour, intervals, label, legend, new_figure
from rankwise.research.forecast_study.analysis import (
    SET_ASIDE,
    clustered_forecast,
    columns,
    mean_kept,
)
from rankwise.research.thesis import NETWORKS
from rankwise.research.thesis.robustness import cluster_of_each

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 2000


def skill(overall: pl.DataFrame) -> "Figure":
    """Each forecaster's mean R² and its interval, with a panel for each ranker."""
    rankers = overall.partition_by("ranker")
    height = 1.1 + 0.26 * len(rankers[0])
    figure, panels = new_figure(len(rankers), columns=3, height=height, share_x=True, share_y=True)
    order = rankers[0].select("forecaster")  # the panels share their labels
    names = order["forecaster"].to_list()
    for axes, ranked in zip(panels, rankers, strict=True):
        own = order.join(ranked, "forecaster", maintain_order="left")
        value, low, high = columns(own, "r2", "low", "high")
        axes.axvline(0, color=MUTED, linewidth=1)
        intervals(axes, names, value, low, high, [_family_colour(name) for name in names])
        label(axes, title=own["ranker"][0], x="mean R²")
    return figure


def against_truth(forecasts: pl.DataFrame) -> "Figure":
    """One forecaster's forecasts and the truth, with a panel for each measure."""
    figure, cells = _panels(forecasts, "measure")
    for axes, cell in cells:
        said, truth = columns(cell, "forecast", "truth")
        _dots(axes, said, truth, np.full(len(said), colour(0)))
        groups = _equal_groups(said)
        means = ([values[rows].mean() for rows in groups] for values in (said, truth))
        axes.plot(*means, "o-", color=colour(1), markersize=3.5, linewidth=1.5)
        tau = kendall(clustered_forecast(cell), truth)
        title = cell["measure"][0] + ("" if np.isnan(tau) else f"  τ {tau:.2f}")
        label(axes, title=title, x="forecast", y="truth")
    return figure


def clusters(forecasts: pl.DataFrame, by: str, seed: int) -> "Figure":
    """Forecast against truth, coloured by cluster, with a panel for each value of `by`."""
    figure, cells = _panels(forecasts, by)
    for axes, cell in cells:
        said, truth = clustered_forecast(cell), cell["truth"].to_numpy()
        cluster = cluster_of_each(said, seed) - 1
        _dots(axes, said, truth, np.array([colour(number) for number in cluster]))
        for number in np.unique(cluster):
            own = cluster == number
            point = said[own].mean(), truth[own].mean(), truth[own].std()
            axes.errorbar(*point, fmt="o", color=INK, markersize=3.5, linewidth=1)
        label(axes, title=cell[by][0], x="forecast", y="truth")
    return figure


def calibration(cell: pl.DataFrame, below: float, level: float) -> "Figure":
    """The chances against what happened, and the intervals' coverage by forecast."""
    figure, (left, right) = new_figure(2, height=3.6)
    said, truth, chance = columns(cell, "forecast", "truth", "chance_below")
    low, high = columns(cell, "low", "high")
    left.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1)
    _shares(left, chance, truth < below)
    label(left, title="The chance of failing", x="stated chance", y=f"share under {below:g}")
    right.axhline(level, linestyle="--", color=MUTED, linewidth=1)
    _shares(right, said, (low <= truth) & (truth <= high))
    right.set_ylim(0, 1.03)
    label(right, title=f"{level:.0%} intervals", x="forecast", y="share covered")
    return figure


def setting_aside(forecasts: pl.DataFrame) -> "Figure":
    """The mean of the queries that are kept as the lowest forecasts go, for each measure."""
    figure, cells = _panels(forecasts, "measure", share=False)
    for axes, cell in cells:
        said, truth = columns(cell, "forecast", "truth")
        shown = max(int(0.9 * len(truth)), 1)
        gone = 100 * np.arange(shown) / len(truth)
        axes.plot(gone, mean_kept(truth, truth)[:shown], color=colour(2), label="perfect")
        axes.plot(gone, mean_kept(said, truth)[:shown], color=colour(0), label="forecast")
        axes.plot(gone, np.full(shown, truth.mean()), "--", color=MUTED, label="random")
        axes.axvline(100 * SET_ASIDE, color=MUTED, linewidth=0.6)
        label(axes, title=cell["measure"][0], x="% set aside", y="mean of the rest")
    legend(cells[0][0], "upper left")
    return figure


def _panels(
    forecasts: pl.DataFrame, by: str, share: bool = True
) -> tuple["Figure", list[tuple["Axes", pl.DataFrame]]]:
    cells = forecasts.partition_by(by)
    width = min(3.4 * len(cells), 10.0)
    height = 2.5 if len(cells) > 3 else 3.2
    figure, panels = new_figure(len(cells), columns=4, width=width, height=height, share_y=share)
    return figure, list(zip(panels, cells, strict=True))


def _dots(axes: "Axes", said: Doubles, truth: Doubles, colours: Array) -> None:
    shown = np.random.default_rng(0).permutation(len(said))[:_MOST_DOTS]
    axes.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1)
    axes.scatter(said[shown], truth[shown], s=7, c=colours[shown], alpha=0.35, linewidths=0)


def _equal_groups(values: Doubles) -> list[Array]:
    """Up to ten groups of rising values, of about the same size. Ties stay together."""
    count = int(np.clip(len(values) // 15, 1, 10))
    group = np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
    return [np.flatnonzero(group == number) for number in np.unique(group)]


def _shares(axes: "Axes", x: Doubles, happened: Array) -> None:
    from scipy.stats import binomtest

    for rows in _equal_groups(x):
        low, high = binomtest(int(happened[rows].sum()), len(rows)).proportion_ci(method="wilson")
        axes.vlines(x[rows].mean(), low, high, color=colour(0), linewidth=1.2)
        axes.plot(x[rows].mean(), happened[rows].mean(), "o", color=colour(0), markersize=4)


def _family_colour(name: str) -> str:
    if name in NETWORKS:
        return colour(2)
    return {"blend": colour(0), "lightgbm": colour(1)}.get(name, MUTED)
