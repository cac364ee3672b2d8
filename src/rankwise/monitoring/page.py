"""The report of `monitor`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankwise.core.types import PathLike
from rankwise.forecast.signals.reference import MISSING
from rankwise.monitoring.accuracy import COVERAGE
from rankwise.monitoring.drift import Shift, shares_under
from rankwise.monitoring.result import JudgedForecasts, Monitoring
from rankwise.monitoring.verdicts import BROKEN, HOLDS, TOO_LITTLE
from rankwise.recipe.files import recipe_text
from rankwise.recipe.recording import recipe_of
from rankwise.reports import figures
from rankwise.reports.provenance import provenance
from rankwise.reports.report import Block, Code, Folded, Plot, ReportTable, Section, write_report
from rankwise.reports.terms import measure_terms

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED = 6
_GROUPS = 10
_MEDIANS = {"training": ".4g", "today": ".4g", "shift": ".2f"}
_LEADS = {
    HOLDS: "All is well in what was checked, so keep serving this model.",
    TOO_LITTLE: "Nothing is clearly broken, but there is too little to rule a fault out.",
    BROKEN: "Something has changed since this model was trained, and it needs your attention.",
}
_TERMS = (
    "A forecast is how good the model expects a list to be, and its interval is the range that "
    "should hold the real score nine times in ten. The truth is what later turned out to be "
    "relevant, and a list that has one is judged. Drift is a difference between today's lists and "
    "training's. A shift measures it, from 0 for none to 1 for no overlap."
)


def write_page(folder: PathLike, result: Monitoring, model: PathLike = "MODEL") -> Path:
    """Write report.html into the folder, and return its path. `model` is the file that was read."""
    opening = [*_next_step(result, str(model)), _TERMS, *result.findings()]
    sections = [Section("Result", opening)]
    sections += [] if result.judged is None else [_skill(result, result.judged)]
    sections += [_drift(result)] if result.shifts else []
    inputs = {"Model": repr(result.forecaster), "Lists": f"{result.lists:,}"}
    if result.forecaster.recipe_ is not None:
        inputs["Recipe"] = "; ".join(recipe_text(recipe_of(result.forecaster)).strip().splitlines())
    title, lead = f"Monitor: {result.verdict}", _LEADS[result.verdict]
    return write_report(folder, title, lead, sections, inputs)


def _next_step(result: Monitoring, model: str) -> list[Block]:
    """Where a file's name is not known, its word is in capitals."""
    usual = "rankwise monitor MODEL DATA" + ("" if result.judged is None else " --truth TRUTH")
    again = provenance().get("Command", usual)
    broken = {check.figure for check in result.skills if check.verdict == BROKEN}
    if broken == {COVERAGE} and not result.moved:
        advice = "Only the intervals are wrong. Set them anew, and serve the file that this writes:"
        anew = again if "--recalibrate" in again else f"{again} --recalibrate new.rw"
        return [advice, Code(anew)]
    if result.alarm:
        advice = "Check the inputs named below. If they are sound, train again on recent DATA:"
        train = ["rankwise", "train", "DATA", "--previous", model, "--out", model]
        return [advice, Code(shlex.join(train))]
    if result.judged is None:
        advice = "Once you know what was relevant, check the forecasts themselves:"
        return [advice, Code(f"{again} --truth TRUTH")]
    when = "the next day's lists" if result.verdict == HOLDS else "more lists"
    return [f"Check again with {when}:", Code(again)]


def _skill(result: Monitoring, judged: JudgedForecasts) -> Section:
    table = result.to_frame().filter(check="skill").drop("check", "shift", "alarm")
    caption = "Mean forecast and mean truth in groups of like forecasts. The line is a perfect fit."
    return Section(
        "Do the forecasts hold?",
        [
            *measure_terms(judged.forecasts.measures),
            f"A forecast stands for {result.forecaster.stands_for_}. R² is the share of the "
            "variation that the forecasts explain, and Kendall's τ is how well they order the "
            "lists, from 0 for no better than chance to 1. "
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
        f"value. With these numbers of lists, one above {result.shifts[0].limit:.2f} is an alarm. "
        "What is compared is the input, and the signals that a forecast is made from. NQC, WIG and "
        "SMV are signals that say how far a list's top scores stand out from the rest.",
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
