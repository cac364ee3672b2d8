"""The report of `monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.core.types import PathLike
from rankwise.forecast.signals.reference import MISSING
from rankwise.monitoring.drift import Shift, shares_under
from rankwise.monitoring.result import JudgedForecasts, Monitoring
from rankwise.recipe.files import recipe_text
from rankwise.recipe.recording import recipe_of
from rankwise.reports import figures
from rankwise.reports.report import Block, Folded, Plot, ReportTable, Section, write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED = 6
_GROUPS = 10
_MEDIANS = {"training": ".4g", "today": ".4g", "shift": ".2f"}


def write_page(folder: PathLike, result: Monitoring) -> Path:
    """Write report.html into the folder, and return its path."""
    sections = [] if result.judged is None else [_skill(result, result.judged)]
    sections += [_drift(result)] if result.shifts else []
    lists = (
        result.drift.lists if result.drift else len(result.judged.truth if result.judged else ())
    )
    inputs = {"Model": repr(result.forecaster), "Lists": f"{lists:,}"}
    if result.forecaster.recipe_ is not None:
        inputs["Recipe"] = "; ".join(recipe_text(recipe_of(result.forecaster)).strip().splitlines())
    lead = " ".join(result.findings())
    return write_report(folder, f"Monitor: {result.verdict}", lead, sections, inputs)


def _skill(result: Monitoring, judged: JudgedForecasts) -> Section:
    table = result.to_frame().filter(check="skill").drop("check", "shift", "alarm")
    caption = "Mean forecast and mean truth in groups of like forecasts. The line is a perfect fit."
    return Section(
        "Do the forecasts hold?",
        [
            f"A forecast stands for {result.forecaster.stands_for_}. R² is the share of the "
            "variation that the forecasts explain, and τ is how well they order the lists. "
            "Coverage is the share of truths inside their intervals, bias is the mean forecast "
            "less the mean truth, and the mean is how good the lists themselves were.",
            ReportTable("skill", table, "The figures that training printed, and today's."),
            Plot("calibration", _calibration(judged), caption),
        ],
    )


def _drift(result: Monitoring) -> Section:
    def rows(calm: int | None) -> pl.DataFrame:
        return result.to_frame(calm).filter(check="drift").drop("check", "alarm")

    blocks: list[Block] = [
        "A shift is the largest gap between training's and today's share of lists under any one "
        f"value. With these numbers of lists, one above {result.shifts[0].limit:.2f} is an alarm.",
        Plot(
            "shifts",
            _distributions(result.shifts[:_PLOTTED]),
            "The largest shifts: how far today's line leaves the band of training's samples.",
        ),
        ReportTable("largest-shifts", rows(_PLOTTED), "Medians in training and today.", _MEDIANS),
        Folded("Everything that was compared", [ReportTable("shifts", rows(None), "", _MEDIANS)]),
    ]
    return Section("What moved?", blocks)


def _distributions(shifts: list[Shift]) -> "Figure":
    figure, panels = figures.new_figure(len(shifts), columns=2, height=2.4, share_y=True)
    for axes, shift in zip(panels, shifts, strict=True):
        shares = np.array(shares_under(shift.usual, shift.today))
        values, least, most, own = shares[:, shares[0] > MISSING]
        band = figures.colour(0)
        axes.fill_between(values, least, most, step="post", color=band, lw=1.5, label="training")
        axes.step(values, own, where="post", color=figures.colour(1), label="today")
        title = f"{shift.name[:40]} (shift {shift.size:.2f})"
        figures.label(axes, title=title, y="share of lists under")
    figures.legend(panels[0])
    return figure


def _calibration(judged: JudgedForecasts) -> "Figure":
    measures = judged.forecasts.measures
    figure, panels = figures.new_figure(len(measures), columns=2, height=3.4)
    for at, (axes, measure) in enumerate(zip(panels, measures, strict=True)):
        said, real = judged.forecasts.forecast[:, at], judged.truth[:, at]
        groups = np.array_split(np.argsort(said), _GROUPS)
        means = np.array([(said[rows].mean(), real[rows].mean()) for rows in groups])
        axes.plot([means.min(), means.max()], [means.min(), means.max()], "--", color=figures.MUTED)
        axes.plot(means[:, 0], means[:, 1], "o", color=figures.colour(0))
        figures.label(axes, title=measure, x="forecast", y="truth")
    return figure
