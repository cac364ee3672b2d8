"""The study's figures."""

from typing import TYPE_CHECKING

import numpy as np

from rankwise.diversity import METHODS
from rankwise.reports.figures import INK, MUTED, colour, intervals, label, marker, new_figure, plain
from rankwise.research.diversity_study.findings import DiversityFindings
from rankwise.research.diversity_study.points import Point, heading

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 10.5
_STAGES = {"re-ranking": colour(0), "vectors": colour(2), "training": colour(1)}


def headline(found: DiversityFindings) -> "Figure":
    """Each method's change in accuracy, and in variety at the top, at the headline's ILD."""
    names, points = found.names, found.reached
    figure, panels = new_figure(3, width=_WIDTH, height=1.5 + 0.27 * len(points), share_y=True)
    for axes, measure in zip(panels, (names.ndcg, names.top_ild, names.eild), strict=True):
        if measure == names.ndcg:
            values = np.array([found.change(point) for point in points])
            axes.xaxis.set_major_formatter(lambda x, _: f"{100 * x:+.3g}%".replace("-", "−"))
        else:
            ends = ("difference", "low", "high")
            values = np.array([[point.get(measure, end) for end in ends] for point in points])
        axes.axvline(0, color=INK, linewidth=0.8)
        value, low, high = values.T
        colours = [_STAGES[point.stage] for point in points]
        intervals(axes, [point.name for point in points], value, low, high, colours)
        label(axes, title=f"Change in {heading(measure)}")
    _stage_legend(figure, panels[0], points)
    return figure


def trade_offs(found: DiversityFindings) -> "Figure":
    """nDCG against three measures of diversity, with a row for each kind of comparison."""
    plan, names = found.plan, found.names
    curves = {method: found.curve(plan.base, method) for method in plan.methods}
    trained = {name: c for name, c in curves.items() if METHODS[name].works_in == "training"}
    rivals = {name: found.curve(name, plan.methods[0]) for name in plan.models}
    groups = {
        f"After training {plan.base}": {n: c for n, c in curves.items() if n not in trained},
        f"Regularisers on {plan.base}": trained,
        f"Each model with {plan.methods[0]}": rivals if len(rivals) > 1 else {},
    }
    groups = {title: group for title, group in groups.items() if any(group.values())}
    figure, panels = new_figure(3 * len(groups), columns=3, width=_WIDTH, height=3.1)
    measures = list(dict.fromkeys([plan.measure, names.ild, names.top_ild, names.eild]))[:3]
    for row, (title, group) in enumerate(groups.items()):
        own = panels[3 * row : 3 * row + 3]
        for axes, measure in zip(own, measures, strict=True):
            for at, (name, curve) in enumerate(group.items()):
                _draw_curve(axes, curve, measure, names.ndcg, name, at)
            start = found.plain.get(measure), found.plain.get(names.ndcg)
            axes.scatter(*start, color=INK, zorder=4, s=30)
            label(axes, x=heading(measure))
            if axes is not own[0]:
                axes.sharey(own[0])
                axes.tick_params(labelleft=False)
        own[0].axvline(found.plain.get(plan.measure) + plan.gain, color=MUTED, ls="--", lw=0.9)
        label(own[0], title=title, x=heading(plan.measure), y=heading(names.ndcg))
        own[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=9, frameon=False)
    return figure


def spread(found: DiversityFindings) -> "Figure":
    """How the change in each user's own ILD and nDCG is spread."""
    points = found.headline
    figure, panels = new_figure(2, width=_WIDTH, height=1.5 + 0.27 * len(points), share_y=True)
    for axes, measure in zip(panels, ("ild", "ndcg"), strict=True):
        changes = [getattr(point, measure) - getattr(found.plain, measure) for point in points]
        low, first, median, third, high = np.nanpercentile(changes, [5, 25, 50, 75, 95], axis=1)
        rows, colours = range(len(points)), [_STAGES[point.stage] for point in points]
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.hlines(rows, first, third, colors=colours, linewidth=8, alpha=0.4)
        intervals(axes, [point.name for point in points], median, low, high, colours)
        label(axes, title=f"Change in a user's {heading(getattr(found.names, measure))}")
    _stage_legend(figure, panels[0], points)
    return figure


def _draw_curve(axes: "Axes", curve: list[Point], x: str, y: str, name: str, index: int) -> None:
    if curve:
        at = [point.get(x) for point in curve], [point.get(y) for point in curve]
        axes.plot(*at, color=colour(index), marker=marker(index), ms=4, lw=1.5, label=plain(name))


def _stage_legend(figure: "Figure", axes: "Axes", points: list[Point]) -> None:
    for stage, ink in _STAGES.items():
        if any(point.stage == stage for point in points):
            axes.plot([], [], "o", color=ink, label=f"works in {stage}")
    figure.legend(loc="outside lower center", ncols=len(_STAGES), fontsize=9, frameon=False)
